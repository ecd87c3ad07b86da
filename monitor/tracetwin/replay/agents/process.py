"""Agents that are the user's Python code, which runs only in child processes."""

import asyncio
import itertools
import json
import math
import os
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec

from tracetwin.replay.agents.contract import (
    NUMBER_BYTES,
    SWITCHES_VARIABLE,
    AgentCrashedError,
    AgentUnreachableError,
    TakeTurn,
)
from tracetwin.replay.agents.history import calls_in, handoff_tools
from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.hooks import REPLAY_VARIABLE
from tracetwin.replay.settings import VOICE_ADAPTERS, AgentSpec
from tracetwin_connectors.settings import SOURCE_TYPES, source_type
from tracetwin_connectors.span import REPLAY_TAG
from tracetwin_evaluators.errors import InputError

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
_MIN_IMPORT_SECONDS = 60
_REMEDIES = {
    "python": "Decorate them with tracetwin.replay.tool",
    "langgraph": "Make them LangChain tools, or decorate them with tracetwin.replay.tool",
    "openai_agents": "Give them to an Agent as function tools",
    "pydantic_ai": "Give them to the Agent as tools",
    "google_adk": "Give them to an agent as tools",
    "pipecat": "Register them with the LLM service",
    "livekit": "Make them LiveKit function tools",
}
_LATER = ", list them under later_tools if it makes them so during a call"
_BOOT = Path(__file__).parent / "child" / "boot.py"


