"""Every kind of agent is started from a recording's history, or refuses."""

import asyncio
import json
import textwrap
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from websockets.sync.server import serve

from benchmarks.proof import calls_to_reproduce
from tests.support.model_server import calls, model_server, says
from tests.support.replaying import FILED, SUITE, case_of, python_agent, recording
from tracetwin.models.model import Model
from tracetwin.models.settings import ModelSettings
from tracetwin.replay.runs.cost import estimate, estimate_pinned
from tracetwin.replay.runs.pinning import pin_down
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin.store.database import Database
from tracetwin.store.model_budget import ModelRecords
from tracetwin_evaluators.conversation import Handoff, Message
from tracetwin_evaluators.errors import InputError

EXAMPLES = Path(__file__).parents[4] / "examples"
GUARD = case_of(recording(looks_up=True))
AFTER_LOOKUP = 4
CHANCY = """
import random
def build(history=()):
    return lambda text: handle(text, look_up=random.random() > 0.25)
"""


def pin(agent, step, case=GUARD, repeats=1, **setup):
    limits = ReplaySettings(repeats=repeats)
    return asyncio.run(pin_down(case, RunSetup(agent, SUITE, limits, **setup), step))


def files_at_once(request):
    if "claim_id" in str(request["messages"][-1]["content"]):
        return says(FILED)
    return calls("file_fnol_claim", policy_number="POL-1234")


def assert_went_on_from_the_lookup(server, result):
    first = [message for message in server.requests[0]["messages"] if message["role"] != "system"]
    assert [m["role"] for m in first] == ["user", "assistant", "user", "assistant", "tool"]
    assert first[3]["tool_calls"][0]["id"] == first[4]["tool_call_id"]
    assert "active" in str(first[4]["content"])
    attempt = result.worst_attempt
    assert (attempt.outcome, attempt.divergence) == ("passed", None), attempt.reason
    assert list(attempt.sources.values()) == ["recorded"]


def test_the_deciding_step_is_found_with_its_rate(tmp_path):
    result = pin(python_agent(tmp_path, CHANCY), None, case_of(), repeats=None)
    [step] = result.steps
    assert (result.status, step.step, step.decides, step.runs) == ("reproduced", 3, True, 14)
    assert 0 < step.lower_bound < 0.25 < step.upper_bound
    assert result.reason.startswith(f"step 3 decides: from there the agent failed {step.failures}")
    assert result.worst_attempt.caller is None


def test_a_step_decides_a_failure_that_shows_only_turns_later(tmp_path):
    call = recording()
    call.steps[3:3] = [
        Message(role="assistant", content="Sure?"),
        Message(role="user", content="Y"),
    ]
    code = """
    import random
    def build(history):
        def respond(text):
            if "POL" not in text:
                return handle("POL", look_up=False)
            if random.random() < 0.7:
                lookup_policy("POL-1234")
            return "Sure?"
        return respond
    """
    result = pin(python_agent(tmp_path, code), None, case_of(call), repeats=10)
    assert [(s.step, s.decides, s.failures == 10) for s in result.steps] == [
        (3, True, False),
        (5, False, True),
    ]


def test_clean_samples_are_no_fix_and_an_idle_step_reproduces_nothing(tmp_path):
    agent = python_agent(tmp_path, "def build(history=()): return handle")
    clean, idle = (pin(agent, step, case_of(), repeats=3) for step in (3, 1))
    assert (clean.status, idle.status) == ("inconclusive", "inconclusive")
    assert "failed 0 of 3; under 64%. A fix has to pass whole calls" in clean.reason
    assert "comes later" in idle.reason


def test_a_python_agent_with_no_history_starts_only_at_the_first_turn(tmp_path):
    agent = python_agent(tmp_path)
    assert pin(agent, 0).worst_attempt.outcome == "passed"
    with pytest.raises(InputError, match="no `history` parameter"):
        pin(agent, 3)
    with pytest.raises(InputError, match="the recording has 0 to 5"):
        pin(agent, 6)


