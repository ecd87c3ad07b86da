"""What a rate should be for a given mix of calls, so that like is compared with like.

Calls are divided by one dimension after another, for as long as one tells their rates apart. Only
what the agent can't cause is a dimension: the labels of a call, and when it came. A stratum with
few calls leans on the one that it was cut from, as far as strata have been seen to be alike.
"""

from collections.abc import Iterator
from math import copysign, sqrt
from typing import NamedTuple

from msgspec import Struct

from tracetwin.regression.rates import Rate, odds, times_odds
from tracetwin.regression.rise import SHORTEST_BASELINE
from tracetwin.regression.traits import TIMES, WEEKENDS

_MATTERS = 2  # Standard deviations of what chance gives.
_FINER_RHYTHM = 4
_SPREAD_OF_A_LESSER_SQUARE = 0.67
_HOURS_OUT_OF_STEP = 2.5  # Callers keep their own days and nights, and not those of UTC.
_FEWEST_OF_A_KIND = 8
_LEAST_PRIOR = 3
_MOST_VALUES = 24
_MOST_STRATA = 1000


class Sample(NamedTuple):
    """Sets of conversations, as in `TrafficTimeline`."""

    usual: int
    hit: int
    kinds: dict[str, dict[str, int]]
    """By dimension and value."""
    odd_days: int

    def rate(self, among: int) -> Rate:
        return Rate((among & self.hit).bit_count(), among.bit_count())


class Mix(Struct):
    """The rate to expect of each kind of call."""

    dimensions: list[str]
    rates: dict[str, float]
    """By a stratum's values along the first few dimensions, each after a slash."""

    @property
    def has_rhythm(self) -> bool:
        return not set(TIMES).isdisjoint(self.dimensions)

    def expect(self, kinds: dict[str, str]) -> float:
        key = ""
        for dimension in self.dimensions:
            if (narrower := f"{key}/{kinds.get(dimension, '')}") not in self.rates:
                break
            key = narrower
        return self.rates[key]


class _Stratum(NamedTuple):
    key: str
    members: int
    rate: float
    size: float
    """How many conversations its rate is as sure as."""
    is_final: bool = False


