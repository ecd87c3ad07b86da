"""Dates that are counted from today, or that leave out their month: "next Friday", "the 13th"."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta

from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.grammar import GrammarMatch, ScannedText
from tracetwin_evaluators.language.mention import Mention

UNTOLD = Day()
"""A date that can't be worked out: "Easter", or "yesterday" with no today to count from."""
SHIFTS = range(-28, 29)

# "May 21" can be months off in either direction, but is never last year's when said on May 15.
_REACH_OF_A_YEARLESS_DATE = timedelta(days=335)
_DAYS_IN = {"days": 1, "nights": 1, "weeks": 7, "fortnights": 14, "hours": 0, "minutes": 0}
_SPAN = rf"""(?: <article>? (count:<some|digit|pair|triple>) | <article|the> )?
    <{"|".join(_DAYS_IN)}|whole_months>"""
_WEEK = "(?: <of>? <the>? (?: <which> <weeks> | <weeks> <which> ) )"
_MONTH = "(?: <of>? <the>? (?: <which> <whole_months> | <whole_months> <which> ) )"
_WEEKDAY = rf"""{_WEEK} <comma>? <of|on_day|the>? <weekdays>
    | <which>? <weekdays> (?: {_WEEK} | <which> (?!<things|word>) )?"""
_DAY_OF_MONTH = rf"""(day:<day>) <dot>? <day_word>? (month:{_MONTH})"""
_DAY_ALONE = "(?: <on_day|weekdays> | (?=<ordinal> | <day> <day_word>) ) (day:<day>) <day_word>?"
_A_UNIT = f"<{'|'.join(_DAYS_IN)}|whole_months|weekends|weekdays|holidays>"
_VAGUE = "<holidays> | <ordinal> <weekdays> <of> <months>"


def relative_dates(text: ScannedText, today: date | None) -> Iterator[Mention]:
    """With no `today`, "last Tuesday" is just a weekday."""
    has_a_unit = text.has(_A_UNIT)
    for found in text.find(_DAY_OF_MONTH) if has_a_unit else ():
        day = Day(day=int(found.digits("day")))
        months_on = [int(found.value("which") or 0)]
        yield _mention(found, _in_months(day, today, months_on) if today else [day])
    for found in text.find(_DAY_ALONE):
        (word,) = found.words("day")
        day = Day(day=int(word.senses["day"]))
        if "things" not in found.after and "currency" not in found.after:
            mention = _mention(found, completed([day], today), _is_plainly_a_day(found))
            yield mention._replace(start=word.start)
    for found in text.find(_WEEKDAY) if has_a_unit else ():
        weekday = int(found.value("weekdays") or 0)
        days = (
            _after(today, _to_weekday(found, weekday, today)) if today else [Day(weekday=weekday)]
        )
        yield _mention(found, days, len(found.words()) > 1 or not found.has("homographs"))
    for found in text.find("<days_off|now>"):
        yield _mention(
            found, _after(today, [int(found.value("days_off") or 0)]), not found.has("now")
        )
    if not has_a_unit:
        return
    for pattern in (f"<ahead|behind> {_SPAN}", f"{_SPAN} <offset>"):
        for found in text.find(pattern):
            sign = -1 if found.has("behind") else int(found.value("offset") or 1)
            days = [UNTOLD] if found.has("whole_months") else _after(today, [sign * _length(found)])
            yield _mention(found, days, sure=False)
    for found in text.find(f"{_WEEK} | <which|the> <weekends> | <weekends> <which>"):
        which = found.value("which")
        monday = -today.weekday() if today else 0
        weeks = [int(which)] if which else [-1, 0]
        days_on = range(5 * found.has("weekends"), 7)
        offsets = [monday + 7 * week + day for week in weeks for day in days_on]
        yield _mention(found, _after(today, offsets), sure=False)._replace(rough=True)
    for found in text.find(f"{_VAGUE} | {_MONTH}"):
        yield _mention(found, [UNTOLD], sure=False)


def shifts(text: ScannedText) -> Iterator[int]:
    """The days by which a text moves some other date: 1 for "a day later"."""
    for found in text.find(
        f"<shifts> | <weekdays> <weeks> | {_SPAN} (?: <shift> | (?<=<nights>) )"
    ):
        days = int(found.value("shifts") or 0)
        yield days or _length(found) * int(found.value("shift") or 1)


def completed(days: Iterable[Day], today: date | None) -> list[Day]:
    """Each partial date as the full ones near today that it could be, the nearest ahead first."""
    full = []
    for day in days:
        if day.year or not day.day or today is None:
            full.append(day)
        elif not day.month:
            full += _in_months(day, today, (0, 1, -1))
        else:
            full += _in_months(day, today, [day.month - today.month + n for n in (0, 12, -12)])
    return full


def _in_months(day: Day, today: date, months_on: Iterable[int]) -> Iterator[Day]:
    for months in months_on:
        year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
        with suppress(ValueError):
            if abs((full := date(year, month + 1, day.day)) - today) <= _REACH_OF_A_YEARLESS_DATE:
                yield Day.of(full)


def _mention(found: GrammarMatch, days: Iterable[Day], sure: bool = True) -> Mention:
    return Mention("date", found.start, found.end, tuple(dict.fromkeys(days)), sure)


def _is_plainly_a_day(found: GrammarMatch) -> bool:
    """Unlike "the second", "the 2nd one" and "5th Avenue"."""
    if found.has("day_word"):
        return True
    is_followed = not found.after.keys().isdisjoint(("word", "number", "of"))
    is_led = found.has("on_day") or found.has("weekdays") or "of" in found.before
    return found.has("ordinal") and is_led and not (is_followed or found.has("homographs", "day"))


def _after(today: date | None, offsets: Iterable[int]) -> list[Day]:
    with suppress(OverflowError):
        if today:
            return [Day.of(today + timedelta(days=offset)) for offset in offsets]
    return [UNTOLD]


def _length(found: GrammarMatch) -> int:
    count = int(found.value("some") or found.digits("count") or 1)
    return count * next((days for unit, days in _DAYS_IN.items() if found.has(unit)), 0)


def _to_weekday(found: GrammarMatch, weekday: int, today: date) -> list[int]:
    this_week, which = weekday - today.isoweekday(), int(found.value("which") or 0)
    past, coming = -((-this_week - 1) % 7 + 1), (this_week - 1) % 7 + 1
    if found.has("weeks"):
        # For some, a week starts on Sunday.
        starts_earlier = 7 * (today.isoweekday() // 7 - weekday // 7)
        return [this_week + 7 * which, this_week + 7 * which + starts_earlier]
    # People differ on whether "next Friday" is this week's, so both count.
    if which:
        return [past if which < 0 else coming, this_week + 7 * which]
    return [coming, this_week, past]
