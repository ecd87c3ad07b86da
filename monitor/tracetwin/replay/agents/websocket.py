"""An agent at the other end of a WebSocket, which speaks in `{type, payload}` envelopes.

`chat.*` is what the caller and the agent say, `trace.*` what goes on behind it, and `session.*`
opens and closes the conversation.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, TypeVar

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, WebSocketException

from tracetwin.replay.agents.contract import AgentCrashedError, AgentUnreachableError, TakeTurn
from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.agents.twin_server import TwinServer, headers_for
from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.errors import InputError

Payload = TypeVar("Payload")


class _Envelope(msgspec.Struct):
    kind: str = msgspec.field(name="type")
    payload: Any = None

    def read(self, shape: type[Payload]) -> Payload:
        try:
            return msgspec.convert(self.payload or {}, shape)
        except msgspec.ValidationError as error:
            raise AgentCrashedError(f"bad payload of {self.kind}: {error}") from None


class _Ready(msgspec.Struct):
    tools: list[str] = []
    history: bool = False


class _Said(msgspec.Struct):
    text: str
    more: bool = False


class _Called(msgspec.Struct):
    tool: str
    args: Any = {}
    id: Any = None


class _HandedOff(msgspec.Struct):
    to: str


class WebSocketAgent:
    capacity: int | None = None

    def __init__(self, spec: AgentSpec, twins: TwinServer | None) -> None:
        self._spec, self._twins = spec, twins

    @asynccontextmanager
    async def converse(self, scene: Scene) -> AsyncIterator[TakeTurn]:
        spec = self._spec
        with self._twins.serving(scene) if self._twins else nullcontext() as twin:
            try:
                socket = await connect(
                    spec.url or "",
                    additional_headers=headers_for(spec, scene, twin),
                    close_timeout=1,
                    ping_interval=None,  # A busy agent is bound by the turn's own limit.
                )
            except (OSError, WebSocketException) as error:
                cause = f"no WebSocket connection ({type(error).__name__})"
                raise AgentUnreachableError(cause) from None
            async with socket:
                peer = _Peer(socket, scene)
                pinned = {"history": scene.history, "active": scene.active} if scene.history else {}
                ready = await peer.start(
                    session=scene.session, now=scene.now, seed=scene.seed, twin=twin, **pinned
                )
                if pinned and not ready.history:
                    raise InputError(
                        "the peer can't be started from a step of the recording, as its "
                        'session.ready did not say "history": true'
                    )
                accounted_for = [*ready.tools, *spec.local_tools, *spec.dropped_tools]
                scene.require_routed(accounted_for, "Name them in the tools of session.ready")
                yield peer.take_turn
                with suppress(ConnectionClosed):
                    await peer.send("session.end")


class _Peer:
    def __init__(self, socket: ClientConnection, scene: Scene) -> None:
        self._socket, self._scene = socket, scene

    async def send(self, type: str, **payload: Any) -> None:
        await self._socket.send(msgspec.json.encode(_Envelope(type, payload)), text=True)

    async def start(self, **session: Any) -> _Ready:
        try:
            await self.send("session.start", **session)
            while (envelope := await self._receive()).kind != "session.ready":
                pass
        except ConnectionClosed:
            raise AgentUnreachableError("the peer closed before session.ready") from None
        return envelope.read(_Ready)

    async def take_turn(self, text: str | None) -> bool:
        try:
            if text is None:
                await self.send("chat.continue")
            else:
                await self.send("chat.message", text=text)
            return await self._follow_turn()
        except ConnectionClosedOK:
            return False
        except ConnectionClosed:
            raise AgentCrashedError("the peer dropped the connection") from None

    async def _follow_turn(self) -> bool:
        while True:
            envelope = await self._receive()
            match envelope.kind:
                case "chat.message":
                    said = envelope.read(_Said)
                    self._scene.say(said.text)
                    if not said.more:
                        return True
                case "trace.tool_call":
                    call = envelope.read(_Called)
                    answer = await self._scene.call(call.tool, call.args)
                    outcome = {"result": answer.result, "error": answer.error}
                    await self.send("trace.tool_result", id=call.id, **outcome)
                case "trace.handoff":
                    self._scene.hand_off(envelope.read(_HandedOff).to)
                case "session.end":
                    return False

    async def _receive(self) -> _Envelope:
        try:
            return msgspec.json.decode(await self._socket.recv(), type=_Envelope)
        except (msgspec.DecodeError, RecursionError) as error:
            raise AgentCrashedError(f"the peer sent no envelope: {error}") from None
