"""Only what somebody said is a message: not reasoning, relayed context or a call in prose."""

import pytest

from tests.support.spans import Session, assistant, outline, user
from tracetwin_connectors import conversation_from_messages
from tracetwin_connectors.assembly.steps import ONLY_WRITTEN

SECRET = "They sound upset."
REASONED = {
    "think tags": assistant(f"<think>\n{SECRET}\n</think>\n\nHello"),
    "a tag that the chat template opened": assistant(f"{SECRET}</think>Hello"),
    "Amazon Nova": {
        "role": "assistant",
        "content": [{"text": f"<thinking>{SECRET}</thinking>"}, {"text": "Hello"}],
    },
    "ADK's planner": assistant(f"/*PLANNING*/ {SECRET} /*FINAL_ANSWER*/ Hello"),
    "LlamaIndex's ReAct": assistant(f"Thought: {SECRET}\nAnswer: Hello"),
    "a message of its own": [{"role": "thinking", "content": SECRET}, assistant("Hello")],
    "a channel": [assistant(SECRET) | {"channel": "analysis"}, assistant("Hello")],
    **{
        kind: {"role": "assistant", "content": [{"type": kind, "text": SECRET}, {"text": "Hello"}]}
        for kind in ("reasoning", "reasoning_text", "text_reasoning", "thought", "thinking")
    },
}


@pytest.mark.parametrize("name", REASONED)
def test_reasoning_is_not_speech(name):
    output = REASONED[name]
    messages = [user("Hi"), *(output if isinstance(output, list) else [output])]
    session = Session()
    session.model([user("Hi")], output)
    true = [("user", "Hi"), ("assistant", "Hello")]
    assert outline(conversation_from_messages(messages)) == session.outline() == true


@pytest.mark.parametrize(
    "text", ["Put it in a <thinking> tag.", "Observation: it rusts.\nAnswer: oxygen", "a < b /* c"]
)
def test_words_that_only_look_like_reasoning_stay(text):
    assert outline(conversation_from_messages([assistant(text)])) == [("assistant", text)]


RELAYED = ["For context:", "[front desk] said: One moment."]


@pytest.mark.parametrize(
    "texts", [["Hi", *RELAYED], [*RELAYED, "Hi"], ["\n".join(["Hi", *RELAYED])]]
)
def test_what_another_agent_did_is_not_the_users_words(texts):
    message = {"role": "user", "parts": [{"text": text} for text in texts]}
    assert outline(conversation_from_messages([message])) == [("user", "Hi")]


@pytest.mark.parametrize(
    ("seen", "outcome"),
    [
        ("Observation:\nready", ["ready"]),
        ("Call id: c1\nObservation:\n", [""]),
        ("Call id: c1\nError:\nbusy\nNow let's retry: take care", ["Error:\nbusy", "failed"]),
    ],
)
def test_a_call_and_its_result_that_smolagents_wrote_as_prose(seen, outcome):
    history = [user("Hi"), assistant("Called Tool: 'look' with arguments: {'n': 1}"), user(seen)]
    session = Session()
    session.model(history, None)
    true = [("user", "Hi"), ("look", {"n": 1}, *outcome)]
    assert outline(conversation_from_messages(history)) == session.outline() == true


UNUSUAL_CALLS = {
    "GenAI's server tools": [
        {
            "type": "server_tool_call",
            "id": "s",
            "name": "shell",
            "server_tool_call": {"type": "shell", "line": "ls"},
        },
        {
            "type": "server_tool_call_response",
            "id": "s",
            "server_tool_call_response": {"type": "shell", "files": 2},
        },
    ],
    "a kind that no dialect lists": [
        {"type": "shell_call", "call_id": "s", "action": {"line": "ls"}},
        {"type": "shell_call_output", "call_id": "s", "output": {"files": 2}},
    ],
    "an approved MCP call": [
        {"type": "mcp_approval_request", "id": "r", "name": "shell", "arguments": '{"line": "ls"}'},
        {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True},
        {
            "type": "mcp_call",
            "id": "s",
            "approval_request_id": "r",
            "name": "shell",
            "output": '{"files": 2}',
        },
    ],
}


@pytest.mark.parametrize("name", UNUSUAL_CALLS)
def test_tools_that_the_provider_runs(name):
    session = Session()
    parts = [*UNUSUAL_CALLS[name], {"type": "text", "content": "Two."}]
    session.model([user("Hi")], [{"role": "assistant", "parts": parts}])
    assert session.outline()[1:] == [("shell", {"line": "ls"}, {"files": 2}), ("assistant", "Two.")]
    assert session.conversation().complete


