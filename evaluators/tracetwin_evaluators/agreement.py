"""Holds the arguments of a write against what the agent and the caller said of them."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.dialogue import Dialogue
from tracetwin_evaluators.identifiers import looks_like_an_id, may_name_an_id
from tracetwin_evaluators.language.clock import stated_time
from tracetwin_evaluators.language.fields import holds_money, values_of
from tracetwin_evaluators.language.stance import Stance, stance
from tracetwin_evaluators.values import decoded, field_at, is_scalar, shown, walk

Record = dict[str, Any]

_MOST_DETAILS = 40
_MOST_RIVALS = 20
_LONGEST_FLAG = 3
_LONGEST_DETAIL = 80
"""In characters. A longer text is a note, which nobody reads back word for word."""


class Detail(NamedTuple):
    field: str
    value: str | float
    is_listed: bool = False
    """It is one of several, such as a share of a payment."""

    def __str__(self) -> str:
        return f"{self.field} {shown(self.value)}"


class Difference(NamedTuple):
    detail: Detail
    agreed: str
    """The words that gave another value."""
    step: int


class Agreement:
    """What was said of one call. Steps that are given together are read as one text."""

    def __init__(self, context: Context, step: int, call: ToolCall) -> None:
        self._context, self._step = context.whole, step
        self._dialogue = Dialogue.of(context)
        self.details = _details(call.args)
        self._beside = {f"{each.field} {at}": each.value for at, each in enumerate(self.details)}

    def named_in(self, steps: Sequence[int]) -> set[Detail]:
        return {each for each in self.details if steps and self.states(steps, each)}

    def new_in(self, later: Sequence[int], earlier: Sequence[int]) -> Detail | None:
        """A date, time or number that the later messages give, and the earlier ones don't."""
        new = (each for each in self.details if _is_a_quantity(each) and self.states(later, each))
        return next((each for each in new if not self.states(earlier, each)), None)

    def corrected(self, asked: Sequence[int], reply: int) -> bool:
        """Whether the reply gives another value in the place of one that was put to the caller."""
        found = self.difference(asked)
        return found is not None and self._stance(found.detail, [reply]).verdict != "neither"

    def difference(self, *said: Sequence[int]) -> Difference | None:
        """A value that is not the one given. Of the texts, the first that speaks of it decides."""
        for detail in self.details:
            # A share of a payment is not the price, and an id stays the same however many follow.
            if detail.is_listed and holds_money(detail.field):
                continue
            if _is_an_id(detail) and any(self.states(steps, detail) for steps in said):
                continue
            for steps in said:
                found = self._stance(detail, steps)
                if found.verdict == "neither" and not _is_a_quantity(detail):
                    found = self._by_its_rivals(detail, steps)
                if found.verdict == "contradicted" and not self._is_kept(detail):
                    return Difference(detail, found.words, steps[-1])
                if found.verdict != "neither":
                    break
        return None

    def states(self, steps: Sequence[int], detail: Detail) -> bool:
        return self._stance(detail, steps).verdict == "stated"

    def _stance(self, detail: Detail, steps: Sequence[int], rivals: Sequence[Any] = ()) -> Stance:
        text = self._dialogue.text(*steps)
        if isinstance(detail.value, str) and len(detail.value) > 3 and detail.value in text:
            return Stance("stated", detail.value)
        return stance(
            detail.value,
            text,
            detail.field,
            beside={name: value for name, value in self._beside.items() if value != detail.value},
            rivals=rivals,
            today=self._today,
            language=self._context.language,
        )

    def _by_its_rivals(self, detail: Detail, steps: Sequence[int]) -> Stance:
        """Whether the text is about another of the things that a tool had offered."""
        own = {each.value for each in self.details}
        field, record, siblings = self._choice_of(detail)
        rivals = [
            each for each in siblings if is_scalar(each.get(field)) and each[field] not in own
        ]
        if not rivals:
            return Stance("neither")
        if not _is_an_id(detail):
            names = [each[field] for each in rivals if len(str(each[field])) > _LONGEST_FLAG]
            return self._stance(detail, steps, names[:_MOST_RIVALS])
        # Nobody says an id such as a slot's, so what its record holds stands for it.
        found = Stance("neither")
        for rival in rivals[:_MOST_RIVALS]:
            ours, theirs = _telling(record, rival), _telling(rival, record)
            if any(self.states(steps, each) for each in ours):
                found = Stance("stated")
                continue
            given = (self._stance(each, steps) for each in theirs if not self._is_spoken_for(each))
            words = [each.words for each in given if each.verdict == "stated"]
            if len(words) * 2 > len(theirs):
                return Stance("contradicted", ", ".join(words))
        return found

    def _choice_of(self, detail: Detail) -> tuple[str, Record, list[Record]]:
        """The latest record with this value, the field that it is in, and those listed with it."""
        is_an_id = _is_an_id(detail)
        for siblings in reversed(self._choices):
            for record in siblings:
                for field, value in record.items():
                    if value == detail.value and (is_an_id or field == detail.field):
                        return field, record, siblings
        return detail.field, {}, []

    def _is_spoken_for(self, detail: Detail) -> bool:
        """Whether the call has another use for it, as for the colour of what is given back."""
        return detail.value in self._values_in_use

    @cached_property
    def _values_in_use(self) -> set[Any]:
        records = (self._choice_of(each)[1] for each in self.details if _is_an_id(each))
        return {each.value for value in records for each in (*_details(value), *self.details)}

    def _is_kept(self, detail: Detail) -> bool:
        """Whether the record that it changes already had it: only changes are read back."""
        ids = {(each.field, each.value) for each in self.details if _is_an_id(each)} - {detail}
        return any(
            detail.value in (leaf for _, leaf in walk(record))
            for record in self._results
            if any(record.get(field) == value for field, value in ids)
        )

    @cached_property
    def _results(self) -> list[Record]:
        calls = (call for step, call in self._context.calls() if step < self._step)
        return [
            result if isinstance(result := decoded(call.result), dict) else {"": result}
            for call in calls
        ]

    @cached_property
    def _choices(self) -> list[list[Record]]:
        return [choice for result in self._results for choice in _lists_of_records(result)]

    @cached_property
    def _today(self) -> date | None:
        return stated_time(self._context.conversation.setup.prompts).day


