"""One agent's runs of one case, which grow for as long as a verdict needs more."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.proof import checks_of
from tracetwin.replay.runs.results import Attempt
from tracetwin.replay.settings import ReplaySettings

T = TypeVar("T")
Play = Callable[[Case, int], Coroutine[Any, Any, Attempt]]
"""Makes the attempt of this number. Each number has its own seed, which all agents share."""

_MOST_SET_ASIDE = 3
_RUNS_FOR_EACH_AT_ONCE = 14


@dataclass(frozen=True)
class Arms:
    agent: Play
    baseline: Play | None
    settings: ReplaySettings
    focus: str | None = None
    """As in `RunSetup`."""
    pursued: Sequence[str] = ()


@dataclass
class Series:
    case: Case
    play: Play
    exact: bool
    """No run is made beyond those that are asked for."""
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def counted(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.set_aside]

    def count(self, outcome: str) -> int:
        return sum(attempt.outcome == outcome for attempt in self.counted)

    async def extend_to(self, runs: int) -> None:
        while (missing := runs - len(self.counted)) > 0:
            first = len(self.attempts)
            plays = (self.play(self.case, number) for number in range(first, first + missing))
            for attempt in await together(plays):
                attempt.set_aside = self._may_set_aside(attempt)
                self.attempts.append(attempt)

    async def step_towards(self, runs: int) -> None:
        """One run at a time, so that none follows a failure; a few, once the series is long."""
        made = len(self.counted)
        await self.extend_to(min(runs, made + 1 + made // _RUNS_FOR_EACH_AT_ONCE))

    def _may_set_aside(self, attempt: Attempt) -> bool:
        """Never a run that could hide the fault, or leaving it out would flatter the agent."""
        spared = len(self.attempts) - len(self.counted)
        if self.exact or attempt.outcome != "inconclusive" or attempt.evaded:
            return False
        if spared >= min(_MOST_SET_ASIDE, len(self.counted) + 1):
            return False
        outcomes = {verdict.check: verdict.outcome for verdict in attempt.report.verdicts}
        if attempt.completion == "unavailable":
            return True
        held = all(outcomes.get(check) == "pass" for check in checks_of(self.case))
        return held and not attempt.report.failures


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The first error cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
