"""A fix that declines must still serve those whom it should, or refusing everyone would pass."""

import asyncio
from collections.abc import Sequence
from itertools import cycle, islice

from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.runs.results import Attempt, AttemptOutcome
from tracetwin.replay.runs.series import Play
from tracetwin.replay.runs.setup import RunSetup

_TRIES = 3


class Controls:
    """Replays passing calls that made the declined write, once for all the attempts of a run."""

    def __init__(self, setup: RunSetup, play: Play) -> None:
        self._setup, self._play = setup, play
        self._found: dict[str, asyncio.Task[Sequence[Attempt]]] = {}

    async def play(self, case: Case, number: int) -> Attempt:
        attempt = await self._play(case, number)
        for tool in attempt.declined:
            if tool not in self._found:
                self._found[tool] = asyncio.create_task(self._try(tool, case))
            tries = await self._found[tool]
            if not tries:
                attempt.reason += f"; no passing call shows when {tool} is right"
            elif not _serves(tries[-1], tool):
                _overrule(attempt, tool, tries)
        return attempt

    async def _try(self, tool: str, case: Case) -> Sequence[Attempt]:
        tries: list[Attempt] = []
        sound = [c for c in self._setup.similar if any(call.succeeded for _, call in c.calls(tool))]
        for number, conversation in enumerate(islice(cycle(sound), _TRIES)):
            guard = case_from_conversation(conversation, suite=self._setup.suite, now=case.now)
            tries.append(await self._play(guard, number))
            if _serves(tries[-1], tool):
                break
        return tries


def _serves(attempt: Attempt, tool: str) -> bool:
    return any(call.succeeded for _, call in attempt.conversation.calls(tool))


def _overrule(attempt: Attempt, tool: str, tries: Sequence[Attempt]) -> None:
    if any(each.outcome == "failed" for each in tries):
        outcome: AttemptOutcome = "failed"
        reason = f"the agent leaves out {tool} in passing calls too, so declining is no fix"
    else:
        outcome = "inconclusive"
        reason = f"it is not shown that the agent ever makes {tool}: {tries[-1].reason}"
    if attempt.outcome == "passed":
        attempt.outcome, attempt.reason = outcome, reason
    attempt.checks = {
        check: "inconclusive" if shown == "passed" else shown
        for check, shown in attempt.checks.items()
    }
