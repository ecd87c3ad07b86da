"""A tool call as the twin compares and learns from it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.answer import Answer, AnswerSource
from tracetwin.replay.twin.names import is_distinctive
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.matching import mismatch
from tracetwin_evaluators.values import copied, key

_OUTAGE = re.compile(
    r"time.?out|timed out|temporar|try again|rate.?limit|too many requests|gateway"
    r"|connection (error|reset|refused)|internal server|(service|server|backend) (is )?unavailable"
    r"|(http|status|error)\W*(50\d|429)\b",
    re.IGNORECASE,
)
_ABSENCE = re.compile(
    r"not.?found|no such|not exist|n't exist|unknown|no \w+( \w+)? (found|with|match)|not find",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Call:
    tool: str
    args: Any
    result: Any = None
    error: str | None = None
    changed: list[Ref] = field(default_factory=list)
    """The records that it changed, if it was made in a replay."""

    @cached_property
    def key(self) -> Hashable:
        return (self.tool, key(self.args))

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The arguments by name; none if they were malformed."""
        return self.args if isinstance(self.args, dict) else {}

    @cached_property
    def distinctive_values(self) -> set[str]:
        return {str(value) for value in self.fields.values() if is_distinctive(value)}

    @property
    def outcome(self) -> tuple[Any, str | None]:
        return self.result, self.error

    @property
    def error_text(self) -> str:
        return self.error or key(self.result)

    @property
    def succeeded(self) -> bool:
        return self.error is None

    @property
    def found_something(self) -> bool:
        return self.succeeded and not self.found_nothing

    @property
    def is_outage(self) -> bool:
        """It failed for a reason that says nothing about the call or the state."""
        return not self.succeeded and bool(_OUTAGE.search(self.error_text))

    @property
    def found_nothing(self) -> bool:
        """It says that there is no such record, as an error or as a result."""
        if not self.succeeded:
            return bool(_ABSENCE.search(self.error_text))
        if isinstance(self.result, dict) and 0 < len(self.result) <= 3:
            said = " ".join(value for value in self.result.values() if isinstance(value, str))
            return self.result.get("found") is False or bool(_ABSENCE.match(said))
        return self.result in (None, {})

    @property
    def record(self) -> dict[str, Any] | None:
        """The record that the result holds, bare or wrapped as in `{"ok": true, "order": {}}`."""
        if not isinstance(self.result, dict):
            return None
        inner = [value for value in self.result.values() if isinstance(value, dict | list)]
        if len(inner) != 1 or len(self.result) > 3 or any(map(may_name_an_id, self.result)):
            return self.result
        match inner[0]:
            case dict(record) if any(map(may_name_an_id, record)):
                return record
            case [dict(record)] if any(value in record.values() for value in self.fields.values()):
                return record
        return self.result

    def has(self, args: dict[str, Any]) -> bool:
        return mismatch(args, self.fields) is None

    def answer(self, source: AnswerSource) -> Answer:
        return Answer(copied(self.result), source, self.error)


Episode = list[Call]
"""The answered calls of one conversation, in order."""


def episode_of(conversation: Conversation) -> Episode:
    return [
        Call(step.tool, step.args, step.result, step.error)
        for _, step in conversation.calls()
        if step.answered
    ]
