"""A sequential test for a rise of a rate, where neither the old rate nor the new one is known.

It is the CUSUM maximised over every effect size and every baseline: the likelihood ratio of two
rates against one, at the best point to split the stream. That point is always a corner of the
lower convex hull of (observations, hits), so only the corners are kept, about log n of them
(Romano, Eckley, Fearnhead and Rigaill, "FOCuS", 2023). Since the baseline is fitted to what came
before the split, a regression can't leak into it, and a short history simply counts for less.
"""

from math import log

from msgspec import Struct

from tracetwin.regression.rates import Rate, evidence_of_rise, times_odds
from tracetwin.regression.settings import DetectionSettings

SHORTEST_BASELINE = 20
_FEW_HITS = 18
_MEMORY = 20_000  # The baseline is the last one to two times this many observations.
_KNOWN_START_DISCOUNT = 3.0  # One given split has fewer chances to be a fluke than all of them.

_Corner = tuple[int, int, int]
"""Observations and hits so far, and the sequence of the next observation."""


class Split(Struct):
    began: int
    before: Rate
    after: Rate
    evidence: float


def smallest_rise(baseline: float, settings: DetectionSettings) -> float:
    """The lowest rate that is worth an incident."""
    return max(baseline + settings.min_rise, times_odds(baseline, settings.min_odds_ratio))


def threshold(rarity: float, baseline: float) -> float:
    """The evidence at which a steady rate opens a detection once in about 3 e^rarity observations.

    Chance crosses a threshold h once in about e^h observations, times a factor that grows as
    hits get rare. The factor is fitted to simulation; benchmarks/detection.py checks it.
    """
    return rarity + 0.65 * log(min(max(baseline, 0.005), 0.5)) + 0.85


def _surcharge(hits: int) -> float:
    """Most flukes are short runs. A severe regression pays for this with one more conversation."""
    return 2 * log(_FEW_HITS / hits) if 0 < hits < _FEW_HITS else 0


class Rise(Struct, array_like=True):
    hits: int = 0
    total: int = 0
    start: _Corner | None = None
    """A split that is suspect beforehand: the first conversation of a release."""
    corners: list[_Corner] = []
    bound: float = _KNOWN_START_DISCOUNT
    """No split has more evidence than this, which spares most hits the search."""
    oldest: Rate | None = None
    """What is forgotten next."""

    @property
    def rate(self) -> Rate:
        return Rate(self.hits, self.total)

    def add_hit(self, sequence: int, threshold: float, settings: DetectionSettings) -> Split | None:
        """A miss is only `total += 1`, since it can't be the one that shows a rise."""
        self._forget()
        self.mark(sequence)
        # A hit adds at most its surprise under the pooled rate.
        self.bound += log(self.total / self.hits) if self.hits else threshold
        self.hits += 1
        self.total += 1
        return self.search(threshold, settings) if self.bound >= threshold else None

    def insert_hit(
        self, sequence: int, later: Rate, threshold: float, settings: DetectionSettings
    ) -> Split | None:
        """A hit that was known only after the `later` observations, in its own place."""
        following = [(t + 1, h + 1, at) for t, h, at in self.corners if at > sequence]
        earlier = [corner for corner in self.corners if corner[2] <= sequence]
        then = Rise(self.hits - later.hits, self.total - later.total, corners=earlier)
        if 0 <= then.hits <= then.total:
            then.mark(sequence)
        self.corners = then.corners + following
        self.hits += 1
        self.total += 1
        return self.search(threshold, settings)

    def mark(self, sequence: int) -> None:
        """Offer the present as a point to split at."""
        if self.total < SHORTEST_BASELINE:
            return
        corners = self.corners
        while corners:
            total, hits, _ = corners[-1]
            earlier_total, earlier_hits, _ = corners[-2] if len(corners) > 1 else (0, 0, 0)
            into = (hits - earlier_hits) * (self.total - total)
            out_of = (self.hits - hits) * (total - earlier_total)
            if into < out_of:
                break
            corners.pop()
        corners.append((self.total, self.hits, sequence))

    def search(self, threshold: float, settings: DetectionSettings) -> Split | None:
        """The best split, if it passes the threshold with a rise that is large enough."""
        candidates = [(corner, 0.0) for corner in self.corners]
        if self.start:
            candidates.append((self.start, _KNOWN_START_DISCOUNT))
        best, self.bound = None, 0.0
        for (total, hits, sequence), discount in candidates:
            before, after = Rate(hits, total), Rate(self.hits - hits, self.total - total)
            if not 0 <= after.hits <= after.total:  # Observations have been withdrawn since.
                continue
            evidence = evidence_of_rise(before, after) + discount
            self.bound = max(self.bound, evidence)
            if (
                evidence >= (best.evidence if best else threshold)
                and evidence - _surcharge(after.hits) >= threshold
                and after.value >= smallest_rise(before.value, settings)
            ):
                best = Split(sequence, before, after, evidence)
        return best

    def dismiss(self) -> None:
        """Look no more at the splits so far."""
        self.corners, self.start = [], None

    def withdraw(self, sequence: int, hit: bool) -> None:
        def without(corner: _Corner) -> _Corner:
            total, hits, following = corner
            return (total - 1, hits - hit, following) if following > sequence else corner

        if (self.hits if hit else self.total - self.hits) > 0:
            self.hits, self.total = self.hits - hit, self.total - 1
            self.corners = [*map(without, self.corners)]
            self.start = self.start and without(self.start)
            self.bound += 1

    def _forget(self) -> None:
        if self.oldest is None:
            if self.total >= _MEMORY:
                self.oldest = self.rate
        elif self.total - self.oldest.total >= _MEMORY and self.hits > self.oldest.hits:
            gone = self.oldest
            self.hits, self.total = self.hits - gone.hits, self.total - gone.total
            self.corners = [
                (total - gone.total, hits - gone.hits, sequence)
                for total, hits, sequence in self.corners
                if total - gone.total >= _MEMORY // 2
            ]
            self.start, self.oldest = None, self.rate
