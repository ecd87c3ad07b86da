"""A tool call as the twin compares and learns from it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from types import NoneType
from typing import Any

from tracetwin.replay.twin.answer import Answer, AnswerSource
from tracetwin.replay.twin.names import is_distinctive, words
from tracetwin.replay.twin.rows import ShownRecord, mark_in, rows_in
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.failures import error_in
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
_REFUSAL = re.compile(
    r"\W*(sorry|unfortunately|cannot|can't|could not|couldn't|unable|lo siento|no se p)"
    r"|.{,80}\b(no longer available|not available|(is|was|been|already|just) taken)",
    re.IGNORECASE,
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")


@dataclass(eq=False)
class Call:
    tool: str
    args: Any
    result: Any = None
    error: str | None = None
    changed: list[Ref] = field(default_factory=list)
    """The records that it changed, if it was made in a replay."""
    day: date | None = None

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

    @cached_property
    def marks(self) -> dict[str, Hashable]:
        """By argument, the records that it may name."""
        marks = ((name, mark_in(self.tool, name, value)) for name, value in self.fields.items())
        return {name: mark for name, mark in marks if mark and not _MOMENT.match(str(mark))}

    @cached_property
    def rows(self) -> list[ShownRecord]:
        around = {name: value for name, value in self.fields.items() if isinstance(value, str)}
        return list(rows_in(self.result, self.tool, around)) if self.went_through else []

    @cached_property
    def shown(self) -> list[tuple[Hashable, dict[str, Any]]]:
        """What its result shows of each record, by the record's mark."""
        shown = [(row.mark, row.around | row.record) for row in self.rows]
        if self.went_through and is_distinctive(self.result):
            return [(str(self.result), self.fields)]
        if self.went_through and len(self.fields) == len(self.marks) == 1 and self.record:
            (named,) = self.marks.values()
            if not any(row.at == () for row in self.rows) and len(self.record) > 2:
                shown.insert(0, (named, self.fields | self.record))
        return shown

    @property
    def outcome(self) -> tuple[Any, str | None]:
        return self.result, self.error

    @property
    def error_text(self) -> str:
        return self.error or key(self.result)

    @property
    def succeeded(self) -> bool:
        return self.error is None

    @cached_property
    def went_through(self) -> bool:
        """It did not fail, nor say no in a result such as `{"booked": false}`."""
        if not self.succeeded or isinstance(self.result, str):
            return self.succeeded and not _REFUSAL.match(self.result)
        fields = self.result if isinstance(self.result, dict) and len(self.result) < 6 else {}
        verbs = {word[:4] for word in words(self.tool)}
        denied = (str(name) for name, value in fields.items() if value is False)
        return not any(n.endswith(("ed", "ble", "valid")) and n[:4] in verbs for n in denied)

    @property
    def is_refusal(self) -> bool:
        is_absence = self.found_nothing and self.result not in (None, {})
        return not self.is_outage and (is_absence or not self.went_through)

    @property
    def is_list(self) -> bool:
        """Its result is a list, or a wrapper around one."""
        if isinstance(self.result, dict) and not any(row.at == () for row in self.rows):
            inner = [value for value in self.result.values() if isinstance(value, dict | list)]
            return len(inner) == 1 and isinstance(inner[0], list)
        return isinstance(self.result, list)

    @property
    def is_empty(self) -> bool:
        if self.is_list and isinstance(self.result, dict):
            return [] in self.result.values()
        is_null = isinstance(self.result, dict) and set(map(type, self.result.values())) == {
            NoneType
        }
        return is_null or self.result in (None, {}, [])

    @property
    def found_something(self) -> bool:
        return self.succeeded and not self.found_nothing

    @property
    def is_outage(self) -> bool:
        """It failed for a reason that says nothing about the call or the state."""
        return (
            not self.succeeded
            and bool(_OUTAGE.search(self.error_text))
            and "taken" not in self.error_text
        )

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
    day = conversation.started_at.date() if conversation.started_at else None
    steps = [step for _, step in conversation.calls() if step.answered]
    # One that was made by hand may hold a failure with no `error`.
    errors = (s.error or error_in(s.result, conversation.error_pattern, s) for s in steps)
    return [
        Call(step.tool, step.args, step.result, error, day=day)
        for step, error in zip(steps, errors, strict=True)
    ]
