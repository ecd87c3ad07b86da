"""Reads a user's YAML file into a model, and reports any fault with its file, line and cause.

A location, `at`, is the keys and list indexes that lead to a value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from tracetwin_evaluators.errors import InputError, file_errors

MAX_BYTES = 16 * 1024 * 1024
MAX_VALUES = 2_000_000
MAX_DEPTH = 100

Model = TypeVar("Model", bound=BaseModel)


@dataclass
class YamlFile:
    path: Path
    source: bytes
    data: Any
    """Plain values. Dates stay text, as they are in the traces they are compared with."""

    @classmethod
    def read(cls, path: Path) -> "YamlFile":
        with file_errors(path), path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
        if len(source) > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES >> 20} MiB", path)
        return cls.parse(source, path)

    @classmethod
    def parse(cls, source: bytes, path: Path) -> "YamlFile":
        try:
            data = _parser().load(source)
        except MarkedYAMLError as error:
            mark = error.problem_mark
            cause = f"invalid YAML: {error.problem.partition(' with value')[0]}"
            if "tag" in f"{error.context} {error.problem}".split():
                cause += '; put quotes around a value that starts with "!"'
            raise InputError(cause, path, mark.line + 1, mark.column + 1) from None
        except (YAMLError, ValueError, TypeError) as error:
            raise InputError(f"invalid YAML: {str(error).splitlines()[0]}", path) from None
        except RecursionError:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH}", path) from None
        _refuse_oversized(data, path)
        return cls(path, source, data)

    def validate(self, model: type[Model], at: Sequence[object] = (), subject: str = "") -> Model:
        """The value at a location as a model. `subject` names it in an error: 'check "x"'."""
        value = self.data
        for key in at:
            value = value[key]
        try:
            return model.model_validate(value, context={"folder": self.path.parent})
        except ValidationError as invalid:
            error = invalid.errors()[0]
        location: list[object] = [*error["loc"]]
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "key":
            location.append(error["ctx"]["key"])
        elif error["type"] == "missing":
            cause = f'missing key "{location[-1]}"'
        else:
            if error["type"] == "model_type":
                cause = "expected keys and values"
            elif error["type"] == "string_type" and isinstance(error["input"], int | float):
                cause = "should be text; put it in quotes"
            keys = self._trace((*at, *location))[0][len(at) :]
            if names := [key for key in keys if isinstance(key, str)]:
                cause = f"{names[-1]}: {cause.replace('Input should', 'should')}"
        raise self.error((*at, *location), f"{subject}: {cause}" if subject else cause)

    def error(self, at: Sequence[object], cause: str) -> InputError:
        return InputError(cause, self.path, *self.position(at))

    def position(self, at: Sequence[object]) -> tuple[int, int]:
        """The line and column of a location, or of as much of it as the file holds."""
        mark = self._trace(at)[1]
        return (mark.line + 1, mark.column + 1) if mark else (1, 1)

    @cached_property
    def _root(self) -> Any:
        return _parser().compose(self.source)

    def _trace(self, at: Sequence[object]) -> tuple[list[object], Any]:
        node = self._root
        found: list[object] = []
        mark = node.start_mark if node else None
        # Pydantic's locations also hold the names of union members, which match nothing.
        for key in at:
            if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                mark = node.start_mark
                found.append(key)
            elif isinstance(node, MappingNode):
                for key_node, value_node in node.value:
                    if key_node.value == str(key):
                        node, mark = value_node, key_node.start_mark
                        found.append(key)
                        break
        return found, mark


class _AsInTraces(SafeConstructor):
    def construct_whole_number(self, node: Any) -> Any:
        """A leading zero marks a zip code or an id, which a number would lose."""
        is_code = len(node.value) > 1 and node.value.isdigit() and node.value.startswith("0")
        return node.value if is_code else self.construct_yaml_int(node)


_AsInTraces.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_AsInTraces.add_constructor("tag:yaml.org,2002:int", _AsInTraces.construct_whole_number)


def _parser() -> YAML:
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _AsInTraces
    return parser


def _refuse_oversized(data: Any, path: Path) -> None:
    # Aliases let a tiny file stand for a huge or circular value.
    level, count = [data], 0
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict | list):
                count += len(value)
                if count > MAX_VALUES:
                    raise InputError(f"holds more than the limit of {MAX_VALUES:,} values", path)
                below.extend(value.values() if isinstance(value, dict) else value)
        if not (level := below):
            return
    raise InputError(f"nested deeper than the limit of {MAX_DEPTH}", path)
