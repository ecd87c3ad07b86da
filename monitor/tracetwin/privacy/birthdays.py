"""Dates as callers and tools write and say them, with the place of each part."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracetwin.privacy.digits import NUMBER_WORD, Edit, Run, digit_runs, digits_in, digits_of
from tracetwin.privacy.vocabulary import MONTHS
from tracetwin_evaluators.language.words import cased_like

BIRTH_CUE = re.compile(r"birth|\bborn\b|\bd\.?o\.?b\b", re.I)

_FIRST_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_ORDINALS = _FIRST_ORDINALS.split()
_ORDINALS += [f"twenty {unit}" for unit in _ORDINALS[:9]] + ["thirtieth", "thirty first"]
_MONTH = rf"(?:{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})"
_DAY = (
    rf"(?:\d\d?(?:st|nd|rd|th)?|{'|'.join(reversed(_ORDINALS)).replace(' ', '[ -]')}"
    rf"|(?:(?:twenty|thirty)[ -])?(?:{NUMBER_WORD}))"
)
_YEAR = (
    rf"(?:(?:19|20)\d\d|['’]?\d\d(?![:\d])|two thousand(?:(?: and)? (?:{NUMBER_WORD})\b){{0,2}}"
    rf"|(?:nineteen|twenty)(?:[ -](?:{NUMBER_WORD})\b){{1,2}})"
)
# "The twelfth of the first" is a date only if a year follows.
_NTH_MONTH = (
    rf"(?<=of the )(?:{'|'.join(_ORDINALS[:12])}|(?:[1-9]|1[012])(?:st|nd|rd|th))(?=,? {_YEAR}\b)"
)
_NAMED = re.compile(
    rf"\b(?:(?P<month>{_MONTH})[. -]+(?:the )?(?P<day>{_DAY})"
    rf"|(?P<day2>{_DAY})(?: of (?:the )?|[. -]+)(?P<month2>{_MONTH}|{_NTH_MONTH}))\b"
    rf"(?:(?:[,. -]+(?:of |in )?)(?P<year>{_YEAR})\b)?",
    re.I,
)
_IN_FIGURES = re.compile(r"\d{8}|\d+([-/.])\d+\1\d+|\d\d? \d\d?,? \d{4}|\d{4} \d\d \d\d")
_NAMES_A_MONTH = re.compile(rf"\b{_MONTH}\b|(?:st|nd|rd|th) of the ", re.I)


class Day(NamedTuple):
    year: int | None
    month: int
    day: int


class Mention(NamedTuple):
    start: int
    date: Day
    match: re.Match[str] | None = None
    """Where the month is named."""


def named_dates(text: str) -> Iterator[Mention]:
    for match in _NAMED.finditer(text) if _NAMES_A_MONTH.search(text) else ():
        name = (match["month"] or match["month2"]).lower()
        short = [month[:3] for month in MONTHS]
        month = short.index(name[:3]) + 1 if name[:3] in short else _day_number(name)
        day = _day_number(match["day"] or match["day2"])
        if 1 <= day <= 31:
            yield Mention(match.start(), Day(_year_number(match["year"]), month, day), match)


def numeric_dates(text: str) -> Iterator[Mention]:
    """Where day and month could be either way round, the month is taken to come first."""
    for run in digit_runs(text):
        triples = (run[at : at + 3] for at in range(len(run) - 2))
        windows = [(run, parts) for parts in _splits(run)]
        windows += [(triple, [piece.digits for piece in triple]) for triple in triples]
        for window, parts in windows:
            date = _date_of(parts)
            if date and could_be_a_date(text, window):
                yield Mention(window[0].start, date)
                if window is run:
                    break


def could_be_a_date(text: str, window: Run) -> bool:
    """The end of one id and the numbers of a list that follows it are no date."""
    if any(piece.spoken for piece in window):
        return len(window) > 2
    return bool(_IN_FIGURES.fullmatch(text, window[0].start, window[-1].end))


def spellings(date: Day) -> Iterator[str]:
    """The digits of a date, in each order and padding."""
    year, month, day = date
    for m, d in ((f"{month:02}", f"{day:02}"), (str(month), str(day))):
        yield f"{year}{m}{d}"
        for y in (str(year), str(year)[2:]):
            yield from (f"{m}{d}{y}", f"{d}{m}{y}")


def redate(match: re.Match[str], new: Day) -> Iterator[Edit]:
    """The edits that make a date with a named month another, in the same style."""
    month, day = ("month", "day") if match["month"] else ("month2", "day2")
    if _NAMES_A_MONTH.fullmatch(match[month]):
        name = MONTHS[new.month - 1][: None if match[month].lower() in MONTHS else 3]
        yield *match.span(month), cased_like(match[month], name.title())
    else:
        yield *match.span(month), _numbered_like(match[month], new.month)
    yield *match.span(day), _numbered_like(match[day], new.day)


def _numbered_like(model: str, number: int) -> str:
    ordinal = _ORDINALS[number - 1]
    if not model[0].isdigit():
        return cased_like(model, ordinal.title())
    return str(number).zfill(len(model)) if model.isdigit() else f"{number}{ordinal[-2:]}"


def _splits(run: Run) -> list[list[str]]:
    """The ways to cut a run in three where its own pieces aren't the parts."""
    if len(digits := digits_of(run)) == 8:
        return [[digits[:4], digits[4:6], digits[6:]], [digits[:2], digits[2:4], digits[4:]]]
    if len(run) in (4, 5):  # "four five nineteen ninety"
        return [[run[0].digits, run[1].digits, digits_of(run[2:])]]
    return []


def _date_of(parts: list[str]) -> Day | None:
    year, one, other = parts if len(parts[0]) == 4 else (parts[2], *parts[:2])
    if len(year) not in (2, 4) or max(len(one), len(other)) > 2:
        return None
    month, day = (int(one), int(other)) if int(one) <= 12 else (int(other), int(one))
    full = _year_number(year) or 0
    return (
        Day(full, month, day) if 1900 <= full < 2100 and 0 < month <= 12 and 0 < day < 32 else None
    )


def _day_number(words: str) -> int:
    words = words.lower().replace("-", " ")
    return _ORDINALS.index(words) + 1 if words in _ORDINALS else int(digits_in(words) or 0)


def _year_number(words: str | None) -> int | None:
    if words is None:
        return None
    if words.lower().startswith("two thousand"):
        return 2000 + int(digits_in(words[12:]) or 0)
    year = int(digits_in(words) or 0)
    return year if year > 99 else year + (1900 if year > 30 else 2000)
