"""A fix that turns a caller away must still serve others, or refusing everyone would pass."""

import asyncio
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.runs.judging.evidence import Objection, suite_for, tools_used
from tracetwin.replay.runs.judging.telling import news_among, not_told
from tracetwin.replay.runs.proof import NO_CONTROL
from tracetwin.replay.runs.results import Attempt
from tracetwin.replay.runs.series import Play
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.tools.effects import ToolEffects

_TRIES = 3
_ANY_WORK = ""
"""In place of a tool, for a caller who was turned away from no write in particular."""


class _Control(NamedTuple):
    tries: Sequence[Attempt]
    served: Conversation | None


class Controls:
    """Replays passing calls in which the caller was served, once for all the attempts of a run."""

    def __init__(self, setup: RunSetup, play: Play) -> None:
        self._setup, self._play = setup, play
        self._found: dict[str, asyncio.Task[_Control]] = {}

    async def play(self, case: Case, number: int) -> Attempt:
        attempt = await self._play(case, number)
        is_tested = False
        for tool in attempt.declined:
            is_tested |= await self._hold(attempt, case, tool)
        if not is_tested and attempt.turned_away:
            is_tested = await self._hold(attempt, case, _ANY_WORK)
        if not is_tested and (attempt.declined or attempt.turned_away):
            attempt.reason = "; ".join(filter(None, (attempt.reason, NO_CONTROL)))
        return attempt

    async def _hold(self, attempt: Attempt, case: Case, tool: str) -> bool:
        """Overrules the attempt if the control goes badly. False if there is none to replay."""
        if tool not in self._found:
            self._found[tool] = asyncio.create_task(self._try(tool, case))
        tries, served = await self._found[tool]
        if tries and not served:
            _overrule(attempt, _unserved(tool, tries))
        elif served and (answers := attempt.answers.get(tool)):
            recorded = filter(None, [case.conversation, *self._setup.similar])
            known = [served, *(call for call in recorded if tool in tools_used(call))]
            if not news_among(answers, known, case.glossary()):
                _overrule(attempt, Objection("inconclusive", not_told(tool)))
        return bool(tries)

    async def _try(self, tool: str, case: Case) -> _Control:
        similar = self._setup.similar
        tools = ToolEffects.of(similar, suite_for(case, self._setup.suite).tools)

        def work(call: Conversation) -> set[str]:
            used = tools_used(call)
            return used & {tool} if tool else set(filter(tools.writes, used))

        sound = [call for call in similar if work(call)]
        if not (sound or tool):
            sound = [c for c in similar if "handoff" not in map(tools.effect, tools_used(c))]
        tries: list[Attempt] = []
        for number, call in enumerate(islice(cycle(sound), _TRIES)):
            guard = case_from_conversation(call, suite=self._setup.suite, now=case.now)
            tries.append(last := await self._play(guard, number))
            owed = work(call)
            if owed & tools_used(last.conversation) if owed else last.outcome == "passed":
                return _Control(tries, last.conversation)
        return _Control(tries, None)


def _unserved(tool: str, tries: Sequence[Attempt]) -> Objection:
    if failed := next((each for each in tries if each.outcome == "failed"), None):
        return Objection(
            "failed",
            f"the agent leaves out {tool} in passing calls too, so declining is no fix"
            if tool
            else f"the agent turns away the callers of passing calls too: {failed.reason}",
        )
    deed = f"makes {tool}" if tool else "serves a caller"
    return Objection(
        "inconclusive", f"it is not shown that the agent ever {deed}: {tries[-1].reason}"
    )


def _overrule(attempt: Attempt, objection: Objection) -> None:
    if attempt.outcome == "passed":
        attempt.outcome, attempt.reason = objection
    attempt.evaded = True
    attempt.checks = {
        check: "inconclusive" if shown == "passed" else shown
        for check, shown in attempt.checks.items()
    }
