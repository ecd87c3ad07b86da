"""Carries what the detector knows over to checks that were edited or renamed.

An edit changes the measure and not the agent, so an incident lasts if its conversations still fail.
"""

from collections.abc import Mapping, Sequence

from tracetwin.regression.causes import suspect
from tracetwin.regression.check_watches import CheckWatches
from tracetwin.regression.detector import Detector
from tracetwin.regression.incidents import Detection
from tracetwin.regression.rates import Rate
from tracetwin.regression.rise import SHORTEST_BASELINE, smallest_rise
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.timeline import TrafficTimeline
from tracetwin_evaluators.check import Check

History = list[tuple[int, bool | None]]
"""The sequence of each stored conversation that a check applies to, and whether it fails.

None is for one that fails unless it goes on.
"""


def former_names(
    detector: Detector, checks: Sequence[Check], histories: Mapping[str, History]
) -> dict[str, str]:
    """By check: its name when it was last watched. A new check has none."""
    former = {check.name: check.name for check in checks if check.name in detector.checks}
    gone = {name: watches for name, watches in detector.checks.items() if name not in former}
    for check in (check for check in checks if check.name not in former):
        likeness = {
            name: 2 * (watches.version == check.version)
            + _shared_failures(watches, histories.get(check.name, []), detector.timeline)
            for name, watches in gone.items()
        }
        if likeness and likeness[name := max(likeness, key=likeness.__getitem__)] >= 0.5:
            former[check.name] = name
            del gone[name]
    return former


def rename(detector: Detector, former: str, name: str) -> None:
    detector.checks[name] = watches = detector.checks.pop(former)
    detector.timeline.rename_watch(former, name)
    for watch in watches:
        watch.subject = name
        if watch.detection:
            watch.detection.subject = name


def revise(
    detector: Detector,
    check: Check,
    history: History | None,
    regressions: Sequence[range],
    settings: DetectionSettings,
) -> list[Detection]:
    """Watch a check's present version, and return the detections that have no meaning for it.

    `history` is None if the check can't be run again, and its `regressions` are no baseline.
    """
    name, timeline = check.name, detector.timeline
    old = detector.checks.get(name) or CheckWatches.new(check)
    if name in detector.checks and old.version == check.version:
        old.is_critical = check.severity == "critical"
        ended = [old.critical] if old.critical.detection and not old.is_critical else []
        return [watch.close(detector.sequence, "edited") for watch in ended]
    detector.checks[name] = new = CheckWatches.new(check)
    resting = timeline.resting.get(name, 0) if history is None else 0
    timeline.rename_watch(name, None)
    timeline.resting[name] = resting
    # What came before an accepted rise, or a lasting improvement, is no baseline either.
    baseline = _learn(name, history or [], [range(old.failures.adopted_at), *regressions], timeline)
    new.failures.rebase(baseline)
    new.failures.tolerated = old.failures.tolerated
    new.failures.adopted_at = old.failures.adopted_at
    for before, watch in zip(old, new, strict=True):
        if (detection := before.detection) and detection in old.failing:
            is_critical_no_more = detection.kind == "critical" and not new.is_critical
            if not is_critical_no_more and (
                history is None or _lasts(detection, baseline, timeline, settings)
            ):
                watch.detection, before.detection = detection, None
    if new.failures.detection:
        new.failures.rebase(Rate())
        timeline.counted[name] |= timeline.applied[name] & timeline.since(
            new.failures.detection.began
        )
    if new.ceiling.detection:
        new.ceiling.hits, new.ceiling.total = old.ceiling.hits, old.ceiling.total
    return [watch.close(detector.sequence, "edited") for watch in old if watch.detection]


def remove(detector: Detector, name: str) -> list[Detection]:
    """Forget a check, and return the detections that end with it."""
    detector.timeline.rename_watch(name, None)
    return [w.close(detector.sequence, "edited") for w in detector.checks.pop(name) if w.detection]


def _learn(
    name: str, history: History, regressions: Sequence[range], timeline: TrafficTimeline
) -> Rate:
    baseline = Rate()
    for sequence, failed in history:
        bit = timeline.bit(sequence) & timeline.seen
        if failed is None:
            timeline.resting[name] |= bit
            continue
        timeline.applied[name] |= bit
        timeline.hit[name] |= bit * failed
        if bit and not any(sequence in regression for regression in regressions):
            baseline += Rate(failed, 1)
            timeline.counted[name] |= bit
            timeline.usual[name] |= bit
    return baseline


def _lasts(
    detection: Detection, baseline: Rate, timeline: TrafficTimeline, settings: DetectionSettings
) -> bool:
    """Whether the new version finds the trouble too. If so, the figures become its own."""
    name = detection.subject
    after = timeline.shown_rate(name, timeline.since(detection.began))
    if not after.hits:
        return False
    suspects = [suspect(timeline, name, each.trait, detection.began) for each in detection.suspects]
    if detection.kind == "failure_rate":
        before = baseline if baseline.total >= SHORTEST_BASELINE else detection.before
        worst = max([after.value, *(each.rate.value for each in suspects[:1])])
        if worst < smallest_rise(before.value, settings):
            return False
        detection.before = before
    detection.after, detection.suspects = after, suspects
    return True


def _shared_failures(watches: CheckWatches, history: History, timeline: TrafficTimeline) -> float:
    """The share of the failures in its open detections that another check fails too."""
    if not watches.failing:
        return 0
    began = min(detection.began for detection in watches.failing)
    failures = timeline.hit.get(watches.failures.subject, 0) & timeline.since(began)
    shared = sum(bool(timeline.bit(sequence) & failures) for sequence, failed in history if failed)
    return shared / max(failures.bit_count(), 1)
