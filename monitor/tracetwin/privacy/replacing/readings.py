"""The forms in which a text may give a value: words, digits, dates, and letters one by one."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from tracetwin.privacy.birthdays import birth_dates
from tracetwin.privacy.escapes import unescaped
from tracetwin.privacy.made_up_names import NAMING, name_key
from tracetwin_evaluators.language.digits import Run, digit_runs
from tracetwin_evaluators.language.lexicon import languages, meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.values import Location

WORD = re.compile(r"\\[nrt]|(?:[^\W\d_][\u0300-\u036f]*)+")
"""A run of letters. An escaped line break is matched too, so that it joins no word."""
TOKEN = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*)+|\d+")

_ORDINAL_IN_FIGURES = re.compile(r"\d(?:st|nd|rd|th)\b")
# Over one sign for each token: a single letter, a letter's name, a digit, a link or a pause.
_SPELLING = re.compile(r"[snd](?:l{1,2}.|[sndlp])*")
_ENOUGH = re.compile(r"[sn].*[sn].*[snd]|s.*[sd]|d.*s")


class Leaf(NamedTuple):
    """A text in a JSON value."""

    at: Location
    field: str
    text: str
    role: str = ""
    """Who said it, if it is a turn of a conversation."""


class Piece(NamedTuple):
    """What one step of a spelling gives: "double L" gives "ll"."""

    start: int
    end: int
    signs: str


def texts_in(value: Any, at: Location = (), field: str = "") -> Iterator[Leaf]:
    """The texts and whole numbers of a value, in order, and its keys that are not plain names."""
    if isinstance(value, dict):
        for name, item in value.items():
            is_a_name = isinstance(name, str)
            if is_a_name and not (name.isidentifier() and name.islower() and name[-1].isalpha()):
                yield Leaf(at, "", name)
            if type(item) is str:
                role = value.get("role") if name == "content" else "user" if name == "say" else ""
                role = role if role in ("user", "assistant") else ""
                yield Leaf((*at, name), name if is_a_name else field, unescaped(item), role)
            else:
                yield from texts_in(item, (*at, name), name if is_a_name else field)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from texts_in(item, (*at, index), field)
    elif type(value) in (str, int):
        yield Leaf(at, field, unescaped(str(value)))


class TextReading:
    """Each form is read when it is first asked for."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def keys(self) -> frozenset[str]:
        """The `name_key` of each word."""
        return frozenset(map(name_key, WORD.findall(self.text)))

    @cached_property
    def runs(self) -> list[Run]:
        return list(digit_runs(self.text))

    @cached_property
    def names_a_month(self) -> bool:
        return not self.keys.isdisjoint(_keys_of("months"))

    @cached_property
    def dates(self) -> list[Mention]:
        """Those that name their month, or give it as an ordinal."""
        if not self.names_a_month:
            ordinals = self.keys & _keys_of("ordinals") or _ORDINAL_IN_FIGURES.search(self.text)
            if not (ordinals and self.runs):
                return []
        return [mention for mention in birth_dates(self.text) if mention.parts]

    @cached_property
    def spellings(self) -> dict[str, list[list[Piece]]]:
        """By language, the stretches that are spelt out: "M-I-A", "eme i a", "M as in Mike"."""
        signs = "".join(map(_sign, TOKEN.findall(self.text)))
        stretches = [
            found.span()
            for found in _SPELLING.finditer(signs)
            if _ENOUGH.search(found[0][:12]) or (len(signs) <= 4 and found[0][0] != "d")
        ]
        tokens = list(TOKEN.finditer(self.text)) if stretches else []
        return {
            language: [run for start, end in stretches for run in _spelt(tokens[start:end], names)]
            for language, names in (_alphabets().items() if stretches else ())
        }


@cache
def _keys_of(word_class: str) -> frozenset[str]:
    return frozenset(map(name_key, meanings(word_class)))


@cache
def _alphabets() -> dict[str, dict[str, str]]:
    """What each word of a spelling stands for."""
    found = {}
    for language in languages():
        numbers = {w: n for w, n in meanings("numbers", language).items() if len(n) == 1}
        found[language] = numbers | meanings("letters", language)
    return found | {"": NAMING["letters"]}


@cache
def _links() -> frozenset[str]:
    return frozenset(word for link in meanings("as_in") for word in link.split())


@lru_cache(maxsize=65536)
def _sign(token: str) -> str:
    word = folded(token)
    if word.isdecimal():
        return "d"
    if len(word) == 1:
        return "s"
    if word in _links():
        return "l"
    if named := next((names[word] for names in _alphabets().values() if word in names), ""):
        return "d" if named.isdecimal() else "n"
    pauses = (meanings(name) for name in ("fillers", "unwritten", "repeats"))
    return "p" if any(word in each for each in pauses) else " "


def _spelt(tokens: list[re.Match[str]], names: dict[str, str]) -> Iterator[list[Piece]]:
    words = [folded(token[0]) for token in tokens]
    run: list[Piece] = []
    at = 0
    while at < len(words):
        start, times = tokens[at].start(), 1
        if words[at] in meanings("repeats") and at + 1 < len(words):
            times, at = int(meanings("repeats")[words[at]]), at + 1
        word = words[at]
        signs = names.get(word) or (word if len(word) == 1 or word.isdecimal() else "")
        if tokens[at].string.endswith(("'", "’"), 0, start) and start > 1:
            signs = ""
        if signs:
            # The example in "B as in boy" starts with its letter.
            links = [each in _links() for each in words[at + 1 : at + 3]]
            after = at + 1 + (links[:1] == [True]) + (links == [True, True])
            example = words[after] if at + 1 < after < len(words) else ""
            at = after if len(example) > 1 and example[0] in (signs, word[0]) else at
            run.append(Piece(start, tokens[at].end(), signs * times))
        elif _sign(word) != "p" and word not in meanings("fillers") and run:
            yield run
            run = []
        at += 1
    if run:
        yield run
