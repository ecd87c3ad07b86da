"""Watches that need no baseline, and so work from the first conversation."""

from msgspec import field

from tracetwin.regression.rates import Rate
from tracetwin.regression.watch import DetectorStep, Watch

_WINDOW = 100
_FEWEST_HITS = 5
_SURE = 3  # Standard errors.
_PASSES_TO_RECOVER = 100


class CeilingWatch(Watch):
    """Opens when the latest observations are surely above a fixed rate."""

    hits: list[tuple[int, int]] = field(default_factory=list)
    """Within the window: the number of the observation, and its sequence."""
    total: int = 0

    def add(self, hit: bool, ceiling: float, step: DetectorStep) -> None:
        self.total += 1
        if hit:
            self.hits.append((self.total, step.sequence))
        elif not self.detection:
            return
        while self.hits and self.hits[0][0] <= self.total - _WINDOW:
            del self.hits[0]
        lately = Rate(len(self.hits), min(self.total, _WINDOW))
        if self.detection:
            self.detection.after += Rate(hit, 1)
            if lately.value <= ceiling / 2:
                self.resolve(step)
        elif lately.hits >= _FEWEST_HITS and lately.interval(_SURE)[0] > ceiling:
            number, began = self.hits[0]
            after = Rate(lately.hits, self.total - number + 1)
            self.open(step, began, Rate(), after)


class CriticalWatch(Watch):
    """Opens at the first failure."""

    passes: int = 0
    """In a row."""

    def add(self, hit: bool, step: DetectorStep) -> None:
        if self.detection:
            self.detection.after += Rate(hit, 1)
        elif hit:
            self.open(step, step.sequence, Rate(0, self.passes), Rate(1, 1))
        self.passes = 0 if hit else self.passes + 1
        if self.detection and self.passes >= _PASSES_TO_RECOVER:
            self.resolve(step)
