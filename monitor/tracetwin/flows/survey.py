"""What is kept of each conversation, so that any amount of traffic is read once."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from tracetwin.replay.runs.history import read_tallies
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects
from tracetwin_evaluators.values import key
from tracetwin_evaluators.verdict import Report

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case

FLOW_CHECK = "flow:"
"""Starts the name of the check that a scenario has for each of its flows."""
_KEPT_PER_TOOL = 300


class Outline(NamedTuple):
    tools: tuple[str, ...]
    """In the order of their first call."""
    repeats: tuple[str, ...]
    """A tool for each further write that it made: the second and third order cancelled."""
    last: str
    release: str | None
    model: str | None
    failed: bool | None


class KeptConversation(NamedTuple):
    conversation: Conversation
    failed: bool | None


class Survey:
    """An outline of every conversation, and the latest few of each tool in full."""

    def __init__(
        self,
        judged: Iterable[tuple[Conversation, bool | None]] = (),
        declared: Declarations | None = None,
    ) -> None:
        self.declared = declared or {}
        self.outlines: Counter[Outline] = Counter()
        self.working: set[str] = set()
        """The tools that did not fail every time, as one that the model made up does."""
        self._latest: dict[str, deque[KeptConversation]] = defaultdict(
            lambda: deque(maxlen=_KEPT_PER_TOOL)
        )
        for conversation, failed in judged:
            self.add(conversation, failed)

    def add(self, conversation: Conversation, failed: bool | None) -> None:
        calls = [step for step in conversation.steps if type(step) is ToolCall]
        tools = tuple(dict.fromkeys(call.tool for call in calls))
        writes = ToolEffects.of([conversation], self.declared).writes
        self.working.update(call.tool for call in calls if call.error is None)
        done = {(c.tool, key(c.args)) for c in calls if c.error is None and writes(c.tool)}
        repeats = Counter(tool for tool, _ in done) - Counter(tools)
        last = calls[-1].tool if calls else ""
        release, model = conversation.release, conversation.model
        outline = Outline(tools, tuple(sorted(repeats.elements())), last, release, model, failed)
        self.outlines[outline] += 1
        example = KeptConversation(conversation, failed)
        for tool in tools or ("",):
            self._latest[tool].append(example)

    def examples(
        self, per_tool: int = _KEPT_PER_TOOL, tools: Iterable[str] = ()
    ) -> list[KeptConversation]:
        kept = (self._latest.get(tool, ()) for tool in tools or self._latest)
        return list({id(each): each for latest in kept for each in [*latest][-per_tool:]}.values())


def failed_by(conversation: Conversation, report: Report) -> bool | None:
    """None where the trace lacks too much to tell."""
    return not report.passed if conversation.complete or not report.passed else None


class _Attempt(msgspec.Struct):
    outcome: str
    conversation: Conversation
    report: Report


class _Result(msgspec.Struct):
    attempts: list[_Attempt]


def survey_run(path: Path, declared: Declarations | None = None) -> Survey:
    """A gate run. A scenario counts under the flows that it asked for, done or not."""
    read_tallies(path)  # For its messages about a file that is no run at all.
    survey = Survey(declared=declared)
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                attempts = msgspec.json.decode(line, type=_Result).attempts if line.strip() else []
            except msgspec.DecodeError as error:
                raise InputError(f"not a line of a gate run: {error}", path, number) from None
            for attempt in attempts:
                failed = {"passed": False, "failed": True}.get(attempt.outcome)
                replay = attempt.conversation
                if asked := _flows_asked(verdict.check for verdict in attempt.report.verdicts):
                    survey.working.update(asked)
                    outline = Outline(asked, (), asked[-1], replay.release, replay.model, failed)
                    survey.outlines[outline] += 1
                else:
                    survey.add(replay, failed)
    return survey


def case_route(case: "Case") -> tuple[str, ...]:
    """The flows that a scenario asks for, or the tools that another case is about."""
    calls = case.conversation.calls() if case.conversation else []
    points = case.caller.checkpoints if case.caller else []
    tools = [call.tool for _, call in calls] + [point.tool for point in points if point.tool]
    return _flows_asked(check.name for check in case.checks) or tuple(tools)


def _flows_asked(checks: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.removeprefix(FLOW_CHECK) for name in checks if name.startswith(FLOW_CHECK))
