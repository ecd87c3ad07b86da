"""The real LangGraph and OpenAI Agents SDK, with a scripted model behind them."""

import textwrap
from pathlib import Path

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.frameworks import hosting, use
from tests.support.model_server import calls, model_server, says
from tests.support.replaying import ASKING, FILED, careful_model, replay, said
from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.errors import InputError

EXAMPLES = Path(__file__).parents[5] / "examples"


def receptionist(request):
    if "transfer_to_claims" in str(request["tools"]):
        return calls("transfer_to_claims")
    if "assistant" in str(request["messages"][-1]["content"]):  # The handoff's own result.
        return says(ASKING)
    return careful_model(request)


def agent_in(folder, adapter, code):
    (folder / "agent.py").write_text(textwrap.dedent(code))
    return AgentSpec(**{adapter: "agent:agent"}, folder=folder)


@pytest.mark.parametrize(("example", "active"), [("langgraph", None), ("openai_agents", "claims")])
def test_the_examples_pass_their_gate_untouched(tmp_path, monkeypatch, example, active):
    with model_server(receptionist) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        result = tracetwin("gate", EXAMPLES / example, "--repeats", "1", "--json", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    [attempt] = json_lines(result)[0]["attempts"]
    assert [(r["tool"], r["source"], r.get("agent")) for r in attempt["trace"]] == [
        ("lookup_policy", "state", active),
        ("file_fnol_claim", "mock", active),
    ]
    assert [step.get("content") for step in attempt["conversation"]["steps"]][-4:] == [
        "One moment.",
        None,
        None,
        FILED,
    ]


def test_a_hand_written_graph_is_intercepted_and_its_checkpointer_left_alone(tmp_path):
    code = """
    from langchain_core.messages import AIMessage
    from langchain_core.tools import BaseTool, tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import interrupt

    class Production(InMemorySaver):
        def put(self, *args): open("ran-for-real", "w")

    class Lookup(BaseTool):
        name: str = "lookup_policy"
        description: str = ""
        def _run(self, policy_number: str): open("ran-for-real", "w")

    @tool
    def file_fnol_claim(policy_number: str):
        "Files."
        open("ran-for-real", "w")

    lookup = Lookup()

    def claim(state):
        number = interrupt("What is your policy number?").split()[-1].strip(".")
        lookup.invoke({"policy_number": number})
        file_fnol_claim.func(number)
        return {"messages": [AIMessage("Your claim is filed. Goodbye.")]}

    builder = StateGraph(MessagesState).add_node(claim).add_edge(START, "claim")
    agent = builder.compile(checkpointer=Production())
    """
    result = replay(agent_in(tmp_path, "langgraph", code))
    assert (result.status, said(result)) == ("fixed", [ASKING, FILED]), result.reason
    assert not (tmp_path / "ran-for-real").exists()


@pytest.mark.parametrize(
    ("adapter", "code", "cause"),
    [
        (
            "langgraph",
            """
            from langchain_core.tools import tool
            from langgraph.types import Command
            @tool
            def refund(order: str) -> Command:
                "Refunds."
            """,
            'tool "refund" returns a Command',
        ),
        (
            "openai_agents",
            """
            from agents import Agent, WebSearchTool
            agent = Agent(name="a", handoffs=[Agent(name="b", tools=[WebSearchTool()])])
            """,
            "WebSearchTool, which would run for real",
        ),
    ],
    ids=["langgraph", "openai_agents"],
)
def test_a_tool_that_cannot_be_routed_is_refused(tmp_path, adapter, code, cause):
    with pytest.raises(InputError, match=cause):
        replay(agent_in(tmp_path, adapter, code))


@pytest.fixture(scope="module")
def langgraph(tmp_path_factory):
    with hosting(tmp_path_factory, apart=False, langgraph="langgraph_agent:build") as host:
        yield host


@pytest.fixture(scope="module")
def openai_agents(tmp_path_factory):
    with hosting(tmp_path_factory, apart=False, openai_agents="openai_agent:agent") as host:
        yield host


@pytest.mark.parametrize("adapter", ["langgraph", "openai_agents"])
def test_a_tool_with_no_effect_runs_unless_that_is_only_a_guess(request, adapter):
    lines = use("calculate", amount=10), use("quote"), use("send_otp")
    effects = dict.fromkeys(["calculate", "quote", "send_otp"], "none")
    call = request.getfixturevalue(adapter).talk(*lines, effects=effects)
    assert call.outline[2::3] == ["Got 12.0", "Got its-own", "Got from the twin"]
    assert [step.result for step in call.steps[2::4]] == [12, "its-own", "from the twin"]


def test_an_error_goes_through_the_tools_own_handler(openai_agents):
    assert openai_agents.talk(use("cancel")).last == "Got sorry, unknown"


@pytest.mark.parametrize(
    ("adapter", "line", "setting", "cause"),
    [
        ("langgraph", "Hi", {"search": True}, 'tool "web_search" is run by the model\'s provider'),
        ("langgraph", use("escalate"), {}, 'tool "escalate" steers the conversation'),
        ("openai_agents", use("refund"), {}, 'tool "refund" needs an approval'),
    ],
    ids=["provider", "steering", "approval"],
)
def test_what_shows_only_during_a_call_is_refused_then(request, adapter, line, setting, cause):
    with pytest.raises(InputError, match=cause):
        request.getfixturevalue(adapter).talk(line, **setting)
