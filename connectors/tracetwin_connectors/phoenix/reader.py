"""Tails a Phoenix project by row number, after reading its history by time."""

import json
from collections.abc import Generator, Iterator
from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import Any

import msgspec
from msgspec import Struct

from tracetwin_connectors.http import VendorApi
from tracetwin_connectors.phoenix.history import read_history
from tracetwin_connectors.phoenix.project import (
    TICK,
    Listing,
    PhoenixProject,
    list_all,
    row_cursor,
    row_number,
)
from tracetwin_connectors.polling.lag import LATEST
from tracetwin_connectors.polling.pages import chunks
from tracetwin_connectors.polling.reader import Cursor, VendorReader
from tracetwin_connectors.polling.settings import VendorSettings
from tracetwin_connectors.settings import EPOCH
from tracetwin_connectors.source import Batch
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject

COMMIT_DELAY = timedelta(seconds=30)
"""Servers that share a database commit out of order. A skipped row is expected within this."""
_MAX_GAPS = 32
_ROWS_IN_DOUBT_AT_START = 500
_IDS_A_REQUEST = 125


class Gap(Struct, array_like=True):
    """Row numbers in [start, end) that were skipped: another project's, or not yet committed."""

    start: int
    end: int
    seen_at: datetime


class HistoryRange(Struct):
    start: datetime
    reached: datetime
    end: datetime


class PhoenixCursor(Cursor, kw_only=True):
    history: HistoryRange | None = None
    mark: int = 0
    """The last row that was read."""
    anchors: list[tuple[int, str]] = msgspec.field(default_factory=list)
    """Rows with their span ids, sparser with age. SQLite gives a deleted row's number out again."""
    gaps: list[Gap] = msgspec.field(default_factory=list)
    polled_at: datetime
    newest: datetime = EPOCH
    """The latest end of a span that has been read."""
    delay: timedelta = timedelta(0)
    """How late that span was. Rows come in order of arrival, so the next will be as late."""


class _Trace(Struct):
    trace_id: str


