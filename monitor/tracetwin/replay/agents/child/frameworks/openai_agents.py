"""The OpenAI Agents SDK: every function tool of every agent answers from the twin."""

import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from agents import Agent, FunctionTool, ItemHelpers, RunConfig, RunHooks, Runner
from agents.tool import maybe_invoke_function_tool_failure_error_function

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.agents.child.stopping import refuse, refuse_history
from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.hooks.values import as_text


def intercept_tools() -> None:
    """Patches the classes, so that agents behind handoffs or made on the fly are caught too."""
    create: Callable[[Agent[Any]], None] = Agent.__post_init__
    list_tools = Agent.get_all_tools

    def route(agent: Agent[Any]) -> None:
        if agent.mcp_servers:
            refuse(f'agent "{agent.name}" has MCP servers, whose tools are real')
        for tool in agent.tools:
            hooks.routed.add(tool.name)
            if not isinstance(tool, FunctionTool):
                tools.require_local(tool.name, f"a {type(tool).__name__}")
            # An agent used as a tool does run, and its own tools are routed in turn.
            elif not tool._is_agent_tool and not isinstance(tool.on_invoke_tool, _ToolBody):
                tool.on_invoke_tool = _ToolBody(tool)

    def created(agent: Agent[Any]) -> None:
        create(agent)
        route(agent)

    async def listed(agent: Agent[Any], *args: Any, **kwargs: Any) -> Any:
        route(agent)
        return await list_tools(agent, *args, **kwargs)

    for name, patch in {"__post_init__": created, "get_all_tools": listed}.items():
        setattr(Agent, name, patch)


class _ToolBody:
    def __init__(self, tool: FunctionTool) -> None:
        self._tool, self._invoke = tool, tool.on_invoke_tool
        self._function = (
            None if tool._mcp_server_ref else getattr(tool, "__wrapped__", self._invoke)
        )

    async def __call__(self, context: Any, arguments: str) -> Any:
        link, name = hooks.connected(), context.tool_name
        try:
            args = json.loads(arguments or "{}")
        except ValueError:
            args = arguments
        if tools.runs_as_it_is(name, self._function):
            with link.running(name, args) as call:
                call.result = await self._invoke(context, arguments)
            return call.result
        try:
            return as_text(link.call(name, args))
        except hooks.ToolError as error:
            if not hasattr(self._invoke, "_invoke_tool_impl"):  # It has no handler of errors.
                return str(error)
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )
            if told is None:
                raise
            return told


class _Reporter(RunHooks[Any]):
    async def on_llm_end(self, context: Any, agent: Agent[Any], response: Any) -> None:
        link = hooks.connected()
        link.next_batch()
        for item in response.output:
            link.say(ItemHelpers.extract_last_text(item) or "")

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        hooks.connected().send("handoff", to=to_agent.name)


def responder(built: Any) -> Callable[[str | None], Awaitable[str]]:
    agent, context = built if isinstance(built, tuple) else (built, None)
    if not isinstance(agent, Agent):
        refuse(f"it should be an Agent, but is {type(agent).__name__}")
    link = hooks.connected()
    if link.active:
        agent = _sub_agent(agent, link.active)
    link.send("active", name=agent.name)
    history: list[Any] = [item for message in link.history or () for item in _as_items(message)]

    async def respond(text: str | None) -> str:
        nonlocal agent, history
        new: list[Any] = [] if text is None else [{"role": "user", "content": text or OPENING_CUE}]
        result = await Runner.run(
            agent,
            [*history, *new],
            context=context,
            hooks=_Reporter(),
            run_config=RunConfig(tracing_disabled=True),
        )
        for waiting in result.interruptions:
            refuse(f'tool "{waiting.name}" needs an approval, which only your own code can ask for')
        agent, history = result.last_agent, result.to_input_list()
        return ""

    return respond


def _as_items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A chat message as the input items of the Responses API."""
    if message["role"] == "tool":
        outcome = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield {"type": "function_call_output", **outcome}
        return
    if message["content"]:
        yield {"role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _sub_agent(first: Agent[Any], name: str) -> Agent[Any]:
    agents = [first]
    for agent in agents:
        if agent.name == name:
            return agent
        # To invoke a `handoff()` would run its callback, so its own note of the target is read.
        notes = (getattr(each, "_agent_ref", None) for each in agent.handoffs)
        targets = (*agent.handoffs, *(note() for note in notes if note))
        agents += [t for t in targets if isinstance(t, Agent) and all(t is not a for a in agents)]
    return refuse_history(f'no handoff of its own leads to "{name}"')
