"""All that is watched about one check."""

from collections.abc import Iterator
from typing import Self

from msgspec import Struct

from tracetwin.regression.callers import RecentCaller
from tracetwin.regression.incidents import Detection
from tracetwin.regression.lapse_watch import LapseWatch
from tracetwin.regression.limit_watches import CeilingWatch, CriticalWatch
from tracetwin.regression.rate_watch import RateWatch
from tracetwin.regression.rates import Rate
from tracetwin.regression.timeline import TrafficTimeline
from tracetwin.regression.watch import DetectorStep, Watch
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.verdict import Outcome

_ERROR_CEILING = 0.05
_ONE = {False: Rate(0, 1), True: Rate(1, 1)}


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
    overtaken_by: int = 0
    """The passes that came while the latest failure to be added late was not yet certain."""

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

    @property
    def failing(self) -> list[Detection]:
        """The open detections that are about its failures."""
        return [w.detection for w in (self.failures, self.critical, self.ceiling) if w.detection]

    def add(self, outcome: Outcome, caller: RecentCaller | None, step: DetectorStep) -> None:
        if self.errors.detection:
            self.errors.detection.after += _ONE[outcome == "error"]
        self.errors.add(outcome == "error", _ERROR_CEILING, step)
        if outcome != "pass" and outcome != "fail":
            return
        failed, failures = outcome == "fail", self.failures
        self._count(failed, step)
        # Most callers are new and most verdicts pass, which leaves nothing to note.
        is_retry = (
            caller
            and (failed or caller.hits)
            and caller.is_retrying(failures.subject, failed, failures.baseline)
        )
        if not (step.is_late or is_retry):
            self._test(failed, step)

    def add_resting(self, caller: RecentCaller | None, step: DetectorStep) -> None:
        """It fails unless it goes on. Whether it is a retry rests on the calls before it."""
        name, timeline = self.failures.subject, step.timeline
        timeline.resting[name] |= step.bit
        if caller and caller.is_retrying(name, True, self.failures.baseline):
            timeline.retries[name] |= step.bit

    def add_late_failure(self, step: DetectorStep) -> None:
        """`step` is of an earlier conversation, which has turned out to be over.

        When traffic stops, the last of these come with no passes between them, so the ceiling's
        window is given the passes that they first stood among once more.
        """
        name, timeline = self.failures.subject, step.timeline
        self._count(True, step)
        if not timeline.retries.get(name, 0) & step.bit:
            passes = timeline.rate(name, timeline.since(step.sequence)).misses.hits
            self.ceiling.total += max(0, self.overtaken_by - passes)
            self.overtaken_by = passes
            self._test(True, step)

    def withdraw(self, sequence: int, timeline: TrafficTimeline) -> None:
        name, bit = self.failures.subject, timeline.bit(sequence)
        uncount(name, sequence, self.failing, timeline)
        self.failures.withdraw(sequence, timeline)
        if timeline.rate(name, bit).total:
            self.ceiling.withdraw(sequence)
        if timeline.shown_rate(name, bit).total:
            self.critical.withdraw(sequence, timeline)

    def _count(self, failed: bool, step: DetectorStep) -> None:
        has_detection = self.failures.detection or self.critical.detection or self.ceiling.detection
        count(self.failures.subject, failed, self.failing if has_detection else [], step)
        if self.is_critical:
            self.critical.add(failed, step)

    def _test(self, failed: bool, step: DetectorStep) -> None:
        failures = self.failures
        failures.add(failed, step)
        ceiling = step.settings.ceilings.get(failures.subject, step.settings.ceiling)
        if ceiling is None:
            if self.ceiling.detection:
                self.ceiling.resolve(step, "edited")
        elif self.ceiling.detection or not failures.detection:
            self.ceiling.add(failed, ceiling, step)
        else:
            self.ceiling.hits.clear()  # These failures have their incident already.


def count(watch: str, hit: bool, detections: list[Detection], step: DetectorStep) -> None:
    """Every verdict is in the figures that people see, whether or not the tests take it."""
    timeline = step.timeline
    timeline.applied[watch] |= step.bit
    if hit:
        timeline.hit[watch] |= step.bit
    for detection in detections:
        if step.sequence >= detection.began:
            _change(detection, _ONE[hit], step.bit, timeline)


def uncount(
    watch: str, sequence: int, detections: list[Detection], timeline: TrafficTimeline
) -> None:
    bit = timeline.bit(sequence)
    for detection in detections:
        if sequence >= detection.began:
            _change(detection, Rate() - timeline.shown_rate(watch, bit), bit, timeline)


def _change(detection: Detection, change: Rate, bit: int, timeline: TrafficTimeline) -> None:
    detection.count(change, lambda trait: change if timeline.having(trait) & bit else Rate())
