"""JSON values as a tool would see them: 1 is 1.0, true is not 1, and JSON in text is JSON."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec

_SHOWN_CHARACTERS = 120
_MASK = re.compile(r"[\[<_*]+[a-z ]*(redacted|masked|hidden|scrubbed)[^\]>]*[\]>_*]+|\*{3,}", re.I)
_encode_sorted = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


def decoded(value: Any) -> Any:
    """The object or list that a text holds as JSON. Anything else is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(value)
        except (ValueError, RecursionError):
            return value
    return value


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_mask(value: object) -> bool:
    """Whether a value is what tracing left in place of one: `[REDACTED]`, `<masked>`, `***`."""
    return isinstance(value, str) and len(value) < 200 and _MASK.fullmatch(value) is not None


def normalised(value: Any) -> Any:
    """The plainest spelling of a value: JSON in text decoded, and whole numbers as integers."""
    if isinstance(value, str):
        value = decoded(value)
    if isinstance(value, dict):
        return {str(name): normalised(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [normalised(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def key(value: Any) -> str:
    """Canonical JSON: two values have the same key exactly when they are the `same`."""
    return _encode_sorted(normalised(value)).decode()


def same(left: Any, right: Any) -> bool:
    return key(left) == key(right)


def identity(value: Any) -> Hashable:
    """Equal for values that name the same record: 12, 12.0 and "12" do."""
    return value if type(value) is str else key(value)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in a value, with its path. Items of a list share one: `flights[*].date`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, f"{path}[*]")
    else:
        yield path, value


def shown(value: Any) -> str:
    """A value as JSON, short enough for a reason."""
    text = msgspec.json.encode(value, enc_hook=str).decode()
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
