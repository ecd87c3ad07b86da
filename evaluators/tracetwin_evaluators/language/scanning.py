"""Cuts a text into words, figures and marks, each with its place and what it can mean."""

import re
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

from tracetwin_evaluators.language.lexicon import Senses, languages, lexicon, listed
from tracetwin_evaluators.language.words import folded

_LETTER = r"[^\W\d_]"
_SHAPES = {
    "word": r"[aApP]\.\s?[mM]\b\.?|(?<=\d)h(?=\d\d)"
    rf"|(?<=\d-){_LETTER}{{3,9}}(?=-\d)|(?:{_LETTER}[\u0300-\u036f]*+)++(?![\d_@]|[-‑]\d{{3}})",
    "written_date": r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)T?"
    r"|\d\d?(?:/\d\d?/|-\d\d?-|\.\d\d?\.)(?:\d{4}|\d\d)(?![\d/])|\d\d?/\d\d?(?![\d/])",
    "clock": r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)",
    "id": rf"{_LETTER}\w*+(?:[-‑]\d\w*+|@[\w.-]*\w)*+"
    r"|\d++(?:[A-Z]{4}|(?!h\d\d(?:min)?\b)[A-Za-z]++\d)\w*+",
    "figure": r"\d{1,3}(?:(?:,\d{3}){1,6}(?:\.\d+)?|(?:\.\d{3}){1,6}(?:,\d+)?)(?!\d)"
    r"|\d++(?:\.\d++|,\d\d?(?!\d))?",
    "sign": "[$€£₽¥₹]",
    "percent": "%",
    "comma": "[,…]|\\.\\.\\.",
    "dot": r"\.",
    "dash": r"[–—]|(?<=\d)[-/](?=\d)|(?<= )-(?= )|&",
    "stop": r"[!?;:()|\n=+×]",
}
_LETTERS = re.compile(f"{_LETTER}+")
_PIECE = re.compile("|".join(f"(?P<{shape}>{pattern})" for shape, pattern in _SHAPES.items()))
SHAPES: dict[str, Senses] = {shape: {shape: ""} for shape in _SHAPES}
"""The senses of what no language lists. Only an unknown word is a `word`."""

_SHORT = 3
"""A word this short is too often another language's to be read without others beside it."""
_SHORTEST_COMPOUND, _LONGEST_COMPOUND = 8, 80


class Word(NamedTuple):
    """A word, a listed phrase, a figure or a mark."""

    start: int
    end: int
    text: str
    """Without case or accents."""
    senses: Senses


class Scan(NamedTuple):
    words: list[Word]
    """Without hesitations, and the commas around them."""
    languages: list[str]
    """Those that the words seem to be in, the likeliest first."""


@lru_cache(maxsize=256)
def scan(text: str, language: str = "") -> Scan:
    """A word that languages share, such as "once", is read as the rest of the text suggests.

    `language` counts for about one word, so it decides only a very short text.
    """
    pieces = list(_PIECE.finditer(text))
    looked_up = [look_up(piece[0]) for piece in pieces]
    votes = dict.fromkeys(languages(), 0.0)
    for known in dict(looked_up).values():
        for each in known:
            votes[each] += 1 / len(known)
    if language in votes:
        votes[language] += 1
    ranked = sorted(votes, key=lambda each: -votes[each])
    likely = [each for each in ranked if votes[each] * 2 >= votes[ranked[0]]]

    entries, longest_phrase = lexicon()
    words: list[Word] = []
    taken = 0
    for at, (piece, (word, known)) in enumerate(zip(pieces, looked_up, strict=True)):
        if at < taken:
            continue
        length = 1
        for size in range(min(longest_phrase.get(word, 0), len(pieces) - at), 1, -1):
            if (phrase := " ".join([each for each, _ in looked_up[at : at + size]])) in entries:
                word, known, length = phrase, entries[phrase], size
                break
        senses, taken = SHAPES[piece.lastgroup or ""], at + length
        if known:
            for each in ranked if len(word) > _SHORT else likely:
                if each in known:
                    senses = known[each]
                    break
        if "fillers" not in senses:
            words.append(Word(piece.start(), pieces[taken - 1].end(), word, senses))
            continue
        if words and "comma" in words[-1].senses:
            words.pop()
        taken += taken < len(pieces) and pieces[taken].lastgroup == "comma"
    return Scan(words, likely)


def has_a_listed_word(text: str) -> bool:
    return any(look_up(word)[1] for word in _LETTERS.findall(text))


@lru_cache(maxsize=65536)
def look_up(piece: str) -> tuple[str, dict[str, Senses]]:
    """A word without case or accents, and its senses in each language that has it."""
    if not piece[0].isalpha():
        return piece, {}
    word = folded(piece).replace(".", "").replace(" ", "")
    return word, lexicon().words.get(word) or _as_a_compound(piece.lower())


def _as_a_compound(word: str) -> dict[str, Senses]:
    """Some languages write a whole number as one word, and no list can hold them all."""
    for language in languages() if _SHORTEST_COMPOUND <= len(word) <= _LONGEST_COMPOUND else ():
        for name in listed("compounds", language).get("", ()):
            if number := re.fullmatch(r"(\d+)(\D*)", alpha2digit(word, name, 0)):
                kind = "ordinals" if number[2] else "numbers"
                return {language: {"language": language, kind: number[1]}}
    return {}
