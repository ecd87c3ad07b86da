"""Cuts a text into words, figures and marks, each with its place and what it can mean."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

from msgspec import Struct
from text_to_num import alpha2digit

from tracetwin_evaluators.language.lexicon import Senses, languages, lexicon_with, listed, own_only
from tracetwin_evaluators.language.words import folded

_LETTER = r"[^\W\d_]"
_WORD = rf"{_LETTER}++(?:[\u0300-\u036f]++{_LETTER}*+)*+"
_SHAPES = {
    "word": r"[aApP]\.\s?[mM]\b\.?|(?<=\d)h(?=\d\d)"
    rf"|(?<=\d-){_LETTER}{{3,9}}(?=-\d)|{_WORD}(?![\d_@]|[-‑]\d{{3}})",
    "written_date": r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)T?"
    r"|\d\d?(?:/\d\d?/|-\d\d?-|\.\d\d?\.)(?:\d{4}|\d\d)(?![\d/])|\d\d?/\d\d?(?![\d/])",
    "clock": r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)",
    "id": rf"{_LETTER}\w*+(?:[-‑]\d\w*+|@[\w.-]*\w)*+"
    r"|\d++(?:[A-Z]{4}|(?!h\d\d(?:min)?\b)[A-Za-z]++\d)\w*+",
    "figure": r"\d{1,3}(?:(?:,\d{3}){1,6}(?:\.\d+)?|(?:\.\d{3}){1,6}(?:,\d+)?)(?!\d)"
    r"|\d{1,3}(?:(?:[\u00a0\u202f]\d{3}){1,6}(?:,\d\d?)?|(?: \d{3}){1,6},\d\d)(?!\d)"
    r"|\d++(?:\.\d++|,\d\d?(?!\d))?",
    "sign": "[$€£₽¥₹]",
    "percent": "%",
    "comma": "[,…]|\\.\\.\\.",
    "dot": r"\.",
    "dash": r"[–—]|(?<=\d)[-/](?=\d)|(?<= )-(?= )|&",
    "stop": r"[!?;:()|\n=+×]",
}
WORDS = re.compile(_WORD)
_PIECE = re.compile(
    f"(?=[^ *])(?:{'|'.join(f'(?P<{shape}>{pattern})' for shape, pattern in _SHAPES.items())})"
)
SHAPES: dict[str, Senses] = {shape: {shape: ""} for shape in _SHAPES}
"""The senses of what no language lists. Only an unknown word is a `word`."""

_SHORT = 3
_VALUES = frozenset(("numbers", "scales", "months", "weekdays", "days_off", "times"))
_SHORTEST_COMPOUND, _LONGEST_COMPOUND = 8, 80


class Word(Struct, gc=False):
    """A word, a listed phrase, a figure or a mark."""

    start: int
    end: int
    text: str
    """Without case or accents."""
    senses: Senses


@lru_cache(maxsize=64)
def scan(text: str, language: str) -> list[Word]:
    """Without hesitations, and the commas around them.

    A word that languages share, such as "once", is read as the rest of the text suggests.
    """
    own = own_only(language)
    find = _looking_up(own)
    pieces: list[Word] = []
    knowns: list[dict[str, Senses]] = []
    for piece in _PIECE.finditer(text):
        word, known = find(piece[0])
        pieces.append(Word(piece.start(), piece.end(), word, SHAPES[piece.lastgroup or ""]))
        knowns.append(known)
    listed = {word.text: known for word, known in zip(pieces, knowns, strict=True) if known}
    ranked, likely = _ranked(listed.items(), language)
    entries, beginnings = lexicon_with(own)
    words: list[Word] = []
    taken = 0
    for at, (first, known) in enumerate(zip(pieces, knowns, strict=True)):
        if at < taken:
            continue
        if not known and first.text not in beginnings:
            words.append(first)
            continue
        word = phrase = first.text
        taken = end = at + 1
        while phrase in beginnings and end < len(pieces):
            phrase, end = f"{phrase} {pieces[end].text}", end + 1
            if phrase in entries:
                word, known, taken = phrase, entries[phrase], end
        senses = first.senses
        for each in ranked if known else ():
            if each in known and (
                each in likely or _stands_out(text[first.start : first.end], known[each])
            ):
                senses = known[each]
                break
        if "fillers" not in senses:
            words.append(Word(first.start, pieces[taken - 1].end, word, senses))
            continue
        if words and "comma" in words[-1].senses:
            words.pop()
        taken += taken < len(pieces) and "comma" in pieces[taken].senses
    return words


def _stands_out(word: str, senses: Senses) -> bool:
    """Whether a lone word of another language is a value: "mañana", unlike "dos" or "Mardi"."""
    return len(word) > _SHORT and word.islower() and not _VALUES.isdisjoint(senses)


def likely_languages(text: str, language: str) -> list[str]:
    """Those that its listed words seem to be in, the likeliest first."""
    return _ranked(map(_looking_up(own_only(language)), WORDS.findall(text)), language)[1]


def _ranked(
    words: Iterable[tuple[str, dict[str, Senses]]], language: str
) -> tuple[list[str], list[str]]:
    """All languages, and the likely ones. The conversation's counts for about one word."""
    votes = {each: float(each == language) for each in languages(own_only(language))}
    for known in dict(words).values():
        for each in known:
            votes[each] += 1 / len(known)
    ranked = sorted(votes, key=lambda each: -votes[each])
    return ranked, [each for each in ranked if votes[each] * 2 >= votes[ranked[0]]]


def has_a_listed_word(text: str) -> bool:
    return any(known for _, known in map(look_up, WORDS.findall(text)))


def _look_up(own: str, piece: str) -> tuple[str, dict[str, Senses]]:
    """A word without case or accents, and its senses in each language that has it."""
    if not piece[0].isalpha():
        return "".join(piece.split()) or piece, {}
    word = folded(piece).replace(".", "").replace(" ", "")
    return word, lexicon_with(own).words.get(word) or _as_a_compound(piece.lower(), own)


@lru_cache(maxsize=16)
def _looking_up(own: str) -> Callable[[str], tuple[str, dict[str, Senses]]]:
    return lru_cache(maxsize=65536)(partial(_look_up, own))


look_up = _looking_up("")


def _as_a_compound(word: str, own: str) -> dict[str, Senses]:
    """Some languages write a whole number as one word, and no list can hold them all."""
    for language in languages(own) if _SHORTEST_COMPOUND <= len(word) <= _LONGEST_COMPOUND else ():
        for name in listed("compounds", language).get("", ()):
            if number := re.fullmatch(r"(\d+)(\D*)", alpha2digit(word, name, 0)):
                kind = "ordinals" if number[2] else "numbers"
                return {language: {"language": language, kind: number[1]}}
    return {}
