"""The detector on traffic that is no series of coin flips."""

from datetime import timedelta

import pytest

from benchmarks import production
from tests.monitor.regression.test_detector import canary, kinds, mixed, suspects
from tests.support.streams import MONDAY, Stream
from tracetwin.regression.detector import Detector
from tracetwin.regression.observation import Observation
from tracetwin.regression.rates import Rate
from tracetwin.regression.settings import DetectionSettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report


@pytest.mark.parametrize("labelled", [True, False])
def test_nights_and_weekends_do_not_page_and_a_regression_among_them_does(labelled):
    traffic = production.Production(0, labelled)
    traffic.run(16)
    assert traffic.opened_after(0 if labelled else 7) == []
    assert traffic.delay(1, production.fifteen_points_more) < 400


def test_heavy_traffic_remembers_a_rhythm_that_its_timeline_has_dropped():
    stream = Stream()
    for n in range(60_000):
        at = MONDAY + timedelta(hours=n / 600)
        stream.add(0.2 if at.hour < 6 else 0.08, at=at)
        if n == 600 * 24 * 3 - 1:
            learning = len(stream.detections)
    assert stream.detector.timeline.first > 600 * (24 * 2 + 6)
    assert len(stream.detections) == learning > 0


@pytest.mark.parametrize("trait", [("tool", "fallback"), ("sub-agent", "fallback")])
def test_a_shift_that_the_agent_or_its_tools_caused_is_a_regression(trait):
    stream = mixed(Stream(), 2000, 0.05, trait, hard=0.5)
    assert kinds(mixed(stream, 80, 0.7, trait, hard=0.5)) == [("failure_rate", "c0")]


def test_labels_that_come_with_a_bad_release_hide_nothing():
    stream = mixed(Stream(), 2000, 0.2, ("label:intent", "old"))
    assert stream.delay(0.35, traits=[("label:intent", "renamed")]) < 120


def test_only_tags_that_the_settings_name_are_kinds_of_call():
    def labels(**fields):
        settings = DetectionSettings(segments=("intent", "vip"))
        seen = Observation.of(Conversation("c", [], **fields), Report([]), settings)
        return dict(seen.traits)

    assert labels(tags=["intent:refund"]) == labels(metadata={"intent": "refund"}) != {}
    assert list(labels(tags=["fell-back", "vip"])) == ["label:vip"]


def test_a_placeholder_is_no_caller():
    for user, is_caller in (("Anonymous", False), ("u-17", True)):
        call = Conversation("c", [], user_id=user)
        assert bool(Observation.of(call, Report([]), DetectionSettings()).caller) == is_caller


def test_nor_is_an_id_that_comes_with_a_release():
    stream = Stream()
    for n in range(500):
        stream.add(0.05, caller=str(n), release="1")
    assert stream.delay(0.9, caller="web", release="2") < 30
    # The figures have the calls that were at first taken for retries too.
    (detection,) = stream.feed(100, 0.9, caller="web", release="2").detections
    assert detection.after.total == stream.detector.sequence - detection.began + 1


def test_nor_is_one_that_never_stops_calling():
    assert Stream().feed(500, 0.05).delay(0.9, caller="web") < 280


def test_a_canary_keeps_true_figures_and_its_blame_when_the_next_one_fails_too():
    stream = canary(Stream().feed(1000, 0.05, release="old", model="m"), 700, 0.7)
    (detection,) = canary(stream, 1500, 0.7, release="next").detections
    assert detection.resolved is None
    assert suspects(detection) == [("release", "new"), ("release", "next")]
    timeline = stream.detector.timeline
    for suspect in detection.suspects:
        own = timeline.having(suspect.trait) & timeline.since(detection.began)
        assert suspect.rate == timeline.shown_rate("c0", own)


def test_a_release_stays_named_when_a_later_one_ships():
    stream = Stream().feed(500, 0.05, release="1").feed(60, 0.6, release="2")
    (detection,) = stream.feed(600, 0.6, release="3").detections
    assert (suspects(detection)[0], detection.resolved) == (("release", "2"), None)


def side_by_side(stream, count, **rates):
    for _ in range(count):
        release = stream.random.choice(list(rates))
        stream.add(rates[release], release=release)
    return stream


