"""How often failing cases are run: until the fault is back, or is ruled out."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import filterfalse, product

from msgspec.structs import replace

from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.bounds import runs_to_give_up
from tracetwin.replay.runs.proof import (
    baseline_failures_needed,
    case_result,
    checks_of,
    clean_runs_needed,
    reaches,
    with_proofs,
)
from tracetwin.replay.runs.results import Attempt, CaseResult, FaultRate
from tracetwin.replay.runs.series import Arms, Series, together
from tracetwin.replay.settings import ReplaySettings

_USELESS_RUNS = 2


def split_cases(
    cases: Sequence[Case], focus: str | None, reworded: bool
) -> tuple[list[Case], list[Case]]:
    """Those that have a fix to prove, and the guards."""

    def is_failing(case: Case) -> bool:
        return not reworded and any(focus in (None, failure.check) for failure in case.failures)

    return [*filter(is_failing, cases)], [*filterfalse(is_failing, cases)]


def sharing_groups(failing: Sequence[Case], settings: ReplaySettings) -> list[list[Case]]:
    """Cases share their runs where the same checks failed in the same way."""
    groups = defaultdict[Hashable, list[Case]](list)
    for case in failing:
        kind = frozenset((failure.check, failure.signature) for failure in case.failures)
        groups[kind if settings.share_runs else case.id].append(case)
    return list(groups.values())


def shares(runs: int, cases: int) -> list[int]:
    return [runs // cases + (place < runs % cases) for place in range(cases)]


@dataclass
class _Contest:
    """The agent and the baseline on one case."""

    checks: list[str]
    focus: str | None
    agent: Series
    baseline: Series | None

    @property
    def baseline_runs(self) -> list[Attempt]:
        return self.baseline.counted if self.baseline else []

    def rate(self, check: str, first: int | None = None) -> FaultRate:
        runs = filter(self._tells, self.baseline_runs[:first])
        return FaultRate.of([attempt.shows(check) == "failed" for attempt in runs])

    @property
    def can_show_fault(self) -> bool:
        return not self.baseline or any(self.rate(check).failures for check in self.checks)

    @property
    def baseline_trouble(self) -> str | None:
        """A baseline that can't be run says nothing about the case, and so excuses none."""
        useless = [attempt for attempt in self.baseline_runs if not self._tells(attempt)]
        is_enough = len(useless) >= _USELESS_RUNS or self.agent.exact
        if is_enough and len(useless) * 2 > len(self.baseline_runs) and not self.can_show_fault:
            return useless[0].reason
        return None

    @property
    def is_clean(self) -> bool:
        shown = (a.shows(self.focus) if self.focus else a.outcome for a in self.agent.counted)
        return all(outcome == "passed" for outcome in shown) and not self.baseline_trouble

    def _tells(self, attempt: Attempt) -> bool:
        if any(attempt.shows(check) == "failed" for check in self.checks):
            return True
        return attempt.outcome != "inconclusive" and attempt.is_orderly

    def result(self) -> CaseResult:
        result = case_result(self.agent.case, self.agent.attempts)
        if trouble := self.baseline_trouble:
            reason = f"the baseline could not be replayed: {trouble}"
            result.baseline = dict.fromkeys(self.checks, FaultRate(0, 0))
            is_moot = result.status == "passed"
            return replace(result, status="inconclusive", reason=reason) if is_moot else result
        seen = {verdict.check for run in self.baseline_runs for verdict in run.report.failures}
        checks = sorted({*self.checks, *seen}) if self.baseline else []
        return replace(result, baseline={check: self.rate(check) for check in checks})


async def prove_fixed(cases: Sequence[Case], arms: Arms) -> list[CaseResult]:
    """For one of the `sharing_groups`."""
    checks, exact = checks_of(cases[0]), bool(repeats := arms.settings.repeats)
    contests = [
        _Contest(
            checks,
            arms.focus,
            Series(case, arms.agent, exact),
            Series(case, arms.baseline, exact) if arms.baseline else None,
        )
        for case in cases
    ]
    if repeats:
        every = (series for c in contests for series in (c.agent, c.baseline) if series)
        await together(series.extend_to(repeats) for series in every)
    else:
        for focus in (arms.focus, *(check for check in arms.pursued if check in checks)):
            for contest in contests:
                contest.focus = focus
            while wanted := _wanted(contests, [focus] if focus else checks, arms.settings):
                await together(series.step_towards(runs) for series, runs in wanted)
    return with_proofs(checks, [contest.result() for contest in contests], arms.settings)


_Wanted = list[tuple[Series, int]]


def _wanted(contests: list[_Contest], checks: list[str], settings: ReplaySettings) -> _Wanted:
    """The series that must grow next, each with the length that it is heading for."""
    if any(
        a.shows(check) == "failed" for c in contests for a in c.agent.counted for check in checks
    ):
        return []
    live, needed = [c for c in contests if c.is_clean], clean_runs_needed(settings)
    owed = {contest.agent.case.id: 1 for contest in contests}
    for check, is_reached in product(checks, (True, False)):
        pool = [c for c in live if reaches(c.agent.counted, check) == is_reached]
        if pool and pool[0].baseline:
            length = _race_length(pool, check, settings)
            if wanted := _wanted_of_baseline(pool, check, length is None, settings):
                return wanted
            # The agent matches the baseline on every case: to run it only where the baseline
            # happened to fail would hold it against the baseline's bad luck.
            for contest in pool:
                owed[contest.agent.case.id] = max(owed[contest.agent.case.id], length or 1)
        able = [c.agent.case.id for c in pool if not c.baseline or c.rate(check).failures]
        for id, share in zip(able, shares(needed, len(able)), strict=True):
            owed[id] = max(owed[id], share)
    unrun = (c.agent for c in contests if c.is_clean or not c.agent.attempts)
    return [(s, owed[s.case.id]) for s in unrun if len(s.counted) < owed[s.case.id]]


def _wanted_of_baseline(
    pool: list[_Contest], check: str, is_racing: bool, settings: ReplaySettings
) -> _Wanted:
    """First all cases alike, and then those on which it has not shown the fault yet."""
    needed = clean_runs_needed(settings)
    if is_racing:
        shortest = min(len(contest.baseline_runs) for contest in pool)
        behind = (c.baseline for c in pool if len(c.baseline_runs) == shortest)
        return [(series, needed + settings.baseline_runs) for series in behind if series]
    unseen = (contest.baseline for contest in pool if not contest.rate(check).failures)
    return [(series, needed) for series in unseen if series and len(series.counted) < needed]


def _race_length(live: list[_Contest], check: str, settings: ReplaySettings) -> int | None:
    """The runs of each case in which the baseline failed often enough to judge the agent by.

    None while that is still open, and 0 if it is given up.
    """
    made, failures = min(len(contest.baseline_runs) for contest in live), 0
    rounds = zip(*(contest.baseline_runs for contest in live), strict=False)
    for length, attempts in enumerate(rounds, 1):
        failures += sum(attempt.shows(check) == "failed" for attempt in attempts)
        if failures >= baseline_failures_needed(settings):
            return length
    most = settings.baseline_runs
    if not failures:
        most = min(most, runs_to_give_up(settings.rule_out, settings.confidence))
    return 0 if made >= clean_runs_needed(settings) and made * len(live) >= most else None
