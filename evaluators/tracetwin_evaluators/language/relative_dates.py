"""Every date that a caller could mean, "last Tuesday" included."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from tracetwin_evaluators.language.calendar import (
    MONTH,
    WEEKDAYS,
    Day,
    named_dates,
    numeric_dates,
    written_dates,
)
from tracetwin_evaluators.language.digits import with_digits

_DAY_ALONE = re.compile(r"\b(?:the|on|\w+day) (\d\d?)(?:st|nd|rd|th)\b(?! of (?!this|last|next))")
_SHORTHAND = {
    **dict.fromkeys(("tmrw", "tmr", "tomoz"), "tomorrow"),
    **{name[:length]: name for name in WEEKDAYS for length in (3, 4, 5)},
    "a fortnight": "2 weeks",
}
_SHORTENED = re.compile(rf"\b({'|'.join(_SHORTHAND)})\b")
_VAGUE = re.compile(
    r"\b(months? (ago|from)|in (an?|\d+) months?|(of the|next|last) month|end of|\w+day (in|of) "
    rf"{MONTH}|christmas|new year|easter|thanksgiving|halloween|valentine|(mother|father)'?s day)"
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
_WEEKDAY = re.compile(rf"\b(?:(last|past|next|coming) )?({'|'.join(WEEKDAYS)})\b")
_PERIOD = re.compile(r"\b(last|this|next|the) (week|weekend)\b")
# "May 21" can be months off in either direction, but is never last year's when said on May 15.
_REACH_OF_A_YEARLESS_DATE = timedelta(days=335)


def dates(text: str, today: date | None = None) -> set[Day]:
    """Every date that a text could mean.

    `Day()` is a date that can't be told, such as "Easter". With no `today`, so is "yesterday", and
    "last Tuesday" is just a weekday.
    """
    text = _in_full(text)
    # As it is dictated: "oh three, oh three, eighty five".
    dictated = re.sub(r"\b0 (\d)\b", r"0\1", text.replace(",", ""))
    found = {day for mention in named_dates(text) for day in mention.readings}
    found.update(written_dates(text), numeric_dates(text), numeric_dates(dictated))
    if _VAGUE.search(text):
        found.add(Day())
    found.update(Day(day=int(day)) for day in _DAY_ALONE.findall(text))
    offsets = [_NEAR[phrase] for phrase in _NEAR_DAY.findall(text)]
    for count, unit, direction, count_ahead, unit_ahead in _COUNTED.findall(text):
        days = _length(count or count_ahead, unit or unit_ahead)
        offsets.append(-days if direction in ("ago", "back") else days)
    weekdays = [(which, WEEKDAYS.index(name)) for which, name in _WEEKDAY.findall(text)]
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
