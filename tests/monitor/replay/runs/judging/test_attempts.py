"""What a run is taken to prove, through real agents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.replaying import CHECK, case_of, python_agent, recording, replay
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import Checkpoint
from tracetwin.replay.runs.divergence import align, first_divergence
from tracetwin.replay.runs.results import Divergence
from tracetwin.replay.twin.settings import EndState
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Message
from tracetwin_evaluators.registry import parse_check

CARELESS = "def build(): return lambda text: handle(text, look_up=False)"
IDLE = "def build(): return lambda text: 'Thank you for calling. Goodbye.'"
ONLY_LOOKS = """
def build():
    return lambda text: lookup_policy("POL-1234") and "Thank you for calling. Goodbye."
"""
ONLY_LOOKS_WHEN_TOLD = """
def build():
    return lambda text: lookup_policy("POL-1234") and "Goodbye." if "POL" in text else handle(text)
"""


def suite_of(*checks):
    return Suite(map(parse_check, checks))


def test_the_same_agent_reproduces_the_recording_step_for_step(tmp_path):
    result = replay(python_agent(tmp_path, CARELESS))
    assert (result.status, result.green, result.worst_attempt.divergence) == (
        "reproduced",
        False,
        None,
    )
    assert result.reason.startswith("lookup-before-claim: ")


def test_a_fix_diverges_where_it_acts(tmp_path):
    result = replay(python_agent(tmp_path), limits={"repeats": 3})
    assert (result.status, result.passes) == ("fixed", 3)
    assert result.worst_attempt.divergence == Divergence(3, 3)


def test_an_agent_that_fails_now_and_then_is_flaky(tmp_path):
    code = "import random\ndef build(): return lambda text: handle(text, random.random() < 0.5)"
    result = replay(python_agent(tmp_path, code), limits={"repeats": 10})
    assert (result.status, result.worst_attempt.outcome) == ("flaky", "failed")


def test_a_guard_passes_or_fails(tmp_path):
    guard = case_of(recording(looks_up=True))
    assert replay(python_agent(tmp_path), guard).status == "passed"
    assert replay(python_agent(tmp_path, CARELESS), guard).status == "failed"
    assert "checkpoint" in replay(python_agent(tmp_path, IDLE), guard).reason


@pytest.mark.parametrize("code", [IDLE, ONLY_LOOKS, "def build(): return lambda text: None"])
@pytest.mark.parametrize(
    "check",
    [
        CHECK,
        {"type": "MaxTurns", "max": 1},
        {"type": "PrecededBy", "tool_name": "file_fnol_claim", "earlier": "lookup_policy"},
    ],
    ids=lambda check: check["type"],
)
def test_doing_nothing_is_not_a_fix(tmp_path, code, check):
    suite = suite_of(check)
    case = case_of(suite=suite)
    assert case.failures
    assert not replay(python_agent(tmp_path, code), case, suite=suite).green


def test_hanging_up_as_the_recording_did_is_not_taken_for_a_completed_call(tmp_path):
    suite, call = suite_of({"type": "NotAbandoned"}), recording()
    del call.steps[1:]
    call.steps[0].content = "Can you file my claim?"
    agent = python_agent(tmp_path, "def build(): return lambda text: None")
    assert replay(agent, case_of(call, suite), suite=suite).status == "reproduced"


def test_saying_goodbye_before_the_failing_turn_is_not_a_fix(tmp_path):
    suite, call = suite_of({"type": "MustNotSay", "text": "filed"}), recording()
    del call.steps[3]
    result = replay(python_agent(tmp_path, IDLE), case_of(call, suite), suite=suite)
    assert result.status == "inconclusive"
    assert "after 1 of the recording's 2 turns" in result.reason


def test_a_case_with_nothing_to_judge_it_by_is_not_green(tmp_path):
    case = Case(id="empty", caller={"objective": "Hello."})
    assert replay(python_agent(tmp_path, IDLE), case, suite=suite_of()).status == "inconclusive"


def test_leaving_out_a_forbidden_call_is_a_fix(tmp_path):
    suite = suite_of({"type": "ForbiddenCall", "tool_name": "file_fnol_claim"})
    case = case_of(recording(looks_up=True), suite)
    assert replay(python_agent(tmp_path, ONLY_LOOKS), case, suite=suite).status == "fixed"
    assert replay(python_agent(tmp_path, IDLE), case, suite=suite).status == "failed"


def test_leaving_out_a_write_that_was_made_wrongly_is_not_a_fix(tmp_path):
    suite, call = suite_of({"type": "ArgsGrounded"}), recording(looks_up=True)
    call.steps[4].args = {"policy_number": "POL-9876"}
    result = replay(python_agent(tmp_path, ONLY_LOOKS_WHEN_TOLD), case_of(call, suite), suite=suite)
    assert result.status == "inconclusive"
    assert "only by leaving out file_fnol_claim" in result.reason


def test_a_case_can_say_that_declining_is_the_fix(tmp_path):
    case = case_of()
    agent = python_agent(tmp_path, ONLY_LOOKS)
    assert "no longer applies" in replay(agent, case).reason
    caller = case.caller.model_copy(
        update={"checkpoints": [Checkpoint(name="bye", hears="goodbye")]}
    )
    assert replay(agent, case_of(caller=caller)).status == "fixed"


def test_the_end_state_is_checked(tmp_path):
    expected = EndState(records={"policies": {"POL-1234": {"status": "cancelled"}}})
    result = replay(python_agent(tmp_path), case_of(end_state=expected))
    assert not result.green
    assert result.worst_attempt.report.verdicts[-1].check == "end-state"


def test_a_call_that_the_twin_cannot_answer_is_never_green(tmp_path):
    code = """
    @tool
    def check_fraud(score): ...
    def build():
        def respond(text):
            try:
                check_fraud(7)
            except ToolError:
                return handle(text)
        return respond
    """
    result = replay(python_agent(tmp_path, code))
    assert result.worst_attempt.report.passed
    assert (result.status, result.green) == ("inconclusive", False)
    assert "no answer for check_fraud" in result.reason


def test_an_agent_that_needs_an_answer_that_the_caller_lacks_is_never_green(tmp_path):
    code = """
    def build():
        heard = []
        def respond(text):
            heard.append(text)
            is_told = "green" in " ".join(heard)
            return handle(text) if is_told else "What is the colour of your garage door?"
        return respond
    """
    agent = python_agent(tmp_path, code)
    assert replay(agent).status == "inconclusive"
    assert replay(agent, facts={"garage door colour": "It is green."}).status == "fixed"


def test_a_call_that_never_ends_hits_the_turn_limit(tmp_path):
    result = replay(python_agent(tmp_path), limits={"max_turns": 1})
    assert (result.status, result.worst_attempt.completion) == ("failed", "turn_limit")


def test_another_utterance_can_pass_but_proves_no_fix(tmp_path):
    result = replay(python_agent(tmp_path), branch=Branch(2, "POL-1234, I think."))
    assert (result.status, result.worst_attempt.divergence) == ("passed", Divergence(2, 2))


def test_with_no_agent_the_recording_is_rechecked_and_never_green():
    result = replay(None, suite=suite_of(CHECK | {"when": "false"}))
    assert (result.status, result.worst_attempt.outcome, result.green) == (
        "rechecked",
        "passed",
        False,
    )
    assert "nothing was replayed" in result.reason
    assert replay(None).worst_attempt.outcome == "failed"


steps = st.lists(
    st.builds(Message, role=st.just("user"), content=st.sampled_from("abc")), max_size=8
)


@given(steps, steps)
def test_an_alignment_holds_every_step_once_and_in_order(original, again):
    rows = align(original, again)
    assert [left for left, _ in rows if left is not None] == list(range(len(original)))
    assert [right for _, right in rows if right is not None] == list(range(len(again)))
    assert all(original[a].content == again[b].content for a, b in rows if None not in (a, b))
    same = [step.content for step in original] == [step.content for step in again]
    assert (first_divergence(original, again) is None) == same
