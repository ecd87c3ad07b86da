"""Copies of JSON values, and the scalars in them."""

from collections.abc import Iterator
from typing import Any

import msgspec


def copied(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=str)


def is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def scalars(value: Any) -> Iterator[str]:
    """Every key, string and number within a value, as text."""
    if isinstance(value, dict):
        yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from scalars(member)
    elif is_scalar(value):
        yield str(value)
