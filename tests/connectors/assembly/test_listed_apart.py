"""Calls and words that a trace keeps somewhere other than in its models' messages."""

import pytest
from msgspec.structs import replace

from tests.support.spans import Session, assistant, outline, user
from tracetwin_connectors import assemble, conversation_from_messages
from tracetwin_connectors.formats.conventions import complete
from tracetwin_connectors.formats.langfuse import trace_spans
from tracetwin_connectors.span import HIDDEN_CALLS

CALLS = [{"toolName": "move", "args": {}}]
PLACES = {
    "the root's output": lambda root, model: setattr(
        root, "output", {"output": "Done", "intermediate_steps": CALLS}
    ),
    "the model's metadata": lambda root, model: model.metadata.update(tool_calls=CALLS),
    "a loop's steps": lambda root, model: setattr(
        model, "output", {"text": "Done", "steps": [{"toolCalls": CALLS}]}
    ),
    "an event": lambda root, model: complete(root, events=[{"name": "tool.call"}]),
}


@pytest.mark.parametrize("place", PLACES)
def test_calls_that_are_only_listed_are_a_gap_unless_they_are_traced_too(place):
    session = Session()
    root = session.turn("Move it", "Done")
    PLACES[place](root, session.model([user("Move it")], "Done"))
    assert session.conversation().gaps == [HIDDEN_CALLS]
    session.span("tool", "move", {}, "moved")
    assert session.conversation().complete


def test_the_tools_that_geminis_sdk_ran_itself_are_calls():
    loop = [
        {"role": "user", "parts": [{"text": "Move it"}]},
        {"role": "model", "parts": [{"function_call": {"name": "move", "args": {}}}]},
        {"role": "user", "parts": [{"function_response": {"name": "move", "response": {"n": 1}}}]},
    ]
    reply = [{"content": {"role": "model", "parts": [{"text": "Done"}]}}]
    session = Session()
    session.model(loop[:1], {"candidates": reply, "automatic_function_calling_history": loop})
    assert session.outline() == [("user", "Move it"), ("move", {}, {"n": 1}), ("assistant", "Done")]


def test_a_tool_message_without_content_is_no_outcome():
    asked = [user("Move it"), assistant(None, ("move", "{}", "1"))]
    conversation = conversation_from_messages([*asked, {"role": "tool", "tool_call_id": "1"}])
    assert not conversation.steps[1].answered


def test_a_langfuse_trace_has_the_words_where_its_observations_lie_side_by_side():
    def row(second, **fields):
        at = f"2027-01-01T00:00:0{second}Z"
        return {"id": str(second), "traceId": "t", "startTime": at, "endTime": at, **fields}

    rows = [
        row(1, type="SPAN", name="search", input={"k": 3}, output={"hits": 1}),
        row(2, type="GENERATION", input=[user("Notes: none. Q: Is it open now?")], output="Yes"),
    ]
    trace = {"id": "t", "timestamp": "2027-01-01T00:00:00Z", "input": "Is it open now?"}
    [conversation] = assemble(trace_spans(trace | {"output": "Yes", "observations": rows}))
    assert outline(conversation) == [("user", "Is it open now?"), ("assistant", "Yes")]


def test_a_trace_that_was_exported_twice_under_other_ids_counts_once():
    session = Session()
    session.turn("Move it", "Done")
    session.model([user("Move it")], "Done")
    [conversation] = assemble(session.spans + [replace(s, trace_id="copy") for s in session.spans])
    assert outline(conversation) == [("user", "Move it"), ("assistant", "Done")]
