"""Exact (Clopper-Pearson) bounds on how often a fault occurs. Each is one-sided."""

from functools import cache
from math import ceil, exp, lgamma, log, log1p

_HALVINGS = 40


def runs_to_rule_out(rate: float, confidence: float) -> int:
    """The clean runs after which a fault of this rate, or a higher one, would have been seen."""
    return ceil(round(log1p(-confidence) / log1p(-rate), 9))


def runs_to_give_up(rate: float, confidence: float) -> int:
    """When to stop looking for a fault: once one a quarter as frequent as this is ruled out."""
    return runs_to_rule_out(rate / 4, confidence)


def failures_to_outrun(confidence: float) -> int:
    """How often a baseline must fail while the agent, in the same runs, never does.

    Were the agent no better, each failure would be as likely its own, whatever the rate.
    """
    return runs_to_rule_out(0.5, confidence)


@cache
def upper_bound(failures: int, runs: int, confidence: float) -> float:
    if failures == runs:
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        rate = (low + high) / 2
        as_few = sum(_chance_of(count, runs, rate) for count in range(failures + 1))
        low, high = (rate, high) if as_few > 1 - confidence else (low, rate)
    return round(high, 9)


def lower_bound(failures: int, runs: int, confidence: float) -> float:
    return round(1 - upper_bound(runs - failures, runs, confidence), 9)


def _chance_of(failures: int, runs: int, rate: float) -> float:
    ways = lgamma(runs + 1) - lgamma(failures + 1) - lgamma(runs - failures + 1)
    return exp(ways + failures * log(rate) + (runs - failures) * log1p(-rate))


def spell_bound(upper: float) -> str:
    """Rounded up, so that it claims no more than was shown."""
    return f"under {ceil(round(upper * 100, 6))}%"