class Strata:
    """Fitted to the sample's usual conversations, and scaled to the present baseline.

    That is the rate of the `calm` ones. Where the time matters it is that of the `ordinary` ones,
    which include mild rises, as leaving out every hard night would make the rest look too good.
    The `tested` are to be compared with those, and tell only which labels matter.
    """

    def __init__(self, sample: Sample, calm: int, ordinary: int, tested: int) -> None:
        self._sample, self._tested = sample, tested
        usual = sample.rate(sample.usual)
        everyone = sample.usual | calm | ordinary | tested
        self._levels = [
            [_Stratum("", everyone, (usual.hits + 0.5) / (usual.total + 1), usual.total)]
        ]
        self._spreads: dict[str, float] = {}
        while usual.hits and (best := self._best_dimension()):
            self._divide(*best)
        baseline = (ordinary if self._has_rhythm else calm) or sample.usual
        self._baseline = sample.rate(baseline)
        level = (self._baseline.hits + 0.5) / (self._baseline.total + 1)
        self.scale = odds(level) / odds(self._mean(baseline)) if baseline else 1
        """The odds of the baseline over those of the usual conversations, like for like."""

    @property
    def mix(self) -> Mix | None:
        """None if all calls are alike."""
        rates = {
            stratum.key: round(times_odds(stratum.rate, self.scale), 5)
            for level in self._levels
            for stratum in level
        }
        return Mix(list(self._spreads), rates) if self._spreads else None

    def like_for_like(self) -> tuple[float, float]:
        """The baseline's rate if it had the mix of the tested, and how many calls that is worth."""
        total = self._tested.bit_count()
        # Strata share their parents' errors, so the whole is no surer than any level of them.
        variance = max(
            sum(((s.members & self._tested).bit_count() / total) ** 2 / s.size for s in level)
            for level in self._levels
        )
        if self._has_rhythm:
            variance *= _HOURS_OUT_OF_STEP
        variance = max(variance, 1 / max(self._baseline.total, 1))
        return times_odds(self._mean(self._tested), self.scale), 1 / variance

    @property
    def _has_rhythm(self) -> bool:
        return not set(TIMES).isdisjoint(self._spreads)

    def _mean(self, among: int) -> float:
        expected = sum((s.members & among).bit_count() * s.rate for s in self._levels[-1])
        return expected / among.bit_count()

    def _best_dimension(self) -> tuple[str, float] | None:
        """The one that most clearly matters, and its strata's variance over that of one call."""
        found, has_weekend = [], not set(WEEKENDS).isdisjoint(self._spreads)
        rhythm = max(self._spreads.get(dimension, 0) for dimension in TIMES)
        for dimension, values in self._sample.kinds.items():
            strata = len(self._levels[-1]) * min(len(values), _MOST_VALUES)
            is_used = dimension in self._spreads or (has_weekend and dimension in WEEKENDS)
            if is_used or strata > _MOST_STRATA:
                continue
            is_time = dimension in TIMES
            clarity, spread = (self._recurring if is_time else self._differing)(dimension)
            if is_time and rhythm:
                # Where some times differ, others are not alike just for want of proof.
                found.append((clarity, dimension, max(spread, rhythm / _FINER_RHYTHM)))
            elif clarity >= _MATTERS and spread > 0:
                found.append((clarity, dimension, spread))
        return max(found)[1:] if found else None

    def _differing(self, dimension: str) -> tuple[float, float]:
        """How clearly and how far the values' rates differ: chi-squared, within each period."""
        excess = freedom = weight = 0.0
        for stratum, parts in self._parts(dimension):
            for period in (self._sample.usual, self._tested):
                for deviation, size, share in self._deviations(stratum, parts, period):
                    excess += deviation**2 - (1 - share) * bool(size)
                    freedom += (1 - share) * bool(size)
                    weight += size * (1 - share)
        return (excess / sqrt(2 * freedom), excess / weight) if freedom else (0, 0)

    def _recurring(self, dimension: str) -> tuple[float, float]:
        """The same for times, which must differ alike on odd and even days: an outage doesn't."""
        usual, odd_days = self._sample.usual, self._sample.odd_days
        agreement = product = freedom = weight = 0.0
        for stratum, parts in self._parts(dimension):
            odd = self._deviations(stratum, parts, usual & odd_days)
            even = self._deviations(stratum, parts, usual & ~odd_days)
            for (one, size, share), (other, other_size, _) in zip(odd, even, strict=True):
                agreement += copysign(min(one**2, other**2), one * other)
                product += one * other
                freedom += bool(size and other_size and share < 1)
                weight += sqrt(size * other_size) * (1 - share)
        if not freedom:
            return 0, 0
        return agreement / (_SPREAD_OF_A_LESSER_SQUARE * sqrt(freedom)), product / weight

    def _deviations(
        self, stratum: _Stratum, parts: dict[str, int], among: int
    ) -> Iterator[tuple[float, int, float]]:
        """Of each part: standard errors from the stratum's rate, its size, and its share."""
        whole = self._sample.rate(stratum.members & among)
        variance = whole.value * (1 - whole.value)
        for members in parts.values():
            part = self._sample.rate(members & among) if variance else Rate()
            if part.total:
                # A rare failure in a part that is too small to expect one proves little.
                error = sqrt(max(part.total * variance, 0.5))
                deviation = (part.hits - part.total * whole.value) / error
                yield deviation, part.total, part.total / whole.total
            else:
                yield 0, 0, 0

    def _parts(self, dimension: str) -> Iterator[tuple[_Stratum, dict[str, int]]]:
        for stratum in self._levels[-1]:
            if not stratum.is_final:
                yield stratum, _split(stratum.members, self._sample.kinds[dimension])

    def _divide(self, dimension: str, spread: float) -> None:
        level = [stratum for stratum in self._levels[-1] if stratum.is_final]
        for parent, parts in self._parts(dimension):
            prior, unknown = max(1 / (spread + 1 / parent.size), _LEAST_PRIOR), 0
            for value, members in parts.items():
                own = self._sample.rate(members & self._sample.usual)
                if own.total < _FEWEST_OF_A_KIND and dimension not in TIMES:
                    # A release may bring new labels, so those are held to the others' rate.
                    unknown |= members
                    continue
                size = own.total + prior
                rate = (own.hits + prior * parent.rate) / size
                is_final = own.total < SHORTEST_BASELINE
                level.append(_Stratum(f"{parent.key}/{value}", members, rate, size, is_final))
            if unknown:
                level.append(parent._replace(members=unknown, is_final=True))
        self._levels.append(level)
        self._spreads[dimension] = spread


def _split(members: int, values: dict[str, int]) -> dict[str, int]:
    """By the most common values, with the rest under the empty one."""
    parts = {value: part for value, having in values.items() if (part := members & having)}
    if len(parts) > _MOST_VALUES:
        parts = dict(sorted(parts.items(), key=lambda each: -each[1].bit_count())[:_MOST_VALUES])
    for part in parts.values():
        members &= ~part
    return parts | {"": members} if members else parts
