"""What a window scan needs from one version of a vendor's API."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import ClassVar

import msgspec
from msgspec import Struct

from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject


class WindowQuery(Struct, frozen=True):
    """The rows that started in [start, end)."""

    start: datetime
    end: datetime
    light: bool = False
    """Only what a `RowMark` needs: no payload."""
    ended_after: datetime | None = None
    rows: Sequence["RowMark"] = ()
    """Only these are wanted, though a server may send others too."""
    sessions: Sequence[str] = ()
    session_key: str | None = None
    """The metadata that names those, where a filter takes only one key."""


class FeedPage(Struct):
    rows: list[JsonObject]
    next: str | None
    """The token of the next page. A short or empty page may have one."""


class RowMark(Struct, kw_only=True):
    """A row's identity and times. Each vendor's subclass renames the fields."""

    id: str
    trace_id: str | None = None
    started_at: datetime
    ended_at: datetime | None = None
    arrived_at: datetime | None = None

    def __post_init__(self) -> None:
        for name in ("started_at", "ended_at", "arrived_at"):
            if (moment := getattr(self, name)) and not moment.tzinfo:
                setattr(self, name, moment.replace(tzinfo=UTC))

    @property
    def key(self) -> str:
        """Equal for duplicates, and different once a pending row has finished."""
        return f"{self.trace_id} {self.id} {self.ended_at is None}"


class Feed(ABC):
    NAME: ClassVar[str]
    PAGE_SIZE: ClassVar[int]
    MARK: ClassVar[type[RowMark]]
    PAGES_BY_KEY: ClassVar[bool] = True
    """If so, a token is good for a page of any size."""
    sessions_a_request = 50

    @abstractmethod
    def page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage: ...

    @abstractmethod
    def to_span(self, row: JsonObject) -> Span:
        """With its deep link. Raises `ValueError`."""

    def pages(self, query: WindowQuery, size: int | None = None) -> Iterator[list[JsonObject]]:
        token = None
        while True:
            page = self.page(query, size or self.PAGE_SIZE, token)
            yield page.rows
            if not (token := page.next):
                return

    def marks(self, rows: Iterable[JsonObject]) -> dict[str, RowMark]:
        """By key. A row that has none is no span either, and is rejected as such."""
        marks = {}
        for row in rows:
            with suppress(msgspec.ValidationError):
                mark = msgspec.convert(row, self.MARK)
                marks[mark.key] = mark
        return marks