class PhoenixReader(VendorReader):
    def __init__(self, settings: VendorSettings, api: VendorApi, project: str) -> None:
        super().__init__(settings, api)
        self.project = PhoenixProject(api, project)

    def read(self, cursor: Any, now: datetime) -> Generator[Batch, None, None]:
        if cursor is None:
            position = PhoenixCursor(begin=self._new_start(None, now) or EPOCH, polled_at=now)
            self._start(position, now)
        else:
            position = msgspec.convert(cursor, PhoenixCursor, str_keys=True)
            if start := self._new_start(position.since, now):
                position.begin = min(position.begin, start)
                unfinished = position.history.reached if position.history else start
                position.history = self._history(min(start, unfinished))
            self._check_anchors(position, now)
        position.since = self._since or position.since
        yield from self._read_history(position, now)
        yield from self._read_gaps(position, now)
        yield from self._tail(position, now)
        position.polled_at = now
        yield Batch(cursor=position.dump(), watermark=now if self.final else now - position.delay)

    def describe(self) -> str:
        self.project.find()
        version = self.api.get("/arize_phoenix_version").decode(errors="replace")[:20]
        server = f'Phoenix {version} at {self.api.url}, project "{self.project.name}",'
        if newest := self._edge("desc"):
            return f"{server} has its newest span at {newest.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
        return f"{server} has no spans"

    def _start(self, cursor: PhoenixCursor, now: datetime) -> None:
        """All up to the newest row is history, and the tail follows on from there."""
        cursor.mark, cursor.anchors, cursor.gaps = 0, [], []
        if newest := self.project.first():
            _advance(cursor, newest)
            cursor.gaps = [Gap(max(1, cursor.mark - _ROWS_IN_DOUBT_AT_START), cursor.mark, now)]
            cursor.history = self._history(cursor.begin)

    def _history(self, start: datetime) -> HistoryRange | None:
        oldest, newest = self._edge("asc", start), self._edge("desc", start)
        return HistoryRange(oldest, oldest, newest + TICK) if oldest and newest else None

    def _edge(self, order: str, start: datetime = EPOCH) -> datetime | None:
        row = self.project.first(sort="start_time", order=order, start_time=start.isoformat())
        if row and "refusal" in row:
            return start if order == "asc" else datetime.now(UTC)
        return datetime.fromisoformat(row["start_time"]) if row else None

    def _check_anchors(self, cursor: PhoenixCursor, now: datetime) -> None:
        """Goes back to the newest row that is still what it was."""
        while cursor.anchors:
            number, span_id = cursor.anchors[-1]
            row = self.project.first(span_id=span_id)
            if row and row_number(row["id"]) == number:
                return
            cursor.anchors.pop()
            if cursor.anchors:
                cursor.mark = cursor.anchors[-1][0]
            else:
                self._start(cursor, now)
                return

    def _read_history(self, cursor: PhoenixCursor, now: datetime) -> Iterator[Batch]:
        if not (history := cursor.history):
            return
        for rows, reached in read_history(
            self.project, history.reached, history.end, self.settings
        ):
            history.reached = reached
            batch = self._batch(cursor, rows)
            batch.watermark = min(reached, now)
            batch.progress = (reached - history.start) / (history.end - history.start)
            yield batch
        cursor.history, cursor.newest = None, min(history.end, now)

    def _read_gaps(self, cursor: PhoenixCursor, now: datetime) -> Iterator[Batch]:
        for gap in [gap for gap in cursor.gaps if abs(now - gap.seen_at) >= COMMIT_DELAY]:
            bounds = {"cursor": row_cursor(gap.start), "start_time": cursor.begin.isoformat()}
            probe = self.project.first(order="asc", **bounds)
            if probe and row_number(probe["id"]) < gap.end:
                for page in self.project.pages(**bounds):
                    rows = [row for row in page.data if row_number(row["id"]) < gap.end]
                    yield self._batch(cursor, rows)
                    if len(rows) < len(page.data):
                        break
            cursor.gaps.remove(gap)

    def _tail(self, cursor: PhoenixCursor, now: datetime) -> Iterator[Batch]:
        for page in self.project.pages(cursor=row_cursor(cursor.mark + 1)):
            if not page.data:
                return
            for row in page.data:
                if (number := row_number(row["id"])) > cursor.mark + 1:
                    _add_gap(cursor.gaps, Gap(cursor.mark + 1, number, now))
                cursor.mark = number
            _advance(cursor, page.data[-1])
            spans, rejects = self.project.to_spans(page.data)
            ends = [span.ended_at or span.started_at for span in spans]
            if ends and (newest := min(max(ends), now)) > cursor.newest:
                # It was not there at the last poll, so it is at least this late.
                delay = min(cursor.polled_at, now) - newest
                is_late = timedelta(0) < delay <= LATEST
                cursor.newest, cursor.delay = newest, delay if is_late else timedelta(0)
            batch = Batch(cursor=cursor.dump(), spans=spans, rejects=rejects)
            if page.next_cursor and ends:
                batch.watermark = min(median_low(ends), now - cursor.delay)
            yield batch

    def _batch(self, cursor: PhoenixCursor, rows: list[JsonObject]) -> Batch:
        spans, rejects = self.project.to_spans(rows)
        return Batch(cursor=cursor.dump(), spans=spans, rejects=rejects)

    def _earlier(self, sessions: list[str], begin: datetime) -> Iterator[Span]:
        for some in chunks(list(self._earlier_traces(sessions, begin)), _IDS_A_REQUEST):
            for page in self.project.pages(trace_id=some, end_time=begin.isoformat()):
                yield from self.project.to_spans(page.data)[0]

    def _earlier_traces(self, sessions: list[str], begin: datetime) -> Iterator[str]:
        if attribute := self.settings.session_attribute:
            for session in sessions:
                having = f"{attribute}:{json.dumps(session)}"
                for page in self.project.pages(attribute=having, end_time=begin.isoformat()):
                    yield from {span.trace_id for span in self.project.to_spans(page.data)[0]}
            return
        for some in chunks(sessions, _IDS_A_REQUEST):
            params = {"session_identifier": some, "end_time": begin.isoformat(), "limit": 1000}
            for trace in list_all(self.api, self.project.path("traces"), Listing[_Trace], **params):
                yield trace.trace_id


def _advance(cursor: PhoenixCursor, row: JsonObject) -> None:
    cursor.mark = row_number(row["id"])
    if "refusal" not in row:
        cursor.anchors.append((cursor.mark, row["context"]["span_id"]))
    # The oldest anchor at each power of two of distance stays.
    by_distance = {(cursor.mark - a[0]).bit_length(): a for a in reversed(cursor.anchors)}
    cursor.anchors = sorted(by_distance.values())


def _add_gap(gaps: list[Gap], gap: Gap) -> None:
    gaps.append(gap)
    if len(gaps) > _MAX_GAPS:
        # The two nearest become one, at the price of reading what is between them again.
        at = min(range(1, len(gaps)), key=lambda at: gaps[at].start - gaps[at - 1].end)
        gaps[at - 1 : at + 1] = [Gap(gaps[at - 1].start, gaps[at].end, gaps[at].seen_at)]
