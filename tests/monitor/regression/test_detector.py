import random
from datetime import timedelta
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection import delays, false_incidents
from tests.support.streams import MONDAY, Stream
from tracetwin.regression.detector import Detector
from tracetwin.regression.rates import Rate, evidence_of_rise
from tracetwin.regression.rise import SHORTEST_BASELINE, Rise
from tracetwin.regression.settings import DetectionSettings


def kinds(stream):
    return [(detection.kind, detection.subject) for detection in stream.detections]


def suspects(detection):
    return [suspect.trait for suspect in detection.suspects]


@given(st.lists(st.booleans(), min_size=25, max_size=150))
def test_the_hull_and_the_bound_miss_no_split(hits):
    rise = Rise()
    for sequence, hit in enumerate(hits):
        if not hit:
            rise.total += 1
            continue
        rise.add_hit(sequence, 1000, DetectionSettings())
        every = [Rate(sum(hits[:n]), n) for n in range(SHORTEST_BASELINE, sequence + 1)]
        best = max((evidence_of_rise(b, rise.rate - b) for b in every if hits[b.total]), default=0)
        assert rise.bound >= best - 1e-9
        searched = Rise(rise.hits, rise.total, corners=rise.corners)
        searched.search(1000, DetectionSettings())
        # The hull starts from the origin, so it may drop a split of no account near the start.
        assert searched.bound == pytest.approx(best) or best < 3


@pytest.mark.parametrize(("rate", "months"), [(0.01, 20), (0.05, 12)])
def test_steady_traffic_stays_within_the_budget(rate, months):
    assert false_incidents(rate, 20_000, months) <= 1


def test_rises_from_five_percent_are_caught_in_time():
    to_10, to_20, to_90 = delays(0.05, (0.1, 0.2, 0.9), baselines=4, trials=20)
    assert (to_10 <= 600, to_20 <= 90, to_90 <= 8) == (True, True, True)


@pytest.mark.parametrize(
    ("before", "after", "limit"), [(0, 0.3, 30), (0.1, 0.6, 30), (0.5, 0.95, 60)]
)
def test_a_short_history_is_enough(before, after, limit):
    streams = [Stream(seed=seed).feed(100, before) for seed in range(30)]
    assert not any(stream.detections for stream in streams)
    assert mean(stream.delay(after, limit=500) for stream in streams) < limit


def test_a_detection_has_its_onset_and_a_baseline_free_of_the_regression():
    (detection,) = Stream().feed(2000, 0.05).feed(3000, 0.4).detections
    assert detection.began == pytest.approx(2001, abs=15)
    assert detection.before.value == pytest.approx(0.05, abs=0.02)
    assert detection.after.value == pytest.approx(0.4, abs=0.03)
    assert detection.resolved is None


def test_it_recovers_and_can_open_again():
    stream = Stream().feed(1000, 0.05).feed(300, 0.9).feed(300, 0.05).feed(100, 0.4)
    first, second = stream.detections
    assert (first.resolution, second.resolution) == ("recovered", None)
    assert 1300 < first.resolved < 1500
    assert first.after.value == pytest.approx(0.9, abs=0.06)
    assert second.before.value < 0.08


def test_a_partial_recovery_is_not_one():
    (detection,) = Stream().feed(1000, 0.05).feed(100, 0.9).feed(2000, 0.25).detections
    assert detection.resolved is None


def test_an_improvement_becomes_the_baseline():
    stream = Stream().feed(5000, 0.3).feed(1000, 0.02)
    assert stream.delay(0.25) < 80


def test_a_rise_below_the_smallest_effect_is_let_be():
    assert not Stream(min_rise=0.2).feed(3000, 0.05).feed(5000, 0.12).detections
    assert Stream().feed(3000, 0.05).feed(5000, 0.12).detections


def test_more_traffic_raises_the_bar():
    def delay(spacing):
        stream = Stream()
        for n in range(10_000):
            stream.add("fail" if n % 20 == 0 else "pass", at=MONDAY + spacing * n)
        return stream.delay(0.2)

    assert delay(timedelta(seconds=1)) > delay(timedelta(minutes=5))


