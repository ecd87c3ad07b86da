"""Wald's sequential test of whether a case misses only by chance, or is broken."""

from dataclasses import dataclass
from math import ceil, log
from typing import Self

from tracetwin.replay.settings import CHANCE, ReplaySettings


@dataclass(frozen=True)
class BreakTest:
    """Weighs `broken` against `CHANCE` after each run, until either is far the likelier.

    By Ville's inequality the two error rates hold however long that takes.
    """

    broken: float
    """The share of runs that a broken case misses, at the least."""
    oversight: float
    """How often such a case may be taken to hold."""
    false_alarm: float
    """How often a sound one may be taken for broken."""

    @classmethod
    def of(cls, settings: ReplaySettings, alarms: int = 1) -> Self:
        """`alarms` is how many tests share the one allowance for a false alarm."""
        risk = 1 - settings.confidence
        return cls(settings.rule_out_in_guards, risk, risk / alarms)

    def passes_to_hold(self, misses: int = 0, runs: int = 0) -> int:
        """How many more it takes. 0 once the case holds."""
        return _steps(log(self.oversight) - self._log_ratio(misses, runs), self._log_ratio(0, 1))

    def misses_to_break(self, misses: int = 0, runs: int = 0) -> int:
        """How many more it takes. 0 once the case is broken."""
        return _steps(-log(self.false_alarm) - self._log_ratio(misses, runs), self._log_ratio(1, 1))

    def runs_to_go(self, misses: int, runs: int) -> int:
        """The fewest further runs that could settle it, which can thus be made side by side."""
        return min(self.passes_to_hold(misses, runs), self.misses_to_break(misses, runs))

    def _log_ratio(self, misses: int, runs: int) -> float:
        of_a_pass = log((1 - self.broken) / (1 - CHANCE))
        return misses * log(self.broken / CHANCE) + (runs - misses) * of_a_pass


def _steps(distance: float, step: float) -> int:
    return max(ceil(round(distance / step, 9)), 0)
