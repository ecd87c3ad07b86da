"""The words that announce a private value: a file in `data/` for each language.

There, `a(b|c)` is "ab" and "ac", `_` is a space, a hyphen, an apostrophe or nothing, and `*` is any
ending. All languages are matched at once, since callers mix them.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import re2
import yaml

from tracetwin_evaluators.language.acts.features import tokens
from tracetwin_evaluators.language.acts.fitting import built_in
from tracetwin_evaluators.language.words import folded

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The scripts in which nothing marks where a word ends: Thai, Japanese, Chinese and Korean."""

# Those of the scripts that have spaces. Python compiles a class one code point at a time.
_LETTER = "[a-zß-öø-ʯΑ-ևא-תء-يٱ-ۓ\u0900-\u0963\u0980-\u0d7f]"
_ENDING = r"[^\W\d_]{0,12}"
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")


class _Flat(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        if letter.isdecimal():
            plain = str(unicodedata.decimal(letter))
        elif letter.isalpha() and not _IS_UNSPACED.match(letter):
            plain = folded(letter).replace("ı", "i")
        else:
            plain = unicodedata.normalize("NFKC", letter)
        self[code] = plain if len(plain) == 1 else letter
        return self[code]


_FLAT = _Flat()


def flat(text: str) -> str:
    """Without case or accents, and with any script's digits as ours. Every place stays."""
    return text.lower() if text.isascii() else text.translate(_FLAT)


@cache
def _classes(language: str = "*") -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    for file in sorted(Path(__file__).with_name("data").glob(f"{language}.yaml")):
        for name, words in yaml.load(file.read_text("utf-8"), loader).items():
            classes.setdefault(name, []).extend(words.split())
    return classes


@cache
def listed(name: str) -> frozenset[str]:
    """The `folded` words of a class that has only plain ones."""
    return frozenset(map(folded, _classes()[name]))


def _spelt_out(word: str) -> str:
    # An optional part is tried first, so that the longest phrase matches.
    word = re.sub(r"\(\|([^)]*)\)", r"(\1)?", word).replace("(", "(?:").replace(".", r"\.")
    return word.replace("_", "[ _'’-]?").replace("*", _ENDING)


@cache
def source(*names: str, language: str = "*") -> str:
    """A pattern for the words of these classes, as they are spelt and as they are when `flat`."""
    spelt = (word for name in names for word in _classes(language).get(name, ()))
    return _any_of(form for word in spelt for form in (word, flat(word)))


def _any_of(words: Iterable[str]) -> str:
    ordered = sorted(set(words), key=lambda word: (-len(re.sub(r"\(.*?\)", "", word)), word))
    return "|".join(map(_spelt_out, ordered))


@cache
def pattern(*names: str) -> re.Pattern[str]:
    """Finds whole words of these classes in a `flat` text."""
    words = {flat(word) for name in names for word in _classes().get(name, ())}
    unspaced = {word for word in words if _IS_UNSPACED.search(word)}
    whole = f"(?<!{_LETTER})(?:{_any_of(words - unspaced) or '(?!)'})(?!{_LETTER})"
    return re.compile(f"{whole}|{_any_of(unspaced)}" if unspaced else whole)


def sign(*names: str, then: str = "(?:[^a-z]|$)") -> str:
    """For a `Gate`: it matches wherever `pattern` would, in a field's name too."""
    return f"(?:{source(*names).replace(_ENDING, '[a-zà-ɏа-ё]*')}){then}"


def without(text: str, *names: str) -> str:
    """A `flat` text with spaces in place of the words of these classes."""
    if text.isascii() and not gate(*names).opens(text):
        return text
    return pattern(*names).sub(lambda match: " " * len(match[0]), text)


class Gate:
    """Tells in one pass that a text holds none of some patterns, as nearly all traffic does."""

    def __init__(self, *signs: str) -> None:
        # A set only says whether it matched, which spares RE2 the search for where.
        options = re2.Options()
        options.max_mem = 32 << 20
        self._set: Any = re2.Set.SearchSet(options)
        self._set.Add(f"(?i){'|'.join(signs)}")
        self._set.Compile()

    def opens(self, text: str | bytes) -> bool:
        data = text if isinstance(text, bytes) else text.encode(errors="replace")
        return bool(self._set.Match(data))


@cache
def gate(*names: str) -> Gate:
    """Opens for a text, or its JSON, that may hold one of these words."""
    unspaced = [word for name in names for word in _classes()[name] if _IS_UNSPACED.match(word)]
    return Gate(rf"(?:^|[^a-z]|\\n){sign(*names)}", *map(_spelt_out, unspaced))


def says(text: str, *names: str) -> bool:
    if not gate(*names).opens(text):
        return False
    # The gate knows where ASCII words end, which spares compiling most patterns.
    return text.isascii() or pattern(*names).search(flat(text)) is not None


def ending(field: str, name: str) -> str:
    """The word of a class with which the `flat` name of a field ends, if there is one."""
    found = gate(name).opens(field) and re.search(rf"(?:^|_)({source(name)})$", field)
    return found[1] if found else ""


@lru_cache(maxsize=16384)
def is_common(word: str) -> bool:
    """Whether people often say it to an agent, in any language that the reader knows."""
    counts = (each.vocabulary.words for each in built_in().values())
    return any(all(count.get(part, 0) > 1 for part in tokens(word)) for count in counts)
