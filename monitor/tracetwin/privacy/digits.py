"""Runs of digits, written or spoken, found with their places so that they can be rewritten."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stdnum import luhn

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SINGLE = {word: str(n) for n, word in enumerate(DIGIT_WORDS)} | {"oh": "0"}
_ROUND = {word: str(n * 10) for n, word in enumerate(_TENS.split(), 2)}
_VALUES = _SINGLE | _ROUND | {word: str(n) for n, word in enumerate(_TEENS.split(), 10)}
_REPEATS = {"double": 2, "triple": 3}

NUMBER_WORD = "|".join([*_VALUES, *_REPEATS])
_PIECE = re.compile(
    rf"[0-9]+|\b(?ai:(?:double|triple)[ -](?:{'|'.join(_SINGLE)})"
    rf"|(?:{'|'.join(_ROUND)})[ -](?:{'|'.join(DIGIT_WORDS[1:])})|{'|'.join(_VALUES)})\b"
)
_GAP = re.compile(r"(?:[\s,./…()\-–—]|\b(?:u[hm]+|er|dash|space|and|then)\b){1,7}", re.I)


class Piece(NamedTuple):
    """A numeral, or the words for a digit or two: "4111", "double one", "forty two"."""

    start: int
    end: int
    digits: str
    spoken: bool


Run = Sequence[Piece]
Edit = tuple[int, int, str]
"""A span of a text, and what takes its place."""


def digit_runs(text: str) -> Iterator[Run]:
    """The stretches of a text that hold only digits, separators and hesitations."""
    run: list[Piece] = []
    for match in _PIECE.finditer(text):
        if run and not _GAP.fullmatch(text, run[-1].end, match.start()):
            yield run
            run = []
        spoken = match[0][0].isalpha()
        run.append(Piece(*match.span(), _heard(match[0]) if spoken else match[0], spoken))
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


def renumber(run: Run, digits: str) -> Iterator[Edit]:
    """The edits that put as many other digits in a run's place, grouped and spoken as it was."""
    at = 0
    for piece in run:
        new = digits[at : at + len(piece.digits)]
        at += len(new)
        if new != piece.digits:
            yield piece.start, piece.end, say_digits(new) if piece.spoken else new


def say_digits(digits: str) -> str:
    return " ".join(DIGIT_WORDS[int(digit)] for digit in digits)


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Of edits that overlap, the one that starts first is made, or else the longer."""
    parts: list[str] = []
    at = 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= at:
            parts += text[at:start], new
            at = end
    return "".join([*parts, text[at:]])


def luhn_completed(head: str, tail: str) -> str:
    """The two joined by the one digit that makes the whole pass the Luhn test."""
    return next(filter(luhn.is_valid, (f"{head}{digit}{tail}" for digit in range(10))))


def _heard(words: str) -> str:
    first, *rest = re.split("[ -]", words.lower())
    if first in _REPEATS:
        return _SINGLE[rest[0]] * _REPEATS[first]
    return _VALUES[first][0] + _SINGLE[rest[0]] if rest else _VALUES[first]
