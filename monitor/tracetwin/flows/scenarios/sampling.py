"""Chooses the paths and variations that are worth a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from random import Random

from tracetwin.flows.graph import FlowMap, FlowPath
from tracetwin.flows.scenarios.composing import Composer, Variation, imagined
from tracetwin.flows.scenarios.splicing import SplicedCall
from tracetwin.replay.cases.case import Case

COMPLEXITY_MIX = {1: 0.2, 2: 0.4, 3: 0.3, 4: 0.1}
_WEAR = 0.02
"""What is left of a step's weight after each scenario that takes it."""
_MISSES = 50
"""Draws in a row that bring nothing new, after which nothing new is taken to be left."""

CoverageGoal = tuple[str, str, str]
"""A flow that came earlier in the call or "", a flow, and the variation that it meets or ""."""


class Sampler:
    """Walks in proportion to edge weight and impact, and remembers which steps are covered."""

    walks_a_scenario = 6

    def __init__(self, flow_map: FlowMap, available: Sequence[str], seed: int) -> None:
        self.chance, self.flows = Random(seed), available
        self._impact = {flow.name: flow.impact for flow in flow_map.flows}
        self.pulls = {("", flow.name): flow.conversations + 1.0 for flow in flow_map.flows}
        for edge in flow_map.edges:
            if len(pair := flow_map.path(edge.between)) == 2:
                self.pulls[pair[0], pair[1]] = self.pulls[pair[1], pair[0]] = edge.pull
        self._uses: Counter[CoverageGoal] = Counter()

    def complexity(self) -> int:
        return self.chance.choices(list(COMPLEXITY_MIX), list(COMPLEXITY_MIX.values()))[0]

    def walk(self, complexity: int) -> FlowPath:
        path: list[str] = []
        while len(path) < complexity:
            # Any earlier flow of a call can trip a later one, so each of them pulls.
            weights = {
                name: sum(self._worth((earlier, name, "")) for earlier in path or [""])
                for name in self.flows
                if name not in path and all(self.pulls.get((each, name), 1) for each in path)
            }
            if not any(weights.values()):
                break
            path += self.chance.choices(list(weights), list(weights.values()))
        return tuple(path)

    def worth(self, path: FlowPath, variation: Variation) -> float:
        return sum(map(self._worth, _steps(path, variation)))

    def cover(self, path: FlowPath, variation: Variation) -> None:
        self._uses.update(_steps(path, variation))

    def _worth(self, step: CoverageGoal) -> float:
        wear = max(_WEAR ** self._uses[step], 1e-6 / (1 + self._uses[step]))
        return self.pulls.get(step[:2], 0) * self._impact[step[1]] * wear


def _steps(path: FlowPath, variation: Variation) -> Iterator[CoverageGoal]:
    done = [""]
    for name in path:
        if name in variation.stops:
            yield from ((earlier, name, str(variation)) for earlier in done)
        else:
            yield from ((earlier, name, "") for earlier in done)
            done.append(name)
    if variation.kind == "timeout":
        yield "", path[0], str(variation)


def draw_scenarios(
    composer: Composer, sampler: Sampler, failed: Sequence[FlowPath] = ()
) -> Iterator[Case]:
    """The failed paths, then new ones. Path and variation recur only once all have been drawn."""
    chance, ids = sampler.chance, set[str]()
    drawn: set[tuple[FlowPath, str]] = set()

    def best(options: Sequence[tuple[SplicedCall, Variation]]) -> Case | None:
        fresh = [
            (s, variation) for s, variation in options if (s.flows, str(variation)) not in drawn
        ]
        if not fresh:
            return None
        spliced, variation = max(
            fresh, key=lambda option: sampler.worth(option[0].flows, option[1])
        )
        drawn.add((spliced.flows, str(variation)))
        sampler.cover(spliced.flows, variation)
        if (case := composer.compose(spliced, variation, chance)).id in ids:
            return None
        ids.add(case.id)
        return case

    def walked() -> Case | None:
        complexity = sampler.complexity()
        paths = dict.fromkeys(sampler.walk(complexity) for _ in range(sampler.walks_a_scenario))
        spliced_calls = filter(None, (composer.splice(path, chance) for path in paths if path))
        return best(
            [
                (spliced, variation)
                for spliced in spliced_calls
                for variation in composer.variations(spliced)
            ]
        )

    for path in failed:
        if (spliced := composer.splice(path, chance)) and (case := best([(spliced, Variation())])):
            yield case
    while True:
        before = len(ids)
        yield from _until_dry(walked)
        if len(ids) == before:
            return
        drawn.clear()


def imagine_scenarios(flow_map: FlowMap, seed: int) -> Iterator[Case]:
    """With no traffic to splice, from the flows' triggers alone."""
    sampler = Sampler(flow_map, [flow.name for flow in flow_map.flows if flow.trigger], seed)
    drawn: set[FlowPath] = {()}

    def walked() -> Case | None:
        if (path := sampler.walk(sampler.complexity())) in drawn:
            return None
        drawn.add(path)
        sampler.cover(path, Variation())
        return imagined(flow_map, path, sampler.chance)

    return _until_dry(walked)


def _until_dry(draw: Callable[[], Case | None]) -> Iterator[Case]:
    misses = 0
    while misses < _MISSES:
        case = draw()
        misses = 0 if case else misses + 1
        if case:
            yield case
