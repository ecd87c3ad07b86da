"""The words in which each language gives values: the last section of its file, `[values]`.

A built-in language is named by its code. A suite's own is named by its whole section, so that what
is cached for one suite's words never serves another's.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yaml

from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.patterns import says

Senses = dict[str, str]
"""The classes that a word is in, each with its value there: `{"months": "3"}`."""

FIRST_LANGUAGE = "en"
"""It decides a word that several languages have, where nothing else does."""

VALUES_HEADING = "[values]\n"
_FILES = Path(__file__).with_name("examples")
_ALTERNATIVES = re.compile(r"[()]")
# Letters have names such as "hotel" and "are", which mean nothing of the kind outside an id.
_NOT_IN_PROSE = {"endings", "compounds", "letters", "unwritten", "pauses"}
_NOT_IN_PROSE |= {"money_fields", "count_fields", "ordinal_endings", "number_endings"}
_NOT_IN_PROSE |= {"name_endings", "length_fields"}


class Lexicon(NamedTuple):
    words: dict[str, dict[str, Senses]]
    """By `folded` word, and then by language. The words of a phrase are joined by spaces."""
    beginnings: set[str]
    """What a longer phrase starts with."""


@cache
def _sections() -> dict[str, str]:
    files = sorted(_FILES.glob("*.txt"), key=lambda file: (file.stem != FIRST_LANGUAGE, file))
    found = ((file.stem, file.read_text("utf-8").split("\n[values]\n")) for file in files)
    return {language: parts[1] for language, parts in found if len(parts) > 1}


@cache
def _classes(language: str) -> dict[str, str | dict[str, str]]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return dict(
        yaml.load(_sections().get(language) or language.removeprefix(VALUES_HEADING), loader)
    )


def own_only(language: str) -> str:
    """The language if it is a suite's own, and otherwise none."""
    return language if language.startswith(VALUES_HEADING) else ""


def languages(own: str = "") -> list[str]:
    """The built-in ones, and a suite's own."""
    return [*_sections(), own] if own else list(_sections())


@cache
def built_in_classes() -> dict[str, set[str]]:
    """The values that each class of words has in any language."""
    names = {name for language in languages() for name in _classes(language)}
    return {
        name: {v for each in languages() if name in _classes(each) for v in listed(name, each)}
        for name in names
    }


@cache
def version() -> str:
    """Changes with any language's words."""
    return sha256("".join(_sections().values()).encode()).hexdigest()[:12]


@cache
def listed(word_class: str, language: str) -> dict[str, list[str]]:
    """The words of a class as they are spelt, by their value, which is empty in most classes."""
    classes = _classes(language)
    entry, endings = classes.get(word_class, {}), str(classes.get("endings", "")).split()
    return {
        value: [form for word in words.split() for form in _forms(word, endings)]
        for value, words in (entry if isinstance(entry, dict) else {"": entry}).items()
    }


@cache
def meanings(word_class: str, language: str = "") -> dict[str, str]:
    """The value of each `folded` word of a class, in one language or in all."""
    return {
        folded(word): value
        for each in ([language] if language else languages())
        for value, words in listed(word_class, each).items()
        for word in words
    }


@cache
def any_word_of(word_class: str, *values: str, own: str = "") -> str:
    """An RE2 pattern for a class's words in every language, or for those with these values."""
    spellings = {
        spelling.replace(" ", "[ -]?").replace(".", r"\.")
        for language in languages(own)
        for value, words in listed(word_class, language).items()
        if value in values or not values
        for word in words
        for spelling in (word, folded(word))
    }
    return "|".join(sorted(spellings))


def has_a_word_of(text: str, word_class: str, *values: str, language: str = "") -> bool:
    """Far cheaper than reading the text, and blind to which language it is in."""
    words = any_word_of(word_class, *values, own=own_only(language))
    return says(rf"(?:^|\PL)(?:{words})(?:\PL|$)", text)


def _forms(word: str, endings: list[str]) -> Iterator[str]:
    """`a(b|c)` is "ab" and "ac", `~` is each of the language's endings, and `_` is a space."""
    parts = _ALTERNATIVES.split(word.replace("~", f"({'|'.join(endings)})").replace("_", " "))
    return map("".join, product(*(part.split("|") for part in parts)))


@cache
def lexicon() -> Lexicon:
    return _lexicon_of(languages())


@lru_cache(maxsize=16)
def lexicon_with(own: str) -> Lexicon:
    return _lexicon_of(languages(own)) if own else lexicon()


def _lexicon_of(all_languages: list[str]) -> Lexicon:
    words: dict[str, dict[str, Senses]] = {}
    for language in all_languages:
        for word_class in (name for name in _classes(language) if name not in _NOT_IN_PROSE):
            for word, value in meanings(word_class, language).items():
                senses = words.setdefault(word, {}).setdefault(language, {"language": language})
                senses[word_class] = value
                if word_class == "things":
                    senses[value] = ""
    cuts = (word[: space.start()] for word in words for space in re.finditer(" ", word))
    return Lexicon(words, set(cuts))


def named_like(model: str, word_class: str, value: int) -> str | None:
    """Another word of a class, in the language and form of a model: "May" for "March"."""
    for language in languages():
        if old := meanings(word_class, language).get(folded(model)):
            forms = listed(word_class, language)
            form = [folded(word) for word in forms[old]].index(folded(model))
            if new := forms.get(str(value)):
                return new[min(form, len(new) - 1)]
    return None
