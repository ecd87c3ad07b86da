"""The variables and functions that an expression can use."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from msgspec import UNSET

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import STAGES, ToolCall
from tracetwin_evaluators.expressions import history
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import identity, is_number, shown


class UnknownError(Exception):
    """The trace doesn't say. CEL carries this through `&&` and `||` like any error, so that an
    expression which is decided either way still gets its answer."""

    MARK = "not known: "

    def __str__(self) -> str:
        return f"{self.MARK}{self.args[0]}"


@dataclass(slots=True)
class Moment:
    """Where an expression stands: at one call, or after the last step."""

    context: Context
    call: ToolCall | None
    step: int
    end: int
    """The steps before this one had happened."""
    evidence: list[int] = field(default_factory=list)
    """The steps that the functions' answers came from."""
    missed: bool = False
    """Whether an answer rested on something not having happened."""

    def count(self, tool: str, value: Any = UNSET) -> int:
        self._need_whole_trace()
        return bisect_left(self._steps(tool, value, False), self.step)

    def called(self, tool: str, value: Any = UNSET) -> bool:
        return self._happened(self._steps(tool, value, False), self.step)

    def succeeded(self, tool: str, value: Any = UNSET) -> bool:
        if self._happened(self._steps(tool, value, True), self.step):
            return True
        if self.context.derived(_first_unanswered, tool) < self.step:
            raise UnknownError(f"a call of {tool} has no recorded outcome")
        return False

    def latest(self, tool: str, value: Any = UNSET) -> Any:
        steps = self._steps(tool, value, True)
        if not (count := bisect_left(steps, self.end)):
            about = "" if value is UNSET else f" for {shown(value)}"
            raise UnknownError(f"{tool} had returned nothing{about}")
        self.evidence.append(steps[count - 1])
        call = self.context.conversation.steps[steps[count - 1]]
        assert type(call) is ToolCall
        return call.result

    def known(self, fields: Any, value: Any = UNSET) -> history.Record:
        fields = fields if value is UNSET else {fields: value}
        if not (found := history.record_before(self.context, fields, self.end)):
            raise UnknownError(f"no tool had returned {shown(fields)}")
        self.evidence.append(found[0])
        return found[1]

    def seen(self, fields: Any, value: Any = UNSET) -> bool:
        fields = fields if value is UNSET else {fields: value}
        if history.record_before(self.context, fields, self.end):
            return True
        self._need_whole_trace()
        if self.context.derived(_first_unanswered, "") < self.end:
            raise UnknownError("a call has no recorded outcome")
        return False

    def caller_said(self, pattern: str) -> bool:
        return self._said("user", pattern)

    def agent_said(self, pattern: str) -> bool:
        return self._said("assistant", pattern)

    def caller_just_said(self, pattern: str) -> bool:
        messages = self.context.messages("user")
        if count := bisect_left(messages, (self.step,)):
            latest, said = messages[count - 1]
            if self.context.derived(_says, pattern, said.content):
                self.evidence.append(latest)
                return True
        self._need_whole_trace()
        return False

    def mentioned(self, value: Any) -> bool:
        if self.context.derived(Provenance).was_mentioned(value, self.step):
            return True
        self._need_whole_trace()
        return False

    def prompt_says(self, pattern: str) -> bool:
        if not self.context.conversation.setup.prompts:
            raise UnknownError("the trace holds no system prompt")
        return self.context.derived(_prompt_says, pattern)

    def waited_longer(self, seconds: float, stage: str | None = None) -> bool:
        if stage is not None and stage not in STAGES:
            raise ValueError(f"a stage is one of {', '.join(STAGES)}")
        return self._paused(self.context.derived(history.long_waits, seconds, stage))

    def silent_longer(self, seconds: float) -> bool:
        return self._paused(self.context.derived(history.long_silences, seconds))

    def interruptions(self) -> int:
        self._need_whole_trace()
        steps = self.context.derived(history.steps_interrupted)
        count = bisect_left(steps, self.step)
        self.evidence += steps[max(count - 1, 0) : count]
        return count

    def sum(self, numbers: list[Any]) -> float:
        if not all(map(is_number, numbers)):
            raise TypeError("sum() takes a list of numbers")
        # Rounded, so that 0.1 + 0.2 equals 0.3 as it does on an invoice.
        return round(math.fsum(numbers), 9)

    def time(self, text: str) -> datetime:
        return _aware(datetime.fromisoformat(text))

    def now(self) -> datetime:
        conversation = self.context.conversation
        moment = (self.call and self.call.started_at) or conversation.started_at
        if moment is None:
            raise UnknownError("the trace holds no times")
        return _aware(moment)

    def outcome(self) -> ToolCall:
        assert self.call is not None
        if not self.call.answered:
            raise UnknownError(f"the call of {self.call.tool} has no recorded outcome")
        return self.call

    def _steps(self, tool: str, value: Any, successful: bool) -> list[int]:
        if value is UNSET:
            return self.context.derived(history.steps_of, tool, successful)
        if isinstance(value, dict):
            names = tuple(sorted(value))
            by_fields = self.context.derived(history.steps_by_fields, tool, successful, names)
            return by_fields.get(tuple(identity(value[name]) for name in names), [])
        by_value = self.context.derived(history.steps_by_argument, tool, successful)
        return by_value.get(identity(value), [])

    def _said(self, role: str, pattern: str) -> bool:
        steps = self.context.derived(history.Saying, role, pattern).latest_before(self.step)
        return self._happened(steps, self.step)

    def _happened(self, steps: list[int], end: int) -> bool:
        if count := bisect_left(steps, end):
            self.evidence.append(steps[count - 1])
            return True
        self._need_whole_trace()
        return False

    def _paused(self, found: history.Pauses) -> bool:
        long, unmeasured = found
        if not self.context.conversation.spoken:
            raise UnknownError("this is no voice call")
        if not bisect_left(long, self.step) and bisect_left(unmeasured, self.step):
            raise UnknownError(f"the trace doesn't time the pause before step {unmeasured[0]}")
        return self._happened(long, self.step)

    def _need_whole_trace(self) -> None:
        self.missed = True
        if why := self.context.why_incomplete:
            raise UnknownError(why)


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _first_unanswered(context: Context, tool: str) -> float:
    return next((index for index, call in context.calls(tool) if not call.answered), math.inf)


