"""Reads a vendor that can only be asked for the rows that started in a window of time.

The head moves through start time, oldest first, and reads each row with its payload once. Rows
that turn up behind the head are the business of an audit, which subclasses supply.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime, timedelta
from typing import ClassVar, Generic, TypeVar

from msgspec import Struct, field

from tracetwin_connectors.http import HttpError, TooHeavyError, VendorApi
from tracetwin_connectors.polling.feed import Feed, FeedPage, RowMark, WindowQuery
from tracetwin_connectors.polling.lag import Lag
from tracetwin_connectors.polling.ledger import ReadLedger, slice_of, slice_start
from tracetwin_connectors.polling.pages import to_spans
from tracetwin_connectors.polling.reader import Cursor
from tracetwin_connectors.source import Batch
from tracetwin_connectors.values import JsonObject

AnyFeed = TypeVar("AnyFeed", bound=Feed, covariant=True)

LONGEST_SPAN_UNFILTERED = timedelta(hours=2)
"""The reach for long spans, on a server that can't filter by end time."""
_FIRST_WINDOW = timedelta(hours=1)
_SHORT_WINDOW = timedelta(minutes=10)
_LONGEST_WINDOW = timedelta(days=365)
_PAGES_A_WINDOW = 16
_SMALLEST_PAGE = 4
_PATIENCE_SECONDS = 150
_CLOCK_SLACK = timedelta(seconds=2)


class Window(Struct):
    """The head's window, while it has pages to go."""

    end: datetime
    page_size: int
    token: str | None = None


class ScanCursor(Cursor, kw_only=True):
    created_at: datetime
    feed: str = ""
    head: datetime
    """Every row that started before this has been read, if it had arrived."""
    window: Window | None = None
    backfill_from: datetime | None = None
    ledger: ReadLedger
    lag: Lag = field(default_factory=Lag)
    listed_at: datetime
    """When the last audit began."""
    fully_listed_at: datetime
    full_listing_rows: int = 0
    swept_to: datetime
    """Where the sweep of closed time goes on from."""
    sweep_at: datetime
    """When its next step is due."""
    pending: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)
    """For a server that can't list: each unfinished row's start, and when to ask for it again."""

    def rewind(self, start: datetime) -> None:
        self.begin = min(self.begin, start)
        self.head = self.ledger.fresh_from = self.ledger.newest = min(self.head, start)
        self.window = self.backfill_from = None
        self.ledger.sums, self.ledger.kept_from = {}, self.ledger.closed


