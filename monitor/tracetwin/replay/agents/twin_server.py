"""The twins of running replays over HTTP and MCP, for agents that run their own tools."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tracetwin.replay.agents.chat import openai_tools
from tracetwin.replay.agents.scene import RunawayError, Scene
from tracetwin.replay.settings import AgentSpec
from tracetwin.replay.twin.answer import Answer
from tracetwin_connectors.span import REPLAY_TAG
from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.errors import InputError

TWIN_HEADER = "Tracetwin-Twin"
MAX_REQUEST_BYTES = 4 * 1024 * 1024
_MCP_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
_METHOD_NOT_FOUND = -32601


class Address(msgspec.Struct):
    url: str
    token: str


def headers_for(spec: AgentSpec, scene: Scene, twin: Address | None) -> dict[str, str]:
    """What every request to an agent behind its own address carries."""
    headers = {
        # An unsampled parent, under which OpenTelemetry's default sampler records nothing.
        "traceparent": f"00-{scene.session}-{secrets.token_hex(8)}-00",
        "baggage": f"{REPLAY_TAG}=true",
        "Tracetwin-Session": scene.session,
        "Tracetwin-Now": scene.now.isoformat(),
        "Tracetwin-Seed": str(scene.seed),
        "Cache-Control": "no-cache, no-store",  # An answer from a gateway's cache is no new run.
    }
    if spec.api_key:
        headers["Authorization"] = f"Bearer {spec.api_key.get_secret_value()}"
    if twin:
        headers |= {TWIN_HEADER: twin.url, "Tracetwin-Token": twin.token}
    return headers


class _Params(msgspec.Struct, rename="camel"):
    protocol_version: str = ""
    name: str = ""
    arguments: dict[str, Any] | None = None


class _Rpc(msgspec.Struct):
    method: str
    id: int | str | None = None
    params: _Params | None = None


class TwinServer:
    def __init__(self, url: str) -> None:
        self._url = url
        self._scenes: dict[str, tuple[str, Scene]] = {}
        self.app = Starlette(
            routes=[
                Route("/{replay}/tools", self._list),
                Route("/{replay}/tools/{tool:path}", self._call, methods=["POST"]),
                Route("/{replay}/mcp", self._mcp, methods=["POST"]),
            ]
        )

    @contextmanager
    def serving(self, scene: Scene) -> Iterator[Address]:
        """An address and a token that reach this scene's twin alone, and only while it lasts."""
        token = secrets.token_urlsafe(24)
        self._scenes[scene.session] = token, scene
        try:
            yield Address(f"{self._url}/{scene.session}", token)
        finally:
            del self._scenes[scene.session]

    def _scene(self, request: Request) -> Scene:
        token, scene = self._scenes.get(request.path_params["replay"], ("", None))
        given = request.headers.get("authorization", "")
        if scene is None or not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
            raise HTTPException(401, "this is not the token of a running replay")
        return scene

    async def _list(self, request: Request) -> Response:
        return _json(_tools(self._scene(request)))

    async def _call(self, request: Request) -> Response:
        scene = self._scene(request)
        answer = await _answer(scene, request.path_params["tool"], await _body(request, Any))
        return _json({"result": answer.result, "error": answer.error})

    async def _mcp(self, request: Request) -> Response:
        """MCP's streamable HTTP transport, with no sessions and no streams."""
        scene = self._scene(request)
        rpc = await _body(request, _Rpc)
        if rpc.id is None:
            return Response(status_code=202)
        result = await _mcp_result(scene, rpc.method, rpc.params or _Params())
        error = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
        outcome = {"error": error} if result is None else {"result": result}
        return _json({"jsonrpc": "2.0", "id": rpc.id, **outcome})


async def _mcp_result(scene: Scene, method: str, params: _Params) -> dict[str, Any] | None:
    match method:
        case "initialize":
            asked = params.protocol_version
            return {
                "protocolVersion": asked if asked in _MCP_VERSIONS else _MCP_VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "tools", "version": version("tracetwin")},
            }
        case "ping":
            return {}
        case "tools/list":
            tools = _tools(scene)
            for tool in tools:
                tool["inputSchema"] = {"type": "object"} | tool.pop("parameters")
            return {"tools": tools}
        case "tools/call":
            answer = await _answer(scene, params.name, params.arguments or {})
            content = [{"type": "text", "text": answer.text}]
            return {"content": content, "isError": answer.error is not None}
    return None


def _tools(scene: Scene) -> list[dict[str, Any]]:
    schemas = {schema.name: schema for schema in scene.recording.setup.tools}
    for _, call in scene.recording.calls():
        schemas.setdefault(call.tool, ToolSchema(call.tool))
    return [tool["function"] for tool in openai_tools(list(schemas.values()))]


async def _answer(scene: Scene, tool: str, args: Any) -> Answer:
    try:
        return await scene.call(tool, args)
    except RunawayError as error:
        raise HTTPException(429, str(error)) from None


async def _body(request: Request, kind: Any) -> Any:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"larger than the limit of {MAX_REQUEST_BYTES >> 20} MiB")
    try:
        return msgspec.json.decode(body or b"{}", type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(400, str(error)) from None


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They belong to the command or the daemon.


@asynccontextmanager
async def open_twin_server(host: str) -> AsyncIterator[TwinServer]:
    is_ipv6 = ":" in host
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, 0), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"twin_host: can't listen on {host}: {error}") from None
    with listener:
        twins = TwinServer(f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}")
        config = uvicorn.Config(
            twins.app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield twins
        finally:
            server.should_exit = True
            await serving
