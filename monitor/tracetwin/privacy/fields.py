"""The names of fields, and escapes in their text."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tracetwin_evaluators.language.words import NAME_PART

_ESCAPE = re.compile(r"\\u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})")


@lru_cache(maxsize=4096)
def field_name(key: str) -> str:
    """One spelling for `dateOfBirth`, `Date of birth` and `DATE_OF_BIRTH`."""
    return "_".join(NAME_PART.findall(key)).lower()


def listed(names: Iterable[str]) -> set[str]:
    return {field_name(name).replace("_", "") for name in names}


def is_listed(key: str, names: set[str]) -> bool:
    """Whether a field's name ends with one of the `listed` names."""
    words = field_name(key).split("_") if names else []
    return any("".join(words[start:]) in names for start in range(len(words)))


def unescaped(text: str) -> str:
    """JSON inside a text may spell "ë" as an escape, which would hide the name it is part of."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "\\u" in text else text