class Scan(ABC, Generic[AnyFeed]):
    OPEN_FOR: ClassVar[timedelta]
    """How far back an audit has to look."""

    def __init__(self, api: VendorApi, feed: AnyFeed, trail: timedelta) -> None:
        """The head stays `trail` behind the clock, where most rows have arrived."""
        self.api, self.feed, self.trail = api, feed, trail
        self.page_size = feed.PAGE_SIZE
        self._window = _FIRST_WINDOW
        self._refused_since: float | None = None

    def start(self, begin: datetime, now: datetime) -> ScanCursor:
        closed = slice_start(slice_of(max(begin, now - self.OPEN_FOR)))
        ledger = ReadLedger(kept_from=closed, closed=closed, fresh_from=begin, newest=begin)
        return ScanCursor(
            begin=begin,
            head=begin,
            ledger=ledger,
            listed_at=now,
            fully_listed_at=now,
            created_at=now,
            swept_to=closed,
            sweep_at=now,
        )

    def poll(self, cursor: ScanCursor, now: datetime, *, first: bool) -> Iterator[Batch]:
        if cursor.feed != self.feed.NAME:
            cursor.feed = self.feed.NAME
            cursor.rewind(cursor.head)
        if cursor.window:
            self.forget_window(cursor)
            yield from self._read_window(cursor, cursor.window, now)
        if not first:
            yield from self.audit(cursor, now)
        now = self.trusted_now(now, cursor)
        goal = now - self.trail
        if goal - cursor.head > _SHORT_WINDOW:
            cursor.backfill_from = cursor.backfill_from or cursor.head
        while cursor.head < goal:
            cursor.window = Window(min(goal, cursor.head + self._window), self.page_size)
            for batch in self._read_window(cursor, cursor.window, now):
                batch.watermark = min(cursor.head, goal - cursor.lag.usual)
                yield batch
        if first and cursor.lag.minutes:
            cursor.lag.assume_punctual()
        cursor.backfill_from = None
        yield Batch(cursor=cursor.dump(), watermark=goal - cursor.lag.usual)

    @abstractmethod
    def audit(self, cursor: ScanCursor, now: datetime) -> Iterator[Batch]:
        """Deliver what has arrived, or finished, behind the head."""

    @abstractmethod
    def note_read(self, cursor: ScanCursor, marks: Iterable[RowMark]) -> None:
        """The head has read these rows."""

    @abstractmethod
    def forget_window(self, cursor: ScanCursor) -> None:
        """Rows of the head's window may be noted a second time."""

    def salvage(
        self, cursor: ScanCursor, query: WindowQuery, error: TooHeavyError
    ) -> Iterator[Batch]:
        """Read a window of which even the smallest page is refused, if there is a way."""
        raise error

    def trusted_now(self, now: datetime, cursor: ScanCursor) -> datetime:
        """A clock that has jumped must neither skip rows nor stall, so the server's bounds it."""
        if not (server_time := self.api.server_time):
            return now
        return server_time if now < cursor.head else min(now, server_time + _CLOCK_SLACK)

    def batch(self, cursor: ScanCursor, rows: list[JsonObject]) -> Batch:
        spans, rejects = to_spans(rows, self.feed.to_span)
        return Batch(cursor=cursor.dump(), spans=spans, rejects=rejects)

    def tolerate(self, error: TooHeavyError) -> None:
        """Call before a smaller try. Raises once refusals have lasted too long to be about size."""
        self._refused_since = self._refused_since or time.monotonic()
        if time.monotonic() - self._refused_since > _PATIENCE_SECONDS:
            self._refused_since = None
            raise error

    def reset_patience(self) -> None:
        self._refused_since = None

    def _read_window(self, cursor: ScanCursor, window: Window, now: datetime) -> Iterator[Batch]:
        """Moves the head to the window's end, or leaves it where it is for a shorter window."""
        query = WindowQuery(cursor.head, window.end)
        length = query.end - query.start
        try:
            rows = yield from self._read_pages(cursor, window, query, now)
        except TooHeavyError as error:
            self.forget_window(cursor)
            cursor.window = None
            if self._shrink(window, error):
                self._window = length / 2 + _CLOCK_SLACK
                return
            yield from self.salvage(cursor, query, error)
            cursor.head, self.page_size = query.end, self.feed.PAGE_SIZE
        except HttpError as error:
            if error.status != 400 or not window.token:
                raise
            # The token has expired. Stored without it, the window is read again.
            self.forget_window(cursor)
            cursor.window = None
            yield Batch(cursor=cursor.dump())
            raise
        else:
            if rows is not None:
                growth = min(4, _PAGES_A_WINDOW * window.page_size / (rows + 1))
                self._window = min(max(length * growth, _SHORT_WINDOW), _LONGEST_WINDOW)

    def _read_pages(
        self, cursor: ScanCursor, window: Window, query: WindowQuery, now: datetime
    ) -> Generator[Batch, None, int | None]:
        count, noted = 0, set[str]()
        while cursor.window:
            page = self._next_page(window, query)
            marks = self.feed.marks(page.rows)
            if page.next and not window.token and _is_crowded(query, marks.values()):
                cursor.window, self._window = None, (query.end - query.start) / 8
                return None
            new = [mark for key, mark in marks.items() if key not in noted]
            self.note_read(cursor, new)
            for mark in new:
                if mark.ended_at:
                    cursor.lag.add(mark.ended_at, mark.arrived_at or mark.ended_at)
            count += len(page.rows)
            noted.update(
                key for key, mark in marks.items() if mark.started_at >= cursor.ledger.kept_from
            )
            window.token = page.next
            if not page.next:
                cursor.head, cursor.window = window.end, None
            batch = self.batch(cursor, page.rows)
            if start := cursor.backfill_from:
                batch.progress = (cursor.head - start) / (max(now, window.end) - start)
            yield batch
        return count

    def _next_page(self, window: Window, query: WindowQuery) -> FeedPage:
        while True:
            try:
                page = self.feed.page(query, window.page_size, window.token)
            except TooHeavyError as error:
                if not (window.token and self.feed.PAGES_BY_KEY and self._shrink(window, error)):
                    raise
            else:
                self.reset_patience()
                # Slowly, so that the next refusal is far off.
                self.page_size = min(self.page_size + 2, self.feed.PAGE_SIZE)
                return page

    def _shrink(self, window: Window, error: TooHeavyError) -> bool:
        """Gently at first, as a page is often just over a limit. False at the smallest size."""
        factor = 0.4 if self._refused_since else 0.8
        self.tolerate(error)
        if window.page_size <= _SMALLEST_PAGE:
            return False
        self.page_size = window.page_size = int(window.page_size * factor)
        return True


def _is_crowded(query: WindowQuery, marks: Iterable[RowMark]) -> bool:
    """Whether a first page shows that the watermark would stand still for too many more."""
    starts = [mark.started_at for mark in marks]
    length = query.end - query.start
    if len(starts) < 100 or length <= _FIRST_WINDOW:
        return False
    return (max(starts) - min(starts)) * _PAGES_A_WINDOW * 4 < length