@pytest.mark.parametrize("rate", [1, 0.5])
def test_one_caller_retrying_does_not_page_or_spoil_the_baseline(rate):
    for seed in range(30):
        stream = Stream(seed=seed).feed(500, 0.05)
        watch = stream.detector.checks["c0"].failures
        baseline = watch.baseline
        assert not stream.feed(200, rate, caller="ada").detections
        assert watch.baseline < baseline + 0.015


@pytest.mark.parametrize("callers", [1, 5, 200])
def test_ids_that_many_calls_share_do_not_hide_a_regression(callers):
    stream = Stream()
    for n in range(330):
        stream.add(0.05 if n < 300 else 0.9, caller=str(stream.random.randrange(callers)))
    assert kinds(stream) == [("failure_rate", "c0")]


def mixed(stream, count, hard_share, trait, hard=0.3, easy=0.02):
    for _ in range(count):
        is_hard = stream.random.random() < hard_share
        stream.add(hard if is_hard else easy, traits=[trait] if is_hard else [])
    return stream


def test_a_shift_to_harder_calls_does_not_page_but_a_regression_after_it_does():
    trait = ("label:intent", "a1")
    for seed in range(5):
        stream = mixed(mixed(Stream(seed=seed), 2000, 0.1, trait), 1500, 0.7, trait)
        assert not stream.detections
        assert mixed(stream, 200, 0.7, trait, hard=0.7, easy=0.3).detections


def test_a_tool_that_is_the_failure_is_not_taken_for_a_kind_of_call():
    forbidden = ("tool", "refund")
    stream = mixed(Stream(), 1000, 0.05, forbidden, hard=1, easy=0)
    assert mixed(stream, 50, 0.6, forbidden, hard=1, easy=0).detections


def test_a_check_that_applies_to_a_changing_share_does_not_page():
    stream = Stream()
    for share in (0.6, 0.1, 0.9, 0.08):
        for _ in range(1500):
            stream.add(0.2 if stream.random.random() < share else "skip")
    assert not stream.detections


def canary(stream, count, rate, release="new"):
    for _ in range(count):
        is_canary = stream.random.random() < 0.1
        stream.add(rate if is_canary else 0.05, release=release if is_canary else "old", model="m")
    return stream


def test_a_bad_canary_is_named_and_stays_open_until_it_is_withdrawn():
    stream = canary(Stream().feed(3000, 0.05, release="old", model="m"), 5000, 0.22)
    (detection,) = stream.detections
    assert detection.opened < 4500
    assert suspects(detection) == [("release", "new")]
    assert detection.suspects[0].share == pytest.approx(0.1, abs=0.02)
    assert detection.resolved is None
    stream.feed(200, 0.05, release="old", model="m")
    assert detection.resolution == "withdrawn"


def test_an_accepted_canary_is_not_reported_again():
    stream = canary(Stream().feed(1000, 0.05, release="old", model="m"), 1500, 0.5)
    detector = stream.detector
    detector.checks["c0"].failures.accept(detector.sequence, detector.timeline)
    assert len(canary(stream, 3000, 0.5).detections) == 1


def test_a_release_from_long_before_is_not_blamed():
    stream = Stream().feed(500, 0.05, release="1").feed(1000, 0.05, release="2")
    (detection,) = stream.feed(100, 0.6, release="2").detections
    assert suspects(detection) == []


def test_a_new_prompt_and_a_sub_agent_gone_bad_are_named():
    stream = (
        Stream().feed(500, 0.05, prompt="a", release="1").feed(60, 0.6, prompt="b", release="1")
    )
    assert suspects(stream.detections[0]) == [("prompt", "b")]
    billing = ("sub-agent", "billing")
    stream = mixed(mixed(Stream(), 1000, 0.3, billing, hard=0.02), 300, 0.3, billing, hard=0.6)
    assert suspects(stream.detections[0]) == [billing]


def test_a_model_that_was_always_worse_is_not_news_after_a_recovery():
    stream = Stream()
    for length, outage in ((2000, 0), (50, 1), (3000, 0)):
        for _ in range(length):
            is_weak = stream.random.random() < 0.2
            stream.add(outage or (0.25 if is_weak else 0.02), model="weak" if is_weak else "strong")
    assert [detection.resolution for detection in stream.detections] == ["recovered"]


