"""Numbers in figures or in words, found with their places so that they can be rewritten."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from text_to_num import Token, find_numbers

from tracetwin_evaluators.language.edits import TextEdit, edited

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_FIRST_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
ORDINALS = _FIRST_ORDINALS.split()
ORDINALS += [f"twenty {unit}" for unit in ORDINALS[:9]] + ["thirtieth", "thirty first"]
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
NUMBER_WORD = (
    "(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    f"|ten|eleven|twelve|oh|{'|'.join([*DIGIT_WORDS, *_REPEATS])}"
)
"""A pattern for the words in which digits are read out."""

# text2num reads the words. These only find the stretches that are worth giving it.
_READ_OUT = rf"(?=[defnostz])(?:{NUMBER_WORD}|nought|o(?!['’]))\b"
_ANY = rf"(?:{_READ_OUT}|(?:hundred|thousand|[mb]illion|{'|'.join(ORDINALS[:20])}|thirtieth)\b)"
_NUMBERS = re.compile(rf"[0-9]+|\b(?ai:{_ANY}(?:(?:[\s-]| and | point |, ){_ANY}){{0,60}})")
# A word that follows a PIN or a card, as in "one two three point five", must not swallow a digit.
_DIGITS = re.compile(rf"[0-9]+|\b(?ai:{_READ_OUT}(?:(?:[ -]|, ){_READ_OUT}){{0,60}})")
_BESIDE_A_DIGIT = re.compile(rf"(?:\d|\b{_ANY})[ -]\0|\0[ -](?:\d|{_ANY})", re.I)
_TOKEN = re.compile("[a-z]+|,")
_GAP = re.compile(r"(?:[\s,./…()\-–—]|\b(?:u[hm]+|er|dash|space|and|then)\b){1,7}", re.I)
_ARTICLE = re.compile(r"a (?<!\wa )(?=hundred|thousand|million|grand)")
_REPEATED = re.compile(rf"({'|'.join(_REPEATS)})[ -](\w|oh|{'|'.join(DIGIT_WORDS)})\b")


class Numeral(NamedTuple):
    """Figures, or the words for one number: "4111", "double one", "forty two"."""

    start: int
    end: int
    digits: str
    """With its ending for an ordinal in words, and its point for a decimal: "23rd", "3.5"."""
    spoken: bool


Run = Sequence[Numeral]


def numerals(text: str) -> Iterator[Numeral]:
    for numeral in _found(_NUMBERS, text):
        start, end = numeral[:2]
        around = f"{text[max(start - 12, 0) : start]}\0{text[end : end + 12]}"
        # With no digit beside it, "oh" is just an exclamation.
        if text[start:end].lower() not in ("o", "oh") or _BESIDE_A_DIGIT.search(around):
            yield numeral


def _found(stretch: re.Pattern[str], text: str) -> Iterator[Numeral]:
    for match in stretch.finditer(text):
        start, end = match.span()
        if match[0][0].isdigit():
            yield Numeral(start, end, match[0], False)
        else:
            for first, last, digits in _read(match[0].lower()):
                yield Numeral(start + first, start + last, digits, True)


class _Word(Token):  # type: ignore[misc]
    def __init__(self, word: str) -> None:
        self._word = "zero" if word in ("oh", "o", "nought") else word

    def text(self) -> str:
        return self._word


@lru_cache(maxsize=4096)
def _read(stretch: str) -> list[tuple[int, int, str]]:
    words, read = list(_TOKEN.finditer(stretch)), []
    for found in find_numbers([_Word(word[0]) for word in words], "en", 0):
        # text2num joins "oh five" into one number, but a phone number may start between the two.
        zeros = len(re.findall(r"^0+(?=\d)|", found.text)[0])
        parts = [(at, at, "0") for at in range(found.start, found.start + zeros)]
        for first, last, digits in [
            *parts,
            (found.start + zeros, found.end - 1, found.text[zeros:]),
        ]:
            times = _REPEATS.get(words[first - 1][0], 1) if first and len(digits) == 1 else 1
            read.append((words[first - (times > 1)].start(), words[last].end(), digits * times))
    return read


def with_digits(text: str) -> str:
    """In lower case, with number words as digits: "double five oh one" is "5 5 0 1"."""
    text = _ARTICLE.sub("one ", text.lower())
    text = _REPEATED.sub(lambda match: " ".join([match[2]] * _REPEATS[match[1]]), text)
    return edited(text, (numeral[:3] for numeral in numerals(text) if numeral.spoken))


def digit_runs(text: str) -> Iterator[Run]:
    """The stretches of a text that hold only digits, separators and hesitations."""
    run: list[Numeral] = []
    for numeral in _found(_DIGITS, text):
        if run and not _GAP.fullmatch(text, run[-1].end, numeral.start):
            yield run
            run = []
        run.append(numeral)
    if run:
        yield run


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
            yield piece.start, piece.end, say_digits(new) if piece.spoken else new


def say_digits(digits: str) -> str:
    return " ".join(DIGIT_WORDS[int(digit)] for digit in digits)
