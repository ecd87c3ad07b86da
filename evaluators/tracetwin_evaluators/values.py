"""JSON values as a tool would see them: 1 is 1.0, true is not 1, and JSON in text is JSON."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

Location = tuple[Any, ...]
"""The keys and list indexes that lead to a value."""

_SHOWN_CHARACTERS = 120
_MASK = re.compile(
    r"[\[<_*]+[a-z ]*(redacted|masked|hidden|scrubbed|cleared)[^\]>]*[\]>_*]+|\*{3,}"
    r"|(?-i:REDACTED)|redacted-by-litellm",
    re.I,
)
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


def copied(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=str)


def is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def walk(value: Any, at: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Everything in a value that is no object or list, with its location."""
    if not isinstance(value, dict | list):
        yield at, value
        return
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, (dict, list)):
            yield from walk(item, (*at, step))
        else:
            yield (*at, step), item


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """`walk`, with paths as users write them. Items of a list share one: `flights[*].date`."""
    return ((_path(path, at), leaf) for at, leaf in walk(value))


@lru_cache(maxsize=4096)
def _path(start: str, at: Location) -> str:
    steps = "".join("[*]" if type(step) is int else f".{step}" for step in at)
    return start + steps if start else steps.removeprefix(".")


def field_at(at: Location) -> str:
    """The name of the innermost field on the way to a value."""
    return next((step for step in reversed(at) if isinstance(step, str)), "")


def rewritten(
    value: Any,
    change: Callable[[Location, Any], Any],
    rename: Callable[[str], str] = str,
    at: Location = (),
) -> Any:
    """A copy in which all that `walk` finds is changed, and each key that is text renamed."""
    if isinstance(value, dict):
        keys = [rename(name) if isinstance(name, str) else name for name in value]
        items = (rewritten(item, change, rename, (*at, name)) for name, item in value.items())
        return dict(zip(keys, items, strict=True))
    if isinstance(value, list | tuple):
        return [rewritten(item, change, rename, (*at, index)) for index, item in enumerate(value)]
    return change(at, value)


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


def shown(value: Any) -> str:
    """A value as JSON, short enough for a reason. A text keeps its own quotes as they are."""
    text = msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, str) and '"' in value:
        text = "“" + text[1:-1].replace('\\"', '"') + "”"
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
