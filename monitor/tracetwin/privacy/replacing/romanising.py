"""Links a name in Cyrillic to the same name in Latin letters, by any of the usual spellings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tracetwin.privacy.made_up_names import NAMING, inflects

_LATIN = str.maketrans(NAMING["romanised"])
_ALIKE = {re.compile(pattern): same for pattern, same in NAMING["spelt_alike"].items()}
_SHORTEST = 3


def romanised(word: str) -> str:
    return word.lower().translate(_LATIN)


def in_both_scripts(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each Cyrillic word with each Latin one that spells it."""
    every = sorted(words)
    cyrillic = defaultdict(list)
    for word in filter(inflects, every):
        cyrillic[_sound(romanised(word))].append(word)
    for word in every if cyrillic else ():
        if word.isascii() and len(word) >= _SHORTEST:
            yield from ((each, word) for each in cyrillic.get(_sound(word), ()))


def _sound(latin: str) -> str:
    for pattern, same in _ALIKE.items():
        latin = pattern.sub(same, latin)
    return latin
