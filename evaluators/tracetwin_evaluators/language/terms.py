"""Reduces English to terms, so that two ways of asking one thing compare as equal."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.words import stem

Terms = frozenset[str]

_FILLER_WORDS = """
    a about actually additional additionally after again all along also alternatively am an and any
    anybody anyone anything are as ask assist assistance associated at be been before being both but
    by can certainly check confirm continue could currently d detail details did do does each else
    enter exact exactly few first following for from full further get give go going got great had
    handy has have he hello help her here hi him his how i if in information into is it its just
    kindly know last let like ll locate look m may me more much must my need needed next no not now
    of oh ok okay on once one or our out please proceed proceeding provide provided quick re read
    really regarding remind repeat s say see send shall share she should so some somebody someone
    sorry specific specify spell start state still such sure t tell than thank thanks that the their
    them then there these they this those to too uh um up us used ve verify very want was we well
    were what whether which while who will wish with would yes you your
"""
_FILLER = frozenset(_FILLER_WORDS.split())
_PHRASES = {
    r"in order to|(?:first|last) of all|at this time|a moment": "",
    r"first name|given name": "given name",
    r"last name|family name|surname": "family name",
    r"date of birth|birth ?date|birthday|\bborn\b|\bdobs?\b|dates of birth": "birth",
    r"e-?mail(?: address)?": "email",
    r"(?:zip|post|postal) ?code": "zip",
    r"(?:tele|cell ?)?phone(?: number)?|(?:mobile|cell|contact|call ?back) number": "phone",
    r"(?:best )?number (?:to|we can|i can) (?:reach|call)": "phone",
    r"who (?:am i|do i have the pleasure of) (?:speaking|talking|chatting) (?:to|with)": "name",
    r"who(?:'s| is) (?:calling|speaking|this)": "name",
    r"(?:confirmation|booking) (?:code|number|reference)": "reservation id",
    r"user ?name|(?:account|customer|member|login) (?:id|number)": "user id",
    r"(?:when|where) and (?:where|when)": "when where",
    r"what (?:day|date|time)": "when",
    r"how many|number of": "count",
    r"how much": "amount",
    r"what (?:happened|went wrong)|(?:kind|type|sort) of (?:loss|incident|damage)": "describe",
    r"(?:is|was) every(?:one|body) (?:ok(?:ay)?|all ?right|safe)|medical attention": "injury",
}
_REWRITES = [(re.compile(pattern), term) for pattern, term in _PHRASES.items()]
_ALIKE = {
    word: words[0]
    for line in (
        "id ids number code reference ref identifier",
        "reservation booking",
        "injury injuries injured hurt harmed wounded",
        "when date day time",
        "where location place",
        "why reason",
        "describe description problem issue",
        "pay payment paid",
        "change modify modification update adjust",
        "happen occur occurred",
        "count quantity",
        "zip postal",
        "other another their",
    )
    for words in [line.split()]
    for word in words
}
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=8192)
def terms(text: str) -> Terms:
    text = plain(text).lower().replace("_", " ")
    for pattern, term in _REWRITES:
        text = pattern.sub(term, text)
    return frozenset(_stem(word) for word in _WORD.findall(text) if word not in _FILLER)


class Weights:
    """Compares sets of terms. A term counts for less the more of some texts hold it."""

    def __init__(self, texts: Iterable[Terms]) -> None:
        self._counts = Counter(term for text in texts for term in text)

    def similarity(self, one: Terms, other: Terms) -> float:
        shared = self._mass(one & other)
        return shared and shared / math.sqrt(self._mass(one) * self._mass(other))

    def _mass(self, found: Terms) -> float:
        # An exact sum, or ties would turn on the order of a set, which differs between runs.
        return math.fsum(1 / math.sqrt(max(self._counts[term], 1)) for term in found)


def _stem(word: str) -> str:
    word = _ALIKE.get(word) or _ALIKE.get(word.removesuffix("s"), word)
    return stem(word)
