"""Single words: those that make up a name, and their forms."""

import re
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
"""A word or a number in `cancel_order`, `HTTPStatus` or `shop.line-2`."""


def name_words(name: str) -> list[str]:
    """The words of `cancel_order`, `cancelOrder` or `shop.cancel-order`, in lower case."""
    return [part.lower() for part in NAME_PART.findall(name) if not part.isdecimal()]


@lru_cache(maxsize=16384)
def stem(word: str, language: str = "en") -> str:
    """The Snowball stem of a word in lower case: "cancelled" and "cancels" share one."""
    try:
        # A stemmer has state, so threads can't share one.
        return str(Stemmer(language, 0).stemWord(word))
    except KeyError:  # Snowball doesn't have the language.
        return word


def singular(word: str) -> str:
    """Unlike a stem, it is still a word, and can name a table."""
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word.removesuffix("s")


def plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"


@lru_cache(maxsize=16384)
def folded(word: str) -> str:
    """Without case or accents, which email addresses and transcripts drop."""
    parts = unicodedata.normalize("NFKD", word.casefold())
    return "".join(part for part in parts if not unicodedata.combining(part))


def cased_like(model: str, word: str) -> str:
    return word.lower() if model.islower() else word.upper() if model.isupper() else word
