"""Langfuse 3's API, which pages by offset, lists traces apart, and always sends payloads."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from msgspec import Struct, field

from tracetwin_connectors.formats.langfuse import to_span, trace_span
from tracetwin_connectors.http import HttpError, VendorApi
from tracetwin_connectors.langfuse.feed import ObservationMark, with_link
from tracetwin_connectors.polling.feed import Feed, FeedPage, RowMark, WindowQuery
from tracetwin_connectors.polling.ledger import slice_of, slice_start
from tracetwin_connectors.polling.pages import decode
from tracetwin_connectors.polling.scan import LONGEST_SPAN_UNFILTERED, Scan, ScanCursor
from tracetwin_connectors.source import Batch
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject

_TRACES, _OBSERVATIONS = "traces", "observations"
_TRACE_UPDATES = timedelta(minutes=2)
"""A trace is edited in place, which no count shows. It is read again while it is this young."""
_MAX_PENDING = 500


class _Totals(Struct):
    items: int = field(name="totalItems")
    pages: int = field(name="totalPages")


class _NumberedPage(Struct):
    data: list[JsonObject]
    meta: _Totals


class Version3Feed(Feed):
    """A window's traces, which name the sessions, and then its observations."""

    NAME = "v3"
    PAGE_SIZE = 100
    MARK = ObservationMark
    PAGES_BY_KEY = False
    sessions_a_request = 1

    def __init__(self, api: VendorApi) -> None:
        self.api = api

    def page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage:
        kind, _, number = (token or f"{_TRACES} 1").partition(" ")
        answer = self._get(kind, query, limit=size, page=number)
        if int(number) < answer.meta.pages:
            return FeedPage(answer.data, f"{kind} {int(number) + 1}")
        return FeedPage(answer.data, f"{_OBSERVATIONS} 1" if kind == _TRACES else None)

    def pages(self, query: WindowQuery, size: int | None = None) -> Iterator[list[JsonObject]]:
        if not query.sessions:
            yield from super().pages(query, size)
        for session in query.sessions:
            for traces in self.pages_of(_TRACES, query, sessionId=session):
                yield traces
                for trace in traces:
                    yield from self.pages_of(_OBSERVATIONS, query, traceId=trace["id"])

    def pages_of(self, kind: str, query: WindowQuery, **filters: str) -> Iterator[list[JsonObject]]:
        number = pages = 1
        while number <= pages:
            answer = self._get(kind, query, limit=self.PAGE_SIZE, page=number, **filters)
            yield answer.data
            number, pages = number + 1, answer.meta.pages

    def count(self, query: WindowQuery) -> int:
        return sum(self._get(kind, query, limit=1).meta.items for kind in (_TRACES, _OBSERVATIONS))

    def newest(self) -> list[JsonObject]:
        """The latest observation, if there is one."""
        answer = self.api.get(f"/api/public/{_OBSERVATIONS}", limit=1)
        return decode(answer, _NumberedPage, self.api.vendor).data

    def observation(self, id: str) -> list[JsonObject]:
        try:
            body = self.api.get(f"/api/public/observations/{quote(id, safe='')}")
        except HttpError as error:
            if error.status == 404:
                return []
            raise
        return [decode(body, JsonObject, self.api.vendor)]

    def marks(self, rows: Iterable[JsonObject]) -> dict[str, RowMark]:
        return super().marks(_timed(row) if "timestamp" in row else row for row in rows)

    def to_span(self, row: JsonObject) -> Span:
        if "timestamp" not in row:  # Only a trace has one.
            return to_span(row)
        return with_link(trace_span(row), self.api.url, row)

    def _get(self, kind: str, query: WindowQuery, **params: Any) -> _NumberedPage:
        bound = "StartTime"
        if kind == _TRACES:
            bound, params["fields"] = "Timestamp", "core,io"
        params |= {f"from{bound}": query.start.isoformat(), f"to{bound}": query.end.isoformat()}
        return decode(self.api.get(f"/api/public/{kind}", **params), _NumberedPage, self.api.vendor)


def _timed(trace: JsonObject) -> JsonObject:
    return {"id": trace.get("id"), "startTime": trace["timestamp"], "endTime": trace["timestamp"]}


