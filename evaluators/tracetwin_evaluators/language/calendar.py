"""Dates, whether written out or given as "last Tuesday"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from tracetwin_evaluators.language.numerals import with_digits


class Day(NamedTuple):
    """As much of a date as was given. A part that was not is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    weekday: int = 0
    """From 1 for Monday; only for a relative date with no today to count from."""

    @classmethod
    def of(cls, full: date) -> "Day":
        return cls(full.year, full.month, full.day)


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b(?!:\d)"
_YEAR = r"(?:,?\s(?:of\s|in\s)?((?:19|20) ?\d ?\d|'\d\d)\b)?"
_ISO = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_NUMERIC = re.compile(
    r"(?<![\d/.-])(\d\d?)(?:/(\d\d?)|[/. -](\d\d?)[/. -]((?:19|20) \d\d|\d{4}|\d\d))(?![\d/])"
)
_MONTH_FIRST = re.compile(
    rf"\b{_MONTH}\s(?:the\s)?{_DAY}(?:\s?(?:[-–/&]|to|and|or|through)\s?(?:the\s)?{_DAY})?{_YEAR}"
)
_DAY_FIRST = re.compile(rf"\b{_DAY}[\s-](?:of\s)?{_MONTH}{_YEAR}")
_DAY_ALONE = re.compile(r"\b(?:the|on|\w+day) (\d\d?)(?:st|nd|rd|th)\b(?! of (?!this|last|next))")
_SHORT_YEAR = re.compile(rf"(?P<date>\dst|\dnd|\drd|\dth|{_MONTH}) (?=\d\d\b(?! \d|:))")
_SHORTHAND = {
    **dict.fromkeys(("tmrw", "tmr", "tomoz"), "tomorrow"),
    **{name[:length]: name for name in _WEEKDAYS for length in (3, 4, 5)},
    "a fortnight": "2 weeks",
}
_SHORTENED = re.compile(rf"\b({'|'.join(_SHORTHAND)})\b")
_VAGUE = re.compile(
    r"\b(months? (ago|from)|in (an?|\d+) months?|(of the|next|last) month|end of|\w+day (in|of) "
    rf"{_MONTH}|christmas|new year|easter|thanksgiving|halloween|valentine|(mother|father)'?s day)"
)
_NEAR = {
    **dict.fromkeys(("today", "tonight", "just now", "earlier", "same day"), 0),
    **dict.fromkeys(("this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("hour ago", "hours ago", "minutes ago", "just happened"), 0),
    **dict.fromkeys(("it now", "right now", "right away", "immediately", "asap"), 0),
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "last evening": -1,
    "day after tomorrow": 2,
    "tomorrow": 1,
}
_NEAR_DAY = re.compile(rf"\b({'|'.join(_NEAR)})\b")
_COUNT = r"(\d{1,3}|an?|the|a couple(?: of)?) (day|night|week)s?"
_COUNTED = re.compile(rf"\b(?:{_COUNT} (ago|back|from now|from today)|in {_COUNT})\b")
_SHIFT = re.compile(
    rf"\b(?:{_COUNT} (later|after|earlier|before|sooner|from|on|today|tomorrow|starting)"
    r"|(next|following|previous) day|(after next|\w+day week)|(\d\d?) nights?)\b"
)
SHIFTS = range(-28, 29)
_WEEKDAY = re.compile(rf"\b(?:(last|past|next|coming) )?({'|'.join(_WEEKDAYS)})\b")
_PERIOD = re.compile(r"\b(last|this|next|the) (week|weekend)\b")
_STATED_TODAY = re.compile(
    r"(?:today(?:'s date)?|current (?:date|time|day)(?: and time|time)?|date today)\W{0,4}"
    r"(?:is|=|:)(.{0,48})"
)
# "May 21" can be months off in either direction, but is never last year's when said on May 15.
_REACH_OF_A_YEARLESS_DATE = timedelta(days=335)


def written_dates(text: str) -> Iterator[Day]:
    """The dates that name their month in words, or are in ISO form."""
    for year, month, day in set(_ISO.findall(text)):
        yield Day(int(year), int(month), int(day))
    text = text.lower()
    if not any(month in text for month in _MONTHS):
        return
    for month, first, second, year in _MONTH_FIRST.findall(text):
        for day in filter(None, (first, second)):
            yield from _days(year, _MONTHS.index(month[:3]) + 1, int(day))
    yield from _day_first(_MONTH_FIRST.sub("", text))


def _day_first(text: str) -> Iterator[Day]:
    for day, month, year in _DAY_FIRST.findall(text):
        yield from _days(year, _MONTHS.index(month[:3]) + 1, int(day))


def numeric_dates(text: str) -> Iterator[Day]:
    """Dates such as 3/4/2024, each in both orders."""
    for first, short, second, year in _NUMERIC.findall(text):
        yield from _days(year, int(first), int(short or second))
        yield from _days(year, int(short or second), int(first))


def dates(text: str, today: date | None = None) -> set[Day]:
    """Every date that a text could mean.

    `Day()` is a date that can't be told, such as "Easter". With no `today`, so is "yesterday", and
    "last Tuesday" is just a weekday.
    """
    text = _in_full(text)
    # As it is dictated: "oh three, oh three, eighty five", and "March third, eighty five".
    dictated = re.sub(r"\b0 (\d)\b", r"0\1", text.replace(",", ""))
    found = {*written_dates(text), *numeric_dates(text), *numeric_dates(dictated)}
    found.update(_day_first(text), written_dates(_SHORT_YEAR.sub(r"\g<date> '", dictated)))
    if _VAGUE.search(text):
        found.add(Day())
    found.update(Day(day=int(day)) for day in _DAY_ALONE.findall(text))
    offsets = [_NEAR[phrase] for phrase in _NEAR_DAY.findall(text)]
    for count, unit, direction, count_ahead, unit_ahead in _COUNTED.findall(text):
        days = _length(count or count_ahead, unit or unit_ahead)
        offsets.append(-days if direction in ("ago", "back") else days)
    weekdays = [(which, _WEEKDAYS.index(name)) for which, name in _WEEKDAY.findall(text)]
    if today is None:
        found.update(Day(weekday=weekday + 1) for _, weekday in weekdays)
        return found | {Day()} if offsets or _PERIOD.search(text) else found
    offsets += _offsets_in_the_week(text, weekdays, today)
    found.update(Day.of(today + timedelta(days=offset)) for offset in offsets)
    return found | {Day.of(full) for day in found for full in _completed(day, today)}


def shifts(text: str) -> Iterator[int]:
    """The days by which a text moves some other date: 1 for "a day later"."""
    for count, unit, direction, following, week, nights in _SHIFT.findall(_in_full(text)):
        days = _length(count, unit) if count else 7 if week else int(nights or 1)
        is_back = (direction or following) in ("earlier", "before", "sooner", "previous")
        yield -days if is_back else days


def _in_full(text: str) -> str:
    return _SHORTENED.sub(lambda match: _SHORTHAND[match[1]], with_digits(text))


def _length(count: str, unit: str) -> int:
    number = int(count) if count.isdigit() else 2 if "couple" in count else 1
    return number * (7 if unit == "week" else 1)


def _offsets_in_the_week(text: str, weekdays: list[tuple[str, int]], today: date) -> Iterator[int]:
    for which, weekday in weekdays:
        # People differ on whether "next Friday" is this week's, so both count.
        this_week = weekday - today.weekday()
        past, coming = -((-this_week - 1) % 7 + 1), (this_week - 1) % 7 + 1
        if which in ("last", "past"):
            yield from (past, this_week - 7)
        elif which:
            yield from (coming, this_week + 7)
        else:
            yield from (past, this_week, coming)
    for which, period in _PERIOD.findall(text):
        weeks = {"last": [-1], "this": [0], "next": [1], "the": [-1, 0]}[which]
        days = [weekday for _, weekday in weekdays] or range(5 if period == "weekend" else 0, 7)
        if which != "the" or period == "weekend":
            yield from (7 * week + day - today.weekday() for week in weeks for day in days)


def _days(year: str, month: int, day: int) -> Iterator[Day]:
    digits = re.sub(r"\D", "", year)
    if 1 <= month <= 12 and 1 <= day <= 31:
        for century in (1900, 2000) if len(digits) == 2 else (0,):
            yield Day(century + int(digits or 0), month, day)


def _completed(day: Day, today: date) -> Iterator[date]:
    if day.year:
        return
    for shift in (-1, 0, 1):
        year, month = divmod(today.year * 12 + today.month - 1 + shift, 12)
        with suppress(ValueError):
            full = date(
                *((today.year + shift, day.month) if day.month else (year, month + 1)), day.day
            )
            if abs(full - today) <= _REACH_OF_A_YEARLESS_DATE:
                yield full


def parse_date(text: str) -> date | None:
    """The date that an ISO date or timestamp starts with."""
    if (match := _ISO.match(text)) and text[match.end() : match.end() + 1] in ("", "T", " "):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def today_in(prompt: str) -> date | None:
    """The date that a system prompt says it is."""
    for statement in _STATED_TODAY.findall(prompt.lower()):
        for day in written_dates(statement):
            with suppress(ValueError):
                return date(day.year, day.month, day.day)
    return None
