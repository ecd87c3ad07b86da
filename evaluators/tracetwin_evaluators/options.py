"""The base and the field types of everything that users write in YAML."""

import re
from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])")


def suggest(word: object, known: Iterable[str]) -> str:
    """The tail of a message about a name that isn't known: the nearest one, or all of them."""
    by_lower_case = {name.lower(): name for name in known}
    wanted = str(word).lower()
    # "max_turns" is no typo of "max", but it is what was meant.
    sharing = [name for name in by_lower_case if _is_part(name, wanted) or _is_part(wanted, name)]
    close = get_close_matches(wanted, by_lower_case, n=1) or sharing
    if len(close) == 1:
        return f'did you mean "{by_lower_case[close[0]]}"?'
    return f"known: {', '.join(sorted(by_lower_case.values())) or 'none'}"


def _is_part(part: str, name: str) -> bool:
    return part in name.split("_")


def one_or_more(value: object) -> object:
    """For a `BeforeValidator`: a list of one may be written without its brackets."""
    return [value] if isinstance(value, str) else value


def key_error(key: object, cause: str) -> PydanticCustomError:
    """For a validator of a whole mapping: an error that is reported at the line of one key."""
    return PydanticCustomError("key", "{cause}", {"key": key, "cause": cause})


class Options(BaseModel):
    """Immutable settings that refuse a key they don't know."""

    # Building validators on first use keeps imports quick.
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = {field.alias or name for name, field in cls.model_fields.items()}
            for key in data:
                if key not in known:
                    raise key_error(key, f'unknown key "{key}"; {suggest(key, known)}')
        return data


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return timedelta(seconds=value)
        if match := _DURATION.fullmatch(str(value).strip().lower()):
            return timedelta(seconds=float(match[1]) * _UNIT_SECONDS[match[2]])
    except OverflowError:
        raise ValueError(f"{value} is too long a time") from None
    raise ValueError(f'"{value}" is not a duration such as 30s, 5m, 12h or 7d')


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Duration = Annotated[
    timedelta,
    Field(ge=timedelta(0), le=timedelta(days=36500)),
    BeforeValidator(parse_duration),
    PlainSerializer(timedelta.total_seconds, return_type=float, when_used="json"),
    WithJsonSchema({"type": ["string", "number"]}),
]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path that is relative to the YAML file which names it."""


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


ExistingPath = Annotated[RelativePath, AfterValidator(_existing)]
