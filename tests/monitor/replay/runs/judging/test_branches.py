"""A branch replaces the answer to a question."""

from tests.support.clinic import LOOK_UP, call, replay
from tracetwin.replay.callers.caller import Branch

NO = Branch(4, "No, don't book it.")
FACTS = {"was anyone hurt": "Nobody was."}


def test_the_line_waits_for_its_question(tmp_path):
    result = replay(tmp_path, call(), [LOOK_UP], "asks about injuries", branch=NO, facts=FACTS)
    said = [message.content for _, message in result.worst_attempt.conversation.messages()]
    assert said[said.index(NO.say) - 1] == "Shall I book it?"
    assert (result.status, result.branch) == ("passed", NO)


def test_a_line_that_was_never_said_is_inconclusive(tmp_path):
    result = replay(tmp_path, call(), [LOOK_UP], "never asks", branch=NO)
    assert result.status == "inconclusive"
    assert "Shall I book it?" in result.reason


def test_overriding_a_no_fails_though_no_check_looks(tmp_path):
    assert replay(tmp_path, call(), [LOOK_UP], "ignores no", branch=NO).status == "failed"


def test_another_choice_must_be_followed(tmp_path):
    monday = Branch(3, "Monday.")
    assert replay(tmp_path, call(), [LOOK_UP], branch=monday).status == "passed"
    assert replay(tmp_path, call(), [LOOK_UP], "another slot", branch=monday).status == "failed"