def test_long_ids_that_differ_only_at_the_end_stay_apart():
    records = [{"id": "x" * 600 + end, "messages": [user("Hi")]} for end in "aab"]
    first, again, other = (conversation_from_messages(record).id for record in records)
    assert first == again != other
    assert len(first) == 500


ASKED = '{"name": "move_visit", "arguments": {"visit": "V-88"}}'
MARKUP = {
    "JSON": f"<tool_call>\n{ASKED}\n</tool_call>",
    "Mistral's": f"[TOOL_CALLS][{ASKED}]",
    "invoke": '<function_calls><invoke name="move_visit"><parameter name="visit">V-88</parameter>'
    "</invoke></function_calls>",
    "unclosed": f"<tool_call>{ASKED}",
    "parameters": "<tool_call>\n<function=move_visit>\n<parameter=visit>\nV-88\n</parameter>\n"
    "</function>\n</tool_call>",
    "a bare function": '<function=move_visit>{"visit": "V-88"}</function>',
}


def listed_and_traced(messages):
    session = Session()
    for position, message in enumerate(messages):
        if message["role"] == "assistant":
            session.model(messages[:position], message)
    return conversation_from_messages(messages), session.conversation()


@pytest.mark.parametrize("markup", MARKUP.values(), ids=MARKUP)
def test_a_call_in_markup_that_was_answered_is_a_call(markup):
    answer = user('<tool_response>\n{"slot": "Friday"}\n</tool_response>')
    messages = [user("Move V-88"), assistant(f"One moment.\n{markup}"), answer, assistant("Done")]
    for conversation in listed_and_traced(messages):
        assert conversation.complete
        assert outline(conversation) == [
            ("user", "Move V-88"),
            ("assistant", "One moment."),
            ("move_visit", {"visit": "V-88"}, {"slot": "Friday"}),
            ("assistant", "Done"),
        ]


@pytest.mark.parametrize("markup", [*MARKUP.values(), ASKED, "<tool_call>{'name': "])
def test_a_call_in_markup_that_nothing_answered_is_neither_words_nor_a_call(markup):
    messages = [user("Move V-88"), assistant(markup), user("Hello?"), assistant("Done")]
    for conversation in listed_and_traced(messages):
        assert ONLY_WRITTEN in conversation.gaps
        assert [text for _, text in outline(conversation)] == ["Move V-88", "Hello?", "Done"]


@pytest.mark.parametrize(
    "content",
    [
        *(
            "redacted-by-litellm",
            "REDACTED",
            "[cleared]",
            "Here is a summary of the conversation to date: a move",
        ),
        *([{"type": "input_audio"}], [{"type": "hologram"}]),
    ],
)
def test_what_stands_in_for_words_is_a_gap(content):
    for conversation in listed_and_traced([user(content), assistant("Done")]):
        assert not conversation.complete


@pytest.mark.parametrize(
    ("returned", "said"), [("It is on Friday.", "It is on Friday."), ("moved", None)]
)
def test_of_a_structured_reply_the_user_gets_the_sentence_that_was_returned(returned, said):
    written = f'{{"reasoning": "{SECRET}", "outcome": "moved", "reply": "It is on Friday."}}'
    session = Session()
    session.turn("When is it?", returned)
    session.model([user("When is it?")], assistant(written))
    assert session.outline()[-1] == ("assistant", said or written)


def test_context_in_a_message_of_its_own_is_not_the_users():
    asked = user("<context>a</context> Is it open? <context>b</context>")
    messages = [asked, user(f"<retrieved_context>{SECRET}</retrieved_context>"), assistant("Yes")]
    for conversation in listed_and_traced(messages):
        assert [text for _, text in outline(conversation)] == [asked["content"], "Yes"]


def test_a_result_that_is_shown_in_the_users_role_is_not_the_users():
    session = Session()
    session.turn()
    session.model([user("Move V-88")], assistant(None, ("move", "{}", "1")))
    session.span("tool", "move", {}, {"slot": "Friday"})
    session.model([user("Move V-88"), user('Tool result: {"slot": "Friday"}')], "Done")
    assert [step[0] for step in session.outline()] == ["user", "move", "assistant"]


def test_a_failed_model_calls_error_is_no_reply():
    session = Session()
    session.model([user("Hi")], "RateLimitError: slow down", error="RateLimitError: slow down")
    assert session.outline() == [("user", "Hi")]
