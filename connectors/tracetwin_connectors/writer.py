"""What can be written back to a vendor."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from tracetwin_connectors.http import VendorApi

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_DNS, "tracetwin")


def stable_id(*parts: str) -> str:
    """The same UUID for the same parts, so that a second delivery replaces the first."""
    return str(uuid.uuid5(_NAMESPACE, "\0".join(parts)))


class Scores(Struct, kw_only=True):
    """One conversation's verdicts. They hold no conversation text."""

    session_id: str | None
    """None where the vendor knows no such session, so that the scores go on the trace."""
    trace_id: str
    """The conversation's first trace."""
    at: datetime
    """When it began. Langfuse replaces a score only within its day."""
    ended_at: datetime | None = None
    environment: str | None
    passed: dict[str, bool | None]
    """By the name of the check. None takes back a score that may have been written."""
    link: str


class Example(Struct, kw_only=True):
    """A pseudonymised case, as a dataset item."""

    name: str
    input: dict[str, Any]
    output: dict[str, Any]
    metadata: dict[str, Any]


class Writer(ABC):
    """Every write is idempotent, and raises `SourceError` if it may not have arrived."""

    def __init__(self, api: "VendorApi") -> None:
        self.api = api

    @abstractmethod
    def write_scores(self, conversations: Sequence[Scores]) -> None: ...

    @abstractmethod
    def write_example(self, dataset: str, example: Example) -> None:
        """Makes the dataset if there is none."""

    def close(self) -> None:
        self.api.close()
