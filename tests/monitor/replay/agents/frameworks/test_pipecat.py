"""A real Pipecat pipeline, built by a bot that has speech services and no keys for them."""

import json

import pytest

from tests.support.frameworks import NUMBER, hosting, use
from tests.support.replaying import POLICY
from tracetwin.replay.agents.contract import AgentCrashedError, AgentUnreachableError
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.errors import InputError


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with hosting(tmp_path_factory, pipecat="pipecat_bot:bot") as host:
        yield host


def test_results_and_errors_reach_the_model_as_pipecat_gives_them(agent):
    lines = use("lookup_policy", **NUMBER), use("lookup_policy", policy_number="1"), "recall"
    assert agent.talk(*lines, offered=["lookup_policy", "file_fnol_claim"]).outline == [
        "Hello.",
        "One moment.",
        f'lookup_policy({{"policy_number": "POL-1234"}}): {POLICY}',
        f"Got {json.dumps(POLICY)}",
        "One moment.",
        'lookup_policy({"policy_number": "1"}): no such policy',
        'Got "The function `lookup_policy` failed and returned no result."',
        "assistant user assistant call tool assistant user assistant call tool assistant user",
    ]


def test_a_named_handler_a_catch_all_and_a_server_are_intercepted(agent):
    uses = " and ".join(map(use, ["file_fnol_claim", "late", "remote"]))
    call = agent.talk(uses, offered=["remote"], effects={"remote": "none"}, mcp=True)
    assert call.sources[1:] == ["mock", "mock"]
    assert len({step.batch for step in call.steps if isinstance(step, ToolCall)}) == 1


def test_the_bot_hangs_up_and_files_no_record(agent):
    call = agent.talk(use("say_goodbye"))
    assert (call.has_ended, call.last) == (True, "Goodbye.")


def test_a_flow_moves_on_and_the_next_nodes_tools_are_intercepted(agent):
    call = agent.talk(
        use("go_to_billing"), use("refund"), offered=["refund", "escalate"], flow=True
    )
    assert call.outline[2:] == [
        "go_to_billing({}): None",
        "Billing here.",
        "One moment.",
        "refund({}): from the twin",
        'Got "from the twin"',
    ]


def test_a_configured_flow_moves_on_with_the_twins_answer(agent):
    call = agent.talk(use("verify"), offered=["verify"], flow="yaml")
    assert call.outline[2:4] == ["verify({}): from the twin", "Verified."]


def test_a_history_brings_back_the_node(agent):
    history = [
        Message(role="user", content="Hi"),
        ToolCall(tool="go_to_billing", args={}, result="ok"),
    ]
    call = agent.talk("recall", use("escalate"), history=history, flow=True)
    # The first node's `escalate` would have been refused; this one is the catch-all's.
    assert call.outline[:2] == ["Got ok", "user call tool assistant user"]
    assert call.steps[-2].tool == "escalate"


@pytest.mark.parametrize(
    ("lines", "setting", "cause"),
    [
        ([use("escalate")], {"flow": True}, 'tool "escalate" steers the conversation'),
        ([], {"search": True}, 'tool "google_search" is run by the model\'s provider'),
        ([], {"offered": ["by_hand"]}, "these tools could run for real: by_hand"),
        ([], {"realtime": True}, "OpenAIRealtimeLLMService needs audio"),
    ],
    ids=["steering", "provider", "unknown", "realtime"],
)
def test_what_cannot_be_replayed_is_refused(agent, lines, setting, cause):
    with pytest.raises(InputError, match=cause):
        agent.talk(*lines, **setting)


def test_a_bug_is_a_crash_and_an_outage_is_not(agent):
    with pytest.raises(AgentCrashedError, match=r"KeyError: 'a bug' \(script.py:\d+\)"):
        agent.talk("break")
    with pytest.raises(AgentUnreachableError, match="slow down"):
        agent.talk("overload")
