"""Tells which language some words are in, from the words of each language's examples."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from tracetwin_evaluators.language.acts.features import tokens

_WORD = re.compile(r"(?<![\w@#-])[^\W\d_]+(?:['’][^\W\d_]+)?(?![\w@])|[.!?\n]")
_ENDS = frozenset(".!?\n")
_SAMPLE = 120
"""In characters: the start of a message says enough."""
_FOREIGN_SCRIPT = -3.0
_FOREIGN_LETTER = -7.0
"""One among the language's own letters, which tells it from a close relative."""
_UNSEEN_WORD = -2.4
_FAMILIAR_SPELLING = 2.6
_NAME_WEIGHT = 0.2


class Vocabulary(Struct):
    words: dict[str, int]
    """How many examples each word is in."""
    grams: set[str]
    letters: str

    @classmethod
    def of(cls, sentences: list[str]) -> "Vocabulary":
        words = Counter(w for text in sentences for w in set(tokens(text)) if w.isalpha())
        grams = {gram for word in words for gram in _grams(word)}
        letters = {letter for text in sentences for letter in text.lower() if letter.isalpha()}
        return cls(dict(words), grams, "".join(sorted(letters)))

    def joined(self, other: "Vocabulary") -> "Vocabulary":
        words = Counter(self.words) + Counter(other.words)
        return Vocabulary(words, self.grams | other.grams, self.letters + other.letters)

    def evidence(self, written: str, word: str, grams: list[str]) -> float:
        """Roughly the log-odds that a word is of this language, and not of just any."""
        if written.lower().strip(self.letters + "'’"):
            if _script(written[0]) == _script(self.letters[-1:] or " "):
                return _FOREIGN_LETTER
            # A brand keeps its script, also where it opens a sentence.
            return _FOREIGN_SCRIPT * (_NAME_WEIGHT if written[0].isupper() else 1)
        if count := self.words.get(word):
            # Languages share short words by chance.
            return min(len(word), 5) ** 2 * (0.04 + 0.015 * math.log(count))
        familiar = len(self.grams.intersection(grams)) / len(grams)
        return _UNSEEN_WORD + _FAMILIAR_SPELLING * familiar


class Identifier:
    def __init__(self, vocabularies: Mapping[str, Vocabulary]) -> None:
        self.languages = tuple(vocabularies)
        self._vocabularies = tuple(vocabularies.values())
        self._nothing = [0.0] * len(self.languages)
        self._word = lru_cache(maxsize=32768)(self._evidence_of_word)
        self.evidence = lru_cache(maxsize=8192)(self._evidence)

    def _evidence(self, text: str) -> list[float]:
        """The evidence for each of `languages`. Below zero, it is against."""
        words = _WORD.findall(text, 0, _SAMPLE)
        rows = map(self._word, words, map(_ENDS.__contains__, [".", *words]))
        return list(map(sum, zip(self._nothing, *rows, strict=True)))

    def _evidence_of_word(self, written: str, starts_sentence: bool) -> list[float]:
        if not (word := "".join(tokens(written)).strip("?")):
            return self._nothing
        # A name belongs to no language.
        weight = _NAME_WEIGHT if written[0].isupper() and not starts_sentence else 1
        grams = _grams(word)
        return [weight * each.evidence(written, word, grams) for each in self._vocabularies]


def _grams(word: str) -> list[str]:
    padded = f"<{word}>"
    return [padded[at : at + 4] for at in range(max(len(padded) - 3, 1))]


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]
