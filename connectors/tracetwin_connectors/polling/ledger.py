"""Tells which rows of a listing have not been read yet, in a few bytes for each half minute."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from zlib import crc32

from msgspec import Struct

from tracetwin_connectors.polling.feed import RowMark
from tracetwin_connectors.polling.lag import LATEST

SLICE_SECONDS = 30
_SLICES_A_BLOCK = 10
_MEAN_HASH = 2**31
"""A sum divided by this is about its number of rows."""
LONGEST_SPAN = LONGEST_WAIT = timedelta(days=1)
_FRESH, _PENDING, _SLOTS = 1, 2, 4
"""A slot is a slice's number times `_SLOTS`, plus these two flags."""


def slice_of(moment: datetime) -> int:
    return int(moment.timestamp()) // SLICE_SECONDS


def slice_start(number: int) -> datetime:
    return datetime.fromtimestamp(number * SLICE_SECONDS, UTC)


def _block_of(number: int) -> int:
    return number - number % _SLICES_A_BLOCK


class ReadLedger(Struct, kw_only=True):
    """For each slice of end time, the sum of the hashes of the rows that have been read.

    Those rows arrived before the ones that have not. So in order of arrival they are a prefix of
    the slice's listing, and the sum tells which. Where it fits no prefix, all count as unread.
    Closed slices are summed by the block, under the number of its first.
    """

    kept_from: datetime
    """Rows that ended before this are forgotten."""
    closed: datetime
    """Only a straggler that ended before this is still expected."""
    fresh_from: datetime
    """Rows that started from here on were read after the others, so they are summed apart."""
    newest: datetime
    """The latest start of a row that has been read."""
    sums: dict[int, int] = {}

    def add(self, mark: RowMark) -> None:
        self.newest = max(self.newest, mark.started_at)
        if _filed_at(mark) >= self.kept_from:
            slot = self._slot(mark)
            self.sums[slot] = self.sums.get(slot, 0) + _hash(mark)

    def unread(
        self,
        listing: Iterable[RowMark],
        start: datetime,
        end: datetime,
        head: datetime,
        last_listed: datetime | None = None,
    ) -> list[RowMark]:
        """The listing holds every row that ended in [start, end), and started before `head`.

        Afterwards the ledger holds just the rows that are not returned. Those that surely came
        since `last_listed` get that as their arrival, unless the vendor gave a better one.
        """
        by_slot: defaultdict[int, list[RowMark]] = defaultdict(list)
        for mark in listing:
            if start <= _filed_at(mark) < end and mark.started_at < head:
                by_slot[self._slot(mark)].append(mark)
        listed = range(self._number(start) * _SLOTS, slice_of(end) * _SLOTS)
        kept = {slot: total for slot, total in self.sums.items() if slot not in listed}
        unread = []
        for slot, marks in by_slot.items():
            marks.sort(key=lambda mark: mark.arrived_at or _filed_at(mark))
            total = self.sums.get(slot, 0)
            read = _prefix_with_sum(marks, total)
            unread += marks[read:]
            if read is not None:
                kept[slot] = total
                for mark in marks[read:]:
                    mark.arrived_at = mark.arrived_at or last_listed
        self.sums = _summed((slot & ~_FRESH, total) for slot, total in kept.items())
        self.fresh_from = head
        return unread

    def close(self, listed_at: datetime) -> None:
        """Silence may be a vendor's backlog, so for a day it is newer rows that close the past."""
        oldest = _block_of(slice_of(listed_at - LONGEST_WAIT))
        self.kept_from = max(self.kept_from, slice_start(oldest))
        moment = slice_start(slice_of(min(self.newest, listed_at) - LATEST))
        self.closed = max(self.closed, self.kept_from, moment)
        first, first_open = self._number(self.kept_from) * _SLOTS, slice_of(self.closed) * _SLOTS
        self.sums = _summed(
            (slot if slot >= first_open else _block_of(slot // _SLOTS) * _SLOTS + slot % _SLOTS, n)
            for slot, n in self.sums.items()
            if slot >= first
        )

    def reach(self, start: datetime, rows: int) -> datetime:
        """The end of the closed blocks from `start` on that hold about so many rows, or of one."""
        first, left = self._number(start), rows * _MEAN_HASH
        for slot in sorted(slot for slot in self.sums if slot >= first * _SLOTS):
            if (left := left - self.sums[slot]) < 0:
                return min(slice_start(max(slot // _SLOTS, first + _SLICES_A_BLOCK)), self.closed)
        return self.closed

    def _number(self, moment: datetime) -> int:
        return slice_of(moment) if moment >= self.closed else _block_of(slice_of(moment))

    def _slot(self, mark: RowMark) -> int:
        slot = self._number(_filed_at(mark)) * _SLOTS
        return slot + _PENDING * (not mark.ended_at) + _FRESH * (mark.started_at >= self.fresh_from)


def _summed(parts: Iterable[tuple[int, int]]) -> dict[int, int]:
    sums: dict[int, int] = {}
    for slot, total in parts:
        sums[slot] = sums.get(slot, 0) + total
    return sums


def _filed_at(mark: RowMark) -> datetime:
    start, end = mark.started_at, mark.ended_at
    return end if end and timedelta(0) <= end - start <= LONGEST_SPAN else start


def _hash(mark: RowMark) -> int:
    return crc32(mark.key.encode(errors="replace")) + 1


def _prefix_with_sum(marks: list[RowMark], total: int) -> int | None:
    length = 0
    while total > 0 and length < len(marks):
        total -= _hash(marks[length])
        length += 1
    return length if total == 0 else None
