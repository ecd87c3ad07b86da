"""Turns a sentence into the character and word n-grams that the model weighs."""

import re
from functools import lru_cache
from itertools import pairwise

from tracetwin_evaluators.language.words import folded

Tokens = tuple[str, ...]

# A word, a number, a question mark, a colon that is not in a time, or an emoji.
_TOKEN = re.compile(r"[^\W\d_][^\W_]{0,39}|\d(?:[\w.,:/-]*\w)?|[?:\U0001f44c-\U0001f44e]")
_DIGIT = re.compile(r"\d")
_STEM_LENGTH = 5
_GRAM_LENGTHS = (3, 4, 5)
NUMBER = "0"


def tokens(sentence: str) -> Tokens:
    """Without case, accents or apostrophes, which transcripts drop. All numbers are alike."""
    bare = sentence.replace("'", "").replace("’", "")
    return tuple(map(_token, _TOKEN.findall(bare if bare.isascii() else folded.__wrapped__(bare))))


@lru_cache(maxsize=32768)
def _token(word: str) -> str:
    return NUMBER if _DIGIT.search(word) else word.lower()


@lru_cache(maxsize=16384)
def word_features(word: str) -> tuple[str, ...]:
    padded = f"<{word}>"
    grams = (padded[at : at + n] for n in _GRAM_LENGTHS for at in range(len(padded) - n + 1))
    return (f"={word}", *grams)


def order_features(words: Tokens) -> list[str]:
    """Neighbours, and each word with the opening: "once ... booked" is not "your ... booked"."""
    stems = [word[:_STEM_LENGTH] for word in words]
    opening = "?" if "?" in words else stems[0]
    return [
        *map(" ".join, pairwise(["^", *stems, "$"])),
        *map("_".join, zip(stems, stems[2:], strict=False)),
        *[f"{opening}~{stem}" for stem in stems],
    ]
