"""What a config says about a source, and the registry of the types of source."""

from abc import abstractmethod
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, WithJsonSchema

from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.source import Reader, RequestBudget
from tracetwin_evaluators.options import Duration, parse_duration, suggest

SOURCE_TYPES = {
    "file": "tracetwin_connectors.files.source:FileSettings",
    "langfuse": "tracetwin_connectors.langfuse.settings:LangfuseSettings",
    "langsmith": "tracetwin_connectors.langsmith.settings:LangSmithSettings",
    "phoenix": "tracetwin_connectors.phoenix.settings:PhoenixSettings",
}
EPOCH = datetime.fromtimestamp(0, UTC)


def parse_since(value: object) -> timedelta | datetime:
    """How far back to read: an age, or a date or time, which is in UTC unless it says."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        try:
            return abs(parse_duration(value))
        except ValueError:
            raise ValueError(f'"{value}" is not an age like 7d or a date like 2027-01-31') from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def start_of(since: timedelta | datetime, now: datetime) -> datetime:
    if isinstance(since, timedelta):
        return now - min(since, now - EPOCH)
    return max(since, EPOCH).astimezone(UTC)


AgeOrDate = Annotated[
    timedelta | datetime, PlainValidator(parse_since), WithJsonSchema({"type": "string"})
]
PollInterval = Annotated[Duration, Field(gt=timedelta(0))]


class SourceSettings(ReadingRules):
    VARIABLE_PREFIXES: ClassVar[tuple[str, ...]] = ()
    """Of the vendor's environment variables, which a replayed agent doesn't inherit."""
    TRACING_OFF: ClassVar[dict[str, str]] = {}
    """The variables that stop the vendor's SDK from tracing."""

    type: str
    since: AgeOrDate | None = None
    """Where reading begins: an age such as 7d, or a date. A new value reads from there again."""
    poll: PollInterval = timedelta(seconds=10)
    """How often to look for new traces."""

    @property
    @abstractmethod
    def origin(self) -> str:
        """What a cursor is valid for. It holds no secret."""

    @abstractmethod
    def open(self, budget: RequestBudget | None = None) -> Reader:
        """A reader, which has not connected yet."""

    @classmethod
    def discover(cls, environ: Mapping[str, str]) -> list[dict[str, Any]]:
        """A config entry for each project that the vendor's usual variables reach."""
        return []


def source_type(name: str) -> type[SourceSettings]:
    if name not in SOURCE_TYPES:
        raise ValueError(f'unknown source type "{name}"; {suggest(name, SOURCE_TYPES)}')
    settings: type[SourceSettings] = resolve_name(SOURCE_TYPES[name])
    return settings


def discover(environ: Mapping[str, str]) -> list[dict[str, Any]]:
    """Entries with `name` and `type`. Raises `SourceError` if a vendor's variables don't work."""
    return [entry for name in SOURCE_TYPES for entry in source_type(name).discover(environ)]
