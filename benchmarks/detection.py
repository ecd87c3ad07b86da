"""How often the detector cries wolf, and how soon it sees a real rise, beside fixed windows."""

import math
import random
import time
from collections import deque
from datetime import timedelta
from pathlib import Path
from statistics import mean, median

from benchmarks import production
from tests.support.streams import AT_20_000_A_MONTH, MONDAY, Airline, Stream
from tracetwin.regression.detector import Detector
from tracetwin.regression.rise import Rise, threshold
from tracetwin.regression.settings import DetectionSettings
from tracetwin_connectors import read_conversations

CHECKS, MONTH, BASELINE = 20, 20_000, 0.05
RISES = (0.10, 0.20, 0.90)
AIRLINE = Path(__file__).parents[2] / "shared/data/conversations/airline-models.jsonl"


def gaps(chance, rate):
    """The passes before each failure, which is far quicker than drawing every verdict."""
    scale = math.log(1 - rate)
    while True:
        yield int(math.log(1 - chance.random()) / scale)


def false_incidents(rate, volume, months):
    """A month's worth for the suite, from the test of one check run for that many times as long."""
    chance, settings = random.Random(1), DetectionSettings()
    rarity, rise, seen, alarms = math.log((CHECKS + 1) * volume), Rise(), 0, 0
    for gap in gaps(chance, rate):
        seen += gap + 1
        if seen > CHECKS * volume * months:
            break
        rise.total += gap
        if rise.add_hit(seen, threshold(rarity, rise.hits / max(rise.total, 1)), settings):
            alarms, rise = alarms + 1, Rise()
    return alarms / months


def delays(before, rises, history=MONTH, volume=MONTH, baselines=15, trials=20, timed=False):
    """Of the whole detector. One check with its share of the budget stands for twenty."""
    found = {rise: [] for rise in rises}
    for seed in range(baselines):
        stream = Stream(seed=seed, false_incidents_per_month=5 / (CHECKS + 1) * MONTH / volume)
        stream.spacing = AT_20_000_A_MONTH if timed else None
        if stream.feed(history, before).detector.detections:
            continue
        learned = stream.detector.dump()
        for rise in rises * trials:
            stream.detector = Detector.load(learned)
            found[rise].append(stream.delay(rise))
    return [mean(found[rise]) for rise in rises]


def window_limit(size, allowed):
    """The fewest failures in a window that chance reaches no more often than is allowed."""
    for count in range(int(size * BASELINE) + 2, size):
        exactly = math.comb(size, count) * BASELINE**count * (1 - BASELINE) ** (size - count)
        # How often a scan statistic first reaches a high count (Alm's approximation).
        if (count / size - BASELINE) * exactly * CHECKS * MONTH <= allowed:
            return count
    raise ValueError("no limit is that rare")


def window_alarms(size, limit, rates, chance):
    """The positions at which a window reaches its limit. Each rate lasts for some conversations."""
    failures, start, armed = deque(), 0, True
    for length, rate in rates:
        position = start
        for gap in gaps(chance, rate):
            position += gap + 1
            if position > start + length:
                break
            failures.append(position)
            while failures[0] <= position - size:
                failures.popleft()
            # One excursion is one incident, however often it dips below the limit.
            armed |= len(failures) <= size * BASELINE + 1
            if armed and len(failures) >= limit:
                armed = False
                yield position
        start += length


def window_row(size, allowed, months=100):
    chance, limit = random.Random(size), window_limit(size, allowed)
    steady = [(CHECKS * MONTH * months, BASELINE)]
    false = sum(1 for _ in window_alarms(size, limit, steady, chance)) / months

    def delay(rise):
        alarms = window_alarms(size, limit, [(size, BASELINE), (10**9, rise)], chance)
        return next(position for position in alarms if position > size) - size

    means = [mean(delay(rise) for _ in range(300)) for rise in RISES]
    return f"Window of {size:,}, at {limit} failures", false, means


