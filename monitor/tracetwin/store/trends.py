"""Failure rates over time, from the tallies alone."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import BigInteger, cast, extract, func, select
from sqlmodel import Session, col

from tracetwin.store.tables.conversations import TALLY_HOURS, TallyRow

Period = Literal["24h", "7d", "30d"]

ALL_CHECKS = ""
_HOUR = timedelta(hours=1)
_PERIOD_HOURS = {"24h": 24, "7d": 168, "30d": 720}
_BUCKET_HOURS = (1, 2, 6, 12, 24)
_FEWEST_BUCKETS, _MOST_BUCKETS = 12, 42
# A release that is seen again after this many conversations without it has been rolled back to.
_ABSENCE = 50

_COUNTED = (TallyRow.passed, TallyRow.failed, TallyRow.skipped, TallyRow.errors)
_SUMS = [func.sum(column) for column in _COUNTED]


class Counts(Struct):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    errors: int = 0

    @property
    def judged(self) -> int:
        return self.passed + self.failed

    @property
    def total(self) -> int:
        return self.judged + self.skipped + self.errors

    @property
    def rate(self) -> float | None:
        return self.failed / self.judged if self.judged else None

    def add(self, passed: int, failed: int, skipped: int, errors: int) -> None:
        self.passed += passed
        self.failed += failed
        self.skipped += skipped
        self.errors += errors


class Trend(Struct):
    total: Counts
    buckets: list[Counts]
    """One for each of the timeline's buckets."""


class ReleaseMark(Struct):
    bucket: int
    releases: list[str]


class TimeAxis(Struct):
    start: datetime
    bucket_hours: int
    buckets: int
    releases: list[ReleaseMark]
    """Where a release was first seen, or seen again."""

    def time(self, bucket: int) -> datetime:
        return self.start + bucket * self.bucket_hours * _HOUR

    @property
    def end(self) -> datetime:
        return self.time(self.buckets)


@dataclass(frozen=True)
class Tallies:
    """One source's tallies over one period."""

    session: Session
    source: str
    timeline: TimeAxis

    def trends(self, check: str | None = None) -> dict[str, Trend]:
        """By check, for one or for all. A check with no verdicts reads as zeros."""
        size = self.timeline.buckets
        trends = defaultdict[str, Trend](lambda: Trend(Counts(), [Counts() for _ in range(size)]))
        for name, bucket, *counts in self._sums(check, TallyRow.check, self._bucket()):
            trends[name].buckets[bucket].add(*counts)
            trends[name].total.add(*counts)
        return trends

    def by_release(self, check: str) -> dict[str, Counts]:
        """The latest release first."""
        rows = self._sums(check, TallyRow.release, also=func.min(TallyRow.hour))
        rows.sort(key=lambda row: (row[-1], row[0]), reverse=True)
        return {release: Counts(*counts) for release, *counts, _ in rows if any(counts)}

    def release_marks(self) -> list[ReleaseMark]:
        by_bucket = defaultdict[int, dict[str, int]](dict)
        for bucket, release, *counts in self._sums(ALL_CHECKS, self._bucket(), TallyRow.release):
            if any(counts):
                by_bucket[bucket][release] = sum(counts)
        marks, conversations, last_seen = [], 0, dict[str, int]()
        for bucket, releases in sorted(by_bucket.items()):
            new = [
                release
                for release in sorted(releases)
                if release and conversations - last_seen.get(release, -_ABSENCE) >= _ABSENCE
            ]
            if new:
                marks.append(ReleaseMark(bucket, new))
            conversations += sum(releases.values())
            last_seen |= dict.fromkeys(releases, conversations)
        return marks

    def _bucket(self) -> Any:
        seconds = cast(extract("epoch", col(TallyRow.hour)), BigInteger)
        start, width = int(self.timeline.start.timestamp()), self.timeline.bucket_hours * 3600
        return ((seconds - start) // width).label("bucket")

    def _sums(self, check: str | None, *keys: Any, also: Any = None) -> list[Any]:
        coarsest = max(hours for hours in TALLY_HOURS if self.timeline.bucket_hours % hours == 0)
        query = select(*keys, *_SUMS, *([] if also is None else [also])).where(
            col(TallyRow.source) == self.source,
            col(TallyRow.hours) == coarsest,
            col(TallyRow.hour) >= self.timeline.start,
            col(TallyRow.hour) < self.timeline.end,
        )
        if check is not None:
            query = query.where(col(TallyRow.check) == check)
        return list(self.session.connection().execute(query.group_by(*keys)))


def tallies(session: Session, source: str, period: Period, until: datetime) -> Tallies:
    """The period before `until` or, if nothing happened in it, the last in which anything did."""
    hours = select(col(TallyRow.hour)).filter_by(source=source, hours=1).limit(1)
    latest = hours.order_by(col(TallyRow.hour).desc())
    length = _PERIOD_HOURS[period] * _HOUR
    last = session.scalar(latest.where(col(TallyRow.hour) <= until)) or session.scalar(latest)
    if last and not until - length < last <= until:
        until = last
    earliest = hours.where(col(TallyRow.hour) > until - length).order_by(col(TallyRow.hour))
    timeline = _timeline(min(session.scalar(earliest) or until, until), until)
    result = Tallies(session, source, timeline)
    timeline.releases = result.release_marks()
    return result


def _timeline(first: datetime, last: datetime) -> TimeAxis:
    """Buckets that start on round hours, as fine as fits: a young source gets hourly ones."""
    span = (last - first) // _HOUR + 1
    hours = next(hours for hours in _BUCKET_HOURS if span <= hours * _MOST_BUCKETS)
    width = hours * 3600
    newest = int(last.timestamp()) // width
    buckets = max(newest - int(first.timestamp()) // width + 1, _FEWEST_BUCKETS)
    start = datetime.fromtimestamp((newest + 1 - buckets) * width, UTC)
    return TimeAxis(start, hours, buckets, [])
