"""A call succeeded only if the trace shows it, and is one call however often it was entered."""

import json

import pytest

from tests.support.spans import Session, assistant, tool_result, user
from tracetwin_connectors import ReadingRules, conversation_from_messages
from tracetwin_connectors.formats.conventions import complete, error_text
from tracetwin_connectors.span import marked_tool

ASKED = [user("Cancel it"), assistant(None, ("cancel", '{"n": 1}', "c1"))]
MCP = {"content": [{"type": "text", "text": "Locked."}], "isError": True}


def notice(status, **fields):
    return json.dumps({"type": "async_tool", "status": status, "tool_call_id": "c1", **fields})


def vercel(**output):
    part = {"type": "tool-result", "toolCallId": "c1", "toolName": "cancel", "output": output}
    return {"role": "tool", "content": [part]}


def the_call(conversation):
    [(_, call)] = conversation.calls()
    return call


def both_ways(*told, rules=None):
    """The call, from a list of messages and from model spans."""
    session = Session()
    session.turn()
    session.model(ASKED[:1], ASKED[1])
    session.model([*ASKED, *told], "Done")
    listed = conversation_from_messages([*ASKED, *told, assistant("Done")], rules)
    return the_call(listed), the_call(session.conversation(rules))


@pytest.mark.parametrize(
    "told",
    [
        json.dumps(MCP),
        str(MCP),
        [{"type": "text", "text": json.dumps(MCP)}],
        "meta=None content=[TextContent(type='text', text='Locked.')] isError=True",
        "MCP error -32602: Unknown tool",
        "Tool execution was not approved.",
        "The tool call was denied.",
        "User rejected the tool call for `cancel` with id c1.",
        "The tool call was interrupted before a result was produced.",
        "Tool cancelled by hook",
        vercel(type="execution-denied"),
        {"part_kind": "tool-return", "tool_call_id": "c1", "content": "No.", "outcome": "denied"},
        {"type": "mcp_approval_response", "approval_request_id": "c1", "approve": False},
    ],
)
@pytest.mark.parametrize("rules", [None, ReadingRules(tool_error_pattern="^FAIL")])
def test_failures_that_a_framework_reports_in_its_own_words(told, rules):
    message = told if isinstance(told, dict) else tool_result("c1", told)
    assert all(call.error for call in both_ways(message, rules=rules))


@pytest.mark.parametrize(
    "told",
    [json.dumps(MCP | {"isError": False}), "cancelled", "", '{"status": "pending"}', "Tool rental"],
)
def test_results_that_only_resemble_those(told):
    assert all(
        call.succeeded and call.result is not None for call in both_ways(tool_result("c1", told))
    )


@pytest.mark.parametrize(
    "told", ["IN_PROGRESS", "CANCELLED", "The tool call is still in progress.", notice("running")]
)
def test_a_placeholder_is_no_outcome(told):
    assert not any(call.answered for call in both_ways(tool_result("c1", told)))


def test_a_tools_own_span_shows_that_such_a_word_is_its_result():
    session = Session()
    session.turn()
    session.model(ASKED[:1], ASKED[1])
    session.span("tool", "cancel", {"n": 1}, "CANCELLED")
    session.model([*ASKED, tool_result("c1", "CANCELLED")], "Done")
    assert the_call(session.conversation()).succeeded


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ('{"status": "pending"}', tool_result("c1", "Error: too late")),
        (
            notice("running"),
            {"role": "developer", "content": notice("finished", result="Error: too late")},
        ),
    ],
)
def test_a_result_that_comes_later_is_the_outcome(first, later):
    calls = both_ways(tool_result("c1", first), assistant("One moment."), later)
    assert [call.error for call in calls] == ["Error: too late"] * 2


def paused(error, output=None):
    session = Session()
    session.turn()
    session.model(ASKED[:1], ASKED[1])
    span = session.span("tool", "cancel", {"n": 1}, output, error=error and error_text(error))
    complete(span, "tool")
    return session


PAUSES = [
    ("GraphInterrupt((Interrupt(value='Sure?'),))", None),
    ("pydantic_ai.exceptions.ApprovalRequired", None),
    ("waiting for a supervisor", None),
    (None, None),
    (None, {"error": "This tool call requires confirmation, please approve or reject."}),
]


@pytest.mark.parametrize(("error", "output"), PAUSES)
def test_a_tool_that_pauses_and_resumes_is_one_call(error, output):
    session = paused(error, output)
    assert not the_call(session.conversation()).succeeded
    session.turn()
    session.span("tool", "cancel", {"n": 1}, "gone")
    session.model([*ASKED, tool_result("c1", "gone")], "Done")
    call = the_call(session.conversation())
    assert (call.result, call.error, session.conversation().gaps) == ("gone", None, [])


