"""Runs cases side by side. The daemon's queue and the commands all come through here."""

import asyncio
import threading
import zlib
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from tracetwin.replay.agents.contract import Agent
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.attempt import AttemptRunner, run_checks
from tracetwin.replay.runs.judging import judge_case
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec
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
    asyncio.get_running_loop().set_default_executor(_AbandonableThreads())
    async with _open_agent(setup.agent, setup) as agent:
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


@asynccontextmanager
async def _open_agent(spec: AgentSpec, setup: RunSetup) -> AsyncIterator[Agent]:
    """Imports only what this agent's adapter needs."""
    limits = setup.limits
    if spec.recorded:
        from tracetwin.replay.agents.recorded import RecordedAgent

        yield RecordedAgent(spec)
    elif spec.url:
        from tracetwin.replay.agents.endpoint import EndpointAgent
        from tracetwin.replay.agents.twin_server import open_twin_server
        from tracetwin.replay.agents.websocket import WebSocketAgent

        async with open_twin_server(limits.twin_host) if spec.own_tools else nullcontext() as twins:
            yield (EndpointAgent if spec.adapter == "endpoint" else WebSocketAgent)(spec, twins)
    else:
        from tracetwin.replay.agents.process import open_process_agent

        async with open_process_agent(spec, limits.turn_timeout, setup.show_output) as agent:
            yield agent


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


class _AbandonableThreads(ThreadPoolExecutor):
    """A pool would wait at exit for a mock that hangs, or for a model nobody listens to any more.

    It is a subclass only because an event loop accepts no other executor.
    """

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(work(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future
