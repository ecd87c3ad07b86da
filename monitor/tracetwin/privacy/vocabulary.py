"""Tells a name from the words around it."""

import re
from collections.abc import Mapping
from functools import cache
from zoneinfo import available_timezones

from tracetwin.privacy.words import is_common, listed
from tracetwin_evaluators.language.lexicon import lexicon
from tracetwin_evaluators.language.words import folded

_EVERYDAY = 1200
"""A count in the spelling dictionary that few names reach."""

NEVER_NAMES = listed("never_a_name")
ALSO_WORDS = listed("name_or_word")
"""Names that are everyday words too."""
GIVEN_NAMES = listed("given_name")
OF_PLACES_AND_FIRMS = listed("place_or_firm")


def is_unusual(word: str) -> bool:
    """Neither an everyday word nor part of a well-known place, as most names are not."""
    plain = folded(word)
    if len(word) < 3 or plain in _usual_words():
        return False
    return plain in GIVEN_NAMES or not (plain in lexicon().words or is_common(plain))


def is_no_word(word: str) -> bool:
    """Not even a rare word of English."""
    return is_unusual(word) and folded(word) not in _counts()


@cache
def _counts() -> Mapping[str, int]:
    from spellchecker import SpellChecker

    return SpellChecker(distance=1).word_frequency.dictionary


@cache
def _usual_words() -> frozenset[str]:
    counts = _counts()
    everyday = {word for word, count in counts.items() if count >= _EVERYDAY}
    inflected = {word + ending for word in everyday for ending in ("s", "d", "ed", "ing", "able")}
    cities = {part for zone in available_timezones() for part in re.split("[/_]", zone.lower())}
    return frozenset(everyday | inflected & counts.keys() | cities | OF_PLACES_AND_FIRMS)


def has_an_unusual_word(text: str) -> bool:
    return any(map(is_unusual, re.findall(r"[^\W\d_]{3,}", text)))
