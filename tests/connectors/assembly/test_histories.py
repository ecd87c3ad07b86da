"""However an application keeps its history, each message and call comes out once."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import traffic
from tests.support.spans import Session, assistant, outline, tool_result, user
from tracetwin_connectors import assemble, conversation_from_messages
from tracetwin_connectors.formats import langfuse, langsmith, phoenix

# Few distinct values, so that messages, calls and ids all repeat.
CALL = st.tuples(st.sampled_from(["look", "book"]), st.sampled_from(['{"n":1}', '{"n":2}']))
ROUND = st.lists(st.tuples(CALL, st.sampled_from(["done", "Error: busy"])), min_size=1, max_size=2)
TURNS = st.lists(
    st.tuples(
        st.sampled_from(["Yes", "No"]),
        st.lists(ROUND, max_size=2),
        st.sampled_from(["Sorry?", "Anything else?"]),
    ),
    min_size=1,
    max_size=6,
)


def only_text(messages):
    return [message for message in messages if message["role"] != "tool" and message["content"]]


def last_turns(messages, count):
    starts = [index for index, message in enumerate(messages) if message["role"] == "user"]
    return messages[starts[-count:][0] :] if starts else []


def summarised(messages):
    kept = last_turns(messages, 1)
    return messages if kept == messages else [user(f"Summary of {len(messages)} messages"), *kept]


EARLIER = {
    "whole": list,
    "text only": only_text,
    "last turn": lambda messages: last_turns(messages, 1),
    "last two turns": lambda messages: last_turns(messages, 2),
    "summarised": summarised,
    "none": lambda messages: [],
}


@pytest.mark.parametrize("style", EARLIER)
@settings(max_examples=150)
@given(turns=TURNS, has_roots=st.booleans(), has_tool_spans=st.booleans(), reuses_ids=st.booleans())
def test_repeats_survive_any_kind_of_history(style, turns, has_roots, has_tool_spans, reuses_ids):
    session, messages = Session(), []
    for said, rounds, reply in turns:
        session.turn(*((said, reply) if has_roots else ()))
        earlier, current = EARLIER[style](messages), [user(said)]
        for calls in rounds:
            prefix = "" if reuses_ids else len(messages) + len(current)
            ids = [f"call-{prefix}-{number}" for number in range(len(calls))]
            request = assistant(None, *((*c, id) for (c, _), id in zip(calls, ids, strict=True)))
            session.model(earlier + current, request)
            current.append(request)
            for ((tool, args), result), id in zip(calls, ids, strict=True):
                current.append(tool_result(id, result))
                if has_tool_spans:
                    session.span("tool", tool, args, result)
        session.model(earlier + current, assistant(reply))
        messages += [*current, assistant(reply)]

    true, found = conversation_from_messages(messages), session.conversation()
    assert outline(found) == outline(true)
    assert [call.batch for _, call in found.calls()] == [call.batch for _, call in true.calls()]
    assert found.complete


@pytest.mark.parametrize("name", ["airline-trials", "airline-models"])
@pytest.mark.parametrize(
    ("vendor", "row"),
    [
        (phoenix, traffic.phoenix_row),
        (langfuse, traffic.langfuse_row),
        (langsmith, traffic.langsmith_row),
    ],
)
def test_public_conversations_read_the_same_from_spans(shared_data, name, vendor, row):
    lines = (shared_data / "conversations" / f"{name}.jsonl").read_bytes().splitlines()
    records = [json.loads(line) for line in lines]
    traced = assemble(vendor.to_span(row(span)) for span in traffic.trace_all(records))
    for found, true in zip(traced, map(conversation_from_messages, records), strict=True):
        assert (found.id, found.gaps, found.ending) == (true.id, true.gaps, true.ending)
        assert outline(found) == outline(true)


def test_malformed_arguments_stay_as_written_and_make_one_call():
    messages = [user("Book it"), assistant(None, ("book", '{"n": ', "c1"))]
    messages += [tool_result("c1", "Error: bad JSON"), assistant("Sorry.")]
    spans = traffic.trace_all([{"id": "call-1", "messages": messages}])
    [found] = assemble(phoenix.to_span(traffic.phoenix_row(span)) for span in spans)
    assert outline(found) == [
        ("user", "Book it"),
        ("book", '{"n": ', "Error: bad JSON", "failed"),
        ("assistant", "Sorry."),
    ]


def test_a_server_that_keeps_the_history_is_sent_only_what_is_new():
    session = Session()
    session.turn()
    session.model([user("Book it")], assistant(None, ("book", "{}", "c1")))
    session.model([{"type": "function_call_output", "call_id": "c1", "output": "7"}], "Booked.")
    assert session.outline() == [("user", "Book it"), ("book", {}, 7), ("assistant", "Booked.")]


def test_earlier_turns_come_from_the_history_when_their_spans_are_gone():
    session = Session()
    session.turn("Thanks")
    request = assistant(None, ("look", "{}", "a"), ("book", "{}", "b"))
    history = [user("Hi"), request, tool_result("b", "B"), tool_result("a", "A"), assistant("Done")]
    session.model([*history, user("Thanks")], "Bye")
    assert session.outline()[:3] == [("user", "Hi"), ("look", {}, "A"), ("book", {}, "B")]
    assert [call.batch for _, call in session.conversation().calls()] == [1, 1]


def test_a_model_call_without_its_input_is_filled_in_by_a_later_one():
    session = Session()
    session.turn()
    session.model([], "Hello")
    session.turn()
    session.model([user("Hi"), assistant("Hello"), user("Bye")], "Goodbye")
    assert [text for _, text in session.outline()] == ["Hi", "Hello", "Bye", "Goodbye"]


@pytest.mark.parametrize("first", [{"output": None, "error": "timeout"}, {"output": "A draft"}])
def test_a_model_call_that_is_tried_again_counts_once(first):
    session = Session()
    session.turn()
    session.model([user("Hi")], **first)
    session.model([user("Hi")], "Hello")
    assert session.outline() == [("user", "Hi"), ("assistant", "Hello")]
    assert session.conversation().complete


def test_a_reply_made_while_the_caller_was_still_speaking_is_dropped():
    session = Session()
    session.turn()
    session.model([assistant("Hello"), user("I want")], "What do you want?")
    session.model([assistant("Hello"), user("I want to cancel")], "Which booking?")
    assert [text for _, text in session.outline()] == [
        "Hello",
        "I want to cancel",
        "Which booking?",
    ]


def test_an_interrupted_reply_is_what_the_history_kept_of_it():
    session = Session()
    session.turn()
    session.model([user("Hi")], "Hello, this call is recorded.")
    session.model([user("Hi"), assistant("Hello, this"), user("Agent please")], "One moment.")
    steps = session.conversation().steps
    assert [(step.content, step.interrupted) for step in steps[1:3]] == [
        ("Hello, this", True),
        ("Agent please", False),
    ]


@pytest.mark.parametrize("has_roots", [True, False])
def test_context_put_around_the_users_words_is_not_the_user(has_roots):
    session = Session()
    session.turn("Am I covered?" if has_roots else None)
    session.model([user("Policy text…\nQuestion: Am I covered?")], "You are.")
    session.turn("Yes" if has_roots else None)
    session.model(
        [user("Am I covered?"), assistant("You are."), user("Notes…\nQuestion: Yes")], "Ok"
    )
    last = "Yes" if has_roots else "Notes…\nQuestion: Yes"
    assert [text for _, text in session.outline()] == ["Am I covered?", "You are.", last, "Ok"]


def test_arguments_that_a_framework_rewrote_for_the_history_are_the_same_call():
    session = Session()
    session.turn()
    session.model([user("Hi")], assistant(None, ("look", '{"n": 1}', "c1")))
    kept = assistant(None, ("look", '{"n": 1, "limit": 10}', "c1"))
    session.model([user("Hi"), kept, tool_result("c1", "ok")], "Found")
    assert session.outline() == [("user", "Hi"), ("look", {"n": 1}, "ok"), ("assistant", "Found")]


def test_what_the_application_returned_replaces_a_reply_that_it_blocked():
    session = Session()
    session.turn("Hi", "Hello")
    session.model([user("Hi")], "Hello")
    session.turn("Her address?", "I can't share that.")
    session.model([user("Hi"), assistant("Hello"), user("Her address?")], "12 Elm Street")
    assert session.outline()[-1] == ("assistant", "I can't share that.")


def test_a_root_that_returns_a_status_is_not_speaking():
    session = Session()
    session.turn("Hi", "ok")
    session.model([user("Hi")], "Your booking is confirmed.")
    assert session.outline()[1:] == [("assistant", "Your booking is confirmed.")]


def test_an_application_that_traces_only_its_tools():
    session = Session()
    for _ in range(2):
        session.turn({"user_id": "u1", "message": "48213"}, {"reply": "Found it."})
        session.span("tool", "look", {"args": [], "kwargs": {"n": 1}}, {"ok": True})
    turn = [("user", "48213"), ("look", {"n": 1}, {"ok": True}), ("assistant", "Found it.")]
    assert session.outline() == turn * 2
    assert session.conversation().complete


def test_one_trace_with_an_agent_span_for_each_turn():
    session = Session()
    session.turn()
    for said, reply in [("Yes", "Sure?"), ("Yes", "Done")]:
        session.span("tool", "look", "{}", "1", parent=session.span("agent", "turn", said, reply))
    assert [step[0] for step in session.outline()] == ["user", "look", "assistant"] * 2


def test_a_tool_that_starts_in_the_same_instant_as_the_next_model_call():
    session = Session()
    session.turn()
    first, second = (assistant(None, ("look", "{}", id)) for id in "ab")
    session.model([user("Hi")], first)
    failure = session.span("tool", "look", "{}", error="busy")
    retry = session.model([user("Hi"), first, tool_result("a", "busy")], second)
    failure.started_at = failure.ended_at = retry.started_at
    session.span("tool", "look", "{}", "ok")
    assert session.outline()[1:] == [("look", {}, "busy", "failed"), ("look", {}, "ok")]


def test_a_tool_span_named_after_its_function_is_the_call_with_its_arguments():
    session = Session()
    session.turn()
    session.model([user("Hi")], assistant(None, ("look", '{"n": 1}', "a")))
    session.span("tool", "_query_database", {"n": 1}, "ok")
    session.span("tool", "audit", {"n": 1}, "noted")
    assert session.outline()[1:] == [("look", {"n": 1}, "ok"), ("audit", {"n": 1}, "noted")]


def test_a_result_that_is_later_cleared_from_the_history_stays_with_its_call():
    session = Session()
    session.turn()
    first, second = (assistant(None, ("look", "{}", id)) for id in "ab")
    session.model([user("Hi")], first)
    session.model([user("Hi"), first, tool_result("a", "one")], second)
    cleared = [user("Hi"), first, tool_result("a", "cleared"), second, tool_result("b", "two")]
    session.model(cleared, "Done")
    assert session.outline()[1:3] == [("look", {}, "one"), ("look", {}, "two")]


def test_an_input_of_only_the_latest_message_gives_way_to_the_flattened_history():
    session, history = Session(), [user("Hello"), assistant("Hi"), user("Bye")]
    flat = {
        f"llm.input_messages.{number}.message.{key}": value
        for number, message in enumerate(history)
        for key, value in message.items()
    }
    session.span("llm", "chat", history[-1:], assistant("Goodbye"), attributes=flat)
    assert [text for _, text in session.outline()] == ["Hello", "Hi", "Bye", "Goodbye"]


def test_a_tools_attributes_fill_in_for_a_vendors_blank_fields():
    session = Session()
    session.turn("Is P-1 active?")
    attributes = {"gen_ai.tool.call.arguments": '{"n": 1}', "gen_ai.tool.call.result": "yes"}
    session.span("tool", "lookup", "{}", {}, attributes=attributes)
    assert session.outline()[1] == ("lookup", {"n": 1}, "yes")
