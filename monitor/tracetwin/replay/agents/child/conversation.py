"""One conversation with the user's agent, in a process that ends with it."""

import asyncio
import inspect
import json
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from typing import Any

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.chance import find_generators, reseed, switch_caches_off
from tracetwin.replay.agents.contract import SWITCHES_VARIABLE
from tracetwin.replay.hooks.link import Link


class UnfitAgentError(BaseException):
    """The agent must not be run. Not an `Exception`, which frameworks would hand to the model."""


@dataclass
class LoadedAgent:
    target: Any
    """What the user's reference names."""
    responder: Callable[[Any], Callable[[str | None], Any]]
    """Turns what `target` builds into `respond(text)`."""
    generators: list[Any]


def load_agent(adapter: str, reference: str, local_tools: list[str]) -> LoadedAgent:
    responder = _plain_responder
    if adapter != "python":
        framework = import_module(f"tracetwin.replay.agents.child.{adapter}")
        framework.intercept_tools(local_tools)
        responder = framework.responder
    module, _, name = reference.partition(":")
    target = reduce(getattr, name.split("."), import_module(module))
    _switch_tracing_off()
    return LoadedAgent(target, responder, find_generators())


def _switch_tracing_off() -> None:
    """Traces would come back as production traffic, and the agent's .env may switch them on."""
    os.environ.update(json.loads(os.environ[SWITCHES_VARIABLE]))
    if "langsmith" in sys.modules:
        sys.modules["langsmith"].configure(enabled=False)
    if "agents.tracing" in sys.modules:
        sys.modules["agents.tracing"].set_tracing_disabled(True)


def _plain_responder(built: Any) -> Callable[[str | None], Any]:
    if not callable(built):
        raise UnfitAgentError(f"it should return respond(text), but gave {type(built).__name__}")
    return built  # type: ignore[no-any-return]


def _with_history(build: Any, history: list[dict[str, Any]]) -> Callable[[], Any]:
    if not callable(build) or "history" not in inspect.signature(build).parameters:
        raise UnfitAgentError(
            "it can't be started from a step of the recording, as it has no `history` parameter"
        )
    return partial(build, history=history)


def describe(error: BaseException) -> str:
    """The error, and the last line that it came through outside any library."""
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(os.getcwd())  # noqa: PTH109
        and "site-packages" not in frame.filename
    ]
    if not frames:
        return text
    return f"{text} ({os.path.relpath(frames[-1].filename)}:{frames[-1].lineno})"


def hold_conversation(channel: socket.socket, agent: LoadedAgent) -> None:
    link = hooks.current_link = Link(channel)
    reseed(agent.generators, link.seed)
    os.environ["TZ"] = link.zone
    time.tzset()
    try:
        _answer_turns(link, agent)
    except UnfitAgentError as unfit:
        link.send("unfit", reason=str(unfit))
    except BaseException as error:
        link.send("crashed", reason=describe(error))


def _answer_turns(link: Link, agent: LoadedAgent) -> None:
    # One loop for all turns, idle while a sync agent runs, so that it may start one of its own.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    def finished(value: Any) -> Any:
        return loop.run_until_complete(value) if inspect.isawaitable(value) else value

    build = agent.target
    if link.history is not None and agent.responder is _plain_responder:
        build = _with_history(build, link.history)
    respond = agent.responder(finished(build()) if callable(build) else build)
    _switch_tracing_off()
    switch_caches_off()
    link.send("ready", tools=sorted(hooks.routed))
    while True:
        reply = finished(respond(link.utterances.get()))
        if not isinstance(reply, str | None):
            raise TypeError(f"respond(text) should return text, but gave {type(reply).__name__}")
        link.send("reply", text=reply)
