"""Plausible names, of the same script, language, kind and gender as those they stand in for."""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import yaml

from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.words import folded

NAMING: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("naming.yaml").read_bytes())

_LISTS = (
    "last_names_male",
    "last_names",
    "first_names_male",
    "first_names_female",
    "middle_names_male",
    "middle_names_female",
    "last_kana_names",
    "first_kana_names",
)
_WIDE_CHOICE = 60
_DRAWS = 30
_LONGEST_JOINED = 4
_SHORTEST_STEM = 3


class _Names(dict[str, str]):
    """Those of one language and kind, by their keys."""

    def __init__(self, names: dict[str, str], are_given: bool) -> None:
        super().__init__(names)
        self.are_given = are_given


@cache
def naming_words(section: str) -> frozenset[str]:
    return frozenset(map(folded, NAMING[section].split()))


def script_of(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(word[0], "?").split()[0]


def inflects(word: str) -> bool:
    return not word.isascii() and script_of(word) in NAMING["vowels"]


@lru_cache(maxsize=65536)
def name_key(word: str) -> str:
    """The same for every form of a name: without case, accents or an ending."""
    plain = folded(word)
    if not inflects(plain):
        return plain
    script, endings = script_of(plain), meanings("name_endings")
    cuts = [cut for cut in range(len(plain) - 3, len(plain)) if cut > 0 and plain[cut:] in endings]
    stems = [_stem(plain[:cut]) for cut in (len(plain), *reversed(cuts))]
    listed = (stem for stem in stems if any(stem in names for names in _lists(script)))
    return next(listed, stems[-1])


def candidates(key: str, random: Random, is_given: bool) -> Iterator[str]:
    """Names for a `name_key`, the fittest first and without end. A stem gets stems."""
    lists = _lists(script_of(key)) or _lists("LATIN")
    homes = [names for names in lists if key in names]
    if not inflects(key):
        # Many a name is of both kinds. Unless a field says which, most of the lists decide.
        is_given = is_given or 2 * sum(names.are_given for names in homes) > len(homes)
        homes = [names for names in homes if names.are_given == is_given]
    homes = homes or [_likeliest(key, lists, is_given)]
    home, model = homes[0], homes[0].get(key, key)
    if inflects(key):  # Names that end alike take the same endings.
        tail = model[len(key) :].lower()
        alike = [stem for stem, name in home.items() if name[len(stem) :] == tail] or [*home]
        choices = [[stem for stem in alike if stem[-2:] == key[-2:] and stem != key], alike]
    elif script_of(key) in NAMING["joined"]:
        choices = [[name for name in home if len(name) == len(key)]]
    else:
        # A name that several languages have is best replaced by one that they share too.
        shared = ([name for name in home if name in other] for other in homes[1:])
        choices = [next((each for each in shared if len(each) >= _WIDE_CHOICE), [])]

    def spelt(chosen: str) -> str:
        return home[chosen][: len(chosen)] if inflects(chosen) else home[chosen]

    everyone = [*home]
    for choice in filter(None, [*choices, everyone]):
        yield from map(spelt, random.choices(choice, k=_DRAWS))
    while True:
        yield "".join(map(spelt, random.choices(everyone, k=2))).title()


def is_a_foreign_name(words: list[str]) -> bool:
    """Whether words in a script without capitals start as the names of that script do."""
    first = words[0]
    if first.lower() != first.upper() or not first[0].isalpha():
        return False
    script = script_of(first)
    if script in NAMING["joined"]:
        starts = (first[:1], first[:2]) if len(first) <= _LONGEST_JOINED else ()
        lists = [names for names in _lists(script) if not names.are_given]
        return any(start in names for start in starts for names in lists)
    return any(map(is_a_listed_name, words[:3]))


def is_a_listed_name(word: str) -> bool:
    return any(folded(word) in names for names in _lists(script_of(word)))


def parts_of(name: str) -> list[str]:
    """The family name and the given name, in a script that writes them as one word."""
    if script_of(name) not in NAMING["joined"] or len(name) < 2:
        return [name]
    lists = _lists(script_of(name))
    if len(name) == 2 and (name[0] not in lists[0] or any(name in names for names in lists)):
        return [name]
    cut = 2 if len(name) > 3 or any(name[:2] in names for names in lists) else 1
    return [name[:cut], name[cut:]]


def _likeliest(key: str, lists: list[_Names], is_given: bool) -> _Names:
    if script_of(key) in NAMING["joined"]:
        is_given = len(key) > 1
    return next((names for names in lists if names.are_given == is_given), lists[0])


def _stem(word: str) -> str:
    stem = word.rstrip(NAMING["vowels"][script_of(word)])
    return stem if len(stem) >= _SHORTEST_STEM else word[:_SHORTEST_STEM]


@cache
def _lists(script: str) -> list[_Names]:
    found = []
    for locale in NAMING["locales"].get(script, ()):
        provider = import_module(f"faker.providers.person.{locale}").Provider
        for kind in _LISTS:
            names = [name for name in getattr(provider, kind, ()) if script_of(name) == script]
            words = sorted(name for name in names if " " not in name and "-" not in name)
            if script == "LATIN":  # It may have to go into an id or an email address.
                keyed = {key: key.title() for word in words if (key := folded(word)).isalpha()}
                keyed = {key: name for key, name in keyed.items() if key.isascii()}
            else:
                keyed = {_stem(folded(w)) if inflects(w) else folded(w): w for w in words[::-1]}
            if len(keyed) > 1:
                found.append(_Names(keyed, are_given=kind.startswith("first")))
    return found
