"""How reliable a run was, and whether it differs from another by more than chance."""

from collections.abc import Collection, Iterable
from math import comb, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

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
