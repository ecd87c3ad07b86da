"""The geometry of the charts. Across is in percent, so that a chart fits any width."""

from typing import NamedTuple

from tracetwin.store.trends import Counts, TimeAxis, Trend
from tracetwin.web.formats import shortened, utc

# A rate from fewer verdicts than this is mostly chance, and is drawn faint.
FEW_VERDICTS = 5
_CEILINGS = (0.02, 0.1, 0.2, 0.5, 1.0)
_GAP = 0.2
_LONGEST_RELEASE = 20
_LEAST_HEIGHT = 6


class Bar(NamedTuple):
    bucket: int
    x: float
    height: float
    """From 0 to 1."""
    counts: Counts
    style: str


class Chart(NamedTuple):
    ceiling: float
    bar_width: float
    bars: list[Bar]

    def outlines(self) -> dict[str, str]:
        """By style, an SVG path in a box of 100 by 100. A page may hold many small charts."""
        paths: dict[str, str] = {}
        for bar in self.bars:
            top = 100 - max(round(bar.height * 100), _LEAST_HEIGHT)
            outline = f"M{bar.x} 100V{top}h{self.bar_width}V100z"
            paths[bar.style] = paths.get(bar.style, "") + outline
        return paths


class Label(NamedTuple):
    x: float
    text: str
    leftward: bool = False


def bars(trend: Trend) -> Chart:
    slot = 100 / len(trend.buckets)
    rates = {at: rate for at, c in enumerate(trend.buckets) if (rate := c.rate) is not None}
    highest = max(rates.values(), default=0)
    ceiling = next(ceiling for ceiling in _CEILINGS if highest <= ceiling)
    drawn = []
    for bucket, rate in rates.items():
        counts = trend.buckets[bucket]
        style = "clean" if not rate else "faint" if counts.judged < FEW_VERDICTS else "failures"
        drawn.append(
            Bar(bucket, round((bucket + _GAP / 2) * slot, 2), rate / ceiling, counts, style)
        )
    return Chart(ceiling, round(slot * (1 - _GAP), 2), drawn)


def release_lines(timeline: TimeAxis) -> list[Label]:
    return [Label(_x(timeline, m.bucket), ", ".join(m.releases)) for m in timeline.releases]


def release_names(timeline: TimeAxis, characters_across: int) -> list[Label]:
    """Those that fit. Where two would collide, the later release has the room."""
    labels: list[Label] = []
    free_until = 100.0
    for mark in reversed(timeline.releases):
        x, others = _x(timeline, mark.bucket), len(mark.releases) - 1
        text = shortened(mark.releases[-1], _LONGEST_RELEASE) + (f" +{others}" if others else "")
        width = (len(text) + 2) * 100 / characters_across
        leftward = not labels and x + width > 100 and x > width
        if leftward or x + width <= free_until:
            labels.append(Label(x, text, leftward))
            free_until = x - width if leftward else x
    return labels


def time_labels(timeline: TimeAxis) -> list[Label]:
    """At round hours, with the date at midnight."""
    hours = timeline.bucket_hours * timeline.buckets
    every = next(every for every in (2, 4, 6, 12, 24, 48, 120) if hours / every <= 8)
    labels = []
    for bucket in range(timeline.buckets):
        time = timeline.time(bucket)
        if time.timestamp() // 3600 % every == 0:
            text = utc(time, "%H:%M") if time.hour else f"{time.day} {utc(time, '%b')}"
            labels.append(Label(_x(timeline, bucket), text))
    return labels


def _x(timeline: TimeAxis, bucket: int) -> float:
    return round(bucket * 100 / timeline.buckets, 2)
