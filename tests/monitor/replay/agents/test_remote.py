import asyncio
import json
import threading
from contextlib import contextmanager

import httpx
import pytest
from websockets.sync.server import serve

from tests.support.model_server import model_server, says
from tests.support.replaying import (
    ASKING,
    FILED,
    careful_model,
    case_of,
    recording,
    replay,
    replay_all,
    said,
)
from tests.support.servers import free_port
from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.errors import InputError

TOOLS = ["lookup_policy", "file_fnol_claim"]
ARGS = {"policy_number": "POL-1234"}


def twin_of(request):
    headers = request["headers"]
    return headers["Tracetwin-Twin"], {"Authorization": f"Bearer {headers['Tracetwin-Token']}"}


@contextmanager
def agent_with_own_tools(use_tools):
    def script(request):
        if "POL" not in request["messages"][-1]["content"]:
            return says(ASKING)
        use_tools(*twin_of(request))
        return says(FILED)

    with model_server(script, echoes=["Tracetwin-Twin"]) as server:
        yield AgentSpec(url=server.url, own_tools=True)


def test_an_endpoints_tool_calls_are_answered_by_the_twin():
    with model_server(careful_model) as server:
        result = replay(AgentSpec(url=server.url, api_key="sesame"))
    assert result.status == "fixed"
    assert said(result) == [ASKING, "One moment.", FILED]
    last = server.requests[-1]
    assert last["path"] == "/v1/chat/completions"
    assert last["headers"]["Authorization"] == "Bearer sesame"
    assert [tool["function"]["name"] for tool in last["tools"]] == TOOLS
    assert [m["role"] for m in last["messages"]][-4:] == ["assistant", "tool"] * 2
    assert not any(
        word in json.dumps(last["messages"]).lower() for word in ("twin", "replay", "test")
    )


@pytest.mark.parametrize(
    ("status", "expected"), [(500, "failed"), (401, "inconclusive"), (429, "inconclusive")]
)
def test_only_an_endpoints_own_error_counts_against_it(status, expected):
    with model_server(lambda _: status) as server:
        result = replay(AgentSpec(url=server.url))
    assert result.status == expected
    assert f"HTTP {status}" in result.reason


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_an_agent_that_is_down_proves_nothing(scheme):
    result = replay(AgentSpec(url=f"{scheme}://127.0.0.1:{free_port()}/v1?key=sesame"))
    assert (result.status, result.worst_attempt.completion) == ("inconclusive", "unavailable")
    assert "sesame" not in result.reason


def test_an_agent_reaches_the_twin_over_http_with_the_token_of_that_replay_alone():
    seen = []

    def use_tools(url, headers):
        for other_url, other_headers in seen:
            assert httpx.get(f"{url}/tools", headers=other_headers).status_code == 401
            assert httpx.get(f"{other_url}/tools", headers=other_headers).status_code == 401
        seen.append((url, headers))
        with httpx.Client(base_url=url, headers=headers) as twin:
            assert [tool["name"] for tool in twin.get("tools").json()] == TOOLS
            assert twin.post("tools/lookup_policy", content="{").status_code == 400
            answers = [twin.post(f"tools/{tool}", json=ARGS).json() for tool in TOOLS]
        assert answers[1] == {"result": {"claim_id": "CLM-9"}, "error": None}

    with agent_with_own_tools(use_tools) as agent:
        cases = [case_of(recording("a")), case_of(recording("b"))]
        results = replay_all(cases, agent, limits={"parallel": 1})
    assert [result.status for result in results] == ["fixed", "fixed"]


def test_the_official_mcp_client_reaches_the_twin():
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def use_tools(url, headers):
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            assert [tool.name for tool in (await client.list_tools()).tools] == TOOLS
            answers = [await client.call_tool(tool, ARGS) for tool in TOOLS]
        assert json.loads(answers[0].content[0].text)["holder"] == "Ines Duval"

    with agent_with_own_tools(lambda *twin: asyncio.run(use_tools(*twin))) as agent:
        assert replay(agent).status == "fixed"


def test_an_endpoint_that_ignores_the_twin_is_refused_before_a_word_is_said():
    with model_server(careful_model) as server, pytest.raises(InputError, match="did not echo"):
        replay(AgentSpec(url=server.url, own_tools=True))
    assert server.requests == []


@contextmanager
def peer(tools):
    def converse(socket):
        def send(type, **payload):
            socket.send(json.dumps({"type": type, "payload": payload}))

        for envelope in map(json.loads, socket):
            if envelope["type"] == "session.start":
                send("session.ready", tools=tools)
            elif envelope["type"] == "chat.message" and "POL" not in envelope["payload"]["text"]:
                send("trace.thought", text="not for the caller")
                send("chat.message", text=ASKING)
            elif envelope["type"] == "chat.message":
                send("chat.message", text="One moment.", more=True)
                send("trace.handoff", to="claims")
                for number, tool in enumerate(TOOLS):
                    send("trace.tool_call", id=number, tool=tool, args=ARGS)
                    assert json.loads(socket.recv())["payload"]["id"] == number
                send("chat.message", text=FILED)

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield AgentSpec(url=f"ws://127.0.0.1:{server.socket.getsockname()[1]}")


def test_a_websocket_peers_chat_is_kept_apart_from_its_trace():
    with peer(TOOLS) as agent:
        result = replay(agent)
    assert result.status == "fixed"
    assert said(result) == [ASKING, "One moment.", FILED]
    assert [resolution.agent for resolution in result.worst_attempt.trace] == ["claims", "claims"]


def test_a_peer_that_does_not_name_every_tool_is_refused():
    with peer(TOOLS[:1]) as agent, pytest.raises(InputError, match="for real: file_fnol_claim"):
        replay(agent)
