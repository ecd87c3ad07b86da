"""How many runs it takes to find each fault planted in the sample agent, by way of drawing paths.

The three ways share the traffic, the mix of complexities, the variations and the collapsing of
duplicates. None is told of a path that has failed. An argument sets the number of seeds.
"""

import asyncio
import sys
from collections import Counter
from copy import copy
from itertools import islice, tee
from statistics import fmean, stdev

from tests.support.planted_faults import IN_ONE_FLOW, WHERE_FLOWS_MEET
from tests.support.scenario_runs import first_failure, rehearse, sample_composer
from tracetwin.demo.dialogue import AgentRules
from tracetwin.flows.scenarios.sampling import Sampler, draw_scenarios

CALLS, MOST_RUNS, SEEDS_A_TRAFFIC, CLEAN_RUNS = 1000, 300, 5, 30
FIRST_SEED = 200
"""The sampler was tuned on seeds below this one."""
FAULTS = IN_ONE_FLOW + WHERE_FLOWS_MEET


class Uniform(Sampler):
    walks_a_scenario = 1

    def walk(self, complexity):
        return tuple(self.chance.sample(self.flows, complexity))


class HeaviestEdge(Sampler):
    walks_a_scenario = 1

    def walk(self, complexity):
        path = [self.chance.choice(self.flows)]
        while len(path) < complexity:
            left = (name for name in self.flows if name not in path)
            path.append(max(left, key=lambda name: self.pulls.get((path[-1], name), 0)))
        return tuple(path)


WALKS = {"Sampled": Sampler, "Uniform": Uniform, "Heaviest edge": HeaviestEdge}


def measure(seeds):
    runs = {name: {fault: [] for fault in FAULTS} for name in WALKS}
    clean = Counter()
    for seed in seeds:
        if seed % SEEDS_A_TRAFFIC == 0:
            flow_map, composer = sample_composer(CALLS, seed)
        for name, walk in WALKS.items():
            drawn = draw_scenarios(composer, walk(flow_map, composer.available, seed))
            [cases] = tee(islice(drawn, MOST_RUNS), 1)
            found = {fault: first_failure(copy(cases), fault) for fault in FAULTS}
            for fault, at in found.items():
                runs[name][fault].append(at)
            # A case counts as finding a fault only if the sound agent passes it.
            for at, case in enumerate(islice(cases, max(filter(None, found.values()))), 1):
                if at <= CLEAN_RUNS or at in found.values():
                    clean[asyncio.run(rehearse(case, AgentRules)).outcome] += 1
    return runs, clean


def cell(by_fault, faults, combine=fmean):
    """The mean over seeds, with its standard error. A fault never found counts as the limit."""
    columns = zip(*(by_fault[fault] for fault in faults), strict=True)
    by_seed = [combine([at or MOST_RUNS for at in column]) for column in columns]
    return fmean(by_seed), stdev(by_seed) / len(by_seed) ** 0.5


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 10
    runs, clean = measure(range(FIRST_SEED, FIRST_SEED + count))
    rows = {fault.__name__: ([fault], fmean) for fault in FAULTS}
    rows["**A fault in one flow**"] = IN_ONE_FLOW, fmean
    rows["**A fault where flows meet**"] = WHERE_FLOWS_MEET, fmean
    rows["**Any fault**"] = FAULTS, fmean
    rows["**All twelve**"] = FAULTS, max
    print(f"| Runs to find, {count} seeds | {' | '.join(WALKS)} | Sampled / uniform |")
    print("|---" * 5 + "|")
    for label, row in rows.items():
        cells = [cell(runs[name], *row) for name in WALKS]
        shown = " | ".join(f"{mean:.1f} ± {error:.1f}" for mean, error in cells)
        print(f"| {label} | {shown} | {cells[0][0] / cells[1][0]:.2f} |")
    missed = (sum(found.count(None) for found in runs[name].values()) for name in WALKS)
    print(f"| Not found in {MOST_RUNS} runs | {' | '.join(map(str, missed))} | |")
    print(f"\nThe sound agent passed {clean['passed']:,} of {clean.total():,} of these scenarios.")


if __name__ == "__main__":
    main()
