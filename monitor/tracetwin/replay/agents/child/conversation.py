"""One conversation with the user's agent, in a process that ends with it."""

import asyncio
import inspect
import json
import os
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from typing import Any

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.chance import find_generators, reseed, switch_caches_off
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.agents.child.stopping import crash, fail, refuse, refuse_history
from tracetwin.replay.agents.contract import SWITCHES_VARIABLE
from tracetwin.replay.hooks.link import Link


@dataclass
class LoadedAgent:
    target: Any
    """What the user's reference names."""
    responder: Callable[[Any], Any]
    """Turns what `target` builds into `respond(text)`."""
    is_builder: bool
    generators: list[Any]


def load_agent(adapter: str, reference: str, local_tools: list[str]) -> LoadedAgent:
    responder, runs_the_target = _plain_responder, False
    if adapter != "python":
        try:
            framework = import_module(f"tracetwin.replay.agents.child.frameworks.{adapter}")
        except ImportError as error:
            refuse(
                f"{sys.executable} lacks the framework, or a version that this adapter knows "
                f"({error}); name the Python of the agent's own environment as `interpreter`"
            )
        tools.local.update(local_tools)
        framework.intercept_tools()
        responder = framework.responder
        runs_the_target = getattr(framework, "RUNS_THE_TARGET", False)
    module, _, name = reference.partition(":")
    target = reduce(getattr, name.split("."), import_module(module))
    _switch_tracing_off()
    # A LiveKit entrypoint is a function too, but takes the job as its argument.
    is_builder = callable(target) if adapter == "python" else _takes_nothing(target)
    return LoadedAgent(target, responder, is_builder and not runs_the_target, find_generators())


def _switch_tracing_off() -> None:
    """Traces would come back as production traffic, and the agent's .env may switch them on."""
    os.environ.update(json.loads(os.environ[SWITCHES_VARIABLE]))
    if "langsmith" in sys.modules:
        sys.modules["langsmith"].configure(enabled=False)
    if "agents.tracing" in sys.modules:
        sys.modules["agents.tracing"].set_tracing_disabled(True)


def _plain_responder(built: Any) -> Callable[[str | None], Any]:
    if not callable(built):
        refuse(f"it should return respond(text), but gave {type(built).__name__}")
    return built  # type: ignore[no-any-return]


def _with_history(build: Any, history: list[dict[str, Any]]) -> Callable[[], Any]:
    if not callable(build) or "history" not in inspect.signature(build).parameters:
        refuse_history("it has no `history` parameter")
    return partial(build, history=history)


def _takes_nothing(target: Any) -> bool:
    try:
        inspect.signature(target).bind()
    except (TypeError, ValueError):
        return False
    return True


def hold_conversation(channel: socket.socket, agent: LoadedAgent) -> None:
    link = hooks.current_link = Link(channel)
    reseed(agent.generators, link.seed)
    os.environ["TZ"] = link.zone
    time.tzset()
    try:
        _answer_turns(link, agent)
    except BaseException as error:
        # Only under a framework is it known that a failed request was one to the model.
        (crash if agent.responder is _plain_responder else fail)(error)


def _answer_turns(link: Link, agent: LoadedAgent) -> None:
    # One loop for all turns, idle while a sync agent runs, so that it may start one of its own.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    def finished(value: Any) -> Any:
        return loop.run_until_complete(value) if inspect.isawaitable(value) else value

    build = agent.target
    if link.history is not None and agent.responder is _plain_responder:
        build = _with_history(build, link.history)
    respond = finished(agent.responder(finished(build()) if agent.is_builder else build))
    _switch_tracing_off()
    switch_caches_off()
    link.send("ready", tools=sorted(hooks.routed))
    while True:
        reply = finished(respond(link.utterances.get()))
        if not isinstance(reply, str | None):
            raise TypeError(f"respond(text) should return text, but gave {type(reply).__name__}")
        link.send("reply", text=reply)
