"""Whether a date had been given, outright or as so many days from another."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property

from tracetwin_evaluators.language.calendar import Day, absolute_dates
from tracetwin_evaluators.language.fields import days_in
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.lexicon import own_only
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.relative_dates import SHIFTS, shifts
from tracetwin_evaluators.provenance.sources import FirstSteps, Sources, values_returned
from tracetwin_evaluators.values import decoded, leaves

_TERMS_KEPT = 8


class KnownDates:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def has(self, day: Day, end: int) -> bool | None:
        """None where the caller gave a vague date, or a relative one and there is no clock."""
        years = [day.year] if day.year else [today.year for today in self._sources.today(end)]
        if any(
            self._sources.tokens.has(f"{year}{day.month:02}{day.day:02}", end) for year in years
        ):
            return True
        if answer := self._has_unshifted(day, end):
            return True
        return self.has_shifted(day, end) or answer

    def has_shifted(self, day: Day, end: int) -> bool:
        """Whether the caller moved a known date to it, "two days later", or a term ends on it."""
        moves = (shift for shift in SHIFTS if self._shifts.has(shift, end))
        if any(self._has_unshifted(day.shifted(-shift), end) for shift in moves):
            return True
        starts = (each for step, days in self._terms if step < end for each in _before(day, days))
        return any(
            self._has_unshifted(each, end) or self.is_about_now(each, end) for each in starts
        )

    def is_about_now(self, day: Day, step: int) -> bool:
        """Whether it is yesterday, today or tomorrow, which any agent with a clock knows."""
        near = [
            Day.of(today + timedelta(n)) for today in self._sources.today(step) for n in (-1, 0, 1)
        ]
        return any(day in (each, each._replace(year=0)) for each in near)

    def _has_unshifted(self, day: Day, end: int) -> bool | None:
        yearless, said = day._replace(year=0), self._spoken_dates
        wanted = day if day.year else (day.month, day.day)
        if said.has(wanted, end) or self._sources.in_setup(_dates, wanted):
            return True
        if self._returned_dates.has(wanted, end) or self._returned_dates.has(yearless, end):
            return True
        if self._sources.today(end):
            if said.has(yearless, end) and self._sources.spoken_numbers.has(day.year, end):
                return True
            return None if said.has(Day(), end) else False
        weekday = 0
        with suppress(ValueError):
            weekday = date(*day[:3]).isoweekday()
        partly = [yearless, Day(day=day.day), *([Day(weekday=weekday)] if weekday else [])]
        if any(said.has(part, end) for part in partly):
            return True
        relative = [Day()] if weekday else [Day(weekday=each) for each in range(8)]
        return None if any(said.has(part, end) for part in relative) else False

    @cached_property
    def _returned_dates(self) -> FirstSteps:
        return FirstSteps(self._sources.returned, _dates_returned)

    @cached_property
    def _spoken_dates(self) -> FirstSteps:
        sources = self._sources
        return FirstSteps(
            (
                (i, (text, day))
                for i, text in sources.in_words
                for day in sources.today(i) or [None]
            ),
            lambda said: _also_in_any_year(said_dates(*said, sources.language)),
        )

    @cached_property
    def _terms(self) -> list[tuple[int, int]]:
        """The latest numbers of days that results gave, each after its step."""
        fields = (
            (step, leaf)
            for step, call in self._sources.calls
            for leaf in leaves(decoded(call.result))
        )
        return [(step, days) for step, leaf in fields for days in days_in(*leaf)][-_TERMS_KEPT:]

    @cached_property
    def _shifts(self) -> FirstSteps:
        own = own_only(self._sources.language)
        return FirstSteps(self._sources.caller, lambda text: shifts(passage(text, own)))


def _before(day: Day, days: int) -> set[Day]:
    """With no year, February may have been of either length."""
    if day.year:
        return {day.shifted(-days)}
    return {day._replace(year=year).shifted(-days)._replace(year=0) for year in (2001, 2004)}


def said_dates(text: str, today: date | None, language: str) -> list[Day]:
    said = (mention for mention in read_values(text, today, language) if mention.kind == "date")
    return [*_absolute_dates(text), *(day for mention in said for day in mention.readings)]


def _dates(text: str) -> Iterator[Hashable]:
    return _also_in_any_year(_absolute_dates(text))


def _dates_returned(text: str) -> Iterator[Hashable]:
    dates = (each for each in values_returned(text) if each.kind == "date")
    return _also_in_any_year(day for each in dates for day in each.readings if day.month)


def _absolute_dates(text: str) -> list[Day]:
    return [day for mention in absolute_dates(passage(text, "")) for day in mention.readings]


def _also_in_any_year(days: Iterable[Day]) -> Iterator[Hashable]:
    for day in days:
        yield from (day, (day.month, day.day))
