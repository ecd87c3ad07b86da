"""Turns a sentence into the character and word n-grams that the model weighs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import add
from typing import TypeVar

from tracetwin_evaluators.language.words import folded

Tokens = tuple[str, ...]
Lead = TypeVar("Lead")

# A word, a number, a question mark, a colon that is not in a time, or an emoji.
_TOKEN = re.compile(r"[^\W\d_][^\W_]{0,39}|\d(?:[\w.,:/-]*\w)?|[?:\U0001f44c-\U0001f44e]")
_DIGIT = re.compile(r"\d")
_STEM_LENGTH = 5
_GRAM_LENGTHS = (3, 4, 5)
NUMBER = "0"
START = "^"


def tokens(sentence: str) -> Tokens:
    """Without case, accents or apostrophes, which transcripts drop. All numbers are alike."""
    return tuple(chain.from_iterable(map(_tokens_between_spaces, sentence.split())))


@lru_cache(maxsize=32768)
def _tokens_between_spaces(written: str) -> Tokens:
    bare = folded.__wrapped__(written.replace("'", "").replace("’", ""))
    return tuple(NUMBER if _DIGIT.search(word) else word.lower() for word in _TOKEN.findall(bare))


@lru_cache(maxsize=16384)
def word_features(word: str) -> tuple[str, ...]:
    padded = f"<{word}>"
    grams = (padded[at : at + n] for n in _GRAM_LENGTHS for at in range(len(padded) - n + 1))
    return (f"={word}", *grams)


@lru_cache(maxsize=16384)
def stem_and_leads(word: str) -> tuple[str, tuple[str, str, str]]:
    """A lead starts the name of a pair: with the next stem, with the one after, or with any."""
    stem = word[:_STEM_LENGTH]
    return stem, (f"{stem} ", f"{stem}_", f"{stem}~")


def pairs(
    stems: Sequence[str], leads: Sequence[tuple[Lead, Lead, Lead]]
) -> tuple[list[Lead], list[str]]:
    """Neighbours, and each word with the opening: "once ... booked" is not "your ... booked".

    Given `START` and a sentence's words, it returns each pair's lead and each pair's second stem.
    """
    to_next, to_next_but_one, to_any = zip(*leads, strict=True)
    opening, said = to_any[stems.index("?") if "?" in stems else 1], stems[1:]
    return (
        [*to_next, *to_next_but_one[1:-2], *[opening] * len(said)],
        [*said, "$", *said[2:], *said],
    )


def order_features(words: Tokens) -> list[str]:
    stems, leads = zip(*map(stem_and_leads, (START, *words)), strict=True)
    return list(map(add, *pairs(stems, leads)))