def bursty_false_incidents(months):
    """The whole detector, on traffic with everything but a regression in it."""
    stream = Stream(CHECKS, seed=1)
    chance = stream.random
    rates = [(0, 0.01, 0.05, 0.05, 0.2)[n % 5] for n in range(CHECKS)]
    started = time.process_time()
    for day in range(30 * months):
        # A tenth of the days have five times the traffic, and all of it comes in office hours.
        calls = round(MONTH / 30 / 1.4 * (5 if chance.random() < 0.1 else 1))
        for call in range(calls):
            at = MONDAY + timedelta(days=day, hours=9 + 8 * call / calls)
            # A release a week, after a day on a tenth of the traffic.
            release = str((day + (chance.random() < 0.1)) // 7)
            stream.add(*rates, at=at, caller=f"{day}/{call}", release=release)
            if chance.random() < 0.001:
                retries = chance.randrange(3, 30)
                stream.feed(retries, 1, *rates[1:], at=at, caller="retrying", release=release)
    each = (time.process_time() - started) / stream.detector.sequence
    return len(stream.detections) / months, each, len(stream.detector.dump())


def fragmented_false_incidents(months):
    """The worst case for the tests within versions: all three dimensions split the traffic."""
    stream = Stream(CHECKS, seed=2)
    pick = stream.random.randrange
    for n in range(MONTH * months):
        prompt = f"{n // 3000}.{pick(5)}"
        stream.add(BASELINE, release=str(n // 667), model=str(pick(2)), prompt=prompt)
    return len(stream.detections) / months


def canary_delay(rise, seeds=40):
    found, named = [], 0
    for seed in range(seeds):
        stream = Stream(seed=seed, false_incidents_per_month=5 / (CHECKS + 1))
        stream.feed(5000, BASELINE, release="old")
        while not stream.detections:
            is_canary = stream.random.random() < 0.1
            stream.add(rise if is_canary else BASELINE, release="new" if is_canary else "old")
        found.append(stream.detector.sequence - 5000)
        named += [suspect.value for suspect in stream.detections[0].suspects[:1]] == ["new"]
    return f"{mean(found):,.0f} conversations; named first in {named} of {seeds}"


def airline_rows(seeds=100):
    airline = Airline(read_conversations(AIRLINE))
    good, worse = airline.GOOD, airline.WORSE
    before = (600, [("1", good)])
    for label, after in (
        ("each on a third of the traffic", [("1", good), ("2", good), ("1", worse)]),
        ("the release on all of it, the model on half", [("2", good), ("2", worse)]),
    ):
        runs = [airline.backtest(seed, before, (300, after)).detections for seed in range(seeds)]
        firsts = [[s.value for s in detection.suspects[:1]] for run in runs for detection in run]
        yield (
            f"A worse model and a harmless release, {label}",
            f"caught in {sum(map(bool, runs))} of {seeds} seeds; "
            f"{firsts.count([worse])} of {len(firsts)} incidents name the model first",
        )
    mixed = [("1", model) for model in airline.by_model]
    false = sum(len(airline.backtest(seed, (2000, mixed)).detections) for seed in range(seeds))
    yield "All seven models, no change", f"{false} incidents in {seeds * 2000 / MONTH:.0f} months"


def print_production(seeds=range(1000, 1016)):
    print("\n| Traffic like production | Labelled | Unlabelled |\n|---|--:|--:|")
    for label, some, days, per_month in (
        ("False incidents a month", seeds, 60, MONTH),
        ("The same at 200,000 a month", seeds[:4], 30, 10 * MONTH),
    ):
        labelled = production.false_incidents(True, some, days, 0, per_month=per_month)
        unlabelled = production.false_incidents(False, some, days, 7, per_month=per_month)
        print(f"| {label} | {labelled:.2f} | {unlabelled:.2f} |", flush=True)
    runs = [[production.delays(labelled, seed) for seed in seeds] for labelled in (True, False)]
    for name in runs[0][0]:
        cells = []
        for found in runs:
            caught = [each[name] for each in found if each[name]]
            cells.append(f"{median(caught):,.0f} ({len(caught)} of {len(found)})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_row(label, false, means):
    cells = [f"{value:,.0f}" if value >= 20 else f"{value:.1f}" for value in means]
    print(f"| {label} | {false if isinstance(false, str) else f'{false:.2f}'} |", end=" ")
    print(" | ".join(cells), "|", flush=True)


def main():
    print("| Rule | False incidents a month | To 10% | To 20% | To 90% |\n|---|--:|--:|--:|--:|")
    ours = false_incidents(BASELINE, MONTH, months=150)
    print_row("tracetwin, from 5%", ours, delays(BASELINE, RISES))
    print_row("tracetwin, calls with times", "", delays(BASELINE, RISES, timed=True))
    for size in (50, 200, 1000):
        print_row(*window_row(size, allowed=1))
    print_row("tracetwin, 5,000 of history", "", delays(BASELINE, RISES, history=5000))
    million = false_incidents(BASELINE, 10**6, months=4)
    print_row("tracetwin, a million a month", million, delays(BASELINE, RISES, volume=10**6))
    print_row("tracetwin, from 0%", 0, delays(0, RISES, baselines=1, trials=200))

    print("\n| Setting | Result |\n|---|---|")
    for rate, months in ((0.01, 150), (0.2, 30), (0.5, 15)):
        false = false_incidents(rate, MONTH, months)
        print(f"| Steady at {rate:.0%}, {months} months | {false:.2f} false incidents a month |")
    false, each, size = bursty_false_incidents(months := 12)
    print(f"| Bursty, with releases and retries, {months} months | {false:.2f} a month |")
    print(
        f"| Cost of that for 20 checks | {each * 1e6:.0f} µs each, {size / 1000:.0f} kB of state |"
    )
    false = fragmented_false_incidents(months)
    print(f"| A release a day, two models, five prompts, {months} months | {false:.2f} a month |")
    short = delays(BASELINE, (0.3, 0.9), history=300, baselines=200, trials=1)
    print(f"| Only 300 of history at 5% | to 30% in {short[0]:.0f}, to 90% in {short[1]:.1f} |")
    print(f"| A canary on a tenth of the traffic, 5% to 20% | {canary_delay(0.2)} |")
    for label, result in airline_rows() if AIRLINE.exists() else ():
        print(f"| {label} | {result} |", flush=True)
    print_production()


if __name__ == "__main__":
    main()
