"""The reader for vendors that are read by a scan of time windows: Langfuse and LangSmith."""

from abc import abstractmethod
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from tracetwin_connectors.http import NOT_UNDERSTOOD, HttpError, TooHeavyError
from tracetwin_connectors.polling.feed import Feed, WindowQuery
from tracetwin_connectors.polling.pages import chunks, to_spans
from tracetwin_connectors.polling.reader import MAX_EARLIER_SPANS, VendorReader
from tracetwin_connectors.polling.scan import Scan, ScanCursor
from tracetwin_connectors.source import Batch, SourceError
from tracetwin_connectors.span import Span

LOOK_BACK = timedelta(days=1)
_EARLIER_REACH = timedelta(days=7)
_EARLIER_REACH_UNFILTERED = timedelta(hours=1)
_EARLIER_PAGE = 100
_LONGEST_TRAIL = timedelta(seconds=15)


class WindowReader(VendorReader):
    """Picks a scan by the server's version, and again if its endpoint goes away."""

    _connection: tuple[Scan[Feed], str] | None = None
    _just_before: list[Span] | None = None
    """During a poll, the spans from before the beginning, if sessions can't be asked for."""

    @abstractmethod
    def _connect(self, trail: timedelta) -> tuple[Scan[Feed], str]:
        """The scan, and the server's name and version."""

    def read(self, cursor: Any, now: datetime) -> Generator[Batch, None, None]:
        scan, _ = self._connected()
        if cursor is None:
            # A beginning in the future would hide everything until then.
            start = min(now, self.api.server_time or now)
            position = scan.start(self._new_start(None, start) or start - LOOK_BACK, start)
        else:
            position = msgspec.convert(cursor, ScanCursor, str_keys=True)
            if begin := self._new_start(position.since, now):
                position.rewind(begin)
        position.since = self._since or position.since
        self.api.per_minute = self._pace(scan, position)
        try:
            for batch in scan.poll(position, now, first=cursor is None):
                self.api.per_minute = self._pace(scan, position)
                yield batch
        except HttpError as error:
            if error.status in (404, 405, 410):
                self._connection = None
            raise
        finally:
            self._just_before = None

    def describe(self) -> str:
        scan, server = self._connected()
        now = datetime.now(UTC)
        for days in (1, 30):
            query = WindowQuery(now - timedelta(days=days), now, light=True)
            for rows in scan.feed.pages(query, 1):
                if rows:
                    age = "day" if days == 1 else f"{days} days, but none in the last day"
                    return f"{server} has spans from the last {age}"
        return f"{server} has no span from the last 30 days"

    def _pace(self, scan: Scan[Feed], cursor: ScanCursor) -> float | None:
        return self.settings.requests_per_minute

    def _near_the_beginning(self) -> timedelta:
        is_batched = self._connected()[0].feed.sessions_a_request > 1
        return super()._near_the_beginning() if is_batched else timedelta(minutes=5)

    def _earlier(self, sessions: list[str], begin: datetime) -> Iterator[Span]:
        feed = self._connected()[0].feed
        for some in chunks(sessions, feed.sessions_a_request):
            spans = self._just_before
            if spans is None:
                spans = self._spans(feed, WindowQuery(begin - _EARLIER_REACH, begin, sessions=some))
            if spans is None:
                query = WindowQuery(begin - _EARLIER_REACH_UNFILTERED, begin)
                spans = self._just_before = self._spans(feed, query) or []
            traces = {span.trace_id for span in spans if self.settings.session_of(span) in some}
            yield from (span for span in spans if span.trace_id in traces)

    def _spans(self, feed: Feed, query: WindowQuery) -> list[Span] | None:
        """None if the server refuses the query, or ignores the sessions in it."""
        spans: list[Span] = []
        try:
            for rows in feed.pages(query, _EARLIER_PAGE):
                spans += (page := to_spans(rows, feed.to_span)[0])
                named = set(filter(None, map(self.settings.session_of, page)))
                if query.sessions and len(named.difference(query.sessions)) > len(named) / 2:
                    return None
                if len(spans) >= MAX_EARLIER_SPANS:
                    break
        except SourceError as error:
            if not (error.status in NOT_UNDERSTOOD or isinstance(error, TooHeavyError)):
                raise
            return spans or None
        return spans

    def _connected(self) -> tuple[Scan[Feed], str]:
        if not self._connection:
            trail = timedelta(0) if self.final else min(self.settings.poll / 4, _LONGEST_TRAIL)
            self._connection = self._connect(trail)
        return self._connection
