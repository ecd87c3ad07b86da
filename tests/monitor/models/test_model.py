import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import select

from tests.support.model_server import TOKENS_IN, TOKENS_OUT, calls, model_server, says
from tests.support.replaying import (
    FILED,
    careful_model,
    case_of,
    python_agent,
    recording,
    replay,
    said,
)
from tracetwin.models import ModelError, provider
from tracetwin.models import model as model_module
from tracetwin.models.model import Model
from tracetwin.models.settings import ModelSettings
from tracetwin.replay.settings import AgentSpec
from tracetwin.store.database import Database
from tracetwin.store.model_budget import ModelRecords, prune_responses
from tracetwin.store.tables.replays import ModelResponseRow, ModelUseRow
from tracetwin_evaluators.conversation import Handoff, Prompt


@pytest.fixture
def sqlite(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/models.db")
    yield database
    database.close()


def model_on(server, database, name="openai/gpt-4o-mini", **settings):
    return Model(
        ModelSettings(name=name, api_base=server.url, api_key="sesame", **settings),
        ModelRecords(database),
    )


def test_a_rerun_repeats_the_stored_response_until_it_is_pruned(database):
    with model_server(lambda _: says(f"answer {len(server.requests)}")) as server:
        model = model_on(server, database)
        assert model.ask("Be brief.", "Hi") == model_on(server, database).ask("Be brief.", "Hi")
        assert model.about(recording(), None, seed=1).ask("Be brief.", "Hi") == "answer 2"
        with database.write() as session:
            use = session.exec(select(ModelUseRow)).one()
            prune_responses(session, datetime.now(UTC) + timedelta(days=31))
        assert model.ask("Be brief.", "Hi") == "answer 3"
    assert (use.calls, use.tokens) == (2, 2 * (TOKENS_IN + TOKENS_OUT))
    assert 0 < use.dollars < 0.001


def use_of(database):
    with database.read() as session:
        use = session.exec(select(ModelUseRow)).one()
        return use.calls, use.tokens


@pytest.mark.parametrize("name", ["openai/gpt-4o-mini", "anthropic/claude-sonnet-4-5"])
@pytest.mark.parametrize(("status", "tries"), [(429, 3), (500, 3), (400, 1), (401, 1)])
def test_every_provider_gets_three_tries_at_what_may_pass(sqlite, monkeypatch, name, status, tries):
    monkeypatch.setattr(model_module, "RETRY_PAUSES", (0, 0))
    with model_server(lambda _: status) as server, pytest.raises(ModelError, match=str(status)):
        model_on(server, sqlite, name).ask("", "Hi")
    assert (len(server.requests), use_of(sqlite)) == (tries, (tries, 0))


@pytest.mark.parametrize("name", ["openai/gpt-4o-mini", "anthropic/claude-sonnet-4-5"])
def test_tries_that_time_out_keep_their_booking(sqlite, monkeypatch, name):
    monkeypatch.setattr(model_module, "RETRY_PAUSES", (0, 0))
    released = threading.Event()
    with model_server(lambda _: released.wait() and 500) as server:
        try:
            with pytest.raises(ModelError, match="Timeout"):
                model_on(server, sqlite, name, timeout="50ms", max_tokens=1000).ask("", "Hi")
        finally:
            released.set()
    calls_made, tokens = use_of(sqlite)
    assert (calls_made, tokens // 1000) == (3, 3)


@pytest.mark.parametrize("reply", [says(""), says(None), calls("file_claim")])
def test_an_answer_that_ran_out_of_tokens_is_an_error_and_is_paid_for(sqlite, reply):
    with model_server(lambda _: reply | {"finish_reason": "length"}) as server:
        with pytest.raises(ModelError, match="raise max_tokens"):
            model_on(server, sqlite).ask("", "Hi")
        assert use_of(sqlite) == (1, TOKENS_IN + TOKENS_OUT)


@pytest.mark.parametrize(
    "name",
    [
        "bedrock/converse/anthropic.claude-sonnet-4-5-20250929-v1:0",
        "openai/ft:gpt-4o-mini-2024-07-18:acme::abc123",
        "dashscope/qwen3-coder-plus",
    ],
)
def test_models_that_are_not_listed_by_their_name_have_a_price(name):
    assert provider.price(name, 1000, 1000).dollars > 0


@pytest.mark.parametrize("name", ["openai/unheard-of", "unheard-of", "ollama/llama3"])
def test_a_model_with_no_price_is_held_by_its_tokens(name):
    assert provider.price(name, 1000, 1000) == (2000, 0)


@pytest.mark.parametrize("recorded", ["gemini-2.5-flash", "models/gemini-2.5-flash"])
def test_a_recorded_gemini_goes_to_the_gemini_api(sqlite, recorded):
    with model_server(lambda _: 400) as server, pytest.raises(ModelError):
        model_on(server, sqlite).complete([{"role": "user", "content": "Hi"}], name=recorded)
    assert server.requests[0]["path"].endswith("/models/gemini-2.5-flash:generateContent")
    assert provider.qualified(recorded, "vertex_ai/gemini-2.5-pro") == "vertex_ai/gemini-2.5-flash"


def test_replicas_share_one_budget(database_url):
    replicas = [Database(database_url) for _ in range(3)]

    def ask(number):
        try:
            return model_on(server, replicas[number % 3], budget={"calls": 5}).ask("", str(number))
        except ModelError as error:
            return str(error)

    with model_server(lambda _: says("ok")) as server, ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(ask, range(12)))
    assert answers.count("ok") == len(server.requests) == 5
    assert sum("budget" in answer for answer in answers) == 7
    for replica in replicas:
        replica.close()


@pytest.mark.parametrize(
    ("name", "budget"),
    [("openai/unpriced", {"tokens": 100}), ("openai/gpt-4o", {"dollars": 0.001})],
)
def test_a_request_that_could_overspend_is_not_sent(sqlite, name, budget):
    with model_server(lambda _: says("ok")) as server, pytest.raises(ModelError, match="budget"):
        model_on(server, sqlite, name, budget=budget).ask("", "Hi")
    assert server.requests == []


def test_personal_data_neither_leaves_nor_is_stored_and_comes_back_in_the_answer(sqlite):
    from tracetwin.store.packing import unpack

    text = "My name is Ines Duval, and my email is ines.duval@example.org."
    with model_server(lambda request: says(request["messages"][-1]["content"])) as server:
        assert model_on(server, sqlite).ask("Repeat.", text) == text
    with sqlite.read() as session:
        stored = unpack(session.exec(select(ModelResponseRow.body)).one(), dict)
    assert "duval" not in json.dumps([server.requests[0]["messages"], stored]).lower()


def test_an_error_quotes_neither_the_request_nor_the_key(sqlite):
    with model_server(lambda _: 401) as server, pytest.raises(ModelError) as raised:
        model_on(server, sqlite).ask("", "something private")
    assert str(raised.value) == "model openai/gpt-4o-mini: AuthenticationError (HTTP 401)"


def test_the_recorded_agent_uses_the_traces_prompt_tools_and_model(sqlite, tmp_path):
    (tmp_path / "fix.md").write_text("Look the policy up first.")
    with model_server(careful_model) as server:
        model = model_on(server, sqlite)
        assert replay(AgentSpec(recorded=True), agent_model=model).status == "fixed"
        changed = AgentSpec(recorded=True, prompt=tmp_path / "fix.md", model="openai/large")
        assert replay(changed, agent_model=model).status == "fixed"
    first, last = server.requests[0], server.requests[-1]
    assert (first["model"], first["messages"][0]["content"]) == ("small", "You take claims.")
    assert (last["model"], last["messages"][0]["content"]) == ("large", "Look the policy up first.")
    assert len(first["tools"]) == 2
    assert "Duval" not in json.dumps(last["messages"])


def test_the_recorded_agent_hands_over_to_a_sub_agents_prompt(sqlite):
    call = recording()
    call.setup.prompts = [Prompt("Route the call.", "Front Desk"), Prompt("Take claims.", "Claims")]
    call.steps.insert(1, Handoff(from_agent="Front Desk", to_agent="Claims"))

    def script(request):
        if request["messages"][0]["content"] == "Route the call.":
            return calls("transfer_to_claims")
        messages = [m for m in request["messages"] if "transfer" not in json.dumps(m).lower()]
        return careful_model({"messages": messages})

    with model_server(script) as server:
        result = replay(
            AgentSpec(recorded=True), case_of(call), agent_model=model_on(server, sqlite)
        )
    assert (result.status, said(result)[-1]) == ("fixed", FILED)
    assert result.worst_attempt.conversation.steps[1] == call.steps[1]


def test_a_spent_budget_makes_a_replay_inconclusive(sqlite):
    with model_server(careful_model) as server:
        model = model_on(server, sqlite, budget={"calls": 1})
        result = replay(AgentSpec(recorded=True), agent_model=model)
    assert (result.status, result.worst_attempt.completion) == ("inconclusive", "unavailable")


def test_a_model_plays_the_caller_and_the_twin_and_is_not_held_against_the_agent(sqlite, tmp_path):
    def script(line):
        def reply(request):
            if "backend" in request["messages"][0]["content"]:
                return says('{"result": {"status": "active"}}')
            done = FILED in request["messages"][-1]["content"]
            return says(json.dumps({"status": "finished"} if done else {"say": line}))

        return reply

    agent, case = python_agent(tmp_path), case_of(state={})
    with model_server(script("POL-1234")) as server:
        result = replay(agent, case, model=model_on(server, sqlite))
    assert (result.status, result.worst_attempt.sources[3]) == ("fixed", "synthetic")
    assert result.worst_attempt.caller.utterances[1].origin == "model"
    with model_server(script("Lovely weather.")) as server:
        result = replay(agent, case, model=model_on(server, sqlite), limits={"max_turns": 2})
    assert (result.status, result.worst_attempt.completion) == ("inconclusive", "turn_limit")