def _says(_: Context, pattern: str, text: str) -> bool:
    return says(pattern, text)


def _prompt_says(context: Context, pattern: str) -> bool:
    prompts = context.conversation.setup.prompts
    return any(says(pattern, prompt.text) for prompt in prompts)


_NUMBERS = ("int", "double")
_SCALARS = ("string", *_NUMBERS)
_ABOUT_A_TOOL = [("string",), *(("string", kind) for kind in (*_SCALARS, "map"))]
_ABOUT_A_RECORD = [("map",), *(("string", kind) for kind in _SCALARS)]

FUNCTIONS: dict[str, tuple[str, list[tuple[str, ...]]]] = {
    "called": ("bool", _ABOUT_A_TOOL),
    "succeeded": ("bool", _ABOUT_A_TOOL),
    "count": ("int", _ABOUT_A_TOOL),
    "latest": ("dyn", _ABOUT_A_TOOL),
    "known": ("dyn", _ABOUT_A_RECORD),
    "seen": ("bool", _ABOUT_A_RECORD),
    "caller_said": ("bool", [("string",)]),
    "caller_just_said": ("bool", [("string",)]),
    "agent_said": ("bool", [("string",)]),
    "mentioned": ("bool", [(kind,) for kind in _SCALARS]),
    "prompt_says": ("bool", [("string",)]),
    "waited_longer": ("bool", [(kind, *stage) for kind in _NUMBERS for stage in ((), ("string",))]),
    "silent_longer": ("bool", [(kind,) for kind in _NUMBERS]),
    "interruptions": ("int", [()]),
    "sum": ("dyn", [("list",)]),
    "time": ("timestamp", [("string",)]),
    "now": ("timestamp", [()]),
}
"""Methods of `Moment`, each with the type that it returns and the types that it takes."""

Variables = dict[str, tuple[str, Callable[[Moment], Any]]]

CONVERSATION_VARIABLES: Variables = {
    "release": ("string", lambda at: at.context.conversation.release or ""),
    "model": ("string", lambda at: at.context.conversation.model or ""),
    "environment": ("string", lambda at: at.context.conversation.environment or ""),
    "ending": ("string", lambda at: at.context.conversation.ending or ""),
    "end_reason": ("string", lambda at: at.context.conversation.end_reason or ""),
    "spoken": ("bool", lambda at: at.context.conversation.spoken),
    "language": ("string", lambda at: at.context.language),
    "tags": ("list", lambda at: at.context.conversation.tags),
    "metadata": ("dyn", lambda at: at.context.conversation.metadata),
    "turns": ("dyn", lambda at: len(at.context.messages("user"))),
}
CALL_VARIABLES: Variables = {
    "tool": ("string", lambda at: at.call and at.call.tool),
    "args": ("dyn", lambda at: at.call and at.call.args),
    "result": ("dyn", lambda at: at.outcome().result),
    "error": ("dyn", lambda at: at.outcome().error),
}