class CountingScan(Scan[Version3Feed]):
    """Finds late rows by the server's totals. The ledger holds a count for each slice of start."""

    OPEN_FOR = LONGEST_SPAN_UNFILTERED

    def audit(self, cursor: ScanCursor, now: datetime) -> Iterator[Batch]:
        slices = range(slice_of(cursor.ledger.closed), slice_of(cursor.head) + 1)
        total = self.feed.count(self._query(cursor, slices)) if slices else 0
        now = self.trusted_now(now, cursor)
        yield from self._compare(cursor, slices, total)
        yield from self._read_pending(cursor, now)
        young = max(cursor.begin, cursor.listed_at - self.trail - _TRACE_UPDATES)
        for rows in self.feed.pages_of(_TRACES, WindowQuery(min(young, cursor.head), cursor.head)):
            yield self.batch(cursor, rows)
        cursor.listed_at, cursor.ledger.closed = now, max(cursor.ledger.closed, now - self.OPEN_FOR)
        cursor.ledger.kept_from = cursor.ledger.closed
        first = slice_of(cursor.ledger.closed)
        cursor.ledger.sums = {n: count for n, count in cursor.ledger.sums.items() if n >= first}

    def note_read(self, cursor: ScanCursor, marks: Iterable[RowMark]) -> None:
        counts, first = cursor.ledger.sums, slice_of(cursor.ledger.closed)
        for mark in marks:
            if (number := slice_of(mark.started_at)) >= first:
                counts[number] = counts.get(number, 0) + 1
                _watch(cursor, mark)

    def forget_window(self, cursor: ScanCursor) -> None:
        # Offsets shift as rows arrive, and a row that is counted twice would hide a missed one.
        first = slice_of(cursor.head)
        cursor.ledger.sums = {n: count for n, count in cursor.ledger.sums.items() if n < first}

    def _compare(self, cursor: ScanCursor, slices: range, total: int) -> Iterator[Batch]:
        counts = cursor.ledger.sums
        if total == sum(counts.get(number, 0) for number in slices):
            return
        if half := len(slices) // 2:
            older = self.feed.count(self._query(cursor, slices[:half]))
            yield from self._compare(cursor, slices[:half], older)
            newer = self.feed.count(self._query(cursor, slices[half:]))
            yield from self._compare(cursor, slices[half:], newer)
            return
        query = self._query(cursor, slices)
        # A trace's timestamp may be in a slice beside its root's.
        around = WindowQuery(
            query.start - _TRACE_UPDATES / 4, min(query.end + _TRACE_UPDATES / 4, cursor.head)
        )
        for rows in self.feed.pages_of(_TRACES, around):
            yield self.batch(cursor, rows)
        for rows in self.feed.pages_of(_OBSERVATIONS, query):
            for mark in self.feed.marks(rows).values():
                _watch(cursor, mark)
                if mark.ended_at and mark.arrived_at and mark.arrived_at > cursor.listed_at:
                    cursor.lag.add(mark.ended_at, mark.arrived_at)
            yield self.batch(cursor, rows)
        counts[slices[0]] = total

    def _read_pending(self, cursor: ScanCursor, now: datetime) -> Iterator[Batch]:
        for id, (started_at, due) in list(cursor.pending.items()):
            if now < due:
                continue
            rows = self.feed.observation(id)
            # Some never finish, so the older they are, the less often they are asked for.
            cursor.pending[id] = (started_at, now + (now - started_at) / 10)
            if not rows or rows[0].get("endTime") or now - started_at > self.OPEN_FOR:
                del cursor.pending[id]
            yield self.batch(cursor, rows)

    def _query(self, cursor: ScanCursor, slices: range) -> WindowQuery:
        end = min(slice_start(slices.stop), cursor.head)
        return WindowQuery(min(max(slice_start(slices.start), cursor.begin), end), end)


def _watch(cursor: ScanCursor, mark: RowMark) -> None:
    if mark.ended_at or (isinstance(mark, ObservationMark) and mark.type == "EVENT"):
        cursor.pending.pop(mark.id, None)
        return
    cursor.pending.setdefault(mark.id, (mark.started_at, mark.started_at))
    if len(cursor.pending) > _MAX_PENDING:
        del cursor.pending[min(cursor.pending, key=cursor.pending.__getitem__)]
