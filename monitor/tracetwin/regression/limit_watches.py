"""Watches that need no baseline, and so work from the first conversation."""

from msgspec import field

from tracetwin.regression.causes import find_suspects, is_superseded, newcomers_behind
from tracetwin.regression.incidents import Detection
from tracetwin.regression.rates import Rate
from tracetwin.regression.timeline import TrafficTimeline
from tracetwin.regression.watch import DetectorStep, Watch

_WINDOW = 100
_FEWEST_HITS = 5
_SURE = 3  # Standard errors.
_FEWEST_PASSES, _MOST_PASSES = 100, 3000
_GAPS_TO_RECOVER = 6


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
            if self.has_recovered(lately.value <= ceiling / 2, hit, step):
                self.resolve(step)
        elif lately.hits >= _FEWEST_HITS and lately.interval(_SURE)[0] > ceiling:
            number, began = self.hits[0]
            after = Rate(lately.hits, self.total - number + 1)
            if self.kind == "ceiling":
                began = max(began, step.timeline.first)
                after = step.timeline.shown_rate(self.subject, step.timeline.since(began))
            self.open(step, began, Rate(), after)
        if hit and self.detection and self.kind == "ceiling":
            _explain(self.detection, step.timeline)

    def withdraw(self, sequence: int) -> None:
        self.hits = [(n - (at > sequence), at) for n, at in self.hits if at != sequence]
        self.total = max(self.total - 1, len(self.hits))


class CriticalWatch(Watch):
    """Opens at the first failure. A fault that keeps coming back is one detection."""

    passes: int = 0
    """In a row."""
    passes_needed: int = 0
    """To recover. It is 0 until the first failure."""

    def add(self, hit: bool, step: DetectorStep) -> None:
        if step.is_late and not hit:  # An old pass says nothing of whether the fault has gone.
            return
        if hit and not self.detection:
            has_come_back = self.passes_needed and self.passes < _MOST_PASSES
            gaps = self.passes * _GAPS_TO_RECOVER if has_come_back else 0
            self.passes_needed = min(max(gaps, _FEWEST_PASSES), _MOST_PASSES)
            after = step.timeline.shown_rate(self.subject, step.timeline.since(step.sequence))
            self.open(step, step.sequence, Rate(0, self.passes), after)
        self.passes = 0 if hit else self.passes + 1
        if not self.detection:
            return
        if hit:
            _explain(self.detection, step.timeline)
        if self.has_recovered(self.passes >= max(self.passes_needed, _FEWEST_PASSES), hit, step):
            self.resolve(step)

    def withdraw(self, sequence: int, timeline: TrafficTimeline) -> None:
        if not timeline.shown_rate(self.subject, timeline.since(sequence)).hits:
            self.passes = max(self.passes - 1, 0)


def _explain(detection: Detection, timeline: TrafficTimeline) -> None:
    """Look for suspects at the first failures, and then ever more rarely."""
    hits, watch, began = detection.after.hits, detection.subject, detection.began
    is_due = hits <= 2 * _FEWEST_HITS or hits.bit_count() == 1 or not detection.suspects
    if is_due and began >= timeline.first and not is_superseded(timeline, detection):
        found = find_suspects(timeline, watch, began) or newcomers_behind(timeline, watch, began)
        detection.suspects = found or detection.suspects