class _Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.own_calls: dict[int, int] = {}
        """The step of each call that the agent runs itself, by the number that it gave it."""

    def send(self, **message: Any) -> None:
        self._writer.write(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> dict[str, Any]:
        try:
            line = await self._reader.readuntil()
        except (asyncio.IncompleteReadError, ConnectionError):
            raise AgentCrashedError("the agent's process exited") from None
        except asyncio.LimitOverrunError:
            limit = MAX_MESSAGE_BYTES >> 20
            raise AgentCrashedError(f"the agent sent more than {limit} MiB at once") from None
        return msgspec.json.decode(line, type=dict[str, Any])


@asynccontextmanager
async def _open_channel(end: socket.socket) -> AsyncIterator[_Channel]:
    reader, writer = await asyncio.open_unix_connection(sock=end, limit=MAX_MESSAGE_BYTES)
    try:
        yield _Channel(reader, writer)
    finally:
        writer.transport.abort()


class ProcessAgent:
    def __init__(self, spec: AgentSpec, control: socket.socket, forks: bool) -> None:
        # Without forking, each conversation pays for the imports in time and in memory.
        self.capacity = None if forks else 4 * (os.cpu_count() or 1)
        self._spec, self._control = spec, control
        self._numbers = itertools.count()
        self._asking = asyncio.Lock()

    @asynccontextmanager
    async def converse(self, scene: Scene) -> AsyncIterator[TakeTurn]:
        spec, number = self._spec, next(self._numbers).to_bytes(NUMBER_BYTES)
        ours, theirs = socket.socketpair()
        async with _open_channel(ours) as channel:
            with theirs:
                await self._ask_host(number, [theirs.fileno()])
            try:
                channel.send(**_opening(spec, scene))
                routed = (await self._serve(channel, scene))["tools"]
                routed += [*spec.local_tools, *spec.later_tools, *spec.dropped_tools]
                scene.require_routed(routed, _REMEDIES[spec.adapter] + _LATER)

                async def take_turn(text: str | None) -> bool:
                    channel.send(type="hear", text=text)
                    reply = (await self._serve(channel, scene))["text"]
                    scene.say(reply or "")
                    if spec.adapter in VOICE_ADAPTERS and scene.has_hung_up():
                        return False
                    return reply is not None

                yield take_turn
            finally:
                with suppress(AgentUnreachableError):
                    await self._ask_host(number, [])

    async def _ask_host(self, number: bytes, descriptors: list[int]) -> None:
        async with self._asking:
            while True:
                try:
                    if descriptors:
                        socket.send_fds(self._control, [number], descriptors)
                    else:
                        self._control.send(number)
                    return
                except BlockingIOError:  # The host is busy with the requests before this one.
                    await asyncio.sleep(0.01)
                except OSError:
                    raise AgentUnreachableError("the agent's host process has gone") from None

    async def _serve(self, channel: _Channel, scene: Scene) -> dict[str, Any]:
        """Acts on what the agent sends until it waits for the caller."""
        while True:
            message = await channel.receive()
            match message["type"]:
                case "call":
                    call = message["tool"], message["args"], message["batch"]
                    answer = await scene.call(*call, channel.own_calls.get(message["within"]))
                    outcome = {"result": answer.result, "error": answer.error}
                    is_returned = scene.returns_its_error(answer, message["tool"], message["args"])
                    channel.send(type="answer", **outcome, is_returned=is_returned)
                case "running":
                    call = message["tool"], message["args"], message["batch"]
                    channel.own_calls[message["number"]] = scene.begin_own_call(*call)
                case "ran":
                    step = channel.own_calls.pop(message["number"])
                    scene.finish_own_call(step, message["result"], message["error"])
                case "say":
                    scene.say(message["text"])
                case "prompt":
                    scene.prompts[message["text"]] = None
                case "handoff":
                    scene.hand_off(message["to"])
                case "active":
                    scene.active = message["name"]
                case "crashed":
                    raise AgentCrashedError(message["reason"])
                case "unreachable":
                    raise AgentUnreachableError(message["reason"])
                case "unfit":
                    raise _refusal(self._spec, message["reason"])
                case _:
                    return message


def _opening(spec: AgentSpec, scene: Scene) -> dict[str, Any]:
    """What a conversation's `Link` is told as it starts."""
    harmless, likely_harmless = scene.tools_without_effect()
    return {
        "seed": scene.seed,
        "session": scene.session,
        "now": scene.now.isoformat(),
        "zone": scene.zone,
        "history": scene.history,
        "active": scene.active,
        "opens": not scene.steps,
        "greeting": scene.greeting,
        "earlier_calls": calls_in(scene.steps),
        "harmless": harmless,
        "likely_harmless": likely_harmless,
        "handoffs": handoff_tools(scene.recording.steps),
        "user": scene.recording.user_id or "caller",
        "metadata": spec.metadata | scene.recording.metadata,
    }


@asynccontextmanager
async def open_process_agent(
    spec: AgentSpec, start_timeout: timedelta, show_output: bool
) -> AsyncIterator[ProcessAgent]:
    if os.name != "posix":
        raise InputError(f"the {spec.adapter} adapter needs Linux or macOS; use url instead")
    seconds = max(math.ceil(start_timeout.total_seconds()), _MIN_IMPORT_SECONDS)
    control, theirs = socket.socketpair()
    with theirs:
        try:
            host = _start_host(spec, theirs, seconds, show_output)
        except OSError as error:
            control.close()
            raise _refusal(spec, f"{error.filename} can't be started: {error.strerror}") from None
    try:
        async with _open_channel(control.dup()) as channel:
            try:
                message = await channel.receive()
            except AgentCrashedError:
                reason = f"its process exited, or took more than {seconds} s, on import"
                if spec.interpreter:
                    reason += f"; is {spec.interpreter} Python 3.11 or later?"
                raise _refusal(spec, reason) from None
        if message["type"] == "unfit":
            raise _refusal(spec, message["reason"])
        yield ProcessAgent(spec, control, message["forks"])
    finally:
        control.close()  # At which the host kills what is left of its conversations.
        with suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(host.wait, 5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(host.pid, signal.SIGKILL)
        host.wait()


def _without_vendors() -> dict[str, str]:
    withheld: tuple[str, ...] = ("OTEL_", "LOGFIRE_", "SLACK_")
    off = {
        "LOGFIRE_SEND_TO_LOGFIRE": "false",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "ORT_DISABLE_TELEMETRY": "1",  # Its thread would rule out forking, too.
        "OTEL_SDK_DISABLED": "true",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    }
    for source in map(source_type, SOURCE_TYPES):
        withheld += source.VARIABLE_PREFIXES
        off |= source.TRACING_OFF
    kept = {name: value for name, value in os.environ.items() if not name.startswith(withheld)}
    return kept | off | {SWITCHES_VARIABLE: json.dumps(off)}


def _start_host(
    spec: AgentSpec, control: socket.socket, seconds: int, show_output: bool
) -> "subprocess.Popen[bytes]":
    options = {
        "adapter": spec.adapter,
        "reference": getattr(spec, spec.adapter),
        "local_tools": spec.local_tools,
        "seconds": seconds,
    }
    # Or merely importing numpy would start threads, and rule out forking.
    environment = {"OPENBLAS_NUM_THREADS": "1"} | _without_vendors()
    environment |= {name: value.get_secret_value() for name, value in spec.env.items()}
    environment |= {
        REPLAY_VARIABLE: "1",
        "OTEL_RESOURCE_ATTRIBUTES": f"{REPLAY_TAG}=true",
        "PYTHONHASHSEED": "0",  # The order of a set must not differ between runs.
    }
    # -P, so that a file in the agent's folder can't stand in for a module of ours.
    command = [
        spec.interpreter.absolute() if spec.interpreter else sys.executable,
        "-P",
        "-u",
        _BOOT,
    ]
    output = 2 if show_output else subprocess.DEVNULL
    return subprocess.Popen(
        [*command, "host", str(control.fileno()), json.dumps(options)],
        cwd=spec.folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=[control.fileno()],
        start_new_session=True,
    )


def _refusal(spec: AgentSpec, reason: str) -> InputError:
    return InputError(f"can't run {getattr(spec, spec.adapter)}: {reason}", spec.folder.resolve())
