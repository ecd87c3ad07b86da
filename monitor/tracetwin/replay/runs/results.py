"""What comes of running a case."""

from typing import Literal

from msgspec import Struct

from tracetwin.replay.callers.caller import CallerReport
from tracetwin.replay.twin.answer import AnswerSource, Resolution
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

Completion = Literal[
    "caller_ended",
    "agent_ended",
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


class CaseResult(Struct, kw_only=True):
    case: str
    status: Status
    reason: str
    attempts: list[Attempt]

    @property
    def green(self) -> bool:
        return self.status in ("fixed", "passed")

    @property
    def passes(self) -> int:
        return sum(attempt.outcome == "passed" for attempt in self.attempts)

    @property
    def worst_attempt(self) -> Attempt:
        """The attempt to look at first."""
        return worst_of(self.attempts)


def worst_of(attempts: list[Attempt]) -> Attempt:
    order = ("failed", "inconclusive", "passed")
    return min(attempts, key=lambda attempt: order.index(attempt.outcome))