def test_an_endpoint_is_handed_the_history_unless_it_runs_its_own_tools():
    with model_server(files_at_once) as server:
        assert_went_on_from_the_lookup(server, pin(AgentSpec(url=server.url), AFTER_LOOKUP))
        with pytest.raises(InputError, match="runs its own tools"):
            pin(AgentSpec(url=server.url, own_tools=True), AFTER_LOOKUP)


def test_each_sample_of_the_recorded_agent_asks_the_model_anew(tmp_path):
    with model_server(files_at_once) as server:
        settings = ModelSettings(name="openai/small", api_base=server.url, api_key="k", parallel=1)
        model = Model(settings, ModelRecords(Database(f"sqlite:///{tmp_path}/models.db")))
        result = pin(AgentSpec(recorded=True), AFTER_LOOKUP, repeats=3, agent_model=model)
    assert_went_on_from_the_lookup(server, result)
    assert len({request["seed"] for request in server.requests}) == len(server.requests) == 6


@pytest.mark.parametrize("adapter", ["langgraph", "openai_agents"])
def test_the_frameworks_examples_are_handed_the_history(adapter):
    [spec] = yaml.safe_load((EXAMPLES / adapter / "dataset.yaml").read_text())["agents"].values()
    call, step = recording(looks_up=True), AFTER_LOOKUP
    if adapter == "openai_agents":
        call.steps.insert(1, Handoff(from_agent="reception", to_agent="claims"))
        step += 1
    with model_server(files_at_once) as server:
        env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        result = pin(AgentSpec(**spec, folder=EXAMPLES / adapter, env=env), step, case_of(call))
    assert_went_on_from_the_lookup(server, result)


def test_a_graph_with_state_of_its_own_refuses(tmp_path):
    code = """
    from langgraph.graph import START, MessagesState, StateGraph
    class State(MessagesState):
        verified: bool
    graph = StateGraph(State).add_node("a", lambda state: {}).add_edge(START, "a")
    """
    (tmp_path / "agent.py").write_text(textwrap.dedent(code))
    with pytest.raises(InputError, match="its state holds verified"):
        pin(AgentSpec(langgraph="agent:graph", folder=tmp_path), AFTER_LOOKUP)


@contextmanager
def peer(received, takes_history):
    def converse(socket):
        for line in socket:
            received.append(message := json.loads(line))
            ready = {"tools": ["lookup_policy", "file_fnol_claim"], "history": takes_history}
            reply = {
                "session.start": ("session.ready", ready),
                "chat.continue": ("chat.message", {"text": "One moment."}),
            }.get(message["type"])
            if reply:
                socket.send(json.dumps({"type": reply[0], "payload": reply[1]}))

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield AgentSpec(url=f"ws://127.0.0.1:{server.socket.getsockname()[1]}")


def test_a_websocket_peer_must_say_that_it_took_the_history():
    with peer(received := [], takes_history=True) as agent:
        assert (
            pin(agent, AFTER_LOOKUP).worst_attempt.conversation.steps[-1].content == "One moment."
        )
    assert received[0]["payload"]["history"][-1]["role"] == "tool"
    with peer([], takes_history=False) as agent, pytest.raises(InputError, match="did not say"):
        pin(agent, AFTER_LOOKUP)


def test_pinning_reproduces_a_rare_late_fault_in_a_fifth_of_the_model_calls():
    spent = calls_to_reproduce(turns=8, searches=2)
    assert spent["whole"] >= 5 * spent["pinned"]


def test_the_cost_is_reckoned_from_the_recording():
    call = recording()
    call.tokens, call.cost = 1000, 0.01
    case, setup = case_of(call), RunSetup(AgentSpec(url="http://127.0.0.1/v1"), SUITE)
    assert str(estimate([case], setup)) == "14 runs, about 42 model calls, 14,000 tokens, $0.14"
    pinned = estimate_pinned(case, [3], setup)
    assert (pinned.runs, pinned.model_calls, pinned.dollars < 0.14) == (14, 28, True)
