"""Runs cases side by side. The daemon's queue and the commands all come through here."""

import asyncio
import zlib
from collections.abc import Callable, Sequence

from tracetwin.replay.agents.contract import Agent
from tracetwin.replay.agents.opening import open_agent
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.attempt import AttemptRunner, run_checks
from tracetwin.replay.runs.judging import judge_case
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.runs.threads import AbandonableThreads
from tracetwin_evaluators.errors import InputError

# Within the 256 open files that macOS allows a process by default.
DEFAULT_PARALLEL = 128
RECHECK_NOTE = "no agent is configured, so nothing was replayed: only the recording was checked"


async def run_cases(
    cases: Sequence[Case],
    setup: RunSetup,
    on_turn: Callable[[], None] = lambda: None,
    on_result: Callable[[CaseResult], None] | None = None,
) -> list[CaseResult]:
    """A result for each case, in order. Raises `InputError` if the agent must not be run."""
    if setup.agent is None:
        return [_recheck(case, setup) for case in cases]
    asyncio.get_running_loop().set_default_executor(AbandonableThreads())
    async with open_agent(setup.agent, setup.limits, setup.show_output) as agent:
        slots = asyncio.Semaphore(_parallel(agent, setup))

        async def attempt(case: Case, repeat: int) -> Attempt:
            # From the case's id and not its place, so that it runs the same in any company.
            seed = zlib.crc32(f"{setup.seed} {repeat} {case.id}".encode()) >> 1
            async with slots:
                return await AttemptRunner(case, setup, seed).run(agent, on_turn)

        async def repeated(case: Case) -> CaseResult:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(attempt(case, n)) for n in range(setup.limits.repeats)]
            result = judge_case(case, [task.result() for task in tasks], setup.reworded)
            if on_result:
                on_result(result)
            return result

        try:
            async with asyncio.TaskGroup() as group:
                results = [group.create_task(repeated(case)) for case in cases]
        except ExceptionGroup as errors:
            raise _first(errors) from None
    return [task.result() for task in results]


def _parallel(agent: Agent, setup: RunSetup) -> int:
    # Waiting for a slot at the model must not count against a conversation's time.
    model = setup.agent_model or (setup.model if setup.limits.model_plays else None)
    limits = (setup.limits.parallel or DEFAULT_PARALLEL, agent.capacity, model and model.parallel)
    return min(limit for limit in limits if limit)


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _recheck(case: Case, setup: RunSetup) -> CaseResult:
    if case.conversation is None:
        raise InputError(f'case "{case.id}" has no recording to check, and there is no agent')
    report = run_checks(case, setup, case.conversation)
    attempt = Attempt(
        outcome="passed" if report.passed else "failed",
        reason="; ".join(f"{verdict.check}: {verdict.reason}" for verdict in report.failures),
        completion="rechecked",
        conversation=case.conversation,
        report=report,
    )
    return CaseResult(case=case.id, status="rechecked", reason=RECHECK_NOTE, attempts=[attempt])
