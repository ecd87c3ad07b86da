"""Conversations that were observed at a pause, and again once they had gone on or were over."""

from collections import deque
from datetime import timedelta

import pytest

from tests.support.streams import MONDAY, Stream
from tracetwin.regression.observation import Observation
from tracetwin.regression.rates import Rate


def pausing(stream, count, rate, lag=10, breaks_first=False):
    """Each call is observed again, `lag` calls later. Only then, as a rule, may it have failed."""
    paused = deque()
    for n in range(count + lag):
        if n < count:
            caller, fails = str(stream.detector.sequence), stream.random.random() < rate
            stream.add(fails and breaks_first, caller=caller)
            paused.append((stream.detector.sequence, caller, fails))
        if n >= lag:
            sequence, caller, fails = paused.popleft()
            stream.detector.withdraw(sequence)
            stream.add(fails, caller=caller)
    return stream


def rest_and_fail(stream, callers):
    resting = []
    for caller in callers:
        seen = Observation((("c0", "skip"),), caller=caller, resting=("c0",))
        stream.observe(seen)
        resting.append((stream.detector.sequence, Observation((("c0", "fail"),), caller=caller)))
    for each in resting:
        stream.detector.add_late_failures(*each, stream.settings)
    return stream.detector


def test_a_call_that_goes_on_is_no_retry_of_itself():
    stream = pausing(Stream(), 600, 0.1, breaks_first=True)
    timeline = stream.detector.timeline
    assert timeline.rate("c0", -1) == timeline.shown_rate("c0", -1)
    assert not stream.detections
    assert pausing(stream, 200, 0.4, lag=1, breaks_first=True).detections


def test_passes_that_are_taken_back_are_no_recovery():
    for seed in range(3):
        stream = pausing(Stream(seed=seed).feed(1000, 0.05), 1200, 0.2)
        assert [each.resolved for each in stream.detections] == [None]


def test_nor_do_they_dilute_a_ceiling():
    (detection,) = pausing(Stream(ceiling=0.5), 150, 0.9, lag=1).detections
    assert detection.kind == "ceiling"


def test_nor_do_they_count_towards_the_end_of_a_critical_detection():
    stream = Stream(severity="critical").feed(1, 1)
    assert pausing(stream, 99, 0).detections[0].resolved is None
    assert stream.feed(1, 0).detections[0].resolved


def test_nor_does_history_that_is_read_late():
    stream = Stream(severity="critical").feed(1, 1, at=MONDAY)
    assert stream.feed(200, 0, at=MONDAY - timedelta(hours=5)).detections[0].resolved is None


def test_one_caller_who_keeps_leaving_early_is_retrying_and_many_are_a_rise():
    detector = rest_and_fail(Stream().feed(1000, 0.05), ["one"] * 25)
    assert not detector.detections
    assert detector.timeline.shown_rate("c0", detector.timeline.since(1001)) == Rate(25, 25)
    assert rest_and_fail(Stream().feed(1000, 0.05), map(str, range(25))).detections


def leaving_early(stream, count, rate, lag=200):
    """A day's calls. Those that fail are known to do so only `lag` calls later, or at its end."""
    resting, failed = deque(), Observation((("c0", "fail"),))
    for n in range(count + lag):
        if n < count:
            rests = stream.random.random() < rate
            outcome = "c0", "skip" if rests else "pass"
            stream.observe(Observation((outcome,), resting=("c0",) * rests))
            resting += [(n + lag, stream.detector.sequence)] * rests
        if resting and resting[0][0] <= n:
            stream.detector.add_late_failures(resting.popleft()[1], failed, stream.settings)


@pytest.mark.parametrize(
    ("kind", "settings", "usual"),
    [
        ("failure_rate", {}, 300),
        ("critical", {"severity": "critical"}, 0),
        ("ceiling", {"ceiling": 0.2}, 0),
    ],
)
def test_passes_that_are_known_before_the_failures_among_them_are_no_recovery(
    kind, settings, usual
):
    stream = Stream(**settings).feed(usual, 0.05).feed(60, 0.5)
    (detection,) = stream.detections
    leaving_early(stream, 400, 0.4)
    assert (detection.kind, detection.resolved) == (kind, None)
    leaving_early(stream, 600, 0.03 * bool(usual))
    assert detection.resolution == "recovered"


def test_a_call_that_rested_and_was_then_excused_holds_up_no_recovery():
    stream = Stream(severity="critical").feed(1, 1)
    stream.observe(Observation((("c0", "skip"),), resting=("c0",)))
    assert stream.feed(120, 0).detections[0].resolved is None
    stream.detector.add_late_failures(2, Observation((("c0", "skip"),)), stream.settings)
    assert stream.feed(1, 0).detections[0].resolved
