"""Python functions that a user's YAML names as tools."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from tracetwin_evaluators.user_code import load_module

_loading = threading.RLock()


@dataclass(frozen=True)
class NamedFunction:
    reference: str
    folder: Path

    def load(self) -> Callable[..., Any]:
        module, _, name = self.reference.partition(":")
        with _loading:
            function: Callable[..., Any] = getattr(load_module(module, self.folder), name)
        return function

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.load()(*args, **kwargs)


def _function(value: object, info: ValidationInfo) -> Callable[..., Any]:
    if callable(value):
        return value
    # Only a YAML file gives a folder, so nothing from a trace or a request can name code.
    folder = (info.context or {}).get("folder")
    if folder is None:
        raise ValueError("a function can be named only in a YAML file")
    module, _, name = str(value).partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise ValueError(f'"{value}" is not a module and a function, such as tools:lookup_policy')
    function = NamedFunction(str(value), folder.resolve())
    try:
        loaded = function.load()
    except Exception as error:
        raise ValueError(f"cannot load {value}: {type(error).__name__}: {error}") from None
    if not callable(loaded):
        raise ValueError(f"{value} is not a function")
    return function


def _reference(function: Callable[..., Any]) -> str:
    if isinstance(function, NamedFunction):
        return function.reference
    return f"{function.__module__}:{function.__name__}"


ToolFunction = Annotated[
    Callable[..., Any],
    PlainValidator(_function),
    PlainSerializer(_reference, return_type=str),
    WithJsonSchema({"type": "string"}),
]
"""`module:function`, called as `function(state, **args)`. The module may lie beside the file."""
