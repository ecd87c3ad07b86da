"""A real `AgentSession`, started by an entrypoint that has speech services and no keys for them."""

import pytest

from tests.support.frameworks import NUMBER, hosting, use
from tests.support.replaying import POLICY, replay
from tracetwin.replay.agents.contract import AgentCrashedError, AgentUnreachableError
from tracetwin_evaluators.conversation import Handoff, Message, ToolCall
from tracetwin_evaluators.errors import InputError


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    keys = {"local_tools": ["verify"], "later_tools": ["late"]}
    with hosting(tmp_path_factory, livekit="livekit_replay:server", **keys) as host:
        yield host


def test_a_failed_call_is_proved_fixed(agent):
    result = replay(agent.spec)
    assert result.status == "fixed", result.reason


def test_results_and_errors_reach_the_model_as_livekit_gives_them(agent):
    call = agent.talk(use("lookup_policy", **NUMBER), use("lookup_policy", policy_number="1"))
    assert call.outline == [
        "Hello.",
        "One moment.",
        f'lookup_policy({{"policy_number": "POL-1234"}}): {POLICY}',
        f"Got {POLICY}",
        "One moment.",
        'lookup_policy({"policy_number": "1"}): no such policy',
        "Got error no such policy",
    ]


def test_a_handoff_runs_and_the_next_agents_tools_do_not(agent):
    call = agent.talk(
        use("set_language", language="ES"),
        use("transfer_to_billing"),
        use("refund"),
        effects={"set_language": "none"},
    )
    assert call.outline[2:] == [
        'set_language({"language": "ES"}): set',
        "Got set",
        "One moment.",
        "reception > billing",
        "Transferring.",
        "Billing here, in es.",
        "One moment.",
        "refund({}): from the twin",
        "Got from the twin",
    ]
    assert (call.steps[-2].agent, call.sources) == ("billing", ["mock"])


def test_a_task_spans_turns_and_returns_to_its_tool(agent):
    call = agent.talk(use("ask_name"), use("give_name", name="Ines"))
    assert call.outline[2:5] == ["ask_name({}): Ines", "reception > ask_name", "Your name?"]
    assert call.outline[-2:] == ["ask_name > reception", "Got Ines"]


def test_tools_of_a_server_and_tools_added_later_are_intercepted(agent):
    call = agent.talk(
        use("remote"),
        "learn",
        use("late"),
        offered=["remote", "late"],
        effects={"remote": "none"},
        mcp=True,
    )
    assert call.sources == ["mock", "mock"]
    assert "You said something new" in call.outline


def test_a_local_tool_leaves_its_backend_to_the_twin(agent):
    call = agent.talk(use("verify", name="Ines"))
    assert [step.tool for step in call.steps if isinstance(step, ToolCall)] == ["verify"]
    assert (call.sources, call.last) == (["mock"], "Verified: True")


def test_an_outbound_entrypoint_dials_no_one_and_reads_the_calls_metadata(agent):
    assert agent.talk(dials="Ines").outline == ["Hello.", "Is this Ines?"]


@pytest.mark.parametrize("tool", ["end_call", "hang_up"])
def test_the_agent_hangs_up(agent, tool):
    assert agent.talk(use(tool)).has_ended


def test_a_history_brings_back_the_sub_agent_and_the_userdata(agent):
    history = [
        Message(role="user", content="Hola"),
        ToolCall(tool="set_language", args={"language": "es"}, result="set"),
        Handoff(from_agent="reception", to_agent="billing", tool="transfer_to_billing"),
        ToolCall(tool="refund", args={}, result="done", agent="billing"),
    ]
    call = agent.talk("recall", history=history)
    assert call.outline == ["Got done", "user call tool call tool assistant user"]
    assert (call.steps[0].agent, call.sources) == ("billing", [])


@pytest.mark.parametrize(
    ("lines", "setting", "cause"),
    [
        ([use("escalate")], {}, 'tool "escalate" steers the conversation'),
        ([], {"search": True}, 'tool "web_search" is run by the model\'s provider'),
        ([], {"offered": ["by_hand"]}, "these tools could run for real: by_hand"),
        (
            [use("remember"), use("transfer_to_members")],
            {},
            'Members.on_enter reads "is_verified", which tool "remember" sets',
        ),
        (
            [],
            {
                "history": [
                    Message(role="user", content="Hi"),
                    Handoff(from_agent=None, to_agent="x"),
                    Message(role="user", content="So?"),
                ]
            },
            'the recorded calls lead to "reception", and not to "x"',
        ),
    ],
    ids=["steering", "provider", "unknown", "state", "history"],
)
def test_what_cannot_be_replayed_is_refused(agent, lines, setting, cause):
    with pytest.raises(InputError, match=cause):
        agent.talk(*lines, **setting)


def test_a_bug_is_a_crash_and_an_outage_is_not(agent):
    with pytest.raises(AgentCrashedError, match=r"KeyError: 'a bug' \(script.py:\d+\)"):
        agent.talk("break")
    with pytest.raises(AgentUnreachableError, match="slow down"):
        agent.talk("overload")
