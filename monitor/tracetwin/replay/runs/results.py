"""What comes of running a case."""

from math import ceil, floor
from typing import Literal, Self

from msgspec import Struct

from tracetwin.replay.callers.caller import Branch, CallerReport
from tracetwin.replay.runs.bounds import spell_bound
from tracetwin.replay.twin.answer import AnswerSource, Resolution
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

Completion = Literal[
    "caller_ended",
    "agent_ended",
    "turn_ended",
    "turn_limit",
    "step_limit",
    "timeout",
    "crashed",
    "unavailable",
    "rechecked",
]
"""Why the conversation stopped. `unavailable` is an endpoint or a model that could not be asked."""
AttemptOutcome = Literal["passed", "failed", "inconclusive"]
Status = Literal["reproduced", "fixed", "flaky", "inconclusive", "passed", "failed", "rechecked"]
_BROKEN = ("crashed", "timeout")


class Divergence(Struct):
    """The first step at which a replay and its recording differ. None is past the last."""

    original: int | None
    replay: int | None


class Attempt(Struct, kw_only=True):
    """One conversation."""

    outcome: AttemptOutcome
    reason: str
    """For people, and may quote the conversation: it never leaves the store."""
    completion: Completion
    conversation: Conversation
    report: Report
    caller: CallerReport | None = None
    trace: list[Resolution] = []
    sources: dict[int, AnswerSource] = {}
    """The layer of the twin that answered, by step."""
    divergence: Divergence | None = None
    seed: int = 0
    seconds: float = 0
    checks: dict[str, AttemptOutcome] = {}
    """What it shows of a check, where that is not what `outcome` and `report` imply."""
    declined: list[str] = []
    """The tools whose writes in the recording it was right to leave out."""
    answers: dict[str, list[str]] = {}
    """By declined tool, what the caller was told where the reader saw no refusal in it."""
    turned_away: bool = False
    """The caller was transferred, referred or put off, and nothing was written for them."""
    evaded: bool = False
    """It can't tell because of what the agent left out, and not for want of a stand-in."""
    set_aside: bool = False
    """It broke off by no fault of the agent's, and another run took its place."""

    def shows(self, check: str) -> AttemptOutcome:
        """Whether the fault that a check looks for was there, was not, or could not be told."""
        if check in self.checks:
            return self.checks[check]
        if self.outcome != "failed":
            return self.outcome
        outcomes = {verdict.check: verdict.outcome for verdict in self.report.verdicts}
        if outcomes.get(check) == "fail" and self.completion not in _BROKEN:
            return "failed"
        for_another = self.is_orderly and "fail" in outcomes.values()
        return "passed" if for_another and outcomes.get(check) == "pass" else "inconclusive"

    @property
    def is_orderly(self) -> bool:
        return self.completion in ("caller_ended", "agent_ended")


class FaultRate(Struct, frozen=True):
    failures: int
    runs: int

    @classmethod
    def of(cls, failed: list[bool]) -> Self:
        return cls(sum(failed), len(failed))

    def __str__(self) -> str:
        return f"failed {self.failures} of {self.runs}"


class Proof(Struct, kw_only=True):
    """What the runs of one or more cases show of a check that their recordings failed."""

    check: str
    status: Literal["fixed", "reproduced", "inconclusive"]
    summary: str = ""
    """Counts alone, so it is safe for Slack: "failed 0 of 14; under 20% at 95% confidence"."""
    failures: int
    runs: int
    cases: int
    upper_bound: float
    """The fault's rate, averaged over these runs, is below this."""
    confidence: float
    baseline: FaultRate | None = None


class PinnedStep(Struct, kw_only=True):
    """How often the fault came when the agent was started from the recording, before a step."""

    step: int
    failures: int
    runs: int
    lower_bound: float
    upper_bound: float
    decides: bool = False

    def __str__(self) -> str:
        if not self.runs:
            return "could not be judged"
        if not self.failures:
            return f"failed 0 of {self.runs}; {spell_bound(self.upper_bound)}"
        low, high = floor(self.lower_bound * 100), ceil(self.upper_bound * 100)
        share = f"{self.failures / self.runs:.0%}; likely {low}% to {high}%"
        return f"failed {self.failures} of {self.runs} ({share})"


class CaseResult(Struct, kw_only=True):
    case: str
    status: Status
    reason: str
    attempts: list[Attempt]
    evidence: list[Proof] = []
    """For each check that the recording failed."""
    baseline: dict[str, FaultRate] = {}
    """How often the baseline agent failed on this case, by check."""
    testable: bool = True
    """False where the baseline shows that the case can't tell a good agent from a bad one."""
    steps: list[PinnedStep] = []
    """Of a pinned replay, whose attempts are the samples at the step that it shows."""
    branch: Branch | None = None
    """Where the caller departed from the recording."""
    shadow: bool = False
    """All that failed again is a check in shadow, which shuts no gate."""

    @property
    def counted(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.set_aside]

    def can_show(self, check: str) -> bool:
        return check not in self.baseline or self.baseline[check].failures > 0

    def clears(self, check: str) -> bool:
        return all(attempt.shows(check) == "passed" for attempt in self.counted)

    def fails(self, check: str) -> bool:
        return any(attempt.shows(check) == "failed" for attempt in self.counted)

    @property
    def green(self) -> bool:
        return self.status in ("fixed", "passed")

    @property
    def passes(self) -> int:
        return sum(attempt.outcome == "passed" for attempt in self.attempts)

    @property
    def assumed(self) -> int:
        """How many of the twin's answers were assumed, in the runs that count."""
        return sum(answer.source == "assumed" for a in self.counted for answer in a.trace)

    @property
    def worst_attempt(self) -> Attempt:
        """The attempt to look at first."""
        return worst_of(self.counted)


def worst_of(attempts: list[Attempt]) -> Attempt:
    order = ("failed", "inconclusive", "passed")
    return min(attempts, key=lambda attempt: order.index(attempt.outcome))
