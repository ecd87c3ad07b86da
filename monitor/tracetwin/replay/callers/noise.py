"""What speech recognition does to a caller's words. A seed fixes every choice."""

import re
from collections.abc import Callable
from functools import partial
from random import Random

from tracetwin_evaluators.language.digits import say_digits
from tracetwin_evaluators.language.glossary import Glossary
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, languages
from tracetwin_evaluators.language.spelling import IDENTIFIER

_RHYMING_CHARACTERS = ("BDPTV", "MN", "FS", "AJK", "59", "CZ")


class Noise:
    def __init__(self, rate: float, seed: str, glossary: Glossary) -> None:
        self._rate, self._seed, self._glossary = rate, seed, glossary

    def apply(self, text: str, turn: int) -> str:
        random = Random(f"{self._seed}/{turn}")
        if random.random() >= self._rate:
            return text
        # Recognisers are at their worst on ids, and that is where agents break.
        language = self._glossary.read(text, "user").language or self._glossary.language
        lines = self._glossary.says(language)
        spoken_ids = partial(_spoken_ids, language, lines.symbols)
        kinds: list[Callable[[str, Random], str]] = [spoken_ids, spoken_ids, _misheard_id]
        kinds += [
            *kinds,
            partial(_accent, self._glossary.wording(language).sound_alike),
            partial(_cross_talk, lines.cross_talk),
            _garble,
            _cut_short,
            partial(_interruption, lines.cuts_in),
        ]
        random.shuffle(kinds)
        return next((noisy for kind in kinds if (noisy := kind(text, random)) != text), text)


def _spoken_ids(language: str, symbols: dict[str, str], text: str, random: Random) -> str:
    def spoken(identifier: str) -> str:
        identifier = re.sub("[0-9@.]", lambda sign: f" {said(sign[0])} ", identifier)
        identifier = re.sub(r"\b[A-Z]{2,3}\b", lambda letters: " ".join(letters[0]), identifier)
        return " ".join(re.sub("[-_#]", " ", identifier).lower().split())

    def said(sign: str) -> str:
        has_a_word = sign.isdigit() and (language or FIRST_LANGUAGE) in languages()
        word = say_digits(sign, language or FIRST_LANGUAGE) if has_a_word else sign
        return word if sign.isdigit() and not says_oh else symbols.get(sign, word)

    says_oh = random.random() < 0.5
    return _change_ids(text, spoken)


def _misheard_id(text: str, random: Random) -> str:
    def misheard(identifier: str) -> str:
        slips = [
            identifier[:at] + other + identifier[at + 1 :]
            for at, character in enumerate(identifier)
            for rhymes in _RHYMING_CHARACTERS
            if character in rhymes
            for other in rhymes.replace(character, "")
        ]
        return random.choice(slips or [identifier])

    return _change_ids(text, misheard)


def _change_ids(text: str, change: Callable[[str], str]) -> str:
    return IDENTIFIER.sub(lambda match: change(match[0]), text)


def _accent(pairs: dict[str, str], text: str, random: Random) -> str:
    alikes = pairs | {other: word for word, other in pairs.items()}
    words = [m for m in re.finditer(r"[\w']+", text) if m[0].lower() in alikes]
    if not words:
        return text
    word = random.choice(words)
    return text[: word.start()] + alikes[word[0].lower()] + text[word.end() :]


def _cross_talk(remarks: list[str], text: str, random: Random) -> str:
    if not remarks:
        return text
    words = text.split()
    words.insert(random.randint(0, len(words)), f"... {random.choice(remarks)} ...")
    return " ".join(words)


def _garble(text: str, random: Random) -> str:
    words = text.split() or [""]
    at = random.randrange(len(words))
    words[at : at + random.randint(1, 2)] = ["[inaudible]"]
    return " ".join(words)


def _cut_short(text: str, random: Random) -> str:
    words = text.split()
    if len(words) < 4:
        return text
    return " ".join(words[: random.randint(len(words) // 3, len(words) - 2)]).rstrip(".,!?")


def _interruption(openings: list[str], text: str, random: Random) -> str:
    return f"{random.choice(openings)} {text}" if openings else text
