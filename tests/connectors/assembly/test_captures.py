"""Real frameworks' traces give the conversation that really took place."""

import json

import pytest

from tests.support.spans import CAPTURES, outline
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.conversation import Handoff

EXPECTED = json.loads((CAPTURES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED["captures"])
def test_each_vendor_capture(name):
    facts = EXPECTED["captures"][name]
    [conversation] = read_conversations(CAPTURES / f"{name}.gz")
    assert (conversation.id, conversation.gaps) == (facts["session_id"], [])
    assert len(conversation.trace_ids) == facts["traces"]

    wanted = []
    for message in EXPECTED["messages"]:
        wanted += [message["text"]] * bool(message["text"]) + message.get("tool_call_ids", [])
    handoffs = [step for step in conversation.steps if isinstance(step, Handoff)]
    said = [step for step in conversation.steps if not isinstance(step, Handoff)]
    assert [getattr(step, "content", None) or step.call_id for step in said] == wanted

    calls = [call for _, call in conversation.calls()]
    for call, true in zip(calls, EXPECTED["tool_calls"], strict=True):
        assert (call.tool, call.args, not call.succeeded) == (
            true["name"],
            true["args"],
            true["error"],
        )
        assert call.result == (facts["error_text_in_history"] if true["error"] else true["result"])
        assert (call.span_id is not None) == facts["tool_spans"]
    assert [call.batch for call in calls] == [None, 1, 1, None, None]

    assert [(h.from_agent, h.to_agent) for h in handoffs] == (
        [("intake_agent", "claims_agent")] if facts["handoff"] else []
    )
    assert not handoffs or conversation.steps.index(handoffs[0]) == 4
    prompts = [prompt.text for prompt in conversation.setup.prompts]
    assert prompts[: len(facts["system_prompts"])] == facts["system_prompts"]
    assert {call.tool for call in calls} <= {tool.name for tool in conversation.setup.tools}
    assert conversation.model
    assert conversation.tokens


FRAMEWORKS = """adk_1 adk_2 adk_openinference agent_framework livekit openllmetry smolagents strands
    strands_genai vercel_ai"""


@pytest.mark.parametrize("name", FRAMEWORKS.split())
def test_each_framework_capture(name):
    [conversation] = read_conversations(CAPTURES / "otlp" / f"{name}.json.gz")
    steps = [step for step in outline(conversation) if step[0] != "final_answer"]
    if name.startswith("adk"):
        assert steps.pop(4) == ("handoff", "intake", "claims")
    report = ("get_police_report", {"report_number": "SPD-77120"})
    failure, retry = steps.pop(6), steps.pop(6)
    assert (*failure[:2], failure[3]) == (*report, "failed")
    assert retry in [(*report, "Other driver cited."), (*report, {"result": "Other driver cited."})]
    assert steps == [
        ("user", "Hi, my policy is AUTO-48213."),
        ("lookup_policy", {"policy_number": "AUTO-48213"}, {"status": "active"}),
        ("assistant", "Policy AUTO-48213 is active. How can I help?"),
        ("user", "Am I covered? The police report is SPD-77120."),
        ("assistant", "Let me check."),
        ("check_coverage", {"peril": "collision"}, {"covered": True}),
        ("assistant", "You are covered. Shall I file the claim?"),
        ("user", "Yes"),
        ("assistant", "Done."),
    ]
    assert conversation.complete
    assert any("Harbor Mutual" in prompt.text for prompt in conversation.setup.prompts)


@pytest.mark.parametrize(("name", "calls"), [("adk_2_no_content", 5), ("semantic_kernel", 4)])
def test_frameworks_that_keep_messages_out_of_spans_are_incomplete(name, calls):
    [conversation] = read_conversations(CAPTURES / "otlp" / f"{name}.json.gz")
    assert any("messages were not recorded" in gap for gap in conversation.gaps)
    assert len(conversation.calls()) == calls


# "u" and "a" are messages. Labelled by a model, from reading each file.
EXPORTS = {
    "agno": "u duckduckgo_search a",
    "autogen": "u a",
    "beeai": "u Wikipedia OpenMeteoTool a",
    "claude-agent": "u a mcp__weather__get_weather mcp__weather__get_weather a",
    "crewai": "u a",
    "csharp-agent-with-gemini": "u get_custom_report a final_result",
    "google-gemini": "u a",
    "koog": "u HelloTool ByeTool a",
    "langgraph-js": "u get_weather a",
    "langgraph-python": "u Web-Search a",
    "llamaindex": "u a",
    "openai-agents": "u get_weather a",
    "pydantic-ai-2025": "u a",
    "pydantic-ai-tools-2025-06": "u a",
    "pydantic-ai-tools-2025-12": (
        "u get_pun_suggestion get_dad_joke_suggestion get_one_liner_suggestion a u a"
    ),
    "pydantic-ai-with-gemini": "u a",
    "vertex-ai": "u a",
    "ui-download": "a u a",
    "returns-agent": "u lookup_order get_return_policy issue_refund final_result a",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_public_langfuse_exports(shared_data, name):
    [path] = (shared_data / "exports").glob(f"*/{name}*")
    conversations = read_conversations(path)
    letters = {"user": "u", "assistant": "a"}
    assert " ".join(letters.get(s[0], s[0]) for s in outline(conversations[0])) == EXPORTS[name]
    assert all(conversation.complete for conversation in conversations)
    assert len(conversations) == (10 if name == "returns-agent" else 1)
