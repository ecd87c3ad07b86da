"""Dates as people and tools write and say them, found with their places."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from tracetwin_evaluators.language.digits import (
    NUMBER_WORD,
    ORDINALS,
    Run,
    digit_runs,
    digits_of,
    numerals,
)

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_MONTHS = [month[:3] for month in MONTHS]
MONTH = rf"(?:{'|'.join([*MONTHS, 'sept', *_SHORT_MONTHS])})\b"
"""A pattern for the name of a month."""

_FIGURE = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?\b(?!:\d)"
_DAY = (
    rf"(?P<day>{_FIGURE}|(?:{'|'.join(ORDINALS[::-1]).replace(' ', '[ -]')}"
    rf"|(?:twenty|thirty)[ -](?:one|two|three|four|five|six|seven|eight|nine)|{NUMBER_WORD})\b)"
)
_YEAR = (
    rf"(?:(?:19|20) ?\d ?\d|['’]?\d\d(?!:)|two thousand(?:(?: and)? (?:{NUMBER_WORD})\b){{0,2}}"
    rf"|(?:nineteen|twenty)(?:[ -](?:{NUMBER_WORD})\b){{1,2}})\b"
)
_AND_YEAR = rf"(?:[,.\s-]{{1,5}}(?:of\s|in\s)?(?P<year>{_YEAR}))?"
# "The twelfth of the first" is a date only if a year follows.
_NTH_MONTH = rf"(?:{'|'.join(ORDINALS[:12])}|(?:[1-9]|1[012])(?:st|nd|rd|th))(?=,? {_YEAR})"
_A_MONTH = re.compile(rf"\b(?:(?=[adfjmnos]){MONTH}|(?<=of the ){_NTH_MONTH})", re.I)
_UNTIL = rf"(?<!-\d)(?<!-\d\d)\s?(?:[-–/&]|to|and|or|through)\s?(?:the\s)?(?P<last>{_FIGURE})"
_DAY_AFTER = re.compile(rf"[,.\s-]{{1,3}}(?:the\s)?{_DAY}(?:{_UNTIL})?{_AND_YEAR}", re.I)
_DAY_BEFORE = re.compile(rf"\b{_DAY}(?:\sof\s(?:the\s)?|\s|[. -]{{1,3}})\Z", re.I)
_YEAR_AFTER = re.compile(_AND_YEAR, re.I)
# Unlike "you may first", "march two miles" and the list item "1. May I help?".
_PLAINLY_A_DATE = re.compile(
    r"\d++(?!\. )|[A-Z]\w+ (?:the )?[a-z -]+?(?:st|[nr]d|th)\b"
    r"|[\w -]+ of [A-Z]|\w+\.?\s(?:the\s)?\d"
)
_LONGEST_DAY = len("twenty seventh of the ")

_ISO = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_NUMERIC = re.compile(
    r"(?=\d)(?<!\d)(?<!\d[/.-])(\d\d?)"
    r"(?:[/. -](\d\d?)[/. -]((?:19|20) \d ?\d|\d{4}|\d\d)|/(\d\d?))(?![\d/])"
)
_IN_FIGURES = re.compile(r"\d{8}|\d+([-/.])\d+\1\d+|\d\d? \d\d?,? \d{4}|\d{4} \d\d \d\d")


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

    def __repr__(self) -> str:
        # Pseudonyms are seeded by this, so a change would make new exports disagree with old ones.
        weekday = f", weekday={self.weekday}" * bool(self.weekday)
        return f"Day(year={self.year or None}, month={self.month}, day={self.day}{weekday})"


class DateMention(NamedTuple):
    start: int
    end: int
    readings: list[Day]
    """What it could mean, the likeliest first: the month before the day, and 1931 to 2030."""
    certain: Day | None = None
    """As much as it says beyond doubt, where the month is named."""
    parts: tuple[tuple[int, int], ...] = ()
    """The spans of the month and the day, where the month is named."""


def date_mentions(text: str) -> list[DateMention]:
    """In order, the dates that name their month, and those in numbers that have a year."""
    found = [m for m in _numeric(text) if _IN_FIGURES.fullmatch(text, m.start, m.end)]
    for iso in _ISO.finditer(text):
        found.append(DateMention(*iso.span(), _days(iso[1], int(iso[2]), int(iso[3]))))
    for run in digit_runs(text):
        if could_be_a_date(text, run):
            found += (DateMention(run[0].start, run[-1].end, days) for days in _dictated(run))
    distinct = {(m.start, m.readings[0]): m for m in found if m.readings}
    return sorted([*named_dates(text), *distinct.values()], key=lambda mention: mention.start)


def written_dates(text: str) -> set[Day]:
    """The dates that plainly name their month, or are in ISO form."""
    named = {mention.certain for mention in named_dates(text) if mention.certain}
    return named | {Day(*map(int, parts)) for parts in set(_ISO.findall(text))}


def numeric_dates(text: str) -> Iterator[Day]:
    """Dates such as 3/4/2024, each in both orders."""
    return (day for mention in _numeric(text) for day in mention.readings)


def named_dates(text: str) -> Iterator[DateMention]:
    lower, taken = text.lower(), 0
    if not any(sign in lower for sign in (*_SHORT_MONTHS, " of the ")):
        return
    for month in _A_MONTH.finditer(text):
        start, end = month.span()
        found = []
        if after := _DAY_AFTER.match(text, end):
            found += [_named(month, after, day, after) for day in ("day", "last") if after[day]]
        before = _DAY_BEFORE.search(text, max(start - _LONGEST_DAY, taken), start)
        if before and (year := _YEAR_AFTER.match(text, end)):
            found.append(_named(month, before, "day", year))
        # With a day on each side, the reading that explains more is right: "flight 2 May 3rd" is
        # the third, and "12 March nineteen sixty" the twelfth. "2 May 15" could be either.
        taken = max((mention.end for mention in found if mention.readings), default=taken)
        best = [mention for mention in found if mention.readings and mention.end == taken]
        yield from (m if m.start == best[0].start else m._replace(certain=None) for m in best)


def could_be_a_date(text: str, window: Run) -> bool:
    """The end of one id and the numbers of a list that follows it are no date."""
    if any(numeral.spoken for numeral in window):
        return len(window) > 2
    return bool(_IN_FIGURES.fullmatch(text, window[0].start, window[-1].end))


def parse_date(text: str) -> date | None:
    """The date that an ISO date or timestamp starts with."""
    if (match := _ISO.match(text)) and text[match.end() : match.end() + 1] in ("", "T", " "):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def _named(
    month: re.Match[str], day: re.Match[str], group: str, year: re.Match[str]
) -> DateMention:
    start, short = min(month.start(), day.start()), month[0][:3].lower()
    number = _SHORT_MONTHS.index(short) + 1 if short in _SHORT_MONTHS else int(_figures(month[0]))
    figures, of_month = _figures(year["year"] or ""), int(_figures(day[group]) or 0)
    readings = sure = _days(figures, number, of_month)
    if len(figures) == 2 and year["year"][0] not in "'’":  # "May 15, 10 passengers"
        sure = _days("", number, of_month)
        readings = readings + sure
    certain = sure[0] if sure and _PLAINLY_A_DATE.match(month.string, start, year.end()) else None
    return DateMention(start, year.end(), readings, certain, (month.span(), day.span(group)))


def _numeric(text: str) -> Iterator[DateMention]:
    for match in _NUMERIC.finditer(text):
        one, other, year = int(match[1]), int(match[2] or match[4]), _figures(match[3] or "")
        yield DateMention(*match.span(), _days(year, one, other) + _days(year, other, one))


def _dictated(run: Run) -> Iterator[list[Day]]:
    """The readings of "four five nineteen ninety", or of eight digits however they are grouped."""
    if len(all_ := digits_of(run)) == 8:
        month_first = [*numeric_dates(f"{all_[:2]}/{all_[2:4]}/{all_[4:]}")]
        if days := _days(all_[:4], int(all_[4:6]), int(all_[6:])) + month_first:
            yield days
            return
    if any(numeral.spoken for numeral in run) or len(all_) < 8:
        yield from (mention.readings for mention in _numeric(" ".join(n.digits for n in run)))


def _figures(words: str) -> str:
    if words.isdigit() or not words:
        return words
    return re.sub(r"\D", "", "".join(numeral.digits for numeral in numerals(words)))


def _days(year: str, month: int, day: int) -> list[Day]:
    if len(year) == 2:
        years = [century + int(year) for century in ((1900, 2000) if year > "30" else (2000, 1900))]
    else:
        years = (
            [int(year)] if year.startswith(("19", "20")) and len(year) == 4 else [] if year else [0]
        )
    return [Day(full, month, day) for full in years if 1 <= month <= 12 and 1 <= day <= 31]
