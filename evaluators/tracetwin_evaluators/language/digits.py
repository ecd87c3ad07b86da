"""Numbers in figures or in words, found with their places so that they can be rewritten."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tracetwin_evaluators.language.edits import TextEdit, edited
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, listed, meanings, own_only
from tracetwin_evaluators.language.scanning import WORDS, Word, look_up, scan
from tracetwin_evaluators.language.words import folded

NUMBER_WORD = "|".join(
    word
    for word_class in ("numbers", "oh", "repeats")
    for word in reversed(meanings(word_class, FIRST_LANGUAGE))  # "Sixty" before "six".
    if len(word) > 1
)
"""A pattern for the English words in which digits are read out."""

_STARTS_A_NUMBER = frozenset(("numbers", "ordinals", "scales", "oh", "repeats"))
_FIGURES = re.compile("[0-9]+")
_GAP = re.compile(r"(?:[\s,./…()\-–—]|[^\W\d_]++){1,7}")
_LONGEST_FRACTION = 6


class Numeral(NamedTuple):
    """Figures, or the words for one number: "4111", "double one", "forty two"."""

    start: int
    end: int
    digits: str
    """With its point for a decimal in words."""
    spoken: bool
    ordinal: bool = False
    language: str = FIRST_LANGUAGE


Run = Sequence[Numeral]


def numerals(text: str, read_out: bool = False, language: str = "") -> list[Numeral]:
    """With `read_out`, only the words in which digits are dictated count.

    Then a word after a PIN or a card, as in "one two three point five", swallows no digit.
    """
    found = [Numeral(*match.span(), match[0], False) for match in _FIGURES.finditer(text)]
    if own_only(language) or may_say_a_number(text):
        found += (numeral for _, _, numeral in spoken_numerals(scan(text, language), read_out))
        found.sort()
    return found


def may_say_a_number(text: str, at_least: int = 0) -> bool:
    """Whether it has a word for so large a number. Far cheaper than reading it."""
    return max(map(_largest_value, WORDS.findall(text)), default=-1) >= at_least


@lru_cache(maxsize=65536)
def _largest_value(word: str) -> int:
    values = (senses.get(name) for senses in look_up(word)[1].values() for name in _STARTS_A_NUMBER)
    return max((int(value or 0) for value in values if value is not None), default=-1)


def spoken_numerals(
    words: list[Word], read_out: bool = False
) -> Iterator[tuple[int, int, Numeral]]:
    """Each with the index of its first word, and of the word after its last."""
    taken = 0
    for first, word in enumerate(words):
        if first < taken or _STARTS_A_NUMBER.isdisjoint(word.senses):
            continue
        times = int(word.senses.get("repeats", 1))
        end, digits, ordinal = _number_at(words, first + (times > 1), read_out)
        if digits and (times == 1 or len(digits) == 1):
            place, taken = (word.start, words[end - 1].end), end
            yield (
                first,
                end,
                Numeral(*place, digits * times, True, ordinal, word.senses["language"]),
            )


def _number_at(words: list[Word], at: int, read_out: bool) -> tuple[int, str, bool]:
    """Where it ends, its digits, which are none if there is no number, and if it is an ordinal."""
    if "oh" in senses_at(words, at):
        # With no digit beside it, "oh" is just an exclamation.
        beside = (senses_at(words, at + step).keys() for step in (-1, 1))
        is_digit = read_out or any(each & {"figure", "numbers", "oh", "repeats"} for each in beside)
        return at + 1, (words[at].senses["oh"] or "0") * is_digit, False
    end, number, ordinal = _whole_number(words, at, read_out)
    if end == at:
        return at, "", False
    fraction = ""
    if not (read_out or ordinal) and "point" in senses_at(words, end):
        after = end + 1
        while len(fraction) < _LONGEST_FRACTION and (part := _number_at(words, after, True))[1]:
            end = after = part[0]
            fraction += part[1]
    return end, f"{number}.{fraction}".rstrip("."), ordinal


def _whole_number(words: list[Word], at: int, read_out: bool) -> tuple[int, int, bool]:
    total = group = 0
    room = last_scale = 10**12  # What is added must be less than `room`.
    start = end = at
    while senses := senses_at(words, at):
        scale = 0 if read_out else int(senses.get("scales", 0))
        value = senses.get("numbers") or (None if read_out else senses.get("ordinals"))
        if value and int(value) < room and (at == start or value != "0"):
            # "Between two hundred and three hundred" is not 203.
            if group >= 100 and not read_out and senses_at(words, at + 1).get("scales") == "100":
                break
            group += int(value)
            room = 10 ** (len(value) - len(value.rstrip("0"))) if int(value) >= 20 else 0
            if "numbers" not in senses:
                return at + 1, total + group, True
        elif at != end:
            break
        elif scale == 100 and group < 100:
            group, room = (group or 1) * 100, 100
        elif 100 < scale < last_scale:
            total, group, room, last_scale = total + (group or 1) * scale, 0, scale, scale
        elif "and" in senses and at > start:
            at += 1
            continue
        else:
            break
        end = at = at + 1
    return end, total + group, False


def senses_at(words: list[Word], at: int) -> dict[str, str]:
    return words[at].senses if 0 <= at < len(words) else {}


def with_digits(text: str, language: str = "") -> str:
    """In lower case, with number words as digits: "double five oh one" is "55 0 1"."""
    spoken = (each for each in numerals(text, language=language) if each.spoken)
    return edited(text, (each[:3] for each in spoken)).lower()


def digit_runs(text: str) -> Iterator[Run]:
    """The stretches of a text that hold only digits, separators and hesitations."""
    run: list[Numeral] = []
    for numeral in numerals(text, read_out=True):
        if run and not _is_a_pause(text, run[-1].end, numeral.start):
            yield run
            run = []
        run.append(numeral)
    if run:
        yield run


def _is_a_pause(text: str, start: int, end: int) -> bool:
    return bool(_GAP.fullmatch(text, start, end)) and all(
        word in meanings("fillers") or word in meanings("pauses")
        for word in map(folded, WORDS.findall(text, start, end))
    )


def digits_of(run: Run) -> str:
    return "".join(piece.digits for piece in run)


def digits_in(text: str) -> str:
    return "".join(map(digits_of, digit_runs(text)))


def only_digits(text: str) -> str | None:
    """The digits of a text that holds nothing else but separators."""
    run = next(digit_runs(text), ())
    return digits_of(run) if run and run[-1].end - run[0].start == len(text) else None


def renumber(run: Run, digits: str) -> Iterator[TextEdit]:
    """The edits that put as many other digits in a run's place, grouped and spoken as it was."""
    at = 0
    for piece in run:
        new = digits[at : at + len(piece.digits)]
        at += len(new)
        if new != piece.digits:
            yield piece.start, piece.end, say_digits(new, piece.language) if piece.spoken else new


def say_digits(digits: str, language: str = FIRST_LANGUAGE) -> str:
    return " ".join(listed("numbers", language)[digit][0] for digit in digits)
