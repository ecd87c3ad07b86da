"""What a suite says about a conversation."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["pass", "fail", "skip", "error"]
Severity = Literal["info", "warning", "critical"]

UNPROVED = "no breach seen"
"""The signature of a skip that would have been a pass, had the trace been whole."""
RESTING = "not over yet"
"""The signature of a skip that becomes a failure unless the conversation goes on."""


class Verdict(Struct, omit_defaults=True, gc=False):
    check: str
    type: str
    version: str
    """Changes when an edit could change the check's outcomes."""
    outcome: Outcome
    reason: str = ""
    """For people, and may quote the conversation: it never leaves the store."""
    step: int | None = None
    evidence: tuple[int, ...] = ()
    """Further steps that bear on the reason."""
    signature: str = ""
    """The kind of failure, equal for failures alike. Names only, so it is safe for Slack."""
    shadow: bool = False


class Report(Struct):
    """One verdict for each check, in the suite's order."""

    verdicts: list[Verdict]

    @property
    def failures(self) -> list[Verdict]:
        """The failures that count: a check in shadow is only recorded."""
        return [v for v in self.verdicts if v.outcome == "fail" and not v.shadow]

    @property
    def resting(self) -> list[str]:
        """The checks that fail unless the conversation goes on."""
        return [v.check for v in self.verdicts if v.signature == RESTING and v.outcome == "skip"]

    @property
    def passed(self) -> bool:
        return not self.failures
