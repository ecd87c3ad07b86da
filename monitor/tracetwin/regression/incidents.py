"""What the detector reports, and the incident that people are told about."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from tracetwin.regression.rates import Rate
from tracetwin.regression.traits import Trait

IncidentKind = Literal[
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
ResolvedBy = Literal["recovered", "withdrawn", "unfounded", "accepted", "edited", "removed"]

BY_TRAFFIC = ("recovered", "withdrawn", "unfounded")
"""The resolutions that mean the trouble is over, and not that somebody closed the incident."""
FAILURE_KINDS = ("failure_rate", "critical", "ceiling")
"""The kinds that have failing conversations to show and replay."""
CHECK_KINDS = (*FAILURE_KINDS, "not_applying", "check_broken")
"""The kinds whose subject is a check."""

_LONGEST_URL = 500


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
    def trait(self) -> Trait:
        return self.dimension, self.value

    def to_json(self) -> dict[str, object]:
        names = {"dimension": self.dimension, "value": self.value}
        return {**names, "share": self.share, **self.rate.to_json()}


class Detection(Struct):
    """Conversations are known here by their `sequence` within the source."""

    kind: IncidentKind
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
    resolution: ResolvedBy | None = None
    last: int | None = None
    """The last conversation in `after`, where those that showed the recovery are left out."""

    def count(self, change: Rate, of_suspect: Callable[[Trait], Rate]) -> None:
        self.after += change
        rates = [(each.trait, each.rate + of_suspect(each.trait)) for each in self.suspects]
        total = self.after.total or 1
        self.suspects = [Suspect(*trait, rate, rate.total / total) for trait, rate in rates]


class FailureGroup(Struct):
    signature: str
    count: int
    share: float
    examples: list[int]
    """Conversation ids, the best to start with first."""


class Incident(Struct):
    """A stored incident as it is shown. It holds no conversation text."""

    id: int
    source: str
    kind: str
    subject: str
    severity: str
    shadow: bool
    status: str
    detail: str
    began_at: datetime
    opened_at: datetime
    resolved_at: datetime | None
    resolution: str | None
    acknowledged_by: str | None
    before: Rate
    after: Rate
    suspects: list[Suspect]
    groups: list[FailureGroup] = []
    example_release: str | None = None
    example_url: str | None = None
    """The vendor's page of the best example. It comes from traces."""
    example_is_private: bool = False
    """That page's address would give the caller away, so our own page stands in."""

    def links(self, public_url: str) -> dict[str, str]:
        page = f"{public_url}/incidents/{self.id}"
        links = {"Replay": f"{page}/replay"} if self.kind in FAILURE_KINDS else {}
        links["Incident"] = page
        if self.kind == "critical":
            links["Unhandled"] = f"{public_url}/critical-failures"
        url = self.example_url or ""
        if self.example_is_private:
            links["Trace"] = f"{public_url}/conversations/{self.groups[0].examples[0]}"
        elif url.startswith(("https://", "http://")) and len(quote(url, "%/:?=")) <= _LONGEST_URL:
            links["Trace"] = url
        return links
