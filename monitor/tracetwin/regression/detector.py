"""The detector: a state machine that takes one conversation at a time, and knows no clock.

The daemon and `backtest` share it. What it finds depends only on the conversations and their
order, not on where it was saved and loaded.
"""

from collections.abc import Iterable, Iterator
from math import log
from typing import Self

import msgspec
import zstandard
from msgspec import Struct, field

from tracetwin.regression.incidents import Detection
from tracetwin.regression.lapse_watch import LapseWatch
from tracetwin.regression.limit_watches import CeilingWatch, CriticalWatch
from tracetwin.regression.observation import VERSIONS, Observation
from tracetwin.regression.rate_watch import RateWatch
from tracetwin.regression.rates import Rate
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.timeline import TrafficTimeline, Trait
from tracetwin.regression.volume import RecentCaller, RecentCallers, Volume
from tracetwin.regression.watch import DetectorStep, Watch
from tracetwin_evaluators.check import Check

_FEWEST_CHECKS = 5  # A small suite is quick enough without spending the whole budget.
_ERROR_CEILING = 0.05
_LAPSES_EVERY = 10
_INCOMPLETE = ""  # What lost evidence is counted under, since no check has this name.
_NEW_FOR = 2000  # Conversations of its own, after which a version is no longer a newcomer.


class CheckWatches(Struct):
    version: str
    is_critical: bool
    is_for_a_release: bool
    """Then it is meant to stop applying."""
    failures: RateWatch
    critical: CriticalWatch
    ceiling: CeilingWatch
    errors: CeilingWatch
    applying: LapseWatch

    @classmethod
    def new(cls, check: Check) -> Self:
        name = check.name
        return cls(
            check.version,
            check.severity == "critical",
            bool(check.release),
            RateWatch(kind="failure_rate", subject=name),
            CriticalWatch(kind="critical", subject=name),
            CeilingWatch(kind="ceiling", subject=name),
            CeilingWatch(kind="check_broken", subject=name),
            LapseWatch(kind="not_applying", subject=name),
        )

    def __iter__(self) -> Iterator[Watch]:
        return iter((self.failures, self.critical, self.ceiling, self.errors, self.applying))

    def add(self, name: str, failed: bool, caller: RecentCaller | None, step: DetectorStep) -> None:
        step.timeline.applied[name] |= step.bit
        if failed:
            step.timeline.hit[name] |= step.bit
        if self.is_critical:
            self.critical.add(failed, step)
            return
        # Most callers are new and most verdicts pass, which leaves nothing to note.
        if (
            caller
            and (failed or caller.hits)
            and caller.is_retrying(name, failed, self.failures.baseline)
        ):
            return
        self.failures.add(failed, step)
        ceiling = step.settings.ceilings.get(name, step.settings.ceiling)
        if ceiling is None:
            if self.ceiling.detection:
                self.ceiling.resolve(step, "edited")
        elif self.ceiling.detection or not self.failures.detection:
            self.ceiling.add(failed, ceiling, step)
        else:
            self.ceiling.hits.clear()  # These failures have their incident already.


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

    def watch_check(self, check: Check, history: Iterable[tuple[int, bool]] = ()) -> None:
        """`history` is its baseline: the sequence of each conversation, and whether it failed."""
        name, timeline, baseline = check.name, self.timeline, Rate()
        self.checks[name] = watches = CheckWatches.new(check)
        for sequence, failed in history:
            baseline += Rate(failed, 1)
            timeline.counted[name] |= timeline.bit(sequence)
            timeline.hit[name] |= timeline.bit(sequence) * failed
        watches.failures.rebase(baseline)

    def drop_check(self, name: str) -> list[Detection]:
        """Forget a check that was edited or removed, and return the detections that end."""
        for sets in (self.timeline.applied, self.timeline.counted, self.timeline.hit):
            sets.pop(name, None)
        return [w.close(self.sequence, "edited") for w in self.checks.pop(name) if w.detection]

    def abandon(self) -> None:
        """Drop open detections but keep their baselines, so that what is still wrong reopens."""
        for watch in self.watches():
            if watch.detection and isinstance(watch, RateWatch):
                self.timeline.counted[watch.subject] &= ~self.timeline.since(watch.detection.began)
                watch.rebase(watch.detection.before)
            watch.detection = None

    def observe(
        self, sequence: int, observation: Observation, settings: DetectionSettings
    ) -> list[Detection]:
        """Return the detections that this conversation opened, worsened or resolved."""
        step = self._enter(sequence, observation, settings)
        caller = self.callers.visit(observation.caller) if observation.caller else None
        for name, outcome in observation.outcomes:
            watches = self.checks[name]
            if outcome == "pass" or outcome == "fail":
                watches.add(name, outcome == "fail", caller, step)
            watches.errors.add(outcome == "error", _ERROR_CEILING, step)
        lost = not observation.complete
        if lost:
            self.timeline.hit[_INCOMPLETE] |= step.bit
        if not (caller and caller.is_retrying(_INCOMPLETE, lost, self.incomplete.baseline)):
            self.incomplete.add(lost, step)
        if sequence % _LAPSES_EVERY == 0:
            self._look_for_lapses(step)
        return step.changed

    def _enter(
        self, sequence: int, observation: Observation, settings: DetectionSettings
    ) -> DetectorStep:
        self.sequence, timeline = sequence, self.timeline
        timeline.advance(sequence)
        bit, versions = timeline.bit(sequence), {}
        for trait in observation.traits:
            timeline.add_trait(trait, bit)
            if trait[0] in VERSIONS and (trait[0] != "prompt" or self._is_common(trait)):
                versions[":".join(trait)] = trait
        if observation.complete:
            timeline.complete |= bit
        if observation.at:
            self.volume.add(observation.at)
        rates = max(len(self.checks) + 1, _FEWEST_CHECKS)
        rarity = log(rates * self.volume.per_month / settings.false_incidents_per_month)
        return DetectorStep(sequence, bit, versions, rarity, timeline, settings)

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
            if members & lately and members.bit_count() < _NEW_FOR and timeline.is_new(members)
        }
        for name, watches in self.checks.items():
            if not (watches.errors.detection or watches.is_for_a_release):
                watches.applying.look(timeline.applied.get(name, 0), newcomers, step)
        called = timeline.traits.get("tool", {})
        self.tools = {
            tool: watch for tool, watch in self.tools.items() if watch.detection or tool in called
        }
        for tool in called:
            if tool not in self.tools:
                self.tools[tool] = LapseWatch(kind="tool_unused", subject=tool)
        for tool, watch in self.tools.items():
            watch.look(called.get(tool, 0), newcomers, step)
