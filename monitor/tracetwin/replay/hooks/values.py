"""Between what a Python tool takes, returns and raises, and the JSON that the twin deals in."""

import inspect
import json
import typing
from collections.abc import Callable, Collection
from contextlib import suppress
from types import UnionType
from typing import Any

_PLAIN = (Any, dict, list, bool, int, float, type(None))


class ToolError(Exception):
    """Raised by a tool whose call failed in the recording, by a fault, or for want of an answer."""


def arguments_of(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    ignore: Collection[str],
) -> dict[str, Any]:
    """The arguments that were passed, by name. Defaults are not in a trace either."""
    signature = inspect.signature(function)
    named: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        gathers = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        named |= value if gathers else {name: value}
    return {name: value for name, value in named.items() if name not in {"self", "cls", *ignore}}


def as_text(result: Any) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def return_type(function: Callable[..., Any]) -> Any:
    with suppress(NameError, TypeError):  # Names that only a type checker imports.
        return typing.get_type_hints(function).get("return", Any)
    return Any


def can_be_text(declared: Any) -> bool:
    if typing.get_origin(declared) in (typing.Union, UnionType):
        return any(map(can_be_text, typing.get_args(declared)))
    return declared in (str, Any, object)


def as_type(declared: Any, result: Any) -> Any:
    """A result as the type that a function declares: JSON text, a dataclass, a model."""
    if declared is str:
        return as_text(result)
    if declared in _PLAIN or declared == dict[str, Any]:
        return result
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    try:
        return TypeAdapter(declared).validate_python(result)
    except (ValidationError, PydanticUserError):
        return result
