"""How often guards are run: once, and again after a failure, to tell chance from a regression."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from tracetwin.replay.cases.case import Case, Failure
from tracetwin.replay.runs.bounds import lower_bound
from tracetwin.replay.runs.proof import case_result, clean_runs_needed
from tracetwin.replay.runs.results import Attempt, CaseResult, FaultRate
from tracetwin.replay.runs.series import Arms, Series, together
from tracetwin.replay.runs.statistics import SIGNIFICANCE, Tally, chance_of_decline

CHANCE = 0.05
"""Failing in up to this share of runs is what any sampled agent does."""
RERUNS = 6
_BREAKING_FAILURES = 3
"""The first, and two in the reruns: which a guard that fails by `CHANCE` has 3% of the time."""


async def hold_guards(
    cases: Sequence[Case],
    arms: Arms,
    faults: Collection[Failure],
    report: Callable[[CaseResult], None],
) -> None:
    """`faults` are those whose fix is being proved. Neither chance nor a baseline excuses one."""
    settings, in_question = arms.settings, {fault.check for fault in faults}
    kinds = {(fault.check, fault.signature) for fault in faults}
    guards = [Series(case, arms.agent, exact=bool(settings.repeats)) for case in cases]

    async def first_run(guard: Series) -> None:
        await guard.extend_to(settings.repeats or 1)
        if not guard.count("failed"):
            report(case_result(guard.case, guard.attempts))

    await together(map(first_run, guards))
    failed = [guard for guard in guards if guard.count("failed")]
    is_widespread = lower_bound(len(failed), len(guards), 1 - SIGNIFICANCE) > CHANCE

    async def second_look(guard: Series) -> None:
        if not guard.exact and not is_widespread and await _was_chance(guard, kinds):
            report(_holds(guard, "which is taken for chance"))
        elif arms.baseline:
            baseline = Series(guard.case, arms.baseline, guard.exact)
            runs = settings.repeats or clean_runs_needed(settings)
            report(await _against_baseline(guard, baseline, runs, in_question))
        else:
            report(case_result(guard.case, guard.attempts))

    await together(map(second_look, failed))


async def _was_chance(guard: Series, kinds: Collection[tuple[str, str]]) -> bool:
    def has_the_fault() -> bool:
        failed = (attempt for attempt in guard.counted if attempt.outcome == "failed")
        return any((v.check, v.signature) in kinds for a in failed for v in a.report.failures)

    while len(guard.counted) <= RERUNS and not has_the_fault():
        await guard.extend_to(len(guard.counted) + 1)
        if len(guard.counted) - guard.count("passed") >= _BREAKING_FAILURES:
            return False
    return not has_the_fault()


async def _against_baseline(
    guard: Series, baseline: Series, runs: int, in_question: Collection[str]
) -> CaseResult:
    """Broken, unless the baseline fails in the same ways, and not clearly less often."""

    def faults() -> list[str]:
        return sorted({fault for attempt in guard.counted for fault in _faults(attempt)})

    def rate(series: Series, fault: str) -> FaultRate:
        return FaultRate.of([fault in _faults(attempt) for attempt in series.counted])

    def is_worse(fault: str) -> bool:
        was, now = (
            Tally(r.runs - r.failures, r.runs) for r in (rate(baseline, fault), rate(guard, fault))
        )
        return fault in in_question or was.passed or chance_of_decline([(was, now)]) <= SIGNIFICANCE

    if any(fault in in_question for fault in faults()):
        return case_result(guard.case, guard.attempts)
    await baseline.extend_to(runs)
    if all(rate(baseline, fault).failures for fault in faults()):
        await guard.extend_to(runs)
    was = FaultRate(baseline.count("failed"), len(baseline.counted))
    result = case_result(guard.case, guard.attempts)
    if any(map(is_worse, faults())):
        result = replace(result, reason=f"{result.reason}; the baseline: {was}")
    elif guard.count("passed"):
        result = _holds(guard, f"which is no worse than the baseline: {was}")
    else:
        reason = f"the baseline fails it too ({was}), so it guards nothing; {result.reason}"
        result = replace(result, status="inconclusive", reason=reason, testable=False)
    return replace(result, baseline={fault: rate(baseline, fault) for fault in faults()})


def _faults(attempt: Attempt) -> list[str]:
    """The checks that it failed, or else why it did."""
    if attempt.outcome != "failed":
        return []
    return [verdict.check for verdict in attempt.report.failures] or [attempt.reason]


def _holds(guard: Series, why: str) -> CaseResult:
    result = case_result(guard.case, guard.attempts)
    rate = FaultRate(guard.count("failed"), len(guard.counted))
    return replace(result, status="passed", reason=f"{rate}, {why}; {result.worst_attempt.reason}")
