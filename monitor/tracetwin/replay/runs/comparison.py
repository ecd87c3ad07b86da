"""What changed between two runs of the same cases."""

from collections.abc import Mapping

from msgspec import Struct

from tracetwin.replay.runs.statistics import Tally, chance_of_decline, pass_k
from tracetwin_evaluators.errors import InputError

SIGNIFICANCE = 0.05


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
