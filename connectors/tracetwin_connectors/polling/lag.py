"""How late a source's spans usually become readable, which the watermark has to allow for."""

from collections import Counter
from datetime import datetime, timedelta
from statistics import median_low

from msgspec import Struct

LATEST = timedelta(minutes=16)
"""Langfuse documents delays of up to 15 minutes. Anything much later is an import."""
_STEP_SECONDS = 10
_IMPORTED = LATEST.seconds // _STEP_SECONDS + 1
_MINUTES_KEPT = 9
_SHARE = 0.9


class Lag(Struct):
    """The delay that nine spans in ten kept to, in the median of the last minutes with traffic.

    So a sender that is always late holds the watermark back. A straggler does not, nor does an
    import, of which only the end looks like a delay.
    """

    minutes: dict[int, dict[int, int]] = {}
    """By the minute of arrival, how many spans were how many steps late."""

    def add(self, ended_at: datetime, arrived_at: datetime) -> None:
        delay = arrived_at - ended_at
        minute = int(arrived_at.timestamp()) // 60
        counts = self.minutes.setdefault(minute, {})
        steps = min(max(0, int(delay.total_seconds()) // _STEP_SECONDS), _IMPORTED)
        counts[steps] = counts.get(steps, 0) + 1
        if len(self.minutes) > _MINUTES_KEPT:
            del self.minutes[min(self.minutes)]

    def assume_punctual(self) -> None:
        """Counts one punctual minute, so that a single late burst can't become the median."""
        self.minutes.setdefault(0, {0: 1})

    def arrivals_since(self, moment: datetime) -> list[int]:
        """How many spans arrived in each of the last minutes that had any."""
        first = moment.timestamp() / 60
        return [
            sum(counts.values()) - counts.get(_IMPORTED, 0)
            for minute, counts in self.minutes.items()
            if minute >= first
        ]

    @property
    def usual(self) -> timedelta:
        steps = [_high_quantile(counts) for counts in self.minutes.values()]
        steps = [step for step in steps if step < _IMPORTED]
        return timedelta(seconds=median_low(steps or [0]) * _STEP_SECONDS)


def _high_quantile(counts: dict[int, int]) -> int:
    delays = sorted(Counter(counts).elements())
    return delays[int(len(delays) * _SHARE)]
