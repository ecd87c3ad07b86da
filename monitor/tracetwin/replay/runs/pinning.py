"""Pins a fault down: samples the agent at steps of the recording, to find the one that decides."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from typing import Any

from tracetwin.replay.agents.history import end_of_turn, is_callers, response_starts
from tracetwin.replay.cases.case import Case, Failure
from tracetwin.replay.runs.bounds import lower_bound, runs_to_give_up, upper_bound
from tracetwin.replay.runs.proof import samples_a_step
from tracetwin.replay.runs.results import Attempt, CaseResult, FaultRate, PinnedStep, worst_of
from tracetwin.replay.runs.runner import open_agent, parallel_runs, seed_of
from tracetwin.replay.runs.sample import SampleRunner, last_chance
from tracetwin.replay.runs.series import together
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import ReplaySettings
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest

PinnedSample = Callable[[int, int], Coroutine[Any, Any, Attempt]]
"""Takes a step, and the sample's number there."""

_DECISIVE = 0.5
"""Where the agent averts the fault at least this often, no earlier step is tried."""
_MOST_STEPS = 100_000
_NO_PROOF = "A fix has to pass whole calls"


def failure_of(case: Case, check: str | None) -> Failure | None:
    """By default, the first."""
    failures = {failure.check: failure for failure in case.failures}
    if check and check not in failures:
        raise InputError(f'case "{case.id}" did not fail "{check}"; {suggest(check, failures)}')
    return failures[check] if check else next(iter(case.failures), None)


def steps_to_try(case: Case, step: int | None, check: str | None = None) -> list[int]:
    """The response that holds or follows `step`; with None, all up to the failure, last first."""
    if case.conversation is None:
        raise InputError(f'case "{case.id}" has no recording to start the agent from')
    steps = case.conversation.steps
    # An agent that said nothing to the caller has decided that too.
    answers = (n + 1 for n, each in enumerate(steps) if is_callers(each))
    starts = sorted({*response_starts(steps), *answers})
    if not case.agent_speaks_first:  # The greeting is the phone system's or the widget's.
        starts = [start for start in starts if start > end_of_turn(steps, 0)]
    gap = next((n for n, call in case.conversation.calls() if not call.answered), len(steps))
    if step is None:
        if (failure := failure_of(case, check)) is None:
            raise InputError(f'case "{case.id}" has no failure to locate')
        last = min(last_chance(steps, failure), gap)
        starts = [start for start in reversed(starts) if start <= last]
    elif not 0 <= step < len(steps):
        raise InputError(f"can't start at step {step}: the recording has 0 to {len(steps) - 1}")
    else:
        at = step + is_callers(steps[step])
        starts = [start for start in starts if start <= at][-1:]
        if starts and starts[0] > gap:
            raise InputError(
                f"can't start at step {step}: the trace lacks the result of step {gap}"
            )
    if not starts:
        raise InputError(f'the agent of case "{case.id}" has decided nothing by that step')
    return starts


async def pin_down(
    case: Case, setup: RunSetup, step: int | None, on_turn: Callable[[], None] = lambda: None
) -> CaseResult:
    """Samples one step, or with None looks for the one that decides. It never says `fixed`."""
    if setup.agent is None:
        raise InputError("there is no agent to start from a step; pass --agent")
    steps, failure = steps_to_try(case, step, setup.focus), failure_of(case, setup.focus)
    async with open_agent(setup.agent, setup) as agent:
        slots = asyncio.Semaphore(min(filter(None, (parallel_runs(setup), agent.capacity))))

        async def sample(step: int, number: int) -> Attempt:
            seed = seed_of(case, replace(setup, seed=setup.seed * _MOST_STEPS + step), number)
            async with slots:
                return await SampleRunner(case, setup, seed, step, failure).run(agent, on_turn)

        tried: dict[int, list[Attempt]] = {}
        for each in steps:
            tried[each] = await _samples_at(each, sample, setup.limits)
            rate = _rate(tried[each])
            if rate.runs and rate.failures <= rate.runs * _DECISIVE:
                break
            if all(attempt.completion == "unavailable" for attempt in tried[each]):
                break
    return _finding(case, failure, tried, setup.limits, is_search=step is None)


async def _samples_at(step: int, sample: PinnedSample, settings: ReplaySettings) -> list[Attempt]:
    """Enough for a rate, and more while the fault has not been seen."""
    attempts: list[Attempt] = []
    batch = samples_a_step(settings)
    most = settings.repeats or runs_to_give_up(settings.rule_out, settings.confidence)
    while len(attempts) < most:
        numbers = range(len(attempts), min(len(attempts) + batch, most))
        attempts += await together(sample(step, number) for number in numbers)
        if (rate := _rate(attempts)).failures or not rate.runs:
            break
    return attempts


def _rate(attempts: Sequence[Attempt]) -> FaultRate:
    return FaultRate.of([a.outcome == "failed" for a in attempts if a.outcome != "inconclusive"])


def _finding(
    case: Case,
    failure: Failure | None,
    tried: dict[int, list[Attempt]],
    settings: ReplaySettings,
    is_search: bool,
) -> CaseResult:
    rates = {step: _rate(attempts) for step, attempts in tried.items()}
    # Where the recording took its least likely turn; of equals, the one nearest the failure.
    step = min(rates, key=lambda n: rates[n].failures / rates[n].runs if rates[n].runs else 2)
    rate, worst = rates[step], worst_of(tried[step])
    assert case.conversation is not None
    recorded = case.conversation.steps
    # A failure in a later turn, which no sample averts, is still only the recording's.
    lies_ahead = failure and end_of_turn(recorded, step) < last_chance(recorded, failure)
    is_shown = rate.failures > 0 and not (lies_ahead and rate.failures == rate.runs)
    steps = [
        PinnedStep(
            step=each,
            failures=counts.failures,
            runs=counts.runs,
            lower_bound=lower_bound(counts.failures, counts.runs, settings.confidence),
            upper_bound=upper_bound(counts.failures, counts.runs, settings.confidence),
            decides=is_search and is_shown and each == step,
        )
        for each, counts in sorted(rates.items())
    ]
    shown = next(each for each in steps if each.step == step)
    if is_shown:
        where = f"step {step} decides: from there" if is_search else f"from step {step}"
        reason = f"{where} the agent {shown}. {worst.reason}"
    elif rate.failures:
        reason = f"nothing that the agent did at step {step} averts the failure, which comes later"
    elif rate.runs:
        reason = f"from step {step} the agent {shown}. {_NO_PROOF}"
    else:
        reason = worst.reason
    return CaseResult(
        case=case.id,
        status=("reproduced" if failure else "failed") if is_shown else "inconclusive",
        reason=reason,
        attempts=tried[step],
        steps=steps,
    )
