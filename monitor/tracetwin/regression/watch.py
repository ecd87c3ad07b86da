"""The base of the detector's small state machines, each of which opens one kind of finding."""

from msgspec import Struct

from tracetwin.regression.findings import Finding, Kind, Resolution
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.timeline import Timeline, Trait


class Moment(Struct):
    """The conversation that is being observed, and the findings that it changed."""

    sequence: int
    bit: int
    versions: dict[str, Trait]
    """Its release, model and prompts, each under a key of its own."""
    rarity: float
    """The log of how many conversations one check must last between false incidents."""
    timeline: Timeline
    settings: DetectionSettings
    changed: list[Finding] = []


class Watch(Struct, kw_only=True, omit_defaults=True):
    kind: Kind
    subject: str
    finding: Finding | None = None

    def open(self, finding: Finding, moment: Moment) -> None:
        self.finding = finding
        moment.changed.append(finding)

    def resolve(self, moment: Moment, resolution: Resolution = "recovered") -> None:
        moment.changed.append(self.close(moment.sequence, resolution))

    def close(self, sequence: int, resolution: Resolution) -> Finding:
        finding, self.finding = self.finding, None
        assert finding
        finding.resolved, finding.resolution = sequence, resolution
        return finding

    def accept(self, sequence: int, timeline: Timeline) -> Finding:
        """Take the present as normal."""
        return self.close(sequence, "accepted")
