"""Counts as rates, and the evidence that two of them differ."""

from math import log, sqrt

from msgspec import Struct


class Rate(Struct, frozen=True, array_like=True):
    hits: int = 0
    total: int = 0

    @property
    def value(self) -> float:
        return self.hits / self.total if self.total else 0.0

    @property
    def misses(self) -> "Rate":
        return Rate(self.total - self.hits, self.total)

    def interval(self, z: float = 1.96) -> tuple[float, float]:
        """Wilson's interval, at 95% unless told otherwise."""
        if not self.total:
            return 0.0, 1.0
        centre = self.hits + z * z / 2
        spread = z * sqrt(self.hits * (1 - self.value) + z * z / 4)
        scale = self.total + z * z
        return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)

    def to_json(self) -> dict[str, object]:
        counts = {"hits": self.hits, "total": self.total}
        return {**counts, "rate": self.value, "interval": self.interval()}

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.total + other.total)

    def __sub__(self, other: "Rate") -> "Rate":
        return Rate(self.hits - other.hits, self.total - other.total)

    def __str__(self) -> str:
        low, high = self.interval()
        counts = f"{self.hits:,} of {self.total:,}"
        return f"{percent(self.value)} ({counts}; 95% interval {percent(low)} to {percent(high)})"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def odds(rate: float) -> float:
    return rate / (1 - rate)


def times_odds(rate: float, ratio: float) -> float:
    """The rate whose odds are `ratio` times those of this one."""
    return rate * ratio / (1 - rate + rate * ratio)


def log_likelihood(hits: float, total: float) -> float:
    """Of these counts, at the rate that fits them best."""
    if not 0 < hits < total:
        return 0.0
    return hits * log(hits / total) + (total - hits) * log(1 - hits / total)


def evidence_of_rise(before: Rate, after: Rate) -> float:
    """The log-likelihood ratio of two rates against one, or 0 unless the second is higher."""
    return evidence_over(before.hits, before.total, after)


def evidence_over(hits: float, total: float, after: Rate) -> float:
    """The same against a baseline that was worked out, and not counted."""
    if after.hits * total <= hits * after.total:
        return 0.0
    return (
        log_likelihood(hits, total)
        + log_likelihood(after.hits, after.total)
        - log_likelihood(hits + after.hits, total + after.total)
    )
