"""What the detector reports. Conversations are known by their `sequence` within the source."""

from typing import Literal

from msgspec import Struct

from tracetwin.regression.rates import Rate

Kind = Literal[
    "failure_rate",
    "critical",
    "ceiling",
    "not_applying",
    "check_broken",
    "tool_unused",
    "incomplete",
    "silence",
    "source_broken",
]
Resolution = Literal["recovered", "withdrawn", "accepted", "edited", "removed"]

BY_TRAFFIC = ("recovered", "withdrawn")
"""The resolutions that mean the trouble is over, and not that somebody closed the incident."""
FAILURE_KINDS = ("failure_rate", "critical", "ceiling")
"""The kinds that have failing conversations to show and replay."""
CHECK_KINDS = (*FAILURE_KINDS, "not_applying", "check_broken")
"""The kinds whose subject is a check."""


class Suspect(Struct, frozen=True):
    """A release, model, prompt or sub-agent that an incident coincides with."""

    dimension: str
    value: str
    """From traces: it must stay text wherever it is shown."""
    rate: Rate
    """Among its own conversations since the incident began."""
    share: float
    """Of the traffic since then. A canary's is small."""

    @property
    def trait(self) -> tuple[str, str]:
        return self.dimension, self.value

    def to_json(self) -> dict[str, object]:
        names = {"dimension": self.dimension, "value": self.value}
        return {**names, "share": self.share, **self.rate.to_json()}


class Finding(Struct):
    kind: Kind
    subject: str
    """The check or the tool. Empty when it is about the whole source."""
    began: int
    """The likeliest first conversation of the change."""
    opened: int
    before: Rate
    after: Rate
    suspects: list[Suspect] = []
    """The likeliest first."""
    worse: Rate | None = None
    """Where the rate has risen sharply once more: what it was when that was noticed."""
    resolved: int | None = None
    resolution: Resolution | None = None
