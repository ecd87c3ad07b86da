"""Whether a clock time had been given, outright or as a length of time from another."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from datetime import time
from functools import cached_property

from tracetwin_evaluators.language.fields import minutes_in
from tracetwin_evaluators.language.lexicon import has_a_word_of, own_only
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.times import lengths_of_time
from tracetwin_evaluators.provenance.sources import (
    BEFORE_THE_START,
    FirstSteps,
    Sources,
    values_returned,
)
from tracetwin_evaluators.values import leaves

_A_DAY = 24 * 60
_ROUGHLY = "roughly"
_LENGTHS_KEPT = 24
_WITH_NO_COLON = re.compile(r'(?<=["-])([01]\d|2[0-3])([0-5]\d)(?="|-\d{4}")')
_SPAN_OF_HOURS = re.compile(r'[" ](\d\d?) ?[-–] ?(\d\d?)(?![\d:/-])')


class KnownTimes:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def has(self, moment: time, end: int) -> bool | None:
        """None where it may be a known one in another zone, or lie in a span that was given."""
        minutes = _minutes(moment)
        if self._had(minutes, end) or self._sources.in_setup(_times, minutes):
            return True
        if self.has_shifted(moment, end + 1):
            return True
        return None if any(self._had(key, end) for key in (_ROUGHLY, (minutes % 15,))) else False

    def has_shifted(self, moment: time, end: int) -> bool:
        """Whether it is a known time and a known length of time apart, as an end is."""
        return any(
            self._had((_minutes(moment) + sign * length) % _A_DAY, end)
            for step, length in self._lengths[: bisect_left(self._lengths, (end,))][-_LENGTHS_KEPT:]
            for sign in (-1, 1)
        )

    def _had(self, key: Hashable, end: int) -> bool:
        return self._returned_times.has(key, end) or self._spoken_times.has(key, end)

    @cached_property
    def _returned_times(self) -> FirstSteps:
        return FirstSteps(self._sources.returned, _times_returned)

    @cached_property
    def _spoken_times(self) -> FirstSteps:
        sources = self._sources
        return FirstSteps(sources.in_words, lambda text: _times(text, sources.language))

    @cached_property
    def _lengths(self) -> list[tuple[int, int]]:
        """The lengths of time that were said or returned, in minutes, each after its step."""
        own = own_only(self._sources.language)
        texts = (
            [(BEFORE_THE_START, text) for text in self._sources.setup]
            + self._sources.caller
            + self._sources.agent
        )
        found = [(index, length) for index, text in texts for length in lengths_of_time(text, own)]
        for index, call in self._sources.calls:
            fields = (leaf for part in (call.args, call.result) for leaf in leaves(part))
            found += ((index, length) for leaf in fields for length in minutes_in(*leaf))
        return sorted(set(found))


def _minutes(moment: time) -> int:
    return moment.hour * 60 + moment.minute


def _times(text: str, language: str = "") -> Iterator[Hashable]:
    said = read_values(text, None, language)
    names_a_part = has_a_word_of(text, "day_parts_first", language=language)
    if names_a_part and all(each.kind != "time" for each in said):
        yield _ROUGHLY  # "Some time in the morning".
    for mention in said:
        if mention.kind == "time":
            yield from map(_minutes, mention.readings)
            if mention.rough:
                yield _ROUGHLY
        elif mention.kind in ("number", "count") and not mention.counted:
            # The answer to "what time?" may be just "seven".
            yield from _as_hours(mention.readings)


def _as_hours(numbers: Iterable[float]) -> Iterator[int]:
    """In minutes, in either half of the day."""
    hours = (int(hour) for hour in numbers if hour in range(1, 25))
    return ((hour + half) * 60 % _A_DAY for hour in hours for half in (0, 12))


def _times_returned(text: str) -> Iterator[Hashable]:
    yield from (int(hour) * 60 + int(minute) for hour, minute in _WITH_NO_COLON.findall(text))
    yield from _as_hours(int(hour) for span in _SPAN_OF_HOURS.findall(text) for hour in span)
    for part in values_returned(text):
        for minutes in map(_minutes, part.readings if part.kind == "time" else ()):
            # Zones differ by quarters of an hour.
            yield from (minutes, (minutes % 15,)) if part.rough else (minutes,)
