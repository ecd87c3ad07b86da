"""Field names, and the text inside JSON values."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ESCAPE = re.compile(r"\\u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})")


@lru_cache(maxsize=4096)
def field_name(key: str) -> str:
    """One spelling for `dateOfBirth`, `Date of birth` and `DATE_OF_BIRTH`."""
    return "_".join(_WORD.findall(key)).lower()


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings changed, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return value


def listed(names: Iterable[str]) -> set[str]:
    return {field_name(name).replace("_", "") for name in names}


def is_listed(key: str, names: set[str]) -> bool:
    """Whether a field's name ends with one of the `listed` names."""
    words = field_name(key).split("_") if names else []
    return any("".join(words[start:]) in names for start in range(len(words)))


def unescaped(text: str) -> str:
    """JSON inside a text may spell "ë" as an escape, which would hide the name it is part of."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "\\u" in text else text