def test_a_critical_check_opens_at_its_first_failure_and_once():
    stream = Stream(severity="critical").feed(1, 1).feed(99, 0).feed(1, 1).feed(100, 0)
    (detection,) = stream.detections
    assert (detection.kind, detection.opened, detection.resolved) == ("critical", 1, 201)


def test_a_ceiling_covers_the_cold_start():
    assert not Stream().feed(300, 0.8).detections
    assert Stream(ceiling=0.2).delay(0.8) < 15
    assert not Stream(ceiling=0.01, ceilings={"c0": 0.2}).feed(3000, 0.1).detections


def test_a_broken_check_is_that_and_no_regression():
    stream = Stream().feed(500, 0.05).feed(500, "error").feed(100, 0.05)
    assert kinds(stream) == [("check_broken", "c0")]
    assert stream.detections[0].resolved


def test_lost_telemetry_is_reported_as_such_and_nothing_else():
    stream = Stream().feed(500, 0.05, tool="file").feed(500, "skip", complete=False)
    assert kinds(stream) == [("incomplete", "")]


def filing(stream, count, share, **versions):
    for _ in range(count):
        files = stream.random.random() < share
        stream.add(0 if files else "skip", traits=[("tool", "file")] * files, **versions)
    return stream


def test_a_release_that_files_no_claims_is_noticed():
    stream = filing(filing(Stream(), 100, 0.7, release="1"), 60, 0, release="2")
    assert kinds(stream) == [("not_applying", "c0"), ("tool_unused", "file")]
    assert suspects(stream.detections[1]) == [("release", "2")]
    assert not filing(stream, 100, 0.7, release="3").detector.detections


def test_so_is_a_canary_that_files_none_and_a_lapse_with_no_release():
    stream = filing(Stream(), 300, 0.7, release="1")
    for _ in range(100):
        filing(filing(stream, 9, 0.7, release="1"), 1, 0, release="2")
    assert len(stream.detector.detections) == len(stream.detections) == 2
    assert len(filing(filing(Stream(), 300, 0.7), 200, 0).detections) == 2


def test_a_fix_that_ends_a_forbidden_call_is_no_lapse():
    stream = mixed(Stream(), 300, 0.4, ("tool", "refund"), hard=1, easy=0)
    assert not stream.feed(1000, 0, release="2").detections


def test_an_accepted_lapse_stays_accepted():
    stream = filing(filing(Stream(), 300, 0.7), 200, 0)
    for watch in stream.detector.watches():
        if watch.detection:
            watch.accept(stream.detector.sequence, stream.detector.timeline)
    assert not filing(stream, 500, 0).detector.detections


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sets(st.integers(0, 899), max_size=30))
def test_saving_and_loading_changes_nothing(seed, restarts):
    def run(restarts):
        stream, chance = Stream(3, seed, ceiling=0.5), random.Random(seed)
        for n in range(900):
            if n in restarts:
                stream.detector = Detector.load(stream.detector.dump())
            is_bad = 300 < n < 450
            stream.add(
                0.7 if is_bad else 0.05,
                "skip" if is_bad else 0.3,
                0.1,
                traits=[] if is_bad else [("tool", "file")],
                release=str(n // 150),
                caller=str(chance.randrange(300)),
                at=MONDAY + timedelta(minutes=n + chance.randrange(90)),
            )
        return [(f.kind, f.began, f.opened) for f in stream.detections], stream.detector.dump()

    assert run(restarts) == run(())
    assert run(())[0]


def test_the_state_stops_growing_whatever_the_traffic():
    stream, sizes = Stream(), []
    for n in range(1, 40_961):
        at = MONDAY + timedelta(minutes=n * 3)
        stream.add(0.05, release=str(n // 40), prompt=str(n), tool=str(n), caller=str(n), at=at)
        if n % 20_480 == 0:
            sizes.append(len(stream.detector.dump()))
    assert sizes[-1] < 1.2 * sizes[0]
    assert stream.detector.checks["c0"].failures.rise.total < 25_000
    assert stream.delay(0.9) < 15
