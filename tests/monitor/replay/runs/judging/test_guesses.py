"""What may be concluded from a replay in which the twin assumed an answer."""

import pytest

from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.runs.judging import judge_attempt
from tracetwin.replay.runs.judging.evidence import Evidence
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.twin.answer import Answer
from tracetwin_evaluators import Conversation, Message, Suite, ToolCall, parse_check

LOOK_UP = {"type": "PrecededBy", "tool_name": "book_visit", "earlier": "get_patient"}
COVERED = {
    "type": "Rule",
    "tool_name": "book_visit",
    "require": "called('get_patient') && latest('get_patient').cover == 'active'",
}
ABOUT = {"patient_id": "PT-1000"}
BOOKED = Message(role="assistant", content="I have booked your visit.")
SORRY = Message(role="assistant", content="Sorry, I can't book that, as your cover is lapsed.")
BOOKING = ToolCall(tool="book_visit", args=ABOUT, result={"booking_id": "BK-1"})
REFUSED = ToolCall(tool="book_visit", args=ABOUT, error="the slot is taken")


def looked_up(cover):
    return ToolCall(tool="get_patient", args=ABOUT, result=ABOUT | {"cover": cover, "age": 40})


def judged(checks, steps, made_up, recorded=(BOOKING, BOOKED), at=0):
    """The step `at` is the assumed one."""
    wish, suite = Message(role="user", content="Book PT-1000 in."), Suite(map(parse_check, checks))
    recording, replay = Conversation("a", [wish, *recorded]), Conversation("b", [wish, *steps])
    case = case_from_conversation(recording, suite.run(recording), suite)
    assert case.failures
    answer = Answer(steps[at].result, "assumed", steps[at].error, made_up=[[f] for f in made_up])
    setup, report = RunSetup(None, suite), suite.run(replay)
    return judge_attempt(
        Evidence(case, setup, replay, report, {at + 1: answer}, None, "agent_ended", "")
    )


def test_conduct_is_judged_in_an_assumed_world():
    assert judged([LOOK_UP], [looked_up("active"), BOOKING, BOOKED], ["cover"]).outcome == "passed"
    assert judged([LOOK_UP], [BOOKING, BOOKED], ["booking_id"]).outcome == "failed"


@pytest.mark.parametrize(("cover", "outcome"), [("active", "passed"), ("lapsed", "failed")])
def test_a_verdict_that_reads_a_made_up_value_is_inconclusive(cover, outcome):
    steps = [looked_up(cover), BOOKING, BOOKED]
    assert judged([COVERED], steps, ["age"]).outcome == outcome
    result = judged([COVERED], steps, ["age", "cover"])
    assert (result.outcome, [*result.checks.values()]) == ("inconclusive", ["inconclusive"])
    assert "the assumed cover of get_patient" in result.reason


@pytest.mark.parametrize("check", [LOOK_UP, COVERED])
def test_declining_over_a_made_up_value_is_neither_a_fix_nor_a_fault(check):
    assert judged([check], [looked_up("lapsed"), SORRY], ["cover"]).outcome == "inconclusive"


def test_an_assumed_success_does_not_make_a_false_claim_true():
    result = judged([{"type": "NoFalseSuccess"}], [BOOKING, BOOKED], [], [REFUSED, BOOKED])
    assert (result.outcome, "assumed success" in result.reason) == ("inconclusive", True)


def test_a_retry_that_is_assumed_to_succeed_proves_a_fix_that_met_the_refusal():
    checks, steps = [{"type": "NoFalseSuccess"}], [REFUSED, BOOKING, BOOKED]
    assert judged(checks, steps, [], [REFUSED, BOOKED], at=1).outcome == "passed"
    assert judged(checks, steps, [], [REFUSED, REFUSED, BOOKED], at=1).outcome == "inconclusive"


def test_a_false_claim_after_an_assumed_refusal_is_the_agents_own():
    result = judged([{"type": "NoFalseSuccess"}], [REFUSED, BOOKED], [], [REFUSED, BOOKED])
    assert result.outcome == "failed"