def test_releases_that_run_side_by_side_from_the_start_are_told_apart_once():
    stream = side_by_side(Stream(), 900, a=0.05, b=0.2)
    (detection,) = stream.detections
    assert (suspects(detection), detection.resolved) == ([("release", "b")], None)
    stream.detector.checks["c0"].failures.accept(stream.detector.sequence, stream.detector.timeline)
    assert len(side_by_side(stream, 2000, a=0.05, b=0.2).detections) == 1


def test_a_better_canary_does_not_accuse_the_release_that_it_mends():
    stream = Stream().feed(500, 0.3, release="old")
    assert not side_by_side(stream, 1500, old=0.3, fix=0.02).detections


def test_a_critical_fault_that_keeps_coming_back_is_few_detections():
    assert 1 <= len(Stream(severity="critical").feed(20_000, 0.005).detections) <= 5


def test_a_critical_check_that_gets_worse_opens_a_detection_of_its_own():
    stream = Stream(severity="critical").feed(500, 0.08)
    stream.feed(15, 0.9)
    assert kinds(stream) == [("critical", "c0"), ("failure_rate", "c0")]


def test_critical_and_ceiling_detections_name_what_was_shipped():
    stream = Stream(severity="critical").feed(60, 0, release="1").feed(30, 0, release="2")
    assert suspects(stream.feed(1, 1, release="2").detections[0]) == [("release", "2")]
    stream = Stream(ceiling=0.1).feed(15, 0, release="1").feed(15, 0.9, release="2")
    assert kinds(stream) == [("ceiling", "c0")]
    assert suspects(stream.detections[0]) == [("release", "2")]
    stream = Stream(severity="critical").feed(300, 0, release="1").feed(1, 1, release="1")
    assert suspects(stream.detections[0]) == []


def test_history_that_is_read_after_newer_traffic_is_no_news():
    stream = Stream(severity="critical")
    for days_ago, count, rate in ((1, 300, 0), (30, 500, 0), (5, 300, 0.9), (0, 50, 0)):
        stream.feed(count, rate, at=MONDAY - timedelta(days=days_ago), release=str(days_ago))
    assert not stream.detections
    assert len(stream.feed(20, 1, at=MONDAY, release="0").detections) == 2


@pytest.mark.parametrize("seed", range(4))
def test_figures_equal_a_plain_count_whatever_happens_and_saving_changes_nothing(seed):
    def run(is_saved):
        stream, verdicts, resting = Stream(seed=seed, severity="critical", ceiling=0.3), {}, []
        chance, rate, release = stream.random, 0.05, 0
        for n in range(1, 2500):
            detector = stream.detector
            if chance.random() < 0.004:
                rate, release = chance.choice((0, 0.05, 0.05, 0.3, 1)), release + 1
            if chance.random() < 0.003 and (watch := detector.checks["c0"].failures).detection:
                watch.accept(detector.sequence, detector.timeline)
            if chance.random() < 0.03 and verdicts:
                del verdicts[taken := max(verdicts)]
                detector.close_unfounded(detector.withdraw(taken))
            if resting and resting[0][0] < n - 40:
                verdicts[resting[0][0]] = True
                detector.add_late_failures(*resting.pop(0), stream.settings)
            intent, at = chance.randrange(3), MONDAY + timedelta(minutes=9 * n)
            fails = chance.random() < rate * (1 + intent) * (2 if at.hour < 8 else 0.5)
            rests = fails and chance.random() < 0.2
            outcome = "skip" if rests else "fail" if fails else "pass"
            traits = ("label:intent", str(intent)), ("release", str(release - (n % 7 == 0)))
            caller = str(chance.randrange(40))
            seen = Observation((("c0", outcome),), traits, at, caller, True, ("c0",) * rests)
            stream.observe(seen)
            if rests:
                resting.append((n, Observation((("c0", "fail"),), traits, at, caller)))
            else:
                verdicts[n] = fails
            for detection in detector.checks["c0"].failing if n % 50 == 0 else ():
                since = [failed for at, failed in verdicts.items() if at >= detection.began]
                assert detection.after == Rate(sum(since), len(since))
            if is_saved and n % 97 == 0:
                stream.detector = Detector.load(detector.dump())
        return stream.detector.dump()

    assert run(is_saved=True) == run(is_saved=False)
