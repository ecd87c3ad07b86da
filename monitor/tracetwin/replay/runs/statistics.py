"""How reliable a run was, and whether it differs from another by more than chance."""

from collections.abc import Collection, Iterable, Mapping
from math import comb, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

from msgspec import Struct

from tracetwin_evaluators.errors import InputError

SIGNIFICANCE = 0.05
# Past this the normal curve is as good as the exact sum, whose cost grows with the square.
_LARGEST_EXACT_VARIANCE = 100


class Tally(NamedTuple):
    passes: int
    trials: int

    @property
    def passed(self) -> bool:
        return self.passes == self.trials


def pass_k(tallies: Collection[Tally]) -> list[float]:
    """pass^1, pass^2 and so on: the chance that k trials of a case all pass, over the cases."""
    fewest = min((tally.trials for tally in tallies), default=0)
    return [
        fmean(comb(passes, k) / comb(trials, k) for passes, trials in tallies)
        for k in range(1, fewest + 1)
    ]


def spell_pass_k(chances: list[float]) -> str:
    return ", ".join(f"pass^{k} {chance:.3f}" for k, chance in enumerate(chances, 1))


def chance_of_decline(pairs: Iterable[tuple[Tally, Tally]]) -> float:
    """The one-sided p-value of so few passes after, were each case as likely to pass as before.

    It is the exact Cochran-Mantel-Haenszel test with a stratum for each case, which for one trial
    a side is McNemar's.
    """
    strata, observed, mean, variance = [], 0, 0.0, 0.0
    for before, after in pairs:
        passes, trials = before.passes + after.passes, before.trials + after.trials
        if 0 < passes < trials:
            strata.append((passes, trials, after.trials))
            observed += after.passes
            share = passes / trials
            mean += after.trials * share
            variance += after.trials * share * (1 - share) * before.trials / (trials - 1)
    if variance > _LARGEST_EXACT_VARIANCE:
        return NormalDist(mean, sqrt(variance)).cdf(observed + 0.5)
    chances = [1.0]
    for passes, trials, drawn in strata:
        wider = [0.0] * (len(chances) + drawn)
        for k in range(drawn + 1):
            if weight := comb(passes, k) * comb(trials - passes, drawn - k) / comb(trials, drawn):
                for total, chance in enumerate(chances):
                    wider[total + k] += chance * weight
        chances = wider
    return min(1.0, sum(chances[: observed + 1]))


class Comparison(Struct):
    regressed: bool
    newly_failing: list[str]
    newly_passing: list[str]
    p_value: float
    cases: int
    """How many are in both runs. No other counts."""
    only_before: list[str]
    only_after: list[str]
    pass_k_before: list[float]
    pass_k_after: list[float]


def compare_runs(before: Mapping[str, Tally], after: Mapping[str, Tally]) -> Comparison:
    pairs = {id: (before[id], after[id]) for id in sorted(before.keys() & after.keys())}
    if not pairs:
        raise InputError("the two runs have no case in common")
    p_value = chance_of_decline(pairs.values())
    return Comparison(
        regressed=p_value < SIGNIFICANCE,
        newly_failing=[id for id, (was, now) in pairs.items() if was.passed and not now.passed],
        newly_passing=[id for id, (was, now) in pairs.items() if now.passed and not was.passed],
        p_value=p_value,
        cases=len(pairs),
        only_before=sorted(before.keys() - pairs.keys()),
        only_after=sorted(after.keys() - pairs.keys()),
        pass_k_before=pass_k([was for was, _ in pairs.values()]),
        pass_k_after=pass_k([now for _, now in pairs.values()]),
    )
