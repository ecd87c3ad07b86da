"""What calls have shown of each record, whichever tool showed it."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.names import is_status
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import scalars

RecordFacts = Mapping[Hashable, dict[str, Any]]
"""Fields by the mark of their record."""


def facts_after(calls: Iterable[Call], earlier: RecordFacts | None = None) -> RecordFacts:
    """The latest word on each field."""
    facts = ChainMap[Hashable, dict[str, Any]]({}, earlier or {})  # type: ignore[arg-type]
    for call in calls:
        for mark, fields in call.shown:
            facts[mark] = facts.get(mark, {}) | fields
    return facts


def facts_before(calls: Iterable[Call], writes: Callable[[str], bool]) -> RecordFacts:
    """What was true before any write: the first word on each field, but for what one has set."""
    facts: dict[Hashable, dict[str, Any]] = {}
    given: dict[Hashable, set[str]] = {}
    """For each record that a write has named, the values that it gave."""
    made: set[Hashable] = set()
    for call in calls:
        if writes(call.tool) and call.went_through:
            for mark in call.marks.values():
                given.setdefault(mark, set()).update(scalars(list(call.fields.values())))
            own = {mark for mark, _ in call.shown[:1]}
            made |= own.difference(facts, call.marks.values())
        for mark, fields in call.shown:
            if mark in given:
                fields = {
                    name: value
                    for name, value in fields.items()
                    if may_name_an_id(name) or not (is_status(name) or str(value) in given[mark])
                }
            if mark not in made:
                facts[mark] = fields | facts.get(mark, {})
    return facts
