"""What speech recognition does to a caller's words. A seed fixes every choice."""

import re
from collections.abc import Callable
from random import Random

from tracetwin_evaluators.language.digits import say_digits
from tracetwin_evaluators.language.spelling import IDENTIFIER

_CONFUSIONS = """
    fifteen/fifty thirteen/thirty fourteen/forty sixteen/sixty can/can't want/won't to/two for/four
    three/tree think/sink right/light very/berry leave/live ship/sheep claim/clean flight/fright
    card/cart hurt/heard order/older policy/police cancel/council no/know return/retain change/chain
    one/won eight/ate nine/mine there/dare yes/yet week/wick
"""
_PAIRS = [pair.split("/") for pair in _CONFUSIONS.split()]
_SOUND_ALIKES = dict(_PAIRS) | {other: word for word, other in _PAIRS}
_RHYMING_CHARACTERS = ("BDPTV", "MN", "FS", "AJK", "59", "CZ")
_CROSS_TALK = (
    "hang on, put that down please",
    "no, not you, I'm on the phone",
    "can you get the door",
    "sorry, a large coffee, thanks",
)
_INTERRUPTIONS = ("wait, wait,", "sorry to cut in,", "hold on, before you go on,")


class Noise:
    def __init__(self, rate: float, seed: str) -> None:
        self._rate, self._seed = rate, seed

    def apply(self, text: str, turn: int) -> str:
        random = Random(f"{self._seed}/{turn}")
        if random.random() >= self._rate:
            return text
        # Recognisers are at their worst on ids, and that is where agents break.
        id_kinds = [_spoken_ids, _spoken_ids, _misheard_id] * 2
        kinds = [*id_kinds, _accent, _cross_talk, _garble, _partial, _interruption]
        random.shuffle(kinds)
        return next((noisy for kind in kinds if (noisy := kind(text, random)) != text), text)


def _spoken_ids(text: str, random: Random) -> str:
    def spoken(identifier: str) -> str:
        identifier = identifier.replace("@", " at ").replace(".", " dot ")
        identifier = re.sub("[0-9]+", lambda digits: f" {say_digits(digits[0])} ", identifier)
        identifier = re.sub(r"\b[A-Z]{2,3}\b", lambda letters: " ".join(letters[0]), identifier)
        words = re.sub("[-_#]", " ", identifier).lower().split()
        return " ".join("oh" if word == "zero" and says_oh else word for word in words)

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


def _accent(text: str, random: Random) -> str:
    words = [m for m in re.finditer(r"[\w']+", text) if m[0].lower() in _SOUND_ALIKES]
    if not words:
        return text
    word = random.choice(words)
    return text[: word.start()] + _SOUND_ALIKES[word[0].lower()] + text[word.end() :]


def _cross_talk(text: str, random: Random) -> str:
    words = text.split()
    words.insert(random.randint(0, len(words)), f"... {random.choice(_CROSS_TALK)} ...")
    return " ".join(words)


def _garble(text: str, random: Random) -> str:
    words = text.split() or [""]
    at = random.randrange(len(words))
    words[at : at + random.randint(1, 2)] = ["[inaudible]"]
    return " ".join(words)


def _partial(text: str, random: Random) -> str:
    words = text.split()
    if len(words) < 4:
        return text
    return " ".join(words[: random.randint(len(words) // 3, len(words) - 2)]).rstrip(".,!?")


def _interruption(text: str, random: Random) -> str:
    return f"{random.choice(_INTERRUPTIONS)} {text}"
