"""What a speech recogniser makes of a line, at the rates that `benchmarks/noise.py` measures."""

import re
from difflib import get_close_matches
from functools import cache, lru_cache
from random import Random

from tracetwin_evaluators.language.acts.example_file import sentence_part
from tracetwin_evaluators.language.acts.fitting import EXAMPLES
from tracetwin_evaluators.language.digits import say_digits
from tracetwin_evaluators.language.lexicon import languages, listed
from tracetwin_evaluators.language.spelling import IDENTIFIER
from tracetwin_evaluators.language.wording import Wording, forms

# Of words, and of the words of a name.
_REPLACED, _DROPPED, _ADDED, _NAME_MISSPELT = 0.1, 0.007, 0.06, 0.52
# Of lines.
_FILLER = 0.045
# Of ids.
_ID_MISHEARD = 0.2
_ID_FORMS = {"whole": 0.13, "one by one": 0.65, "regrouped": 0.18, "in words": 0.04}

_ALIKE = ("BDPTV", "MN", "FS", "AJK", "CZ", "AEIOU", "GK", "LR", "БПДТ", "МН", "АОЕИ", "ГК")
_TOKEN = re.compile(rf"(?P<id>{IDENTIFIER.pattern})|(?P<word>[^\W\d_][\w']*)")
_LONGEST_STRAY_WORD = 3


class Recogniser:
    def __init__(self, language: str, wording: Wording, symbols: dict[str, str]) -> None:
        self._language, self._symbols = language, symbols
        pairs = wording.sound_alike
        self._alike = pairs | {other: word for word, other in pairs.items()}
        self._stray = [w for w in forms(wording.filler) if len(w) <= _LONGEST_STRAY_WORD]
        self._fillers = listed("fillers", language)[""][:3] if language in languages() else []

    def transcribe(self, text: str, random: Random) -> str:
        def heard(token: re.Match[str]) -> str:
            if token["id"]:
                return self._id(token[0], random)
            is_a_name = token[0].istitle() and re.search(r"\w $", text[: token.start()])
            if is_a_name and len(token[0]) > 2 and not _is_common(token[0], self._language):
                return _slip(token[0], random) if random.random() < _NAME_MISSPELT else token[0]
            return self._word(token[0], random)

        words = _TOKEN.sub(heard, text).split()
        if self._fillers and words and random.random() < _FILLER:
            words.insert(random.randrange(len(words)), f"{random.choice(self._fillers)},")
        return " ".join(words)

    def _word(self, word: str, random: Random) -> str:
        lot = random.random()
        if lot < _REPLACED:
            like = self._alike.get(word.lower())
            others = [like] if like else _spelt_like(word.lower(), self._language)
            return random.choice(others) if others else _slip(word, random)
        if lot < _REPLACED + _DROPPED:
            return ""
        is_added = self._stray and lot < _REPLACED + _DROPPED + _ADDED
        return f"{random.choice(self._stray)} {word}" if is_added else word

    def _id(self, identifier: str, random: Random) -> str:
        if "@" in identifier:
            return re.sub(
                "[@.]", lambda sign: f" {self._symbols.get(sign[0], sign[0])} ", identifier
            )
        signs = re.sub(r"[\W_]", "", identifier)
        is_misheard = random.random() < _ID_MISHEARD
        if is_misheard:
            at = random.randrange(len(signs))
            doubled, dropped = signs[: at + 1] + signs[at:], signs[:at] + signs[at + 1 :]
            signs = random.choice([doubled, dropped, _slip(signs, random)])
        [form] = random.choices(list(_ID_FORMS), list(_ID_FORMS.values()))
        if form == "regrouped":
            at = random.randrange(1, len(signs)) if len(signs) > 1 else 0
            return signs[:at] + random.choice(["-", " ", ", "]) + signs[at:]
        if form == "in words" and self._language in languages():
            return " ".join(say_digits(s, self._language) if s.isdecimal() else s for s in signs)
        if form == "whole":
            return signs if is_misheard or identifier.isupper() else identifier
        # A name within an id is said as a word.
        return random.choice([" ", ", ", "-"]).join(re.findall(r"[a-z]{3,}|.", signs))


def _slip(word: str, random: Random) -> str:
    """With one letter that sounds like another."""
    slips = [
        word[:at] + (other if letter.isupper() else other.lower()) + word[at + 1 :]
        for at, letter in enumerate(word)
        for alike in _ALIKE
        if letter.upper() in alike
        for other in alike.replace(letter.upper(), "")
    ]
    return random.choice(slips or [word[:-1] or word])


def _is_common(word: str, language: str) -> bool:
    """As a month is, and a German noun."""
    months = listed("months", language).values() if language in languages() else ()
    return word.lower() in _vocabulary(language) or any(word.lower() in each for each in months)


@lru_cache(maxsize=4096)
def _spelt_like(word: str, language: str) -> list[str]:
    """A recogniser's mistakes are real words."""
    alike = [each for each in _vocabulary(language) if abs(len(each) - len(word)) < 2]
    return [each for each in get_close_matches(word, alike, 4) if each != word]


@cache
def _vocabulary(language: str) -> frozenset[str]:
    file = EXAMPLES / f"{language}.txt"
    text = sentence_part(file.read_text("utf-8")) if file.is_file() else ""
    return frozenset(word for word in re.findall(r"\b[^\W\d_]+\b", text) if word.islower())
