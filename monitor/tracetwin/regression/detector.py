"""The detector: a state machine that takes one conversation at a time, and knows no clock.

The daemon and `backtest` share it. What it finds depends only on the conversations and their
order, not on where it was saved and loaded.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import ceil, log
from typing import Self

import msgspec
import zstandard
from msgspec import Struct, field

from tracetwin.regression.arrivals import Arrivals
from tracetwin.regression.callers import RecentCaller, RecentCallers
from tracetwin.regression.check_watches import CheckWatches, count, uncount
from tracetwin.regression.incidents import Detection
from tracetwin.regression.lapse_watch import LapseWatch
from tracetwin.regression.observation import Observation
from tracetwin.regression.pauses import Pauses
from tracetwin.regression.rate_watch import RateWatch
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.timeline import LENGTH, TrafficTimeline
from tracetwin.regression.traits import VERSIONS, Trait, is_kind
from tracetwin.regression.volume import Volume
from tracetwin.regression.watch import DetectorStep, Watch
from tracetwin_evaluators.check import Check

_FEWEST_CHECKS = 5  # A small suite is quick enough without spending the whole budget.
_LAPSES_EVERY = 10
_INCOMPLETE = ""  # What lost evidence is counted under, since no check has this name.
_BEFORE_THE_FIRST = 3600  # Seconds by which a conversation may precede the first one observed.
HISTORY_AFTER = timedelta(days=1)
"""A conversation that is read so long after later ones is history."""


class Detector(Struct):
    sequence: int = 0
    """Of the last conversation observed."""
    checks: dict[str, CheckWatches] = {}
    tools: dict[str, LapseWatch] = {}
    incomplete: RateWatch = field(
        default_factory=lambda: RateWatch(kind="incomplete", subject=_INCOMPLETE)
    )
    timeline: TrafficTimeline = field(default_factory=TrafficTimeline)
    volume: Volume = field(default_factory=Volume)
    callers: RecentCallers = field(default_factory=RecentCallers)
    arrivals: Arrivals = field(default_factory=Arrivals)
    pauses: Pauses = field(default_factory=Pauses)
    period: tuple[float, float] | None = None
    """The first and the latest time observed."""

    def dump(self) -> bytes:
        return zstandard.compress(msgspec.json.encode(self, enc_hook=TrafficTimeline.dump), 1)

    @classmethod
    def load(cls, dumped: bytes) -> Self:
        data = zstandard.decompress(dumped)
        return msgspec.json.decode(
            data, type=cls, dec_hook=lambda _, value: TrafficTimeline.load(value)
        )

    def watches(self) -> Iterator[Watch]:
        for watches in self.checks.values():
            yield from watches
        yield from self.tools.values()
        yield self.incomplete

    @property
    def detections(self) -> list[Detection]:
        """Those that are open."""
        return [watch.detection for watch in self.watches() if watch.detection]

    def is_watching(self, check: Check) -> bool:
        """False for a check that is new, or has been edited since it was first watched."""
        if (watches := self.checks.get(check.name)) is None:
            return False
        return (watches.version, watches.is_critical) == (
            check.version,
            check.severity == "critical",
        )

    def watch_check(self, check: Check) -> None:
        self.checks[check.name] = CheckWatches.new(check)

    def abandon(self) -> None:
        """Drop open detections but keep their baselines, so that what is still wrong reopens."""
        for watch in self.watches():
            if isinstance(watch, RateWatch):
                watch.abandon(self.timeline)
            watch.detection = None

    def observe(
        self,
        sequence: int,
        observation: Observation,
        settings: DetectionSettings,
        now: datetime | None = None,
    ) -> list[Detection]:
        """Return the detections that this conversation opened, worsened or resolved.

        History that is read after newer traffic is no news. `now` keeps a sender's wrong clock
        from making history of everything.
        """
        self.sequence = sequence
        if observation.at:
            self.volume.add(observation.at)
        is_early, is_late = self._place(observation.at, now)
        if is_early and is_late:
            return []
        self._enter(sequence, observation, is_early or is_late)
        step = self._step(sequence, observation, settings, is_early or is_late)
        caller = self._caller(observation, step)
        for name, outcome in observation.outcomes:
            self.checks[name].add(outcome, caller, step)
        for name in observation.resting:
            self.checks[name].add_resting(caller, step)
        lost, watch = not observation.complete, self.incomplete
        count(_INCOMPLETE, lost, self._losing, step)
        if not (step.is_late or (caller and caller.is_retrying(_INCOMPLETE, lost, watch.baseline))):
            watch.add(lost, step)
        if sequence % _LAPSES_EVERY == 0:
            self._look_for_lapses(step)
        return step.changed

    def add_late_failures(
        self, sequence: int, observation: Observation, settings: DetectionSettings
    ) -> list[Detection]:
        """Take the final verdicts of a conversation that might have gone on, and did not."""
        step = self._step(sequence, observation, settings, is_late=False)
        resting = self.timeline.resting
        for name, outcome in observation.outcomes:
            if resting.get(name, 0) & step.bit and name not in observation.resting:
                resting[name] &= ~step.bit
                if outcome == "fail":
                    self.checks[name].add_late_failure(step)
        return step.changed

    def withdraw(self, sequence: int) -> list[Detection]:
        """Take back a conversation that has turned out to go on, or to be part of another.

        Returns the detections that lose a failure by it.
        """
        timeline, bit = self.timeline, self.timeline.bit(sequence)
        hits = [name for name, members in timeline.hit.items() if members & bit]
        resting = [name for name, members in timeline.resting.items() if members & bit]
        self.callers.withdraw(sequence, {*hits, *resting})
        for watches in self.checks.values():
            watches.withdraw(sequence, timeline)
        uncount(_INCOMPLETE, sequence, self._losing, timeline)
        self.incomplete.withdraw(sequence, timeline)
        timeline.withdraw(sequence)
        return [
            detection
            for name in hits
            for detection in (self.checks[name].failing if name in self.checks else self._losing)
        ]

    def close_unfounded(self, weakened: list[Detection]) -> list[Detection]:
        """End those of these detections whose withdrawn failures did not come back."""
        return [
            watch.end_unfounded(self.sequence)
            for watch in self.watches()
            if watch.detection
            and watch.detection in weakened
            and watch.is_unfounded(watch.detection)
        ]

    @property
    def _losing(self) -> list[Detection]:
        """The detection of incomplete conversations, if one is open."""
        return [self.incomplete.detection] if self.incomplete.detection else []

    def _place(self, at: datetime | None, now: datetime | None) -> tuple[bool, bool]:
        """Whether a time lies well before all that was observed, and well before the latest."""
        if at is None:
            return False, False
        moment = min(at, now or at).timestamp()
        first, latest = self.period or (moment, moment)
        self.period = first, max(latest, moment)
        return moment < first - _BEFORE_THE_FIRST, moment < latest - HISTORY_AFTER.total_seconds()

    def _enter(self, sequence: int, observation: Observation, is_late: bool) -> None:
        timeline = self.timeline
        timeline.advance(sequence, keep_one_in=ceil(self.volume.per_month / LENGTH))
        bit = timeline.bit(sequence)
        for trait in observation.every_trait:
            timeline.add_trait(trait, bit)
            if trait[0] == "release":
                self.arrivals.add(trait[1], sequence)
        timeline.seen |= bit
        if observation.complete and not is_late:
            timeline.complete |= bit

    def _step(
        self, sequence: int, observation: Observation, settings: DetectionSettings, is_late: bool
    ) -> DetectorStep:
        timeline, versions, kinds = self.timeline, {}, {}
        for trait in observation.every_trait:
            dimension, value = trait
            if dimension in VERSIONS and (dimension != "prompt" or self._is_common(trait)):
                versions[":".join(trait)] = trait
            elif is_kind(dimension):
                kinds[dimension] = value
        rates = max(len(self.checks) + 1, _FEWEST_CHECKS)
        rarity = log(rates * self.volume.per_month / settings.false_incidents_per_month)
        bit = timeline.bit(sequence)
        return DetectorStep(
            sequence, bit, is_late, versions, kinds, rarity, timeline, self.arrivals, settings
        )

    def _caller(self, observation: Observation, step: DetectorStep) -> RecentCaller | None:
        if not observation.caller or step.is_late:
            return None
        new_release = None
        if observation.caller in self.callers.recent:
            for dimension, value in step.versions.values():
                members = self.timeline.having((dimension, value))
                if dimension == "release" and self.timeline.is_newcomer(members):
                    new_release = value, members.bit_count()
        return self.callers.visit(observation.caller, step.sequence, new_release)

    def _is_common(self, prompt: Trait) -> bool:
        """A prompt that is written anew for each caller is no version."""
        lately = self.timeline.since(self.sequence - 100)
        return (self.timeline.having(prompt) & lately).bit_count() >= 5

    def _look_for_lapses(self, step: DetectorStep) -> None:
        timeline = self.timeline
        lately = timeline.since(step.sequence - _LAPSES_EVERY)
        newcomers = {
            (dimension, value): members
            for dimension in ("release", "model")
            for value, members in timeline.traits.get(dimension, {}).items()
            if members & lately and timeline.is_newcomer(members)
        }
        for name, watches in self.checks.items():
            if not (watches.errors.detection or watches.is_for_a_release):
                applying = timeline.applied.get(name, 0) | timeline.resting.get(name, 0)
                watches.applying.look(applying, newcomers, step)
        called = timeline.traits.get("tool", {})
        self.tools = {
            tool: watch for tool, watch in self.tools.items() if watch.detection or tool in called
        }
        for tool in called:
            if tool not in self.tools:
                self.tools[tool] = LapseWatch(kind="tool_unused", subject=tool)
        for tool, watch in self.tools.items():
            watch.look(called.get(tool, 0), newcomers, step)
