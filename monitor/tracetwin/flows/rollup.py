"""Failures by flow, by combination and by complexity, and where an agent starts to break."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

from msgspec import Struct

from tracetwin.flows.graph import Edge, FlowMap
from tracetwin.flows.survey import Outline, Survey
from tracetwin.regression.rates import Rate, evidence_of_rise
from tracetwin.replay.runs.statistics import Tally, chance_of_decline

MOST_COMPLEX = 5
"""The last level of a curve, which stands for all above it too."""
_AS_LIKELY = 1.92  # Half of chi-square's 95% point: a profile likelihood interval.
_SIGNIFICANCE = 0.05


class BreakingPoint(Struct):
    complexity: int
    """The level from which the failure rate is most clearly higher than below it."""
    earliest: int
    latest: int
    certain: bool
    """False if chance could explain the rise, so that there may be no such point."""
    below: Rate
    above: Rate

    def __str__(self) -> str:
        spread = f" ({self.earliest} to {self.latest})" if self.earliest != self.latest else ""
        rates = f"{self.below.value:.0%} fail below it and {self.above.value:.0%} from it on"
        if self.certain:
            return f"Breaks at complexity {self.complexity}{spread}: {rates}"
        return f"May break at {self.complexity}{spread}, but chance could explain it: {rates}"


class Curve(Struct):
    group: str
    """A release or a model. Empty for all conversations."""
    levels: dict[int, Rate]
    breaking_point: BreakingPoint | None

    @property
    def verdict(self) -> str:
        return str(self.breaking_point or "Failures do not rise with complexity")


class Rollup:
    """Of the conversations that were judged. Each rate is failures over conversations."""

    def __init__(self, flow_map: FlowMap, survey: Survey) -> None:
        self.flows: dict[str, Rate] = defaultdict(Rate)
        self.pairs: dict[frozenset[str], Rate] = defaultdict(Rate)
        self._combinations: dict[tuple[str, ...], Rate] = defaultdict(Rate)
        """By the exact set of flows."""
        levels: dict[str, dict[int, Rate]] = defaultdict(lambda: defaultdict(Rate))
        judged = {o: count for o, count in survey.outlines.items() if o.failed is not None}
        groups = _groups(judged)
        for outline, count in judged.items():
            rate, path = Rate(count * bool(outline.failed), count), flow_map.path(outline.tools)
            for name in path:
                self.flows[name] += rate
            for pair in combinations(path, 2):
                self.pairs[frozenset(pair)] += rate
            if len(path) > 1:
                self._combinations[tuple(sorted(path))] += rate
            jobs = len(path) + sum(tool in flow_map.named for tool in outline.repeats)
            for group in {"", groups.get(outline, "")}:
                levels[group][min(jobs, MOST_COMPLEX)] += rate
        self.curves = [
            Curve(group, dict(sorted(rates.items())), breaking_point(rates))
            for group, rates in sorted(levels.items())
        ]

    def worst_combinations(self) -> list[tuple[tuple[str, ...], Rate]]:
        failing = [(flows, rate) for flows, rate in self._combinations.items() if rate.hits]
        return sorted(failing, key=lambda item: (-item[1].hits, item[0]))


def _groups(outlines: Iterable[Outline]) -> dict[Outline, str]:
    """The release, the model, or both: whichever differs between conversations."""
    labels = {outline: (outline.release, outline.model) for outline in outlines}
    varying = [at for at in (0, 1) if len({pair[at] for pair in labels.values()}) > 1]
    return {
        outline: " / ".join(dict.fromkeys(pair[at] or "unknown" for at in varying))
        for outline, pair in labels.items()
    }


def breaking_point(levels: Mapping[int, Rate]) -> BreakingPoint | None:
    """The single step up that fits the curve best. None if the rate never rises."""
    whole, below = sum(levels.values(), Rate()), Rate()
    splits = {}
    for level in sorted(levels):
        if below.total:
            splits[level] = (evidence_of_rise(below, whole - below), below)
        below += levels[level]
    best = max(splits, key=lambda level: splits[level][0], default=None)
    if best is None or not (evidence := splits[best][0]):
        return None
    likely = [level for level, (each, _) in splits.items() if each >= evidence - _AS_LIKELY]
    below = splits[best][1]
    simple, complex = (Tally(r.total - r.hits, r.total) for r in (below, whole - below))
    # The best of several splits is tested, so each gets its share of the significance.
    certain = chance_of_decline([(simple, complex)]) < _SIGNIFICANCE / len(splits)
    return BreakingPoint(best, min(likely), max(likely), certain, below, whole - below)


def uncovered(flow_map: FlowMap, rollup: Rollup, cases: Iterable[Iterable[str]]) -> list[Edge]:
    """The pairs that no case holds, riskiest first. A case is the names of its tools or flows."""
    covered = {frozenset(pair) for case in cases for pair in combinations(flow_map.path(case), 2)}

    def risk(edge: Edge) -> float:
        rate = rollup.pairs.get(frozenset(edge.between), Rate())
        return flow_map.risk(edge) * (rate.hits + 1) / (rate.total + 2)

    edges = (edge for edge in flow_map.edges if frozenset(edge.between) not in covered)
    return sorted(filter(risk, edges), key=risk, reverse=True)
