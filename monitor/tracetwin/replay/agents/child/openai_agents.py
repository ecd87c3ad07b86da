"""The OpenAI Agents SDK: every function tool of every agent answers from the twin."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from agents import Agent, FunctionTool, ItemHelpers, RunConfig, RunHooks, Runner

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.conversation import UnfitAgentError
from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.hooks.values import as_text


def intercept_tools(local_tools: list[str]) -> None:
    """Patches the classes, so that agents behind handoffs or made on the fly are caught too."""
    create: Callable[[Agent[Any]], None] = Agent.__post_init__
    list_tools = Agent.get_all_tools

    def route(agent: Agent[Any]) -> None:
        if agent.mcp_servers:
            raise UnfitAgentError(f'agent "{agent.name}" has MCP servers, whose tools are real')
        for tool in agent.tools:
            hooks.routed.add(tool.name)
            # An agent used as a tool does run, and its own tools are routed in turn.
            if tool.name in local_tools or getattr(tool, "_is_agent_tool", False):
                continue
            if not isinstance(tool, FunctionTool):
                raise UnfitAgentError(
                    f'tool "{tool.name}" is a {type(tool).__name__}, which would run for real; '
                    "if that is harmless, list it under local_tools"
                )
            tool.on_invoke_tool = _ask_twin

    def created(agent: Agent[Any]) -> None:
        create(agent)
        route(agent)

    async def listed(agent: Agent[Any], *args: Any, **kwargs: Any) -> Any:
        route(agent)
        return await list_tools(agent, *args, **kwargs)

    for name, patch in {"__post_init__": created, "get_all_tools": listed}.items():
        setattr(Agent, name, patch)


async def _ask_twin(context: Any, arguments: str) -> str:
    try:
        args = json.loads(arguments or "{}")
    except ValueError:
        args = arguments
    try:
        return as_text(hooks.connected().call(context.tool_name, args))
    except hooks.ToolError as error:
        return str(error)


class _Reporter(RunHooks[Any]):
    async def on_llm_end(self, context: Any, agent: Agent[Any], response: Any) -> None:
        link = hooks.connected()
        link.batch = (link.batch or 0) + 1
        for item in response.output:
            link.send("say", text=ItemHelpers.extract_last_text(item) or "")

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        hooks.connected().send("handoff", to=to_agent.name)


def responder(built: Any) -> Callable[[str], Awaitable[str]]:
    agent, context = built if isinstance(built, tuple) else (built, None)
    if not isinstance(agent, Agent):
        raise UnfitAgentError(f"it should be an Agent, but is {type(agent).__name__}")
    hooks.connected().send("active", name=agent.name)
    history: list[Any] = []

    async def respond(text: str) -> str:
        nonlocal agent, history
        result = await Runner.run(
            agent,
            [*history, {"role": "user", "content": text or OPENING_CUE}],
            context=context,
            hooks=_Reporter(),
            run_config=RunConfig(tracing_disabled=True),
        )
        agent, history = result.last_agent, result.to_input_list()
        return ""

    return respond
