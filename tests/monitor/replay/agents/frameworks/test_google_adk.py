"""Google's real ADK, with a scripted model behind it."""

import pytest

from tests.support.frameworks import NUMBER, hosting, use
from tests.support.replaying import POLICY
from tracetwin_evaluators.conversation import Handoff, Message, ToolCall
from tracetwin_evaluators.errors import InputError


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    keys = {"google_adk": "adk_agent:build", "metadata": {"customer": "Ines"}}
    with hosting(tmp_path_factory, **keys) as host:
        yield host


def test_results_and_errors_reach_the_model_as_adk_gives_them(agent):
    wrong = use("lookup_policy", policy_number="1")
    call = agent.talk(use("lookup_policy", **NUMBER), wrong, "prompt", variant="runner")
    assert call.outline == [
        "One moment.",
        f'lookup_policy({{"policy_number": "POL-1234"}}): {POLICY}',
        f"Got {POLICY}",
        "One moment.",
        'lookup_policy({"policy_number": "1"}): no such policy',
        "Got {'error': 'no such policy'}",
        "Help Ines.",
    ]
    assert agent.talk(wrong, variant="handles").last == "Got {'sorry': 'no such policy'}"


def test_the_agents_guard_and_the_frameworks_validation_come_before_the_twin(agent):
    call = agent.talk(use("lookup_policy"), use("lookup_policy", policy_number="0"))
    assert (call.sources, call.last) == ([], "Got {'error': 'blocked'}")


@pytest.mark.parametrize(
    "transfer", [use("transfer_to_agent", agent_name="billing"), use("to_billing")]
)
def test_a_sub_agents_tools_are_intercepted(agent, transfer):
    call = agent.talk(transfer, use("refund"), offered=["refund", "transfer_to_agent"])
    assert "reception > billing" in call.outline
    assert (call.steps[-2].agent, call.sources) == ("billing", ["mock"])


def test_agents_as_tools_tool_classes_and_servers_are_intercepted(agent):
    assert agent.talk(use("clerk", request=use("refund")), use("late")).sources == ["mock", "mock"]
    call = agent.talk(
        use("remote"), offered=["remote"], effects={"remote": "none"}, variant="server"
    )
    assert call.sources == ["mock"]


def test_the_tools_of_a_workflows_agent_are_intercepted(agent):
    assert agent.talk(use("refund"), offered=["refund"], variant="workflow").sources == ["mock"]


def test_it_goes_on_from_a_history_with_the_sub_agent(agent):
    history = [
        Message(role="user", content="Hi"),
        Handoff(from_agent="reception", to_agent="billing"),
        ToolCall(tool="refund", args={}, result="done", agent="billing"),
    ]
    call = agent.talk("recall", history=history)
    assert call.outline == ["Got {'result': 'done'}", "user call tool assistant user"]
    assert (call.steps[0].agent, call.sources) == ("billing", [])


@pytest.mark.parametrize(
    ("line", "variant", "cause"),
    [
        ("Hi", "search", 'tool "google_search" is run by the model\'s provider'),
        (use("escalate"), "plain", 'tool "escalate" steers the conversation'),
        (use("verify"), "plain", 'the instruction of "reception" reads "customer"'),
        (use("refund"), "confirms", "a tool asks for confirmation"),
        ("Hi", "executes", 'the code executor of "coder", which would run for real'),
    ],
    ids=["provider", "steering", "state", "confirmation", "code"],
)
def test_what_cannot_be_replayed_is_refused(agent, line, variant, cause):
    with pytest.raises(InputError, match=cause):
        agent.talk(line, variant=variant)
