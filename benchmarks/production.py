"""Traffic shaped like production, for the whole detector.

Five intents fail each check at rates of their own, and their mix swings at night and at weekends.
Callers ring again or retry, some share an id, some pause and go on, and a release goes out every
week after a day as a canary. None of that is a regression.
"""

import math
from collections import deque
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta

from tests.support.streams import MONDAY, Stream
from tracetwin.regression import edits
from tracetwin.regression.observation import Observation
from tracetwin_evaluators.registry import parse_check

RATES = (0.01, 0.03, 0.08, 0.15, 0.25)
MIXES = {
    "day": (45, 30, 15, 6, 4),
    "night": (8, 10, 17, 25, 40),
    "weekend": (10, 15, 20, 35, 20),
}
CHECKS = 5


@dataclass
class Call:
    """What a scenario may change before the call is made."""

    rates: list
    caller: str
    release: str
    traits: list


class Production:
    """`zone` is the callers' hours from UTC. A `gradual` mix turns from day to night by degrees."""

    def __init__(self, seed, labelled, per_month=20_000, zone=0, gradual=False, **settings):
        self.stream = Stream(CHECKS, seed, **settings)
        self.labelled, self.per_month, self.zone, self.gradual = labelled, per_month, zone, gradual
        self.chance, self.calls = self.stream.random, 0
        self.hours = self.chance.uniform(0, 7 * 24)
        self.started, self.times = self.hours, [None]
        # The first check follows the mix in full. In the others the intents are ranked anyhow.
        self.rates = [RATES, *(self.chance.sample(RATES, len(RATES)) for _ in range(CHECKS - 1))]
        self._history = deque(maxlen=2000)
        self._paused, self._edited = deque(), 0

    @property
    def days(self):
        return (self.hours - self.started) / 24

    def run(self, days, *changes):
        end = self.hours + days * 24
        while self.hours < end:
            self._step(changes)

    def delay(self, days, *changes):
        """The calls until the first check has an incident, or None if it has none by then."""
        end, start = self.hours + days * 24, self.calls
        while self.hours < end:
            self._step(changes)
            if self.stream.detector.checks["c0"].failing:
                return self.calls - start
        return None

    def edit(self, number=0):
        """A new version of a check that judges as the old one did."""
        self._edited += 1
        check = parse_check({"name": f"c{number}", "type": "MaxTurns", "max": 1 + self._edited})
        detector = self.stream.detector
        history = [(at, outcomes[number][1] == "fail") for at, outcomes in self._history]
        regressions = [
            range(each.began, (each.resolved or detector.sequence) + 1)
            for each in self.stream.detections
            if each.subject == check.name
        ]
        return edits.revise(detector, check, history, regressions, self.stream.settings)

    def opened_after(self, days):
        since = self.started + days * 24
        return [each for each in self.stream.detections if self.times[each.opened] >= since]

    def _step(self, changes):
        chance, local = self.chance, self.hours + self.zone
        hour, is_weekend = local % 24, local // 24 % 7 >= 5
        night = (
            (1 + math.cos((hour - 2) / 12 * math.pi)) / 2 if self.gradual else not 7 <= hour < 21
        )
        busy = (1.45 - 0.9 * night) * (0.8 if is_weekend else 1.05)
        self.hours += chance.expovariate(self.per_month / 720 * busy)
        mix = "night" if chance.random() < night else "weekend" if is_weekend else "day"
        intent = chance.choices(range(len(RATES)), MIXES[mix])[0]
        who = chance.random()
        caller = "kiosk" if who < 0.03 else str(self.calls - chance.randrange(50) * (who < 0.13))
        release = str(int(self.days + (chance.random() < 0.1)) // 7)
        traits = [("label:channel", chance.choice("ab"))]
        traits += [("label:intent", str(intent))] * self.labelled
        call = Call([rates[intent] for rates in self.rates], caller, release, traits)
        for change in changes:
            change(call)
        self.calls += 1
        self._make(call)
        if chance.random() < 0.001:
            for _ in range(chance.randrange(3, 30)):
                self._make(Call([1, *call.rates[1:]], f"retrying {self.calls}", release, traits))
        if chance.random() < 0.001:
            # A blip: two calls in a row fail everything.
            for other in "ab":
                self._make(Call([1] * CHECKS, f"{other}{self.calls}", release, traits))
        while self._paused and self._paused[0][0] <= self.hours:
            _, sequence, call = self._paused.popleft()
            self.stream.detector.withdraw(sequence)
            self._make(call, may_pause=False)

    def _make(self, call, may_pause=True):
        stream, at = self.stream, MONDAY + timedelta(hours=self.hours)
        pauses = may_pause and self.chance.random() < 0.02
        outcomes = tuple(
            (f"c{n}", "fail" if not pauses and self.chance.random() < rate else "pass")
            for n, rate in enumerate(call.rates)
        )
        traits = (*call.traits, ("release", call.release))
        self.times.append(self.hours)
        stream.observe(Observation(outcomes, traits, at, call.caller))
        self._history.append((stream.detector.sequence, outcomes))
        if pauses:
            self._paused.append((self.hours + 0.25, stream.detector.sequence, call))


def odds_doubled(call):
    call.rates[0] = 2 * call.rates[0] / (1 + call.rates[0])


def fifteen_points_more(call):
    call.rates[0] += 0.15


def outage(call):
    call.rates[0] = 0.9


def release_with_one_id(call):
    call.rates[0], call.release, call.caller = 0.9, "bad", "web-widget"


def fallback(chance, share):
    """Calls that fall back on a second tool fail half the time."""

    def change(call):
        if chance.random() < share:
            call.rates[0] = 0.5
            call.traits.append(("tool", "fallback"))

    return change


def bad_canary(chance):
    def change(call):
        if chance.random() < 0.1:
            call.rates[0], call.release = call.rates[0] + 0.3, "bad"

    return change


def side_by_side(chance):
    def change(call):
        call.release = chance.choice(("good", "bad"))
        call.rates[0] = 0.2 if call.release == "bad" else 0.05

    return change


def false_incidents(labelled, seeds, days, after_days, **shape):
    """A month's worth. Each seed has callers in another time zone, and an edit every two weeks."""
    count = 0
    for seed in seeds:
        zone = (0, -8, 5.5, -5)[seed % 4]
        traffic = Production(seed, labelled, zone=zone, gradual=seed % 3 == 0, **shape)
        while traffic.days < days:
            traffic.run(min(14, days - traffic.days))
            traffic.edit(traffic.chance.randrange(CHECKS))
        count += len(traffic.opened_after(after_days))
    return count / len(seeds) / (days - after_days) * 30


def delays(labelled, seed, limit_days=4):
    """By regression: the calls until its incident, or None. Each follows the same two weeks."""
    settled = Production(seed, labelled, zone=-5)
    settled.run(14 + seed % 7, fallback(settled.chance, 0.05))
    while settled.stream.detector.detections:
        settled.run(0.1, fallback(settled.chance, 0.05))
    found = {}
    for name, change in (
        ("The odds of failing double", lambda chance: odds_doubled),
        ("15 points more", lambda chance: fifteen_points_more),
        ("90% fail", lambda chance: outage),
        ("A release sends one id for everybody, and fails 90%", lambda chance: release_with_one_id),
        ("A fallback tool goes from 5% to 70% of calls", lambda chance: fallback(chance, 0.7)),
        ("A canary on a tenth of the calls fails 30 points more", bad_canary),
    ):
        traffic = deepcopy(settled)
        usual, worse = fallback(traffic.chance, 0.05), change(traffic.chance)
        found[name] = traffic.delay(limit_days, usual, worse)
    fresh = Production(seed, labelled, zone=-5)
    found["Two releases from the start, at 5% and 20%"] = fresh.delay(
        limit_days, side_by_side(fresh.chance)
    )
    return found
