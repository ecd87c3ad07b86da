"""How often guards are run: until a break is ruled out, or is told from chance."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from tracetwin.replay.cases.case import Case, Failure
from tracetwin.replay.runs.bounds import lower_bound
from tracetwin.replay.runs.proof import case_result, clean_runs_needed
from tracetwin.replay.runs.results import Attempt, CaseResult, FaultRate
from tracetwin.replay.runs.sequential import BreakTest
from tracetwin.replay.runs.series import Arms, Series, together
from tracetwin.replay.runs.statistics import SIGNIFICANCE, Tally, chance_of_decline
from tracetwin.replay.settings import CHANCE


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
    # Half the allowance for a false alarm goes to the guards singly, and half to all together.
    test = BreakTest.of(settings, alarms=2 * len(guards) or 1)

    async def holds(guard: Series) -> bool:
        if settings.repeats:
            await guard.extend_to(settings.repeats)
        held = not guard.exact and await _passes(guard, test, kinds)
        if not _misses(guard.counted):
            report(case_result(guard.case, guard.attempts))
        return held

    held = await together(map(holds, guards))
    opening = test.passes_to_hold()
    misses = sum(_misses(guard.counted[:opening]) for guard in guards)
    is_widespread = (
        lower_bound(misses, opening * len(guards), (1 + settings.confidence) / 2) > CHANCE
    )

    async def second_look(guard: Series, is_held: bool) -> None:
        if is_held and not is_widespread:
            report(_holds(guard, "which is taken for chance"))
        elif arms.baseline and guard.count("failed"):
            baseline = Series(guard.case, arms.baseline, guard.exact)
            runs = settings.repeats or clean_runs_needed(settings)
            report(await _against_baseline(guard, baseline, runs, in_question))
        else:
            report(case_result(guard.case, guard.attempts))

    pairs = zip(guards, held, strict=True)
    await together(second_look(*pair) for pair in pairs if _misses(pair[0].counted))


async def _passes(guard: Series, test: BreakTest, kinds: Collection[tuple[str, str]]) -> bool:
    while more := test.runs_to_go(_misses(guard.counted), len(guard.counted)):
        await guard.extend_to(len(guard.counted) + more)
        failed = (attempt for attempt in guard.counted if attempt.outcome == "failed")
        if any((v.check, v.signature) in kinds for a in failed for v in a.report.failures):
            return False
    return not test.passes_to_hold(_misses(guard.counted), len(guard.counted))


def _misses(attempts: Sequence[Attempt]) -> int:
    """A run that could not tell is one too, since it may hide a failure."""
    return sum(attempt.outcome != "passed" for attempt in attempts)


async def _against_baseline(
    guard: Series, baseline: Series, runs: int, in_question: Collection[str]
) -> CaseResult:
    """Broken, unless the baseline fails in the same ways, and not clearly less often."""

    def faults() -> list[str]:
        return sorted({fault for attempt in guard.counted for fault in _faults(attempt)})

    def rate(series: Series, fault: str) -> FaultRate:
        return FaultRate.of([fault in _faults(attempt) for attempt in series.counted])

    def is_known(fault: str) -> bool:
        """A sound baseline slips now and then too, which must not excuse a real break."""
        was = rate(baseline, fault)
        return was.failures > 2 * CHANCE * was.runs

    def is_worse(fault: str) -> bool:
        was, now = (
            Tally(r.runs - r.failures, r.runs) for r in (rate(baseline, fault), rate(guard, fault))
        )
        is_excusable = is_known(fault) and fault not in in_question
        return not is_excusable or chance_of_decline([(was, now)]) <= SIGNIFICANCE

    if any(fault in in_question for fault in faults()):
        return case_result(guard.case, guard.attempts)
    await baseline.extend_to(runs)
    if all(map(is_known, faults())):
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
    missed = "failed" if guard.count("failed") == _misses(guard.counted) else "missed"
    rate = f"{missed} {_misses(guard.counted)} of {len(guard.counted)}"
    return replace(result, status="passed", reason=f"{rate}, {why}; {result.worst_attempt.reason}")