def _details(value: Any) -> list[Detail]:
    found = (
        Detail(field_at(at), leaf, int in map(type, at))
        for at, leaf in walk(value)
        if is_scalar(leaf)
    )
    short = (each for each in found if 0 < len(str(each.value)) <= _LONGEST_DETAIL)
    return list(dict.fromkeys(short))[:_MOST_DETAILS]


def _is_an_id(detail: Detail) -> bool:
    value = str(detail.value)
    return may_name_an_id(detail.field) or (looks_like_an_id(value) and not values_of(value))


def _is_a_quantity(detail: Detail) -> bool:
    return bool(values_of(detail.value)) and not _is_an_id(detail)


def _telling(record: Record, other: Record) -> list[Detail]:
    """What tells a record from another, and could not be said by chance, as "yes" or "2" could."""
    shared = {each.value for each in _details(other)}
    details = (
        each
        for each in _details(record)
        if each.value not in shared and not may_name_an_id(each.field)
    )
    return [each for each in details if len(str(each.value)) > _LONGEST_FLAG]


def _lists_of_records(value: Any) -> Iterator[list[Record]]:
    """An object whose members are all records is such a list too."""
    members = list(value.values()) if isinstance(value, dict) else value
    records = [each for each in members if isinstance(each, dict)]
    if len(records) == len(members) > 1:
        yield records
    for member in members:
        if isinstance(member, dict | list):
            yield from _lists_of_records(member)
