"""How much traffic a source has, and when it has it."""

from datetime import datetime, timedelta
from statistics import median_low

from msgspec import Struct

ASSUMED_PER_MONTH = 20_000
"""The least volume that thresholds are set for, and the volume of traces with no times."""

_SLOT_SECONDS = 1800
_DAY = 48
_WEEK = 7 * _DAY
_REMEMBERED = 4 * _WEEK + _DAY
_LEEWAY = 3  # Slots by which a day may start or end off time, as when the clocks change.
_MOST_STRAYS = 20


class Volume(Struct):
    """Conversations in each half hour of the last four weeks of trace time."""

    slots: dict[int, int] = {}
    """In order."""
    total: int = 0
    strays: int = 0
    """Times in a row that were far from all these. A few are a wrong clock, and many a new era."""

    def add(self, at: datetime) -> None:
        slot = _slot(at)
        last = next(reversed(self.slots), slot)
        self.strays = self.strays + 1 if abs(slot - last) >= _REMEMBERED else 0
        if self.strays > _MOST_STRAYS:
            self.slots, self.total, self.strays, last = {}, 0, 0, slot
        elif self.strays:
            return
        if slot < last and slot not in self.slots:
            self.slots = dict(sorted([*self.slots.items(), (slot, 0)]))
        self.slots[slot] = self.slots.get(slot, 0) + 1
        self.total += 1
        while (first := next(iter(self.slots))) <= slot - _REMEMBERED:
            self.total -= self.slots.pop(first)

    @property
    def per_month(self) -> float:
        """A burst is not taken to last: less than a day of traffic counts as a day's."""
        days = (next(reversed(self.slots), 0) - next(iter(self.slots), 0)) / _DAY
        return max(ASSUMED_PER_MONTH, 30 * self.total / max(1, days))

    def expected(self, start: datetime, end: datetime) -> float:
        """A low estimate of the conversations that this time would normally have had."""
        periods = [_WEEK * n for n in range(1, 5) if self._knows(_slot(start) - _WEEK * n)]
        if not periods and not _may_be_weekend(start) and not _may_be_weekend(end):
            periods = [
                _DAY * n
                for n in range(1, 7)
                if self._knows(_slot(start) - _DAY * n)
                and not _may_be_weekend(start - timedelta(days=n))
            ]
        counts = [self._counted(start, end, period) for period in periods]
        return median_low(counts) if counts else 0

    def _knows(self, slot: int) -> bool:
        return slot >= next(iter(self.slots), slot + 1)

    def _counted(self, start: datetime, end: datetime, slots_ago: int) -> float:
        begin = start.timestamp() / _SLOT_SECONDS - slots_ago
        finish = begin + min((end - start).total_seconds() / _SLOT_SECONDS, _WEEK)
        span = range(int(begin), int(finish) + 1)
        # Two ways to leave the edges of the working day out: one suits a long silence in thin
        # traffic, the other a short one in heavy traffic.
        inner = sum(self.slots.get(slot, 0) for slot in span[_LEEWAY:-_LEEWAY])
        steady = sum(
            min(self.slots.get(near, 0) for near in range(slot - _LEEWAY, slot + _LEEWAY + 1))
            * (min(slot + 1, finish) - max(slot, begin))
            for slot in span
        )
        return max(inner, steady)


def _slot(at: datetime) -> int:
    return int(at.timestamp() // _SLOT_SECONDS)


def _may_be_weekend(at: datetime) -> bool:
    """From Friday noon to Monday noon UTC it is the weekend somewhere."""
    return (at.timestamp() / 86400 - 1.5) % 7 < 3  # The epoch fell on a Thursday.
