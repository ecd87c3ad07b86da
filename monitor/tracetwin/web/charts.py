"""The geometry of the charts. Across is in percent, so that a chart fits any width."""

from dataclasses import dataclass

from tracetwin.web.formats import shortened, utc
from tracetwin.web.queries.trends import Counts, Timeline, Trend

# A rate from fewer verdicts than this is mostly chance, and is drawn faint.
FEW_VERDICTS = 5
_CEILINGS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_GAP = 0.18
_LABEL_ROOM = 22


@dataclass(frozen=True)
class Bar:
    bucket: int
    x: float
    height: float
    """From 0 to 1."""
    counts: Counts
    faint: bool


@dataclass(frozen=True)
class Label:
    x: float
    text: str
    title: str = ""

    @property
    def leftward(self) -> bool:
        """Near the right edge, a name is written to the left of its line."""
        return self.x > 100 - _LABEL_ROOM


@dataclass(frozen=True)
class Chart:
    ceiling: float
    bar_width: float
    bars: list[Bar]


def bars(trend: Trend) -> Chart:
    slot = 100 / len(trend.buckets)
    rates = {at: rate for at, c in enumerate(trend.buckets) if (rate := c.rate) is not None}
    highest = max(rates.values(), default=0)
    ceiling = next(ceiling for ceiling in _CEILINGS if highest <= ceiling)
    drawn = []
    for bucket, rate in rates.items():
        counts = trend.buckets[bucket]
        x = round((bucket + _GAP / 2) * slot, 2)
        drawn.append(Bar(bucket, x, rate / ceiling, counts, counts.judged < FEW_VERDICTS))
    return Chart(ceiling, round(slot * (1 - _GAP), 2), drawn)


def release_labels(timeline: Timeline) -> list[Label]:
    """Every mark keeps its line. Where names would collide, the later release has the room."""
    labels, taken = [], 200.0
    for mark in reversed(timeline.releases):
        x = round(mark.bucket * 100 / timeline.buckets, 2)
        name, others = shortened(mark.releases[-1], 16), len(mark.releases) - 1
        text = (f"{name} +{others}" if others else name) if taken - x >= _LABEL_ROOM else ""
        labels.append(label := Label(x, text, ", ".join(mark.releases)))
        if text:
            taken = x - _LABEL_ROOM if label.leftward else x
    return labels


def time_labels(timeline: Timeline) -> list[Label]:
    """At round hours, with the date at midnight."""
    hours = timeline.bucket_hours * timeline.buckets
    every = next(every for every in (4, 6, 12, 24, 48, 120) if hours / every <= 8)
    labels = []
    for bucket in range(timeline.buckets):
        time = timeline.time(bucket)
        if time.timestamp() // 3600 % every == 0:
            text = utc(time, "%H:%M") if time.hour else f"{time.day} {utc(time, '%b')}"
            labels.append(Label(round(bucket * 100 / timeline.buckets, 2), text))
    return labels
