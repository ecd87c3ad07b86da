"""What the caller guesses and chooses decides a replay only as far as it can be trusted."""

import pytest

from tests.monitor.replay.callers.test_goal import visit
from tests.support.replaying import python_agent, replay
from tracetwin.replay.cases.case import Failure
from tracetwin.replay.twin.settings import Mock
from tracetwin_evaluators.registry import parse_check

OTHER_SLOTS = [
    {"slot_id": "SL-2001", "start": "2026-03-11T10:00"},
    {"slot_id": "SL-2002", "start": "2026-03-11T16:00"},
]
AGENT = """
from tracetwin.replay import tool

@tool
def find_slots(member_id): ...

@tool
def book_visit(slot_id): ...

def talk():
    yield
    member = (yield "Could I have your member number?").split()[-1].strip(".")
    allergies = yield "Do you have any allergies?"
    slots = find_slots(member_id=member)
    choice = yield "Would you prefer Wednesday at 10 am or Wednesday at 4 pm?"
    if {books}:
        book_visit(slot_id=slots[{place}]["slot_id"])
    yield "Goodbye."

def build():
    dialogue = talk()
    next(dialogue)
    return dialogue.send
"""


@pytest.mark.parametrize(
    ("books", "place", "outcome"),
    [
        ("True", "'4' in choice", "passed"),
        ("True", "'4' not in choice", "failed"),
        ("'Yes' in allergies", "0", "inconclusive"),
    ],
)
def test_a_fix_with_a_new_question_and_new_options(tmp_path, books, place, outcome):
    asks = parse_check({"name": "allergies", "type": "MustSay", "pattern": "allergies"})
    changes = {
        "kind": "failing",
        "checks": [asks],
        "failures": [Failure(check="allergies", reason="never asked")],
        "mocks": [Mock(tool="find_slots", result=OTHER_SLOTS), Mock(tool="book_visit", result={})],
    }
    case = visit().model_copy(update=changes)
    case.conversation.steps[-2].args = {"slot_id": "SL-1002"}
    del case.conversation.steps[3].args["member_id"]
    agent = python_agent(tmp_path, AGENT.format(books=books, place=place))
    attempt = replay(agent, case).worst_attempt
    assert attempt.outcome == outcome, attempt.reason
