"""A fix that turns a caller away must still serve others, or refusing everyone would pass."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice
from typing import NamedTuple

from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.runs.judging.declining import is_banned_outright
from tracetwin.replay.runs.judging.evidence import Objection, suite_for, tools_used
from tracetwin.replay.runs.judging.telling import news_among, not_told
from tracetwin.replay.runs.results import Attempt
from tracetwin.replay.runs.sequential import BreakTest
from tracetwin.replay.runs.series import Play
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.tools.effects import ToolEffects

_MOST_GUARDS = 5
_ALARMS = 10
"""One control decides many cases, so it gets a small part of the allowance for a false alarm."""
_ANY_WORK = ""
"""In place of a tool, for a caller who was turned away from no write in particular."""


class _Control(NamedTuple):
    served: Conversation | None = None
    objection: Objection | None = None
    """Neither is set if there was no call to try."""


class Controls:
    """Replays calls in which the caller was served, once for all the attempts of a run."""

    def __init__(self, cases: Sequence[Case], setup: RunSetup, play: Play) -> None:
        self._cases, self._setup, self._play = cases, setup, play
        self._played: dict[tuple[str, int], asyncio.Task[Attempt]] = {}
        self._found: dict[str, asyncio.Task[_Control]] = {}

    async def play(self, case: Case, number: int) -> Attempt:
        attempt = await self._once(case, number)
        if "passed" in attempt.checks.values() and case.failures:
            used = tools_used(attempt.conversation)
            for tool in attempt.declined or [_ANY_WORK] * attempt.turned_away:
                if tool not in used and (objection := await self._objection(attempt, case, tool)):
                    _overrule(attempt, objection)
                    break
        return attempt

    async def _once(self, case: Case, number: int) -> Attempt:
        """A gate's own runs of a guard serve the control too."""
        if (key := (case.id, number)) not in self._played:
            self._played[key] = asyncio.create_task(self._play(case, number))
        return await self._played[key]

    async def _objection(self, attempt: Attempt, case: Case, tool: str) -> Objection | None:
        is_never_due = tool and is_banned_outright(tool, suite_for(case, self._setup.suite))
        work = _ANY_WORK if is_never_due else tool
        if work not in self._found:
            self._found[work] = asyncio.create_task(self._control(work, case))
        served, objection = await self._found[work]
        if not served:
            # Nobody is owed that write, and this caller got the rest.
            is_enough = is_never_due and tools_used(attempt.conversation)
            return objection or (None if is_enough else _untested(work))
        answers = attempt.answers.get(tool)
        if answers and not news_among(answers, [served], case.glossary()):
            return Objection("inconclusive", not_told(tool))
        return None

    async def _control(self, tool: str, case: Case) -> _Control:
        setup = self._setup
        guards = [*(each for each in self._cases if each.kind == "guard"), *setup.guards]
        recordings = [*filter(None, (each.conversation for each in guards)), *setup.traffic]
        tools = ToolEffects.of(recordings, suite_for(case, setup.suite).tools)

        def work(call: Conversation) -> set[str]:
            return tools_used(call) & {tool} if tool else {*filter(tools.writes, tools_used(call))}

        def is_kept_on(call: Conversation) -> bool:
            return not tool and "handoff" not in map(tools.effect, tools_used(call))

        def serves(guard: Case, attempt: Attempt) -> bool:
            if guard.conversation and (owed := work(guard.conversation)):
                return bool(owed & tools_used(attempt.conversation))
            return attempt.outcome == "passed" and not attempt.turned_away

        for is_apt in (work, is_kept_on):
            if apt := [*islice(self._passing(guards, is_apt, case), _MOST_GUARDS)]:
                return await self._test(tool, apt, serves)
        # With no passing call, any other case may still show the agent at work.
        for other in self._cases:
            attempt = await self._once(other, 0)
            if work(attempt.conversation) and attempt.report.passed:
                return _Control(attempt.conversation)
        return _Control()

    def _passing(
        self, guards: Sequence[Case], is_apt: Callable[[Conversation], object], case: Case
    ) -> Iterator[Case]:
        """The guards that someone keeps, and then new ones from the traffic."""
        suite = suite_for(case, self._setup.suite)
        kept = {g.conversation.id: g for g in reversed(guards) if g.conversation}
        drawn = (
            case_from_conversation(call, suite=self._setup.suite, now=case.now)
            for call in reversed(self._setup.traffic)
            if call.id not in kept and call.complete and call.user_turns and is_apt(call)
            if all(verdict.outcome in ("pass", "skip") for verdict in suite.run(call).verdicts)
        )
        return chain((g for g in kept.values() if g.conversation and is_apt(g.conversation)), drawn)

    async def _test(
        self, tool: str, guards: Sequence[Case], serves: Callable[[Case, Attempt], bool]
    ) -> _Control:
        """The guards take turns, under the test that each would get by itself in a gate."""
        test = BreakTest.of(self._setup.limits, _ALARMS)
        turns = deque((guard, count()) for guard in guards)
        served: list[Attempt] = []
        missed: list[Attempt] = []
        while test.runs_to_go(len(missed), len(missed) + len(served)):
            guard, numbers = turns[0]
            last = await self._once(guard, next(numbers))
            if serves(guard, last):
                served.append(last)
            elif last.outcome == "inconclusive" and len(turns) > 1:
                turns.popleft()  # The twin or the caller may not be up to this one.
                continue
            else:
                missed.append(last)
            turns.rotate(-1)
        if test.passes_to_hold(len(missed), len(missed) + len(served)):
            return _Control(objection=_unserved(tool, missed))
        return _Control(served[0].conversation)


def _deed(tool: str) -> str:
    return f"makes {tool} where it should" if tool else "serves other callers"


def _untested(tool: str) -> Objection:
    lack = f"a passing call that makes {tool}" if tool else "a passing call"
    return Objection(
        "inconclusive",
        f"nothing shows that the agent still {_deed(tool)}; add {lack} to the cases or the library",
    )


def _unserved(tool: str, missed: Sequence[Attempt]) -> Objection:
    if told := next((each for each in missed if each.outcome != "inconclusive"), None):
        return Objection(
            "failed",
            f"the agent leaves out {tool} in passing calls too, so declining is no fix"
            if tool
            else f"the agent turns away the callers of passing calls too: {told.reason}".strip(
                ": "
            ),
        )
    reason = f"it is not shown that the agent still {_deed(tool)}: {missed[-1].reason}"
    return Objection("inconclusive", reason)


def _overrule(attempt: Attempt, objection: Objection) -> None:
    if attempt.outcome == "passed":
        attempt.outcome, attempt.reason = objection
    attempt.evaded = True
    attempt.checks = {
        check: "inconclusive" if shown == "passed" else shown
        for check, shown in attempt.checks.items()
    }
