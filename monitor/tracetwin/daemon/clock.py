"""The wall clock, watched for jumps against one that can't jump."""

import time
from datetime import UTC, datetime, timedelta

JUMP = timedelta(seconds=30)


class Clock:
    def __init__(self) -> None:
        self._started_at, self._started_ticks = self.now(), time.monotonic()
        self._offset = timedelta(0)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def cautious_now(self) -> datetime:
        """For deleting by age: a jump ahead must not make everything look old."""
        return min(self.now(), self._steady())

    def jump(self) -> timedelta | None:
        """How far the wall clock has jumped since the last call, if it has."""
        offset = self.now() - self._steady()
        change, self._offset = offset - self._offset, offset
        return change if abs(change) > JUMP else None

    def _steady(self) -> datetime:
        return self._started_at + timedelta(seconds=time.monotonic() - self._started_ticks)
