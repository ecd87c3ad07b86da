"""One exchange in each dialect: a question, a call, its result and a reply."""

import json

import pytest

from tests.support.spans import Session, outline, user
from tracetwin_connectors import conversation_from_messages

ARGS, ARGS_TEXT, RESULT, RESULT_TEXT = {"n": 1}, '{"n": 1}', {"ok": True}, '{"ok": true}'
TRUE = [("user", "Hi"), ("look", ARGS, RESULT), ("assistant", "Done")]
FUNCTION = {"name": "look", "arguments": ARGS_TEXT}
VERCEL = {"toolCallId": "c", "toolName": "look"}


def constructed(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields}


def parts(role, *parts, key="content"):
    return {"role": role, key: list(parts)}


HISTORIES = {
    "OpenAI's old functions": [
        user("Hi"),
        {"role": "assistant", "content": None, "function_call": FUNCTION},
        {"role": "function", "name": "look", "content": RESULT_TEXT},
        parts("assistant", {"type": "text", "text": {"value": "Done"}}),
    ],
    "Responses": [
        parts("user", {"type": "input_text", "text": "Hi"}),
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "c", **FUNCTION},
        {"type": "function_call_output", "call_id": "c", "output": "{'ok': True}"},
        {"type": "message", **parts("assistant", {"type": "output_text", "text": "Done"})},
    ],
    "Responses, a hosted tool": [
        user("Hi"),
        {"type": "mcp_call", "id": "c", "output": RESULT_TEXT, **FUNCTION},
        {"role": "assistant", "content": "Done"},
    ],
    "Anthropic": [
        user("Hi"),
        parts(
            "assistant",
            {"type": "thinking", "thinking": "Hm"},
            {"type": "tool_use", "id": "c", "name": "look", "input": ARGS},
        ),
        parts(
            "user",
            {
                "type": "tool_result",
                "tool_use_id": "c",
                "content": [{"type": "text", "text": RESULT_TEXT}],
            },
        ),
        parts("assistant", {"type": "text", "text": "Done"}),
    ],
    "Gemini": [
        parts("user", {"text": "Hi", "function_call": None}, key="parts"),
        parts(
            "model",
            {"text": "Hm", "thought": True},
            {"functionCall": {"name": "look", "args": ARGS}},
            key="parts",
        ),
        parts("user", {"functionResponse": {"name": "look", "response": RESULT}}, key="parts"),
        parts("model", {"text": "Done"}, key="parts"),
    ],
    "Bedrock": [
        parts("user", {"text": "Hi"}),
        parts("assistant", {"toolUse": {"toolUseId": "c", "name": "look", "input": ARGS}}),
        parts("user", {"toolResult": {"toolUseId": "c", "content": [{"json": RESULT}]}}),
        parts("assistant", {"text": "Done"}),
    ],
    "LangChain": [
        constructed("HumanMessage", content="Hi"),
        constructed("AIMessageChunk", content="", additional_kwargs={"function_call": FUNCTION}),
        {"type": "tool", "data": {"content": RESULT_TEXT, "tool_call_id": "c"}},
        {"type": "ai", "content": "Done"},
    ],
    "OpenTelemetry, with the call only in parts": [
        parts("user", {"type": "text", "content": "Hi"}, key="parts"),
        {"content": "", **parts("assistant", {"type": "tool_call", **FUNCTION}, key="parts")},
        parts("tool", {"type": "tool_call_response", "response": RESULT}, key="parts"),
        parts("assistant", {"type": "text", "content": "Done"}, key="parts"),
    ],
    "Pydantic AI": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Hi"}]},
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "look", "args": ARGS}],
        },
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": RESULT}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": "Done"}]},
    ],
    "Vercel": [
        user("Hi"),
        parts("assistant", {"type": "tool-call", "input": ARGS, **VERCEL}),
        parts(
            "tool", {"type": "tool-result", "output": {"type": "json", "value": RESULT}, **VERCEL}
        ),
        {"role": "assistant", "content": "Done"},
    ],
    "Vercel's interface messages": [
        parts("user", {"type": "text", "text": "Hi"}, key="parts"),
        parts(
            "assistant",
            {"type": "step-start"},
            {"type": "tool-look", "toolCallId": "c", "input": ARGS, "output": RESULT},
            {"type": "text", "text": "Done"},
            key="parts",
        ),
    ],
    "Mastra": [
        user("Hi"),
        {
            "role": "assistant",
            "content": {
                "format": 2,
                "content": "Done",
                "parts": [
                    {
                        "type": "tool-invocation",
                        "toolInvocation": {"args": ARGS, "result": RESULT, **VERCEL},
                    },
                    {"type": "text", "text": "Done"},
                ],
            },
        },
    ],
    "AutoGen": [
        {"type": "UserMessage", "source": "user", "content": "Hi"},
        {"type": "AssistantMessage", "content": [{"id": "c", **FUNCTION}]},
        {
            "type": "FunctionExecutionResultMessage",
            "content": [{"call_id": "c", "content": RESULT_TEXT}],
        },
        {"type": "AssistantMessage", "content": "Done"},
    ],
    "LlamaIndex": [
        parts("MessageRole.USER", {"block_type": "text", "text": "Hi"}, key="blocks"),
        {
            "role": "assistant",
            "additional_kwargs": {"tool_calls": [{"id": "c", "function": FUNCTION}]},
        },
        {
            "additional_kwargs": {"tool_call_id": "c"},
            **parts("tool", {"block_type": "text", "text": RESULT_TEXT}, key="blocks"),
        },
        {"role": "assistant", "content": "Done"},
    ],
    "ReAct": [
        user("Hi"),
        {"role": "assistant", "content": f"Thought: Hm\nAction: look\nAction Input: {ARGS_TEXT}"},
        user(f"Observation: {RESULT_TEXT}"),
        {"role": "assistant", "content": "Thought: I know\nFinal Answer: Done"},
    ],
    "other names for the speakers": [
        {"role": "Customer", "text": "Hi"},
        {"role": "AGENT", "tool_calls": json.dumps([{"name": "look", "args": ARGS}])},
        {"role": "tool", "content": RESULT},
        {"from": "gpt", "value": "Done"},
    ],
}


