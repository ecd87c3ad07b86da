"""What the daemon needs from a source of traces."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct

from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.conversation import Conversation


class SourceError(Exception):
    """A source can't be read now. The message is fit for the user and holds no secret."""

    def __init__(
        self, message: str, retry_after: float | None = None, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after, self.status = retry_after, status


class Batch(Struct, kw_only=True):
    """A bounded piece of reading. It is stored in one transaction with its cursor."""

    cursor: Any
    """JSON from which `Reader.read` resumes just after this batch."""
    spans: list[Span] = []
    """In any order, and perhaps seen before."""
    conversations: list[Conversation] = []
    """From files that hold whole conversations. They are settled at once, in this order."""
    rejects: list[Reject] = []
    rows: int = 0
    """Of a file: those that gave any of the above. One may hold many spans."""
    rejected_rows: int = 0
    """Those of them that gave only rejects."""
    watermark: datetime | None = None
    """Trace time up to which the source has been read in full. Idle time is measured to it.

    It goes back when a sender turns out to be late.
    """
    progress: float | None = None
    """The share of a backfill that is done, where it is known."""


class RequestBudget(Protocol):
    """Paces requests to an account. The daemon's is in the database, shared by its replicas."""

    def take(self, account: str, per_minute: float) -> None:
        """Wait for a turn, or raise `SourceError` if the wait is cut short."""

    def pause(self, account: str, seconds: float) -> None:
        """The vendor answered 429: nobody gets a turn for this long."""


class Reader(ABC):
    final = False
    """Set before a poll that no other will follow, so that it leaves nothing for later."""

    @abstractmethod
    def read(self, cursor: Any, now: datetime) -> Generator[Batch, None, None]:
        """One poll: all that is new since the cursor, which is None the first time.

        The last batch, empty if nothing is new, carries the poll's final watermark.
        The caller may stop after any batch.
        """

    def read_earlier(self, cursor: Any, sessions: dict[str, datetime]) -> Sequence[Span]:
        """Spans that the given sessions had before this source's reading began.

        It is offered each session once, with the start of the first span seen of it, and asks
        the vendor only about those near enough to that beginning.
        """
        return ()

    @abstractmethod
    def describe(self) -> str:
        """Connect, and say in one line what answered. Raises `SourceError`."""

    def close(self) -> None:  # noqa: B027 - most readers hold nothing open
        pass
