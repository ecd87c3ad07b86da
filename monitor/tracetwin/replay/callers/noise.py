"""What a telephone call does to a caller's words. The same seed gives the same noise."""

from random import Random

from tracetwin.replay.callers.mishearing import Recogniser
from tracetwin_evaluators.language.glossary import Glossary
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE
from tracetwin_evaluators.language.wording import Lines

_DISTURBED = 0.1
"""The share of noisy lines that something in the room changes, and not the recogniser."""
_TRIES = 50
_FEWEST_WORDS_TO_CUT = 4


class Noise:
    def __init__(self, rate: float, seed: str, glossary: Glossary) -> None:
        self._rate, self._seed, self._glossary = rate, seed, glossary

    def apply(self, text: str, turn: int) -> str:
        random = Random(f"{self._seed}/{turn}")
        if random.random() >= self._rate:
            return text
        language = self._glossary.read(text, "user").language or self._glossary.language
        if random.random() < _DISTURBED:
            return _disturbed(text, self._glossary.says(language), random)
        return self.misheard(text, language or FIRST_LANGUAGE, random)

    def misheard(self, text: str, language: str, random: Random) -> str:
        """With at least one mistake, and with some words left."""
        symbols = self._glossary.says(language).symbols
        recogniser = Recogniser(language, self._glossary.wording(language), symbols)
        tries = (recogniser.transcribe(text, random) for _ in range(_TRIES))
        is_changed = (t for t in tries if t.split() != text.split() and any(map(str.isalnum, t)))
        return next(is_changed, text)


def _disturbed(text: str, lines: Lines, random: Random) -> str:
    """Someone else talks, the caller cuts in, or the turn is cut short."""
    words = text.split()
    at = random.randint(0, len(words))
    kinds = [
        [" ".join([*words[:at], f"... {remark} ...", *words[at:]]) for remark in lines.cross_talk],
        [f"{opening} {text}" for opening in lines.cuts_in],
    ]
    if len(words) >= _FEWEST_WORDS_TO_CUT:
        kept = words[: random.randint(len(words) // 3, len(words) - 2)]
        kinds.append([" ".join(kept).rstrip(".,!?")])
    return random.choice(random.choice([kind for kind in kinds if kind] or [[text]]))
