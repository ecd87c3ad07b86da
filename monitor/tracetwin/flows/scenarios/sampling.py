"""Chooses the paths and twists that are worth a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from random import Random

from tracetwin.flows.graph import FlowMap, Path
from tracetwin.flows.scenarios.composing import Composer, Twist, imagined
from tracetwin.replay.cases.case import Case

COMPLEXITY_MIX = {1: 0.2, 2: 0.4, 3: 0.3, 4: 0.1}
_MISSES = 50
"""Draws in a row that bring nothing new, after which nothing new is taken to be left."""

Walk = Callable[[Random, int], Path]


class WeightedWalk:
    """Steps in proportion to edge weight and impact. Each use of a step weakens it."""

    def __init__(self, flow_map: FlowMap, available: Sequence[str]) -> None:
        self._impact = {name: flow_map.named[name].impact for name in available}
        self._starts = {name: flow_map.named[name].conversations + 1.0 for name in available}
        self._pulls: dict[str, dict[str, float]] = {name: {} for name in available}
        for edge in flow_map.edges:
            pair = flow_map.path(edge.between)
            if len(pair) == 2 and set(pair) <= self._pulls.keys():
                self._pulls[pair[0]][pair[1]] = self._pulls[pair[1]][pair[0]] = edge.pull
        self._uses: Counter[tuple[str, str]] = Counter()

    def __call__(self, chance: Random, complexity: int) -> Path:
        path, here, pulls = list[str](), "", self._starts
        while len(path) < complexity:
            weights = {
                name: pull * self._impact[name] / (1 + self._uses[here, name]) ** 2
                for name, pull in pulls.items()
                if name not in path and pull * self._impact[name]
            }
            if not weights:
                break
            [step] = chance.choices(list(weights), list(weights.values()))
            self._uses[here, step] += 1
            path.append(here := step)
            pulls = self._pulls[step]
        return tuple(path)


def draw_scenarios(
    composer: Composer, walk: Walk, seed: int, failed: Sequence[Path] = ()
) -> Iterator[Case]:
    """The failed paths, then new ones. Path and twist recur only once all have been drawn."""
    chance, ids = Random(seed), set[str]()
    drawn: set[tuple[Path, Twist]] = set()
    tried: Counter[tuple[object, Twist]] = Counter()

    def scenario(path: Path, as_it_was: bool = False) -> Case | None:
        if not path or not (story := composer.splice(path, chance)):
            return None
        flows = story.flows
        twists = [t for t in dict.fromkeys(composer.twists(story)) if (flows, t) not in drawn]
        if not twists or (as_it_was and twists[0] != Twist()):
            return None
        places = [*flows, *combinations(flows, 2)]
        novelty = [sum(1 / (1 + tried[place, t]) for place in places) for t in twists]
        [twist] = [Twist()] if as_it_was else chance.choices(twists, novelty)
        case = composer.compose(story, twist, chance)
        drawn.add((flows, twist))
        tried.update((place, twist) for place in places)
        if case.id in ids:
            return None
        ids.add(case.id)
        return case

    yield from filter(None, (scenario(path, as_it_was=True) for path in failed))
    while True:
        before = len(ids)
        yield from _until_dry(lambda: scenario(walk(chance, _complexity(chance))))
        if len(ids) == before:
            return
        drawn.clear()


def imagine_scenarios(flow_map: FlowMap, seed: int) -> Iterator[Case]:
    """With no traffic to splice, from the flows' triggers alone."""
    chance, drawn = Random(seed), set[Path]()
    if available := [flow.name for flow in flow_map.flows if flow.trigger]:
        walk = WeightedWalk(flow_map, available)

        def scenario() -> Case | None:
            if not (path := walk(chance, _complexity(chance))) or path in drawn:
                return None
            drawn.add(path)
            return imagined(flow_map, path, chance)

        yield from _until_dry(scenario)


def _complexity(chance: Random) -> int:
    return chance.choices(list(COMPLEXITY_MIX), list(COMPLEXITY_MIX.values()))[0]


def _until_dry(draw: Callable[[], Case | None]) -> Iterator[Case]:
    misses = 0
    while misses < _MISSES:
        case = draw()
        misses = 0 if case else misses + 1
        if case:
            yield case
