"""Traces with no session id are joined where one's history extends another's, and only there."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.support.spans import CAPTURES, Session, assistant, captured, outline, tool_result, user
from tracetwin_connectors import assemble
from tracetwin_connectors.assembly import grouping


def caller(name, *said, late=timedelta(0), **fields):
    """A trace for each turn. Whoever calls, the same words get the same reply."""
    session, history = Session(name), []
    for words in said:
        history.append(user(words))
        session.model(history, f"About {words}", session_id=None, **fields)
        history.append(assistant(f"About {words}"))
    return [replace(span, started_at=span.started_at + late) for span in session.spans]


def turns(spans):
    return [[message.content for _, message in each.messages("user")] for each in assemble(spans)]


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("[lp]*/*.gz")), ids=lambda path: path.name)
def test_real_traces_give_the_same_conversation_without_their_session(path):
    [whole] = assemble(captured(path))
    [found] = assemble(replace(span, session_id=None) for span in captured(path))
    assert (outline(found), found.trace_ids) == (outline(whole), whole.trace_ids)
    assert (found.id, found.session_id) == (whole.trace_ids[0], None)


@pytest.mark.parametrize("in_memory", [1000, 1])
def test_callers_who_open_alike_stay_apart(monkeypatch, in_memory):
    monkeypatch.setattr(grouping, "_DRAFTS_IN_MEMORY", in_memory)
    said = [["Hi"], ["Hi", "a bill", "thanks"], ["Hi", "a claim", "thanks"], ["Hi", "a bill"]]
    spans = [span for number, words in enumerate(said) for span in caller(number, *words)]
    assert sorted(turns(spans)) == sorted(said)


def test_a_lost_trace_is_bridged():
    spans = caller("a", "Hi", "a bill", "Yes", "Bye")
    assert turns(spans[:2] + spans[3:]) == [["Hi", "a bill", "Yes", "Bye"]]


@pytest.mark.parametrize("fields", [{"user_id": "other"}, {"late": timedelta(days=2)}])
def test_another_user_or_day_continues_nothing(fields):
    first = caller("a", "Hi", user_id="one")
    assert len(turns(first + caller("b", "Hi", "Bye", **fields)[1:])) == 2


def looked_up(name, is_one_trace):
    session, asked = Session(name), [user("Hi"), assistant(None, ("look", "{}", "c1"))]
    if is_one_trace:
        session.turn(session_id=None)
    session.model(asked[:1], asked[1], session_id=None)
    session.model([*asked, tool_result("c1", "ok")], "Found", session_id=None)
    return session.spans


@pytest.mark.parametrize("is_one_trace", [True, False])
def test_tool_loops_that_are_the_same_throughout_are_still_two(is_one_trace):
    found = assemble(looked_up("a", is_one_trace) + looked_up("b", is_one_trace))
    true = [("user", "Hi"), ("look", {}, "ok"), ("assistant", "Found")]
    assert [outline(conversation) for conversation in found] == [true, true]


def test_a_history_that_the_provider_keeps_is_followed_by_its_id():
    session = Session()
    for number, words in enumerate(("Hi", "Yes", "Bye")):
        request = {"input": words, "previous_response_id": f"r{number - 1}" if number else None}
        response = {"object": "response", "id": f"r{number}", "output": [assistant(f"{words}!")]}
        session.span("llm", "respond", request, response, session_id=None)
    assert turns(session.spans) == [["Hi", "Yes", "Bye"]]
    assert [assemble(session.spans[start:])[0].complete for start in (0, 1)] == [True, False]
