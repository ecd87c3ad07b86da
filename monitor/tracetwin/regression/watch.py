"""The base of the detector's small state machines, each of which opens one kind of detection."""

from msgspec import Struct, field

from tracetwin.regression.arrivals import Arrivals
from tracetwin.regression.incidents import Detection, IncidentKind, ResolvedBy, Suspect
from tracetwin.regression.rates import Rate
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.timeline import TrafficTimeline
from tracetwin.regression.traits import Trait

_LONGEST_REST = 2000  # Conversations. One that was erased while it rested is never decided.


class DetectorStep(Struct):
    """The conversation that is being observed, and the detections that it changed."""

    sequence: int
    bit: int
    is_late: bool
    """It was read long after later ones, so it tells nothing of how rates stand now."""
    versions: dict[str, Trait]
    """Its release, model and prompts, each under a key of its own."""
    kinds: dict[str, str]
    """Its labels and times."""
    rarity: float
    """The log of how many conversations one check must last between false incidents."""
    timeline: TrafficTimeline
    arrivals: Arrivals
    settings: DetectionSettings
    changed: list[Detection] = []


class Watch(Struct, kw_only=True, omit_defaults=True):
    kind: IncidentKind
    subject: str
    detection: Detection | None = field(default=None, name="finding")  # As it is stored.
    mended_at: int = 0
    """The sequence since which the open detection has looked over."""

    def open(
        self, step: DetectorStep, began: int, before: Rate, after: Rate, *suspects: Suspect
    ) -> None:
        self.detection = Detection(
            self.kind, self.subject, began, step.sequence, before, after, [*suspects]
        )
        step.changed.append(self.detection)

    def has_recovered(self, looks_over: bool, hit: bool, step: DetectorStep) -> bool:
        """Passes are known before the failures of calls that rest, so it must outlast those."""
        self.mended_at = (self.mended_at or step.sequence) if looks_over else 0
        if hit or not looks_over:
            return False
        timeline = step.timeline
        among = timeline.since(step.sequence - _LONGEST_REST) & ~timeline.since(self.mended_at + 1)
        return not timeline.resting.get(self.subject, 0) & among

    def resolve(self, step: DetectorStep, resolution: ResolvedBy = "recovered") -> None:
        step.changed.append(self.close(step.sequence, resolution))

    def close(self, sequence: int, resolution: ResolvedBy) -> Detection:
        detection, self.detection, self.mended_at = self.detection, None, 0
        assert detection
        detection.resolved, detection.resolution = sequence, resolution
        return detection

    def is_unfounded(self, detection: Detection) -> bool:
        """Whether too little is left of it, after conversations were taken back."""
        return not detection.after.hits

    def end_unfounded(self, sequence: int) -> Detection:
        return self.close(sequence, "unfounded")

    def accept(self, sequence: int, timeline: TrafficTimeline) -> Detection:
        """Take the present as normal."""
        return self.close(sequence, "accepted")
