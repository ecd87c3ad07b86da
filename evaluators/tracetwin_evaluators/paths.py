"""Paths into arguments: `payment.amount`, `flights[0].date`, `flights[*].date`."""

import re
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from tracetwin_evaluators.options import one_or_more
from tracetwin_evaluators.values import decoded

_EVERY = slice(None)
_PATH = re.compile(r"(?:[^.\[\]]+|\[(?:-?\d+|\*)\])(?:\.[^.\[\]]+|\[(?:-?\d+|\*)\])*")
_PART = re.compile(r"([^.\[\]]+)|\[(-?\d+)\]|\[\*\]")

Part = str | int | slice


@lru_cache(maxsize=4096)
def _parts(path: str) -> tuple[Part, ...]:
    if not _PATH.fullmatch(path):
        return (path,)
    return tuple(name or (int(index) if index else _EVERY) for name, index in _PART.findall(path))


def _children(value: Any, part: Part) -> list[Any]:
    """The keys or indexes of a value that one part of a path selects."""
    if isinstance(value, dict):
        return list(value) if part is _EVERY else [part] if part in value else []
    if not isinstance(value, list):
        return []
    if isinstance(part, slice):
        return list(range(len(value)))
    if isinstance(part, str) and not part.isdecimal():
        return []
    return [int(part) % len(value)] if -len(value) <= int(part) < len(value) else []


def find(value: Any, path: str) -> list[Any]:
    """The values at a path: none where it leads nowhere, and several where it has `[*]`."""
    if isinstance(value, dict) and path in value:
        return [value[path]]
    found = [value]
    for part in _parts(path):
        found = [item[at] for item in map(decoded, found) for at in _children(item, part)]
    return found


def without(value: Any, paths: list[str]) -> Any:
    """A value with whatever is at these paths left out. The original is not changed."""
    for path in paths:
        value = _without(
            value, (path,) if isinstance(value, dict) and path in value else _parts(path)
        )
    return value


def _without(value: Any, parts: tuple[Part, ...]) -> Any:
    value = decoded(value)
    if not (selected := _children(value, parts[0])):
        return value
    copy = value.copy()
    for at in reversed(selected):
        if len(parts) == 1:
            del copy[at]
        else:
            copy[at] = _without(value[at], parts[1:])
    return copy


def _well_formed(path: str) -> str:
    if not _PATH.fullmatch(path):
        raise ValueError(f'"{path}" is not a path such as payment.amount or flights[*].date')
    return path


ArgumentPath = Annotated[str, AfterValidator(_well_formed)]
ArgumentPaths = Annotated[
    list[ArgumentPath], BeforeValidator(one_or_more, json_schema_input_type=str | list[str])
]
