"""However many spans trace a step, and whatever their kind, it is one step, in its place."""

import pytest
from msgspec.structs import replace

from tests.support.spans import CAPTURES, Session, assistant, captured, outline, tool_result, user
from tracetwin_connectors import assemble
from tracetwin_connectors.formats.conventions import complete

ASKED = [user("Is it ready?"), assistant(None, ("look", '{"n": 1}', "c1"))]
LOOKED = [("user", "Is it ready?"), ("look", {"n": 1}, "ready")]


def test_a_fallback_adapter_gives_the_reply_of_the_model_that_worked():
    session = Session()
    session.turn()
    node = session.model(ASKED[:1], "Yes.")
    adapter = session.model(ASKED[:1], "Yes.", parent=node, tokens=7)
    for reply, fields in [("Ye", {"error": "reset", "system": None}), ("Yes.", {"tokens": 7})]:
        run = session.span("other", "llm_request_run", parent=adapter)
        session.model(ASKED[:1], reply, parent=run, **fields)
    found = session.conversation()
    assert (outline(found), found.tokens, found.gaps) == ([LOOKED[0], ("assistant", "Yes.")], 7, [])


def test_thousands_of_layers():
    session, parent = Session(), None
    for _ in range(3000):
        layer = session.model(ASKED[:1], "Yes.")
        layer.trace_id, layer.parent_id, parent = "deep", parent and parent.id, layer
    assert session.outline() == [LOOKED[0], ("assistant", "Yes.")]


@pytest.mark.parametrize("name", ["strands", "strands_genai"])
@pytest.mark.parametrize("place", ["as traced", "beside the model call", "inside the last cycle"])
@pytest.mark.parametrize("typed", [("execute_event",), ("execute_event", "invoke_agent")])
def test_strands_cycles_that_a_vendor_takes_for_model_calls(name, place, typed):
    spans = sorted(captured(CAPTURES / "otlp" / f"{name}.json.gz"), key=lambda s: s.started_at)
    cycles = {span.id: span for span in spans if span.name.startswith("execute_event")}
    changed, last_cycle = [], {}
    for span in spans:
        parent_id = span.parent_id
        if place == "beside the model call" and parent_id in cycles:
            parent_id = cycles[parent_id].parent_id
        elif place == "inside the last cycle" and span.id in cycles:
            parent_id = last_cycle.get(span.trace_id, parent_id)
            last_cycle[span.trace_id] = span.id
        kind = "llm" if span.name.startswith(typed) else span.kind
        changed.append(replace(span, kind=kind, parent_id=parent_id))
    assert outline(assemble(changed)[0]) == outline(assemble(spans)[0])


@pytest.mark.parametrize(
    ("name", "metadata"),
    [
        ("tool: 'look'", {}),
        ("mcp_tool: 'look' on 'shop'", {}),
        ("look", {"tool_name": "look"}),
        ("look", {"node_type": "tool"}),
        ("look", {"tool_name": "look", "tool_inputs": {"n": 1}}),
    ],
)
def test_a_plain_span_that_mastra_or_dify_marks_as_a_tool(name, metadata):
    session = Session()
    session.turn()
    loop = session.model(ASKED[:1], "Yes.")
    complete(session.span("other", name, {"n": 1}, "ready", loop, metadata=metadata), "SPAN")
    assert session.outline() == [*LOOKED, ("assistant", "Yes.")]


@pytest.mark.parametrize("name", ["look", "tools.look", "tool-call-look"])
@pytest.mark.parametrize("is_asked_for", [True, False])
def test_a_last_call_in_a_span_that_only_bears_the_tools_name(name, is_asked_for):
    session = Session()
    session.turn()
    request = {"messages": ASKED[:1], "tools": [{"name": "look", "parameters": {}}]}
    session.span("llm", "chat", request, ASKED[1] if is_asked_for else None, tokens=9)
    session.span("other", name, {"args": [], "kwargs": {"n": 1}}, "ready")
    session.span("other", "save", {"n": 1}, "saved")
    assert (session.outline(), session.conversation().gaps) == (LOOKED, [])


def test_a_function_that_shares_a_tools_name_and_runs_the_agent_is_no_call():
    session = Session()
    session.turn()
    handler = session.span("other", "look", {"question": "Is it ready?"}, "Yes.")
    session.model(ASKED[:1], ASKED[1], parent=handler)
    session.model([*ASKED, tool_result("c1", "ready")], "Yes.", parent=handler)
    assert session.outline() == [*LOOKED, ("assistant", "Yes.")]


@pytest.mark.parametrize(
    ("given", "shown", "said"),
    [
        ({"question": "Yes"}, "Notes: none\nQuestion: Yes\nAnswer:", "Yes"),
        ("Is it ready?", "<docs>none</docs><q>Is it ready?</q>", "Is it ready?"),
        ({"query": "T-204"}, "Is T-204 ready?", "Is T-204 ready?"),
    ],
)
def test_a_function_below_an_empty_root_has_the_words_inside_a_template(given, shown, said):
    session = Session()
    session.turn()
    session.span("other", "retrieve", given)
    session.model([user(shown)], "Yes.")
    assert session.outline()[0] == ("user", said)


def test_a_chain_around_the_model_call_has_the_words_wherever_its_template_puts_them():
    session = Session()
    session.turn()
    chain = session.span("other", "RunnableSequence", {"question": "Is it ready?"})
    session.model([user("From the notes, answer Is it ready? briefly.")], "Yes.", parent=chain)
    assert session.outline()[0] == LOOKED[0]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("look", {"n": 1}),
        ("look", {"query": "a b"}),
        ("dispatch", {"name": "look", "arguments": {"n": 1}}),
    ],
)
def test_a_tool_in_a_trace_whose_spans_are_all_at_the_top(name, given):
    session = Session()
    request = session.model(ASKED[:1], ASKED[1])
    session.span("other", name, given, "ready").trace_id = request.trace_id
    assert (session.outline(), session.conversation().gaps) == (LOOKED, [])


def test_one_span_for_a_whole_loop_has_its_reply_after_its_calls():
    session = Session()
    session.turn("Is it ready?", "No.")
    loop = session.model(ASKED[:1], ASKED[1] | {"content": "No."})
    session.span("tool", "look", {"n": 1}, "locked", loop, metadata={"success": False})
    assert session.outline()[1:] == [("look", {"n": 1}, "locked", "failed"), ("assistant", "No.")]


@pytest.mark.parametrize(("output", "traces_joined"), [("Hello", True), ("Other words", False)])
def test_a_request_that_a_second_tracer_put_in_a_trace_of_its_own(output, traces_joined):
    session = Session()
    session.turn("Hi", "Hello")
    outer = session.model([user("Hi")], "Hello", tokens=10)
    copy = replace(outer, id="copy", trace_id="own", parent_id=None, output=output)
    session.spans.append(copy)
    conversation = session.conversation()
    assert conversation.tokens == (10 if traces_joined else 20)
    if traces_joined:
        assert session.outline() == [("user", "Hi"), ("assistant", "Hello")]
