"""A conversation is complete only if its spans show that nothing is missing."""

import pytest

from tests.support.spans import Session, assistant, tool_result, user
from tracetwin_connectors import conversation_from_messages

TALK = [user("Hi"), assistant("Hello"), user("A mechanic, please")]
STOPPED = {"choices": [{"message": assistant("One moment."), "finish_reason": "tool_calls"}]}


def greeted():
    session = Session()
    session.turn()
    session.model(TALK[:1], "Hello")
    session.turn()
    return session


def reasons(session):
    return " ".join(session.conversation().gaps)


@pytest.mark.parametrize(
    ("output", "usage", "is_complete"),
    [
        (None, {"tokens": 115}, False),
        (None, {}, False),
        (assistant(""), {"tokens": 115, "tokens_out": 15}, False),
        (STOPPED, {}, False),
        (assistant(""), {"tokens": 102, "tokens_out": 2}, True),
        (None, {"tokens": 100, "tokens_out": 0}, True),
    ],
)
def test_a_last_model_call_must_show_what_it_gave(output, usage, is_complete):
    session = greeted()
    session.model(TALK, output, **usage)
    assert session.conversation().complete is is_complete


@pytest.mark.parametrize("is_recalled", [True, False])
@pytest.mark.parametrize("output", [None, STOPPED])
def test_a_later_history_makes_up_for_an_output_only_if_it_has_it(output, is_recalled):
    session = greeted()
    session.model(TALK, output, tokens=115)
    call = [assistant(None, ("page", "{}", "c1")), tool_result("c1", "ok")] * is_recalled
    session.model([*TALK, *[assistant("One moment.")] * bool(output), *call], "Done")
    assert session.conversation().complete is is_recalled


def test_a_call_that_no_span_or_history_could_show_is_not_dropped_as_a_retry():
    session = greeted()
    session.model(TALK, assistant(None, ("page", "{}", "c1")))
    session.model(TALK, "Done")
    assert session.outline()[3][0] == "page"
    assert "no recorded result" in reasons(session)


def test_a_call_made_before_the_caller_had_finished_is_dropped():
    session = greeted()
    session.model([*TALK[:2], user("A mechanic")], assistant(None, ("page", "{}", "c1")))
    session.model(TALK, "Done")
    assert (session.conversation().calls(), reasons(session)) == ([], "")


@pytest.mark.parametrize("session", [Session(), greeted()])
def test_a_reply_with_no_work_behind_it(session):
    session.turn("Is it ready?", "It is.")
    assert "no model or tool call" in reasons(session)


def test_a_scripted_reply_that_a_later_history_has():
    session = Session()
    session.turn("Hi", "Hello")
    session.turn()
    session.model(TALK, "Done")
    assert session.conversation().complete


@pytest.mark.parametrize(
    ("first", "dropped", "is_complete"), [(0, 0, True), (0, 12, False), (4, 0, False)]
)
def test_messages_in_attributes_beyond_a_limit(first, dropped, is_complete):
    attributes = {
        f"gen_ai.prompt.{number}.{key}": value
        for number, message in enumerate(TALK, first)
        for key, value in message.items()
    }
    session = Session()
    attributes["otel.dropped_attributes_count"] = dropped
    session.span("llm", "chat", None, "Done", attributes=attributes)
    assert session.conversation().complete is is_complete


def test_dropped_attributes_take_nothing_from_a_request_in_one_piece():
    session = greeted()
    session.model(TALK, "Done", attributes={"otel.dropped_attributes_count": 12})
    assert session.conversation().complete


def test_a_result_whose_call_is_nowhere():
    session = greeted()
    session.model([*TALK, tool_result("c1", "ok")], "Done")
    assert "no recorded call" in reasons(session)


def test_arguments_that_were_not_recorded_are_not_empty_ones():
    session = Session()
    session.turn("Is it ready?", "It is.")
    session.span("tool", "look", None, "ready")
    assert "arguments were not recorded" in reasons(session)


@pytest.mark.parametrize(("tool", "is_complete"), [("book", False), ("end_call", True)])
def test_a_last_tool_span_with_no_result(tool, is_complete):
    session = greeted()
    session.model(TALK, assistant(None, (tool, "{}", "c1")))
    session.span("tool", tool, "{}")
    assert session.conversation().complete is is_complete


def test_a_list_of_calls_alone():
    messages = [assistant(None, ("look", "{}", "c1")), tool_result("c1", "ok")]
    assert not conversation_from_messages(messages).complete