@pytest.mark.parametrize("dialect", HISTORIES)
def test_as_a_message_list(dialect):
    assert outline(conversation_from_messages(HISTORIES[dialect])) == TRUE


@pytest.mark.parametrize("dialect", HISTORIES)
def test_as_a_model_spans_history(dialect):
    session = Session()
    session.span("llm", "chat", json.dumps([*HISTORIES[dialect], user("Bye")]), "Goodbye")
    assert session.outline() == [*TRUE, ("user", "Bye"), ("assistant", "Goodbye")]


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def gemini(part):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}}]}


OPENAI_CHUNKS = [
    delta(role="assistant", content="One "),
    delta(content="moment"),
    delta(tool_calls=[{"index": 0, "id": "c", "function": {"name": "look", "arguments": '{"n"'}}]),
    delta(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
]
RESPONSE = [{"role": "assistant", "content": "One moment"}, {"type": "function_call", **FUNCTION}]
STREAMS = {
    "OpenAI": OPENAI_CHUNKS,
    "server-sent events": "".join(f"data: {json.dumps(c)}\n\n" for c in OPENAI_CHUNKS)
    + "data: [DONE]",
    "Responses": [
        {"type": "response.output_text.delta", "delta": "One"},
        {"type": "response.completed", "response": {"output": RESPONSE}},
    ],
    "Anthropic": [
        {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "delta": {"text": "One "}},
        {"type": "content_block_delta", "delta": {"text": "moment"}},
        {"content_block": {"type": "tool_use", "id": "c", "name": "look", "input": {}}},
        {"type": "content_block_delta", "delta": {"partial_json": ARGS_TEXT}},
    ],
    "Gemini": [
        gemini({"text": "One "}),
        gemini({"text": "moment"}),
        gemini({"functionCall": FUNCTION}),
    ],
    "LangChain": [
        constructed("AIMessageChunk", content="One "),
        constructed(
            "AIMessageChunk", content="moment", tool_calls=[{"name": "look", "args": ARGS}]
        ),
    ],
}


@pytest.mark.parametrize("dialect", STREAMS)
def test_streamed_output_is_one_response(dialect):
    session = Session()
    session.model([user("Hi")], STREAMS[dialect])
    assert session.outline() == [("user", "Hi"), ("assistant", "One moment"), ("look", ARGS, None)]


def test_numbered_attributes_are_read_in_numeric_order():
    attributes = {"gen_ai.completion.0.content": "11"}
    for number in reversed(range(11)):
        role = "assistant" if number % 2 else "user"
        attributes |= {
            f"gen_ai.prompt.{number}.role": role,
            f"gen_ai.prompt.{number}.content": f"{number}",
        }
    session = Session()
    session.span("llm", "chat", attributes=attributes)
    assert [text for _, text in session.outline()] == [str(number) for number in range(12)]


@pytest.mark.parametrize(
    "text", ["For context: I had an accident", "[laughs] Yes", "Observation: it leaks", "[1, 2]"]
)
def test_what_a_caller_may_really_say_is_left_alone(text):
    messages = [{"role": "assistant", "content": "Hello"}, user(text)]
    assert outline(conversation_from_messages(messages))[1] == ("user", text)


def test_pydantic_ai_s_instructions_are_the_prompt():
    def request(**part):
        return {"kind": "request", "instructions": "Help.", "parts": [part]}

    conversation = conversation_from_messages(
        [
            request(part_kind="user-prompt", content="Hi"),
            {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "look"}]},
            request(part_kind="tool-return", content=RESULT),
        ]
    )
    assert [prompt.text for prompt in conversation.setup.prompts] == ["Help."]
    assert conversation.steps[-1].result == RESULT
