"""The values that a replay's writes must keep."""

import pytest

from tests.support.clinic import LOOK_UP, call, replay
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.runs.judging import judge_attempt
from tracetwin.replay.runs.judging.evidence import Evidence
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_evaluators import Conversation, Message, Suite, ToolCall
from tracetwin_evaluators.verdict import Report


def test_a_new_note_and_request_id_keep_a_guard(tmp_path):
    assert replay(tmp_path, call(), [LOOK_UP]).status == "passed"


@pytest.mark.parametrize(
    ("fault", "word"), [("another slot", "SL-201"), ("longer", "45"), ("both slots", "SL-201")]
)
def test_another_value_fails_a_guard(tmp_path, fault, word):
    result = replay(tmp_path, call(), [LOOK_UP], fault)
    assert result.status == "failed"
    assert word in result.reason


def test_a_failing_case_holds_what_the_caller_chose_and_no_more(tmp_path):
    failing = call(looks_up=False)
    assert replay(tmp_path, failing, [LOOK_UP], "another slot").status == "failed"
    assert replay(tmp_path, failing, [LOOK_UP], "longer").status == "fixed"


def test_the_value_that_the_check_objected_to_may_change(tmp_path):
    rule = {"type": "Rule", "tool_name": "book_slot", "require": "args.slot_id != 'SL-202'"}
    assert replay(tmp_path, call(), [rule], "another slot").status == "fixed"


@pytest.mark.parametrize(("faults", "status"), [([], "passed"), (["another slot"], "failed")])
def test_a_guard_needs_no_mock_to_tell_a_note_from_a_choice(tmp_path, monkeypatch, faults, status):
    monkeypatch.setattr("tests.support.clinic.MOCKS", [])
    assert replay(tmp_path, call(), [LOOK_UP], *faults, similar=[]).status == status


@pytest.mark.parametrize(
    ("tool", "error", "outcome"),
    [("zap", None, "inconclusive"), ("send_money", "declined", "failed")],
)
def test_a_refused_or_unknown_write_keeps_its_values_too(tool, error, outcome):
    def paying(amount):
        payment = ToolCall(tool=tool, args={"amount": amount}, error=error)
        return Conversation("call", [Message(role="user", content="Pay 40 dollars."), payment])

    def outcome_of(replay):
        setup = RunSetup(None, Suite([]))
        guard = case_from_conversation(paying(40))
        return judge_attempt(
            Evidence(guard, setup, replay, Report([]), {}, None, "agent_ended", "")
        )

    assert (outcome_of(paying(40))[0], outcome_of(paying(90))[0]) == ("passed", outcome)
