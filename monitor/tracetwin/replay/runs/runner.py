"""Runs cases side by side. The daemon's queue and the commands all come through here."""

import asyncio
import threading
import zlib
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Any

from tracetwin.replay.agents.contract import Agent
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.attempt import AttemptRunner, run_checks
from tracetwin.replay.runs.fixes import prove_fixed, sharing_groups, split_cases
from tracetwin.replay.runs.guards import hold_guards
from tracetwin.replay.runs.judging.control import Controls
from tracetwin.replay.runs.judging.evidence import suite_for
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.replay.runs.series import Arms, Play, together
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
    results: dict[str, CaseResult] = {}

    def report(result: CaseResult) -> None:
        result.branch, results[result.case] = setup.branch, result
        result.shadow = _fails_only_in_shadow(result)
        if on_result:
            on_result(result)

    async with AsyncExitStack() as stack:
        slots = asyncio.Semaphore(parallel_runs(setup))

        async def player(spec: AgentSpec) -> Play:
            agent = await stack.enter_async_context(open_agent(spec, setup))
            room = asyncio.Semaphore(agent.capacity) if agent.capacity else nullcontext()

            async def play(case: Case, number: int) -> Attempt:
                id = setup.conversation_ids.get(case.id, setup.conversation_id)
                async with room, slots:
                    runner = AttemptRunner(
                        case,
                        replace(setup, conversation_id=id),
                        seed_of(case, setup, number),
                        spec.opens,
                    )
                    return await runner.run(agent, on_turn)

            return play

        # A changed line makes another call, in which the recording's failure is not in question.
        settings, baseline = setup.limits, None if setup.reworded else setup.baseline
        if setup.reworded:
            settings = settings.model_copy(update={"repeats": settings.repeats or 1})
        enforced = [_without_shadow_failures(case, setup) for case in cases]
        arms = Arms(
            Controls(enforced, setup, await player(setup.agent)).play,
            await player(baseline) if baseline else None,
            settings,
            setup.focus,
            setup.pursued,
        )
        await decide_cases(enforced, arms, report, setup.reworded)
    return [results[case.id] for case in cases]


def _without_shadow_failures(case: Case, setup: RunSetup) -> Case:
    """A check that has gone into shadow since must not end the proof of one that has not."""
    shadow = {check.name for check in suite_for(case, setup.suite).checks if check.shadow}
    shadow -= {setup.focus, *setup.pursued}
    live = {failure.check for failure in case.failures} - shadow
    return case.about(*live) if live else case


def _fails_only_in_shadow(result: CaseResult) -> bool:
    """Or is unproved only because such a failure came back in a case that shares its runs."""
    verdicts = [verdict for attempt in result.counted for verdict in attempt.report.verdicts]
    if not {proof.check for proof in result.evidence} <= {v.check for v in verdicts if v.shadow}:
        return False
    if all(attempt.outcome == "passed" for attempt in result.counted):
        return not result.green and any(proof.failures for proof in result.evidence)
    failed = [attempt for attempt in result.counted if attempt.outcome == "failed"]
    return bool(failed) and all(a.report.passed and "failed" in a.checks.values() for a in failed)


async def decide_cases(
    cases: Sequence[Case], arms: Arms, report: Callable[[CaseResult], None], reworded: bool = False
) -> None:
    """Runs each case as often as its verdict takes."""
    failing, guards = split_cases(cases, arms.focus, reworded)
    faults = [f for case in failing for f in case.failures if arms.focus in (None, f.check)]

    async def prove(alike: Sequence[Case]) -> None:
        for result in await prove_fixed(alike, arms):
            report(result)

    proofs = map(prove, sharing_groups(failing, arms.settings))
    await together([*proofs, hold_guards(guards, arms, faults, report)])


def seed_of(case: Case, setup: RunSetup, number: int) -> int:
    """From the case's id and not its place, so that it runs the same in any company."""
    return zlib.crc32(f"{setup.seed} {number} {case.id}".encode()) >> 1


@asynccontextmanager
async def open_agent(spec: AgentSpec, setup: RunSetup) -> AsyncIterator[Agent]:
    """Imports only what this agent's adapter needs."""
    limits = setup.limits
    asyncio.get_running_loop().set_default_executor(_AbandonableThreads())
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


def parallel_runs(setup: RunSetup) -> int:
    # Waiting for a slot at the model must not count against a conversation's time.
    model = setup.agent_model or (setup.model if setup.limits.model_plays else None)
    most = setup.limits.parallel or DEFAULT_PARALLEL
    return min(most, model.parallel) if model else most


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
