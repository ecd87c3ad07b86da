"""Tells payment card numbers from the ids and timestamps that pass a Luhn test by chance."""

import re
from collections.abc import Iterator

from stdnum import luhn

from tracetwin_evaluators.language.digits import Run, digit_runs, digits_of
from tracetwin_evaluators.language.lexicon import any_word_of

CARD_TOKEN_PREFIX = "9999"
"""No card scheme issues numbers that start so."""
MISTYPED_LENGTHS = range(13, 21)
FIELD_LENGTHS = range(12, 25)


NUMBER_WORDS = "|".join(map(any_word_of, ("numbers", "oh", "repeats")))
SOME_DIGITS = rf"(?:(?:\p{{Nd}}|{NUMBER_WORDS})[ ,.-]*){{3}}"

_PAUSE = f"{any_word_of('fillers')}|{any_word_of('pauses')}"
_GAP = rf"(?:[ ,./()+…\-–—\x{{a0}}]|\\n|%20|(?:{_PAUSE})[ ,.]){{0,6}}"
_SAID = rf"(?:{NUMBER_WORDS})[ ,.-]+"
SIGNS = (
    rf"(?:\p{{Nd}}{_GAP}){{13}}",
    rf"[^a-z]{_SAID}(?:\d{{4}}|(?:\d+[ ,.-]+|{_SAID})(?:\d|{NUMBER_WORDS}))",
)
"""Any JSON that holds a card matches one of these, as RE2 reads them."""

# Visa; Mastercard and Mir; Discover, UnionPay, Maestro and RuPay; JCB; Amex; Diners Club.
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|6\d{15,18}|35\d{14}|3[47]\d{13}|3[0689]\d{12}"
)
_ID_GOES_ON = re.compile(r"[^\W\d_][0-9]|[-_][0-9a-fA-F]*[a-fA-F][0-9]|[a-fA-F]{2}")
_ID_CAME_BEFORE = re.compile(r"(?:[0-9]\.|[0-9a-fA-F]{4}-|[^\W_]|(?<!card)_)$")
_CODE_AFTER = re.compile(r"(?:[^\d$€£]{1,16}\d\d? ?/ ?\d{2,4})?[,;| ]+(\d{3})(?![\w,.]?\d| ?\w)")
_MOST_DIGITS = 19


def is_card(digits: str) -> bool:
    return bool(_ISSUED.fullmatch(digits) and luhn.is_valid(digits))


def find_cards(text: str) -> Iterator[Run]:
    for run in digit_runs(text):
        start = 0
        while start < len(run):
            card = _card_at(text, run, start)
            if card:
                yield card
            start += len(card) or 1


def cards_with_codes(text: str) -> Iterator[tuple[Run, str]]:
    """Each card, with the three digits that follow it or its expiry date, if any do."""
    for card in find_cards(text):
        code = _CODE_AFTER.match(text, card[-1].end)
        yield card, code[1] if code else ""


def card_tokens(text: str) -> Iterator[Run]:
    """The cards that are already redacted."""
    for run in digit_runs(text):
        for start in range(len(run)):
            if digits_of(run[start : start + 4]).startswith(CARD_TOKEN_PREFIX):
                ends = range(start + 1, min(start + _MOST_DIGITS, len(run)) + 1)
                windows = [run[start:end] for end in ends]
                fitting = [each for each in windows if len(digits_of(each)) in FIELD_LENGTHS]
                valid = [each for each in fitting if luhn.is_valid(digits_of(each))]
                if fitting:
                    yield min(valid or fitting, key=lambda card: abs(len(digits_of(card)) - 16))


def _card_at(text: str, run: Run, start: int) -> Run:
    """The card that starts at one piece of a run. An expiry date may well follow it."""
    first = run[start]
    if first.digits[0] not in "23456":
        return ()
    if not first.spoken and _ID_CAME_BEFORE.search(text, max(first.start - 5, 0), first.start):
        return ()
    # Sliding along a long number that is read out digit by digit would find a card in most.
    if start > 1 and len(first.digits) < 4 and text[run[start - 1].end : first.start] in " -":
        return ()
    windows = (run[start:end] for end in range(start + 1, min(start + _MOST_DIGITS, len(run)) + 1))
    cards = [
        window
        for window in windows
        if is_card(digits_of(window))
        and _grouped_as_a_card(window, whole=len(window) == len(run))
        and not _ID_GOES_ON.match(text, window[-1].end)
    ]
    return min(cards, key=lambda card: abs(len(digits_of(card)) - 16), default=())


def _grouped_as_a_card(window: Run, whole: bool) -> bool:
    sizes = [len(piece.digits) for piece in window]
    if len(window) == 1 or sizes in ([4, 6, 5], [4, 6, 4], [8, 8]):
        return True
    if sum(sizes) in (13, 19) and not whole:
        return False
    # 4-2-2 is a date, and 3-3-4 a phone number.
    return set(sizes[:-1]) == {4} or max(sizes) <= 2 or any(piece.spoken for piece in window)


def luhn_completed(head: str, tail: str) -> str:
    """The two joined by the one digit that makes the whole pass the Luhn test."""
    return next(filter(luhn.is_valid, (f"{head}{digit}{tail}" for digit in range(10))))
