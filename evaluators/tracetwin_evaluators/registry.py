"""From the `type` that YAML gives to the class of a check."""

import traceback
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from tracetwin_evaluators import checks
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.options import key_error, suggest
from tracetwin_evaluators.user_code import load_module

CheckType = TypeVar("CheckType", bound=type[Check])

CHECK_TYPES: dict[str, type[Check]] = {name: getattr(checks, name) for name in checks.__all__}


def register(check_type: CheckType) -> CheckType:
    """A class decorator: lets YAML name a check from another package by its class name alone."""
    CHECK_TYPES[check_type.__name__] = check_type
    return check_type


def check_type(name: object, folder: Path | None = None) -> type[Check]:
    """The class for a built-in or registered name, or for `module:Class`."""
    if isinstance(name, str) and name in CHECK_TYPES:
        return CHECK_TYPES[name]
    module_name, _, class_name = str(name).partition(":")
    if not class_name:
        hint = suggest(name, CHECK_TYPES)
        raise ValueError(f'unknown type "{name}"; {hint} (a check of your own is module:Class)')
    try:
        module = load_module(module_name.removesuffix(".py"), folder)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        raise ValueError(
            f'can\'t load "{module_name}": {type(error).__name__}: {error}{place}'
        ) from None
    offered = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Check) and not value.__abstractmethods__
    }
    if class_name not in offered:
        raise ValueError(
            f'{module_name} has no Check "{class_name}" with an evaluate method; '
            + suggest(class_name, offered)
        )
    return offered[class_name]


def parse_check(written: Any, folder: Path | None = None) -> Check:
    """The check that a mapping describes. Raises `ValueError`."""
    if isinstance(written, Check):
        return written
    if not isinstance(written, dict) or "type" not in written:
        raise ValueError('a check needs keys and values, and one of them is "type"')
    try:
        found = check_type(written["type"], folder)
    except ValueError as error:
        raise key_error("type", str(error)) from None
    return found.model_validate(written, context={"folder": folder or Path()})


def _parse_field(written: Any, info: ValidationInfo) -> Check:
    return parse_check(written, (info.context or {}).get("folder"))


AnyCheck = Annotated[
    Check,
    PlainValidator(_parse_field),
    PlainSerializer(lambda check: check.to_dict()),
    WithJsonSchema({"type": "object", "required": ["type"]}),
]
"""For a field of another model that holds a check of any type."""
