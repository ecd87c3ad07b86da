"""What attempts add up to: for a check over several cases, and for each of those cases."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.bounds import (
    failures_to_outrun,
    runs_to_rule_out,
    spell_bound,
    upper_bound,
)
from tracetwin.replay.runs.results import Attempt, CaseResult, FaultRate, Proof, Status, worst_of
from tracetwin.replay.runs.sequential import BreakTest
from tracetwin.replay.settings import ReplaySettings


def checks_of(case: Case) -> list[str]:
    """Those that its recording failed."""
    return sorted({failure.check for failure in case.failures})


def reaches(attempts: Sequence[Attempt], check: str) -> bool:
    """False where the agent rightly stops short of what the check looks at, as by declining.

    Such runs can't show a fault that lies beyond, so they are no evidence for cases that go on.
    """
    verdicts = (verdict for attempt in attempts for verdict in attempt.report.verdicts)
    return not any(verdict.check == check and verdict.outcome == "skip" for verdict in verdicts)


def clean_runs_needed(settings: ReplaySettings) -> int:
    return 1 if settings.repeats else runs_to_rule_out(settings.rule_out, settings.confidence)


def runs_of_a_guard(settings: ReplaySettings) -> int:
    """If it passes them all."""
    return settings.repeats or BreakTest.of(settings).passes_to_hold()


def samples_a_step(settings: ReplaySettings) -> int:
    return settings.repeats or clean_runs_needed(settings)


def baseline_failures_needed(settings: ReplaySettings) -> int:
    return 1 if settings.repeats else failures_to_outrun(settings.confidence)


def add_up(check: str, results: Sequence[CaseResult], settings: ReplaySettings) -> Proof:
    """One verdict on a check, from one agent's replays of cases that failed it.

    A failure counts wherever it is seen. A clean run counts only on a case that could have shown
    the fault, and only once for a seed, since the same seed is the same run.
    """
    able = [result for result in results if result.can_show(check)]
    shown = {(r.case, a.seed): a.shows(check) for r in able for a in r.counted if not r.steps}
    shown |= {
        (r.case, a.seed): "failed" for r in results for a in r.counted if a.shows(check) == "failed"
    }
    counts = Counter(shown.values())
    failures, runs = counts["failed"], counts["failed"] + counts["passed"]
    measured = {r.case: r.baseline[check] for r in able or results if check in r.baseline}.values()
    baseline = FaultRate(sum(m.failures for m in measured), sum(m.runs for m in measured))
    proof = Proof(
        check=check,
        status="reproduced" if failures else "inconclusive",
        failures=failures,
        runs=runs,
        cases=len({case for (case, _), outcome in shown.items() if outcome != "inconclusive"}),
        upper_bound=upper_bound(failures, runs, settings.confidence),
        confidence=settings.confidence,
        baseline=baseline if measured else None,
    )
    if failures:
        return replace(proof, summary=_counts(proof))
    if results and not able:
        unseen = f"the baseline did not reproduce it ({baseline}), so the case proves nothing"
        return replace(proof, summary=unseen)
    if counts["inconclusive"] and not runs:
        return replace(proof, summary="had no clean run")
    if lack := _lack(proof, counts["inconclusive"], settings):
        return replace(proof, summary=f"{_counts(proof)}; {lack}")
    return replace(proof, status="fixed", summary=_counts(proof))


def verdict_on(check: str, results: Sequence[CaseResult], settings: ReplaySettings) -> Proof:
    """What a whole run shows of a check. Its weakest proof speaks for it, as no other makes up."""
    proofs = [(r, proof) for r in results for proof in r.evidence if proof.check == check]
    tested = [p for r, p in proofs if r.can_show(check) or (r.testable and not r.green)]
    if not tested or any(proof.failures for _, proof in proofs):
        return add_up(check, [result for result, _ in proofs], settings)
    return max(tested, key=lambda proof: (proof.status != "fixed", proof.upper_bound))


def _lack(proof: Proof, unclear: int, settings: ReplaySettings) -> str | None:
    """Why runs without a failure fall short of a proof."""
    if unclear:
        return f"{unclear} more could not tell"
    if proof.runs < (needed := clean_runs_needed(settings)):
        return f"a proof takes {needed}"
    if proof.baseline and proof.baseline.failures < baseline_failures_needed(settings):
        return "that is too rare to prove a fix by; raise replay.baseline_runs"
    return None


def _counts(proof: Proof) -> str:
    text = str(FaultRate(proof.failures, proof.runs))
    if proof.runs and not proof.failures:
        text += f"; {spell_bound(proof.upper_bound)} at {proof.confidence * 100:g}% confidence"
    if proof.cases > 1:
        text += f", over {proof.cases} cases"
    return f"{text}; the baseline: {proof.baseline}" if proof.baseline else text


def case_result(case: Case, attempts: list[Attempt]) -> CaseResult:
    """What a case's own attempts show. It takes `with_proofs` to make a pass a fix."""
    result = CaseResult(case=case.id, status="passed", reason="", attempts=attempts)
    counted, checks = result.counted, checks_of(case)
    outcomes = Counter(attempt.outcome for attempt in counted)
    again = [
        verdict
        for attempt in counted
        for verdict in attempt.report.verdicts
        if verdict.outcome == "fail" and verdict.check in checks
        if attempt.shows(verdict.check) == "failed"
    ]
    reason = f"{again[0].check}: {again[0].reason}" if again else worst_of(counted).reason
    status: Status = "passed"
    if outcomes["failed"] and outcomes["passed"]:
        status, reason = "flaky", f"passed {outcomes['passed']} of {len(counted)}; {reason}"
    elif outcomes["failed"]:
        status = "reproduced" if again else "failed"
    elif outcomes["inconclusive"]:
        status = "inconclusive"
    return replace(result, status=status, reason=reason)


def with_proofs(
    checks: Sequence[str], results: Sequence[CaseResult], settings: ReplaySettings
) -> list[CaseResult]:
    """The results of cases that share their runs, each with the verdict that those add up to."""

    @cache
    def pooled(check: str, is_reached: bool) -> Proof:
        # A case that broke off for a cause of its own says nothing about the others.
        alike = [r for r in results if r.clears(check) and reaches(r.counted, check) == is_reached]
        return add_up(check, [*alike, *(r for r in results if r.fails(check))], settings)

    def evidence(result: CaseResult, check: str) -> Proof:
        if result.clears(check) and result.can_show(check):
            return pooled(check, reaches(result.counted, check))
        return add_up(check, [result], settings)

    proved = (replace(r, evidence=[evidence(r, check) for check in checks]) for r in results)
    return [_decide(result) if result.status == "passed" else result for result in proved]


def _decide(result: CaseResult) -> CaseResult:
    """For a case whose own runs were clean."""
    tested = [proof for proof in result.evidence if result.can_show(proof.check)]
    unproved = [proof for proof in tested if proof.status != "fixed"]
    reason = ". ".join(
        f"{proof.check}: "
        + ("clean here, but it recurred in another case: " if proof.failures else "")
        + proof.summary
        for proof in unproved or result.evidence
    )
    status: Status = "fixed" if tested and not unproved else "inconclusive"
    return replace(result, status=status, reason=reason, testable=bool(tested))


def is_green(results: Sequence[CaseResult]) -> bool:
    """Whether a gate opens: all that could be tested holds, and that is not nothing."""
    results = [result for result in results if not result.shadow] or results
    failing = [result for result in results if result.evidence]
    return all(result.green for result in results if result.testable) and any(
        result.testable for result in failing or results
    )
