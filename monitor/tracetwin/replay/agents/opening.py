"""From an agent's settings to its adapter, importing only what that one needs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from tracetwin.replay.agents.contract import Agent
from tracetwin.replay.settings import AgentSpec, ReplaySettings


@asynccontextmanager
async def open_agent(
    spec: AgentSpec, limits: ReplaySettings, show_output: bool = False
) -> AsyncIterator[Agent]:
    """`show_output` sends what the agent's code prints to standard error, and not to nowhere."""
    if spec.recorded:
        from tracetwin.replay.agents.recorded import RecordedAgent

        yield RecordedAgent(spec)
    elif spec.url:
        from tracetwin.replay.agents.endpoint import EndpointAgent
        from tracetwin.replay.agents.twin_server import open_twin_server
        from tracetwin.replay.agents.websocket import WebSocketAgent

        async with open_twin_server(limits.twin_host) if spec.own_tools else nullcontext() as twins:
            yield (EndpointAgent if spec.adapter == "endpoint" else WebSocketAgent)(spec, twins)
    else:
        from tracetwin.replay.agents.process import open_process_agent

        async with open_process_agent(spec, limits.turn_timeout, show_output) as agent:
            yield agent
