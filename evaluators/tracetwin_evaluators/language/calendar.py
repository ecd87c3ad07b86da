"""Dates that name their month or stand in numbers, as people and tools write and say them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from tracetwin_evaluators.language.digits import Run, digit_runs, digits_of
from tracetwin_evaluators.language.grammar import GrammarMatch, ScannedText, passage
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, listed
from tracetwin_evaluators.language.mention import Mention

MONTHS = tuple(names[0] for names in listed("months", FIRST_LANGUAGE).values())
WEEKDAYS = tuple(names[0] for names in listed("weekdays", FIRST_LANGUAGE).values())

# In "May 15, 10 am" and "May 15, 10 passengers", ten is no year.
_YEAR = """(year: <year> | <century> (?:<pair> | <digit><digit>) (?!<day_parts|oclock>)
    | <ordinal> (?=<years>) | <pair> (?!<day_parts|oclock|things|dash|fractions|past|triple>))"""
# Where one word is both "of" and "at", an hour after it is no year.
_AND_YEAR = rf"(?: <comma|dot|dash>? (?!<at|for><hour>) <of>? {_YEAR} (?!<currency>) <years>? )?"
_UNTIL = "<dash|until|and|or> <the|on_day>?"
_MONTH_FIRST = rf"""(month:<months>) <dot|comma|dash>? <the>?
    (day:<day>) (?!<day_parts|oclock|currency>)
    (?: {_UNTIL} (?=<figure>) (last:<day>) (?!<months|things|day_parts|oclock|of>) )? {_AND_YEAR}"""
_DAY_FIRST = rf"""(?: (?=<figure>) (last:<day>) <dot>? {_UNTIL} )? (day:<day>) <dot>? <day_word>?
    <of|dash>? (month:<months>) {_AND_YEAR}"""
# "The twelfth of the first" is a date only if a year follows.
_NTH_MONTH = rf"""(?=<ordinal>) (day:<day>) (?:<of> <the>)? (?=<ordinal>) (month:<month_number>)
    <comma>? {_YEAR}"""
_MAY_BE_DICTATED = "<number> (?:<comma|dash|dot>? <number>){2} | <eight_digits>"

_A_LEAP_YEAR = 2000
_ISO = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_DICTATED = re.compile(r"(?<!\d)(\d\d?) (\d\d?) ((?:19|20) \d ?\d|\d{4}|\d\d)(?!\d)")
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

    def shifted(self, days: int) -> "Day":
        """It stays as it is if it is no day of a month."""
        with suppress(ValueError, OverflowError):
            moved = date(self.year or _A_LEAP_YEAR, self.month, self.day) + timedelta(days)
            return Day(self.year and moved.year, moved.month, moved.day)
        return self

    def fits(self, other: "Day") -> bool:
        """Whether the two agree in every part that both give."""
        if self.weekday and other.year:
            with suppress(ValueError):
                return date(*other[:3]).isoweekday() == self.weekday
        if other.weekday and self.year:
            return other.fits(self)
        return all(a == b or not (a and b) for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        # Pseudonyms are seeded by this, so a change would make new exports disagree with old ones.
        weekday = f", weekday={self.weekday}" * bool(self.weekday)
        return f"Day(year={self.year or None}, month={self.month}, day={self.day}{weekday})"


def date_mentions(text: str) -> list[Mention]:
    """In order, the dates that name their month, and those in numbers that have a year."""
    found = absolute_dates(passage(text, ""))
    return [mention for mention in found if mention.parts or mention.readings[0].year]


def absolute_dates(text: ScannedText) -> list[Mention]:
    """In order. In numbers, the month is likelier before the day, and a year 1931 to 2030."""
    found = [*_named(text), *_in_numbers(text)]
    distinct: dict[tuple[int, Day], Mention] = {}
    for mention in (each for each in found if each.readings):
        distinct.setdefault((mention.start, mention.readings[0]), mention)
    return sorted(distinct.values(), key=lambda mention: mention.start)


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


def _named(text: ScannedText) -> Iterator[Mention]:
    by_month: dict[int, list[GrammarMatch]] = {}
    for pattern in (_MONTH_FIRST, _DAY_FIRST, _NTH_MONTH) if text.has("<months|ordinal>") else ():
        for found in text.find(pattern):
            by_month.setdefault(found.words("month")[0].start, []).append(found)
    taken = 0
    for _, rivals in sorted(by_month.items()):
        # With a day on each side, the reading that explains more is right: "flight 2 May 3rd" is
        # the third, and "12 March nineteen sixty" the twelfth. "2 May 15" could be either.
        free = [found for found in rivals if found.start >= taken]
        plain = [found for found in free if _is_plainly_a_date(text.text, found)]
        taken = max((found.end for found in plain or free), default=taken)
        for rank, found in enumerate(each for each in plain or free if each.end == taken):
            sure = bool(plain) and not rank
            yield from (_dated(found, day, sure) for day in ("day", "last") if found.words(day))


def _dated(found: GrammarMatch, name: str, sure: bool) -> Mention:
    (month,), (day,) = found.words("month"), found.words(name)
    numbers = int(month.senses.get("months") or month.senses["ordinal"]), int(day.senses["day"])
    readings = _days(year := found.digits("year"), *numbers)
    if len(year) == 2:
        readings += _days("", *numbers)
    parts = (month.start, month.end), (day.start, day.end)
    return Mention("date", found.start, found.end, readings, sure, parts=parts)


def _is_plainly_a_date(text: str, found: GrammarMatch) -> bool:
    """Unlike "you may first", "march two miles" and the list item "1. May I help?"."""
    (month,), (day,) = found.words("month"), found.words("day")
    is_cardinal, year = "ordinal" not in day.senses, found.digits("year")
    if len(year) == 4 or (day.start < month.start and found.has("of")):
        return True
    if day.start > month.start and is_cardinal:
        is_apart = "," in text[month.end : day.start] or "things" in found.after
        return "figure" in day.senses and not is_apart
    is_bare = text[month.start].islower() and (is_cardinal or "spoken" in day.senses)
    return "homographs" not in month.senses or not (is_bare or found.has("dot"))


def _in_numbers(text: ScannedText) -> Iterator[Mention]:
    for found in text.find("<written_date|dotted>"):
        written = text.text[found.start : found.end].removesuffix("T")
        parts = re.findall(r"\d+", written)
        if len(parts[0]) == 4:
            readings = _days(parts[0], int(parts[1]), int(parts[2]))
        else:
            readings = _in_either_order(parts[0], parts[1], "".join(parts[2:]))
        yield Mention("date", found.start, found.start + len(written), readings, len(parts) == 3)
    # A date may be part of a longer word, as in a file's name.
    if text.has("<id>"):
        for iso in _ISO.finditer(text.text):
            yield Mention("date", *iso.span(), _days(iso[1], int(iso[2]), int(iso[3])), False)
    for run in digit_runs(text.text) if text.has(_MAY_BE_DICTATED) else ():
        if could_be_a_date(text.text, run):
            yield from (
                Mention("date", run[0].start, run[-1].end, d, False) for d in _dictated(run)
            )


def _dictated(run: Run) -> Iterator[tuple[Day, ...]]:
    """The readings of "four five nineteen ninety", or of eight digits however they are grouped."""
    if len(all_ := digits_of(run)) == 8:
        year_first = _days(all_[:4], int(all_[4:6]), int(all_[6:]))
        if days := year_first + _in_either_order(all_[:2], all_[2:4], all_[4:]):
            yield days
            return
    if any(numeral.spoken for numeral in run) or len(all_) < 8:
        said = re.sub(r"\b0 (\d)\b", r"0\1", " ".join(numeral.digits for numeral in run))
        for match in _DICTATED.finditer(said):
            yield _in_either_order(match[1], match[2], match[3].replace(" ", ""))


def _in_either_order(one: str, other: str, year: str) -> tuple[Day, ...]:
    return _days(year, int(one), int(other)) + _days(year, int(other), int(one))


def _days(year: str, month: int, day: int) -> tuple[Day, ...]:
    if len(year) == 2:
        years = [century + int(year) for century in ((1900, 2000) if year > "30" else (2000, 1900))]
    else:
        years = (
            [int(year)] if year.startswith(("19", "20")) and len(year) == 4 else [] if year else [0]
        )
    return tuple(Day(full, month, day) for full in years if 1 <= month <= 12 and 1 <= day <= 31)
