"""Seeded streams of verdicts for the detector, and resampled real conversations."""

import random
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from tracetwin.regression.backtest import run_backtest
from tracetwin.regression.detector import Detector
from tracetwin.regression.observation import Observation
from tracetwin.regression.settings import DetectionSettings
from tracetwin_evaluators.registry import parse_check
from tracetwin_evaluators.suite import Suite
from tracetwin_evaluators.verdict import Report

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)
AT_20_000_A_MONTH = timedelta(days=30) / 20_000


class Stream:
    """A detector of checks named c0, c1 and so on, and every detection that it has opened."""

    def __init__(self, checks=1, seed=0, severity="warning", **settings):
        self.random, self.settings = random.Random(seed), DetectionSettings(**settings)
        self.detector, self.detections = Detector(), []
        self.spacing = None
        """The time between conversations that are given none."""
        for n in range(checks):
            check = {"name": f"c{n}", "type": "MaxTurns", "max": 1, "severity": severity}
            self.detector.watch_check(parse_check(check))

    def add(self, *rates, traits=(), at=None, caller=None, complete=True, **versions):
        """One conversation. A rate is a check's chance to fail, or an outcome; the last repeats."""
        outcomes = tuple(
            (name, self._outcome(rates[min(n, len(rates) - 1)]))
            for n, name in enumerate(self.detector.checks)
        )
        if self.spacing and not at:
            at = MONDAY + self.spacing * self.detector.sequence
        traits = (*traits, *versions.items())
        self.observe(Observation(outcomes, traits, at, caller, complete))

    def observe(self, observation):
        changed = self.detector.observe(self.detector.sequence + 1, observation, self.settings)
        self.detections += [f for f in changed if f.opened == self.detector.sequence]

    def feed(self, count, *rates, **details):
        for _ in range(count):
            self.add(*rates, **details)
        return self

    def delay(self, *rates, limit=50_000, **details):
        """How many more conversations it takes to open a detection."""
        known, start = len(self.detections), self.detector.sequence
        while len(self.detections) == known and self.detector.sequence - start < limit:
            self.add(*rates, **details)
        return self.detector.sequence - start

    def _outcome(self, rate):
        if isinstance(rate, str):
            return rate
        return "fail" if self.random.random() < rate else "pass"


class Airline:
    """The public conversations of seven models, drawn again with fresh ids, callers and times."""

    GOOD, WORSE = "claude-sonnet-4-5", "qwen2.5-7b"
    CHECKS = (
        {"type": "ArgsGrounded"},
        {"type": "NoLoops"},
        {"type": "MaxTurns", "max": 10},
        {"name": "no-errors", "type": "Rule", "tool_name": "*", "require": "error == null"},
        {
            "type": "PrecededBy",
            "tool_name": ["cancel_reservation", "update_*", "book_reservation"],
            "earlier": ["get_reservation_details", "get_user_details"],
        },
    )

    def __init__(self, conversations):
        self.checks = Suite([parse_check(check) for check in self.CHECKS]).checks
        self.by_model, self._verdicts = {}, {}
        for conversation in conversations:
            self.by_model.setdefault(conversation.release, []).append(conversation)
            self._verdicts[id(conversation.steps)] = [c.run(conversation) for c in self.checks]

    def run(self, conversation, model):
        """As a suite would, without judging the same steps a thousand times."""
        return Report(self._verdicts[id(conversation.steps)])

    def language_of(self, conversation):
        return "en"

    def backtest(self, seed, *phases):
        """A phase is a length and the (release, model) pairs that share its traffic."""
        chance, stream, at = random.Random(seed), [], MONDAY
        for length, versions in phases:
            for _ in range(length):
                release, model = chance.choice(versions)
                at += AT_20_000_A_MONTH * chance.expovariate(1)
                stream.append(
                    replace(
                        chance.choice(self.by_model[model]),
                        id=f"call-{len(stream)}",
                        user_id=f"caller-{chance.randrange(10**6)}",
                        ended_at=at,
                        release=release,
                        model=model,
                    )
                )
        return run_backtest(stream, self, DetectionSettings())
