"""The records that tools had returned, and those among which each was listed."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.values import decoded, is_scalar

OfferedRecord = dict[str, Any]
_MOST_LOOKED_AT = 50
"""Of the latest places that have a value."""


class Choice(NamedTuple):
    step: int
    field: str
    """The one that has the value."""
    record: OfferedRecord
    listed: list[OfferedRecord]

    @property
    def rivals(self) -> list[OfferedRecord]:
        listed = (each for each in self.listed if each is not self.record)
        return [each for each in listed if is_scalar(each.get(self.field))]


class Choices:
    """Get it with `context.whole.derived(Choices)`."""

    def __init__(self, context: Context) -> None:
        results = ((step, decoded(call.result)) for step, call in context.calls())
        self._results = [entry for entry in results if isinstance(entry[1], dict | list)]

    def record(self, field: str, value: object, before: int) -> OfferedRecord:
        """The latest result that is itself the record with this id."""
        end = bisect_left(self._results, before, key=itemgetter(0))
        latest = (each for _, each in self._results[max(end - _MOST_LOOKED_AT, 0) : end][::-1])
        return next((r for r in latest if isinstance(r, dict) and r.get(field) == value), {})

    def of(self, value: object, field: str | None, before: int) -> Choice | None:
        """The latest listed record that has a value, in this field or in any."""
        places = self._places.get(value, [])
        end = bisect_left(places, before, key=itemgetter(0))
        latest = places[max(end - _MOST_LOOKED_AT, 0) : end][::-1]
        return next((Choice(*each) for each in latest if field in (None, each[1])), None)

    @cached_property
    def _places(self) -> dict[object, list[tuple[int, str, OfferedRecord, list[OfferedRecord]]]]:
        places = defaultdict(list)
        for step, result in self._results:
            for listed in _lists_of_records(result):
                for record in listed:
                    for field, value in record.items():
                        if type(value) in (str, int):
                            places[value].append((step, field, record, listed))
        return dict(places)


def _lists_of_records(value: Any) -> Iterator[list[OfferedRecord]]:
    """An object whose members are all records is such a list too."""
    members = value.values() if type(value) is dict else value
    nested = [each for each in members if type(each) in (dict, list)]
    if len(nested) == len(members) > 1 and all(type(each) is dict for each in nested):
        yield nested
    for member in nested:
        yield from _lists_of_records(member)
