"""Finds late rows by listing ids, and fetches only those that the ledger doesn't hold."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from tracetwin_connectors.http import NOT_UNDERSTOOD, HttpError, TooHeavyError
from tracetwin_connectors.polling.feed import Feed, RowMark, WindowQuery
from tracetwin_connectors.polling.ledger import LONGEST_SPAN, LONGEST_WAIT, slice_of, slice_start
from tracetwin_connectors.polling.pages import chunks
from tracetwin_connectors.polling.scan import LONGEST_SPAN_UNFILTERED, Scan, ScanCursor
from tracetwin_connectors.source import Batch, SourceError
from tracetwin_connectors.span import Reject

_OVERLAP = timedelta(seconds=30)
_REST_PER_ROW = timedelta(minutes=1) / 1000
_LONGEST_REST = timedelta(minutes=10)
_SWEEP_SPEED = 3
"""Times as fast as the clock, at least. So the sweep goes round a day in a third of one."""
_FILTER_RETRY_SECONDS = 3600
_IDS_A_REQUEST = 80  # Keeps a URL under 8 kB, for the sake of proxies.
_TICK = timedelta(milliseconds=1)


class ListingScan(Scan[Feed]):
    """Each poll lists what ended since the last watermark.

    All that the ledger has open is listed on each poll too while that is one page, and more
    rarely the more pages it takes. Only a full listing closes a stretch of time, and a sweep
    goes round the closed time of the last day, about a page at a step.
    """

    OPEN_FOR = LONGEST_WAIT
    _unfiltered_until = 0.0

    def audit(self, cursor: ScanCursor, now: datetime) -> Iterator[Batch]:
        ledger = cursor.ledger
        rows = cursor.full_listing_rows
        rest = min(_REST_PER_ROW * (rows - rows % 1000), _LONGEST_REST)
        is_full = abs(now - cursor.fully_listed_at) >= rest
        start, last_listed = ledger.closed, cursor.fully_listed_at
        if not is_full:
            last_listed = cursor.listed_at
            watermark = last_listed - self.trail - cursor.lag.usual
            start = max(start, slice_start(slice_of(watermark - _OVERLAP)))
        listing = self._list_ended(start, cursor.head)
        now = self.trusted_now(now, cursor)
        end = max(now, cursor.head) + 2 * LONGEST_SPAN
        unread = ledger.unread(listing.values(), start, end, cursor.head, last_listed)
        for mark in unread:
            if mark.ended_at and mark.arrived_at:
                cursor.lag.add(mark.ended_at, mark.arrived_at)
        yield from self._fetch_all(cursor, unread)
        cursor.listed_at = now
        if is_full:
            cursor.fully_listed_at, cursor.full_listing_rows = now, len(listing)
            ledger.close(now)
        yield from self._sweep(cursor, now)

    def note_read(self, cursor: ScanCursor, marks: Iterable[RowMark]) -> None:
        for mark in marks:
            cursor.ledger.add(mark)
        if cursor.fully_listed_at == cursor.listed_at:
            cursor.ledger.close(cursor.listed_at)

    def forget_window(self, cursor: ScanCursor) -> None:
        """A sum that counts a row twice fits no prefix, which the next audit puts right."""

    def salvage(
        self, cursor: ScanCursor, query: WindowQuery, error: TooHeavyError
    ) -> Iterator[Batch]:
        yield from self._fetch_all(cursor, self._list(replace(query, light=True)).values())

    def _sweep(self, cursor: ScanCursor, now: datetime) -> Iterator[Batch]:
        ledger = cursor.ledger
        cursor.sweep_at = min(max(cursor.sweep_at, now - _LONGEST_REST), now + _LONGEST_REST)
        oldest = max(ledger.kept_from, cursor.begin)
        while cursor.sweep_at <= now and oldest < ledger.closed:
            start = max(cursor.swept_to, oldest)
            end = ledger.reach(start, self.feed.PAGE_SIZE * 4 // 5)
            listing = self._list_ended(start, min(end, cursor.head)).values()
            yield from self._fetch_all(cursor, ledger.unread(listing, start, end, cursor.head))
            if end < ledger.closed:
                cursor.swept_to = end
                cursor.sweep_at += min((end - start) / _SWEEP_SPEED, _LONGEST_REST)
            else:
                cursor.swept_to, cursor.sweep_at = oldest, now + _LONGEST_REST

    def _list_ended(self, start: datetime, before: datetime) -> dict[str, RowMark]:
        """At least the rows that ended from `start` on, and started `before`."""
        listing = self._list(WindowQuery(start, before, light=True))
        return listing | self._list_long_spans(start, min(start, before))

    def _list_long_spans(self, ended_after: datetime, before: datetime) -> dict[str, RowMark]:
        if is_tried := time.monotonic() >= self._unfiltered_until:
            query = WindowQuery(before - LONGEST_SPAN, before, light=True, ended_after=ended_after)
            try:
                return self._list(query)
            except SourceError as error:
                if error.status not in NOT_UNDERSTOOD:
                    raise
        listing = self._list(WindowQuery(before - LONGEST_SPAN_UNFILTERED, before, light=True))
        if is_tried:
            self._unfiltered_until = time.monotonic() + _FILTER_RETRY_SECONDS
        return listing

    def _list(self, query: WindowQuery) -> dict[str, RowMark]:
        if query.start >= query.end:
            return {}
        listing: dict[str, RowMark] = {}
        try:
            for rows in self.feed.pages(query):
                self.reset_patience()
                marks = self.feed.marks(rows)
                if query.ended_after and _ignores(query.ended_after, marks.values()):
                    raise HttpError("the filter by end time is ignored", status=501)
                listing |= marks
        except TooHeavyError as error:
            self.tolerate(error)
            if query.end - query.start < _OVERLAP:
                raise
            middle = query.start + (query.end - query.start) / 2
            return self._list(replace(query, end=middle)) | self._list(replace(query, start=middle))
        return listing

    def _fetch_all(self, cursor: ScanCursor, marks: Iterable[RowMark]) -> Iterator[Batch]:
        for some in chunks(list(marks), _IDS_A_REQUEST):
            yield from self._fetch(cursor, some)

    def _fetch(
        self, cursor: ScanCursor, marks: Sequence[RowMark], tries: int = 3
    ) -> Iterator[Batch]:
        wanted = {mark.key: mark for mark in marks}
        starts = [mark.started_at for mark in marks]
        query = WindowQuery(min(starts), max(starts) + _TICK, rows=marks)
        try:
            for rows in self.feed.pages(query):
                self.reset_patience()
                for key in self.feed.marks(rows).keys() & wanted.keys():
                    cursor.ledger.add(wanted.pop(key))
                yield self.batch(cursor, rows)
                if not wanted:  # A server that ignores the filter has many pages more.
                    break
        except TooHeavyError as error:
            self.tolerate(error)
            if len(marks) > 1:
                for half in chunks(list(wanted.values()), (len(marks) + 1) // 2):
                    yield from self._fetch(cursor, half)
            elif tries > 1:
                yield from self._fetch(cursor, marks, tries - 1)
            else:
                # The row is to blame only if the server has no trouble without its payload.
                self.feed.page(replace(query, light=True), 1, None)
                self.reset_patience()
                cursor.ledger.add(marks[0])
                reject = Reject(f"span {marks[0].id[:80]}", str(error))
                yield Batch(cursor=cursor.dump(), rejects=[reject])


def _ignores(ended_after: datetime, marks: Iterable[RowMark]) -> bool:
    return any(mark.ended_at and mark.ended_at < ended_after for mark in marks)
