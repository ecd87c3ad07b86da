"""Whether something is an id: by the name of its field, or by its own shape."""

import re
from functools import lru_cache

from tracetwin_evaluators.language.words import name_words

_ALWAYS_IDS = {"id", "uuid", "number", "no", "num", "ref", "reference", "sku"}
ID_WORDS = _ALWAYS_IDS | {"key", "code"}
"""The last two name a record in `product_code`, and only a kind in `currency_code`."""

_ID_SHAPE = re.compile(r"(?=.*\d)(?=.*[A-Z]|.*[a-z][-_]\d)#?[A-Za-z0-9][\w-]{3,63}|\S+@\S+\.\w+")
_CAPITALS_OR_SNAKE = re.compile(r"[A-Z0-9][A-Z0-9-]{4,63}|[a-z_]{2,40}_\d{3,20}")
_NOT_AN_ID = re.compile(
    r"\D+|[\d-]{,6}|\d+(-\d+)+|[A-Z]+-\d\d?"  # Words, small numbers, ranges, dates and COVID-19.
    r"|[\d-]+(T\d+|[AP]M.*|ST|ND|RD|TH|[KMGT]B|ML|MP|MC?G|KG|OZ|W|V|X|-[A-Z]+)"  # Times and units.
    r"|XX[X-]*\d+"  # The last digits of a card.
)


@lru_cache(maxsize=4096)
def _last_word(name: object) -> str:
    return "".join(name_words(str(name))[-1:]).removesuffix("s")


def may_name_an_id(field: object) -> bool:
    return _last_word(field) in ID_WORDS


def names_an_id(field: object) -> bool:
    return _last_word(field) in _ALWAYS_IDS


def looks_like_an_id(value: str) -> bool:
    """For the whole value of a field."""
    return len(value) <= 256 and _ID_SHAPE.fullmatch(value) is not None


@lru_cache(maxsize=4096)
def is_id_in_prose(word: str) -> bool:
    """Stricter, as a sentence is full of model names, times and sizes."""
    return bool(_CAPITALS_OR_SNAKE.fullmatch(word)) and not _NOT_AN_ID.fullmatch(word)
