from datetime import UTC, datetime, timedelta

import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import MaxLatency, Rule
from tracetwin_evaluators.conversation import Wait

FAST = MaxLatency(max="2s")
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def turns(*waits):
    return [step for wait in waits for step in (user("Well?"), agent("Yes.", wait=wait))]


@pytest.mark.parametrize(
    ("waits", "expected"),
    [
        ([Wait(1), Wait(2)], "pass"),
        ([Wait(1), Wait(2.1)], "fail"),
        ([Wait(1, margin=1)], "pass"),
        ([Wait(1, margin=1.5)], "skip"),
        ([Wait(1, margin=None)], "skip"),
        ([Wait(1), None], "skip"),
        ([None, Wait(3, margin=None)], "fail"),
    ],
)
def test_a_call_passes_only_if_every_wait_is_known_to_be_short(waits, expected):
    assert outcome(FAST, *turns(*waits), spoken=True) == expected
    assert outcome(Rule(require="!waited_longer(2)"), *turns(*waits), spoken=True) == expected


@pytest.mark.parametrize("seconds", [0.1, 9])
def test_a_models_time_is_not_a_callers_wait(seconds):
    assert outcome(FAST, user("Well?"), agent("Yes.", seconds=seconds), spoken=True) == "skip"


def test_a_slow_reply_names_the_stage_that_took_most_of_it():
    verdict = FAST.run(talk(*turns(Wait(1), Wait(3.2, model=0.3, speech=2.5)), spoken=True))
    reason = "the caller waited 3.2 s, 2.5 s of it for speech synthesis; the limit is 2 s"
    assert (verdict.step, verdict.reason) == (3, reason)


@pytest.mark.parametrize(
    ("last", "fields", "expected"),
    [
        ([], {"ending": "hung_up"}, "fail"),
        ([], {"ending": "hung_up", "gaps": ["a span's parent is missing"]}, "skip"),
        ([], {"ending": "transferred"}, "pass"),
        ([call("end_call")], {}, "pass"),
        ([agent("Bye.", wait=Wait(1))], {"ending": "hung_up"}, "pass"),
    ],
)
def test_a_caller_who_is_left_waiting_fails(last, fields, expected):
    steps = [*turns(Wait(1)), user("And?"), *last]
    assert outcome(FAST, *steps, spoken=True, final_silence=5, **fields) == expected


@pytest.mark.parametrize(
    ("stage", "wait", "expected"),
    [
        ("model", Wait(3, model=1.5), "fail"),
        ("model", Wait(3, model=0.5, speech=2), "pass"),
        ("model", Wait(3), "skip"),
        ("model", Wait(0.8), "pass"),
        ("tools", Wait(3, model=3), "pass"),
        ("modle", Wait(3), "error"),
    ],
)
def test_a_rule_can_limit_one_stage(stage, wait, expected):
    check = Rule(require=f'!waited_longer(1.0, "{stage}")')
    assert outcome(check, *turns(wait), spoken=True) == expected


def test_a_silence_is_measured_or_bounded_by_the_messages_starts():
    check = Rule(require="!silent_longer(5)")

    def heard(second, **fields):
        steps = agent("Hi", started_at=NOON), user("Hi", started_at=NOON + timedelta(0, second))
        return outcome(check, *steps, spoken=True, **fields)

    assert (heard(4), heard(9), heard(4, final_silence=6)) == ("pass", "skip", "fail")
    verdict = check.run(talk(agent("Hi"), user("Hi"), agent("Hi?", silence=6), spoken=True))
    assert (verdict.outcome, verdict.step) == ("fail", 2)
    assert outcome(check, agent("Hi"), user("Hi")) == "skip"


def test_a_rule_about_a_call_counts_the_interruptions_before_it():
    check = Rule(tool_name="book", require="interruptions() == 0")
    cut = agent("That will be", interrupted=True)
    assert (outcome(check, cut, call("book")), outcome(check, call("book"), cut)) == (
        "fail",
        "pass",
    )


def test_a_rule_sees_how_the_call_ended():
    check = Rule(when="spoken", require='end_reason != "inactivity"')
    assert outcome(check, user("Hi"), spoken=True, end_reason="inactivity") == "fail"
    assert outcome(check, user("Hi"), spoken=True) == "pass"
