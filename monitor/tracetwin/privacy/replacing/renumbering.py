"""Replaces numbers however they are grouped or said, within a turn and across turns.

Patterns about the context of a number are matched with a NUL character in its place.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from tracetwin.privacy import contacts
from tracetwin.privacy.made_up_names import NAMING, name_key
from tracetwin.privacy.replacing.redating import redictate
from tracetwin.privacy.replacing.tables import PHONE_DIGITS, StandInTables
from tracetwin_evaluators.language.calendar import could_be_a_date
from tracetwin_evaluators.language.digits import Run, digits_of, renumber
from tracetwin_evaluators.language.edits import TextEdit

BEFORE_A_SUFFIX = re.compile(rf"(?: [\w'’.-]+){{0,2}}? (?:{contacts.SUFFIXES})\b", re.I)
_BEFORE_ANY_STREET = re.compile(
    rf",? (?:\d+\w\w (?:{contacts.SUFFIXES})|{contacts.PREFIXES})\b", re.I
)
_AFTER_A_UNIT = re.compile(rf"(?:\b(?:{contacts.UNITS})\.? ?#?|[a-z],? #)$", re.I)
_AN_ENDING = re.compile(rf"\b(?:{'|'.join(NAMING['endings'].split())})|[*x•]{{3}}", re.I)
_ABOUT_A_CARD = re.compile(rf"card|last.?(?:four|4)|visa|amex|{_AN_ENDING.pattern}", re.I)
_PART_OF_MORE = re.compile(r"(?:[^\W_]|[$€£]|\d[.,:])\0|\0(?:\w|[.,:]\d)")
_LONGEST_NUMBER = 34
_LONGEST_PHONE = 15


def digit_edits(
    text: str, run: Run, kind: str | None, tables: StandInTables, pieces: dict[str, str]
) -> Iterator[TextEdit]:
    """`pieces` are the parts of numbers that were given in several turns."""
    start = 0
    while start < len(run):
        for end in range(min(start + _LONGEST_NUMBER, len(run)), start, -1):
            window = run[start:end]
            digits = digits_of(window)
            if digits in tables.dates and could_be_a_date(text, window):
                yield from redictate(window, tables.dates[digits])
            elif new := _long(digits, tables) or _short(text, window, kind, tables):
                yield from renumber(window, new)
            elif len(window) == len(run) and digits in pieces and stands_alone(text, window):
                yield from renumber(window, pieces[digits])
            else:
                continue
            start = end - 1
            break
        start += 1


def split_numbers(
    runs: Sequence[tuple[int, Run]], tables: StandInTables, at_hand: Container[str]
) -> Iterator[tuple[int, Run, str]]:
    """The parts of numbers that span several runs, each with its turn and its new digits.

    Short numbers meet by chance, so only those count that the conversation has `at_hand`.
    """
    said = [(at, turn, numeral) for at, (turn, run) in enumerate(runs) for numeral in run]
    start = 0
    while start < len(said):
        digits, found = "", None
        for end in range(start, min(start + _LONGEST_NUMBER, len(said))):
            if len(digits := digits + said[end][2].digits) > _LONGEST_NUMBER:
                break
            if said[end][0] == said[start][0]:
                continue
            is_long = len(digits) >= PHONE_DIGITS
            new = _long(digits, tables) if is_long else None
            if not new and digits in at_hand:
                new = tables.dates.get(digits) or tables.numbers.get(digits)
            found = (end + 1, new) if new else found
        if found:
            (stop, new_digits), taken = found, 0
            for (_, turn), group in groupby(said[start:stop], key=lambda each: each[:2]):
                part = [numeral for _, _, numeral in group]
                length = len(digits_of(part))
                yield turn, part, new_digits[taken : taken + length]
                taken += length
            start = stop - 1
        start += 1


def _long(digits: str, tables: StandInTables) -> str | None:
    if len(digits) > 5 and digits in tables.numbers:
        return tables.numbers[digits]
    if len(digits) <= _LONGEST_PHONE and (phone := tables.phones.get(digits[-PHONE_DIGITS:])):
        return digits[:-PHONE_DIGITS] + phone
    return None


def _short(text: str, window: Run, kind: str | None, tables: StandInTables) -> str | None:
    digits = digits_of(window)
    known = (tables.houses, tables.last_fours, tables.endings, tables.numbers)
    if not any(digits in table for table in known):
        return None
    if len(window) > 1 and not all(len(piece.digits) < 3 or piece.spoken for piece in window):
        return None
    start, end = window[0].start, window[-1].end
    before, after = text[max(start - 40, 0) : start], text[end : end + 40]
    if digits in tables.houses and _is_house(before, after, kind, tables):
        return tables.houses[digits]
    if kind == "id" and digits in tables.numbers:
        return tables.numbers[digits]
    if not stands_alone(text, window):
        # Five digits after a prefix, as in "MRN48213", are hardly another number.
        is_prefixed = len(digits) > 4 and before[-1:].isupper() and not after[:1].isalnum()
        return tables.numbers.get(digits) if is_prefixed else None
    is_whole = kind == "last_four" or len(text) == end - start
    if digits in tables.last_fours and (is_whole or _ends_a_card(before, after)):
        return tables.last_fours[digits]
    if digits in tables.endings and (kind == "last_four" or _AN_ENDING.search(before)):
        return tables.endings[digits]
    return tables.numbers.get(digits)


def stands_alone(text: str, window: Run) -> bool:
    start, end = window[0].start, window[-1].end
    return not _PART_OF_MORE.search(f"{text[max(start - 2, 0) : start]}\0{text[end : end + 2]}")


def _is_house(before: str, after: str, kind: str | None, tables: StandInTables) -> bool:
    if after.startswith(("st", "nd", "rd", "th")):
        return False
    if kind == "street" or _AFTER_A_UNIT.search(before) or _BEFORE_ANY_STREET.match(after):
        return True
    if (next_word := re.match(r"[A-Za-z]?,? (\w+)", after)) and name_key(
        next_word[1]
    ) in tables.streets:
        return next_word[1][0].isupper() or before.islower() or bool(BEFORE_A_SUFFIX.match(after))
    previous = re.search(r"(\w+)\.?,? $", before)
    return previous is not None and name_key(previous[1]) in tables.streets


def _ends_a_card(before: str, after: str) -> bool:
    if before.endswith("_") or after.startswith(("-", "/")):
        return before.endswith("card_")
    return bool(_ABOUT_A_CARD.search(before + after[:12]))