def test_a_paused_tool_that_the_model_asks_for_again_is_two_calls():
    session = paused(*PAUSES[0])
    session.turn()
    told = [*ASKED, tool_result("c1", "The tool call was denied."), user("Do it")]
    session.model(told, assistant(None, ("cancel", '{"n": 1}', "c2")))
    session.span("tool", "cancel", {"n": 1}, "gone")
    assert [call.succeeded for _, call in session.conversation().calls()] == [False, True]


def test_a_tool_that_ran_twice_for_one_request_is_two_calls():
    session = paused(None, "gone")
    session.span("tool", "cancel", {"n": 1}, "gone")
    assert len(session.conversation().calls()) == 2


def test_an_empty_result_in_an_attribute_is_empty_and_not_null():
    session = Session()
    session.turn("Any notes?", "None.")
    session.span("tool", "notes", {"n": 1}, attributes={"output.value": ""})
    assert session.outline()[1] == ("notes", {"n": 1}, "")


@pytest.mark.parametrize("first", ["Running...", "Awaiting approval", '{"status": "suspended"}'])
def test_a_later_result_replaces_any_notice_that_the_tool_is_under_way(first):
    session, asked = Session(), [user("Move it"), assistant(None, ("move", "{}", "c"))]
    session.model(asked[:1], asked[1])
    session.model([*asked, tool_result("c", first)], "One moment.")
    session.model([*asked, tool_result("c", "moved"), assistant("One moment.")], "Done.")
    assert session.outline()[1] == ("move", {}, "moved")


def test_a_call_that_a_retry_replaced_may_have_run_where_no_tool_is_traced():
    session, asked = Session(), [user("Move it"), assistant(None, ("move", "{}", "b"))]
    session.turn()
    session.model(asked[:1], assistant(None, ("cancel", "{}", "a")))
    session.model(asked[:1], asked[1])
    session.model([*asked, tool_result("b", "moved")], "Done.")
    [gap] = session.conversation().gaps
    assert "whether it ran" in gap


@pytest.mark.parametrize("is_run", [True, False])
def test_a_call_that_awaited_approval_must_be_seen_to_run(is_run):
    session, asked = Session(), [user("Move it"), assistant(None, ("move", "{}", "c"))]
    session.turn(None, '{"calls": [], "approvals": [{"tool_name": "move"}]}')
    session.model(asked[:1], asked[1])
    session.turn()
    if is_run:
        session.span("tool", "move", {}, "Friday")
    session.model([*asked, tool_result("c", "Friday")], "Done.")
    assert session.conversation().complete is is_run


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_tool_in_the_background_is_one_call_with_its_last_outcome(is_finished):
    progress = "The task is still running. Give nothing not included in the message above."
    history = [user("Move it")]
    for call_id, result in (("c", progress), ("c_update_1", progress), ("c_final", "Error: no")):
        if is_finished or result is progress:
            history += [assistant(None, ("move", "{}", call_id)), tool_result(call_id, result)]
    session = Session()
    session.model(history, "Done.")
    for conversation in (session.conversation(), conversation_from_messages(history)):
        [(_, call)] = conversation.calls()
        assert (call.error, conversation.complete) == (
            "Error: no" * is_finished or None,
            is_finished,
        )


@pytest.mark.parametrize("noted", [{}, {"exception.type": "ValueError"}])
def test_a_tool_that_noted_an_exception_is_not_taken_to_have_returned_nothing(noted):
    session = Session()
    session.turn("Move it", "Done.")
    session.span("tool", "look", {}, "found")
    session.span("tool", "move", {}, attributes=noted)
    session.model([user("Move it")], "Done.")
    assert session.conversation().calls()[1][1].answered is not bool(noted)


@pytest.mark.parametrize("name", ["Tool:book", "tool: 'book'", "tools/call book"])
def test_a_name_that_marks_a_tool(name):
    assert marked_tool(name) == "book"


def test_a_call_that_gives_the_structured_reply_needs_no_result():
    session = Session()
    session.model([user("Is it open?")], assistant(None, ("final_result", '{"open": true}', "1")))
    assert session.conversation().complete


@pytest.mark.parametrize(
    ("raised", "fails"), [("app.Full", True), ("langgraph.errors.ParentCommand", False)]
)
def test_an_exception_that_set_no_status_makes_what_the_model_was_shown_an_error(raised, fails):
    session, history = Session(), [user("Book it"), assistant(None, ("book", "{}", "1"))]
    session.turn()
    session.model(history[:1], history[1])
    session.span("tool", "book", {}, attributes={"exception.type": raised})
    session.model([*history, tool_result("1", "Friday it is not")], "Booked.")
    assert (session.conversation().steps[1].error is not None) is fails
