"""LangGraph: every LangChain tool in the process answers from the twin."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.pydantic import get_fields
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.agents.child.stopping import refuse, refuse_history
from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.hooks.source import source_of
from tracetwin.replay.hooks.values import as_text, return_type

# Where langgraph-supervisor and langgraph-swarm mark their handoff tools.
_HANDOFF = "__handoff_destination"
# The keys that the framework's own agents keep beside the messages, and can do without.
_OWN_STATE = {"messages", "active_agent", "structured_response", "jump_to", "llm_input_messages"}


def intercept_tools() -> None:
    """Patches the base class, so that tools in subgraphs or made on the fly are caught too."""
    create, run, arun = BaseTool.__init__, BaseTool.run, BaseTool.arun

    @functools.wraps(create)
    def created(tool: BaseTool, *args: Any, **fields: Any) -> None:
        create(tool, *args, **fields)
        hooks.routed.add(tool.name)
        if not _is_built_in(tool) and tool.name not in tools.local:
            _route(tool)

    def through_twin(original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def call(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
            if destination := (tool.metadata or {}).get(_HANDOFF):
                hooks.connected().send("handoff", to=destination)
            is_frameworks = _is_built_in(tool) or (destination and tool.name in tools.local)
            actor = tool if is_frameworks else _stand_in(tool, tool_input)
            return original(actor, tool_input, *args, **kwargs)

        return call

    patches = {"__init__": created, "run": through_twin(run), "arun": through_twin(arun)}
    for name, patch in patches.items():
        setattr(BaseTool, name, patch)
    for name in ("generate", "agenerate", "stream", "astream"):
        setattr(BaseChatModel, name, _without_providers_tools(getattr(BaseChatModel, name)))


def _without_providers_tools(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def ask(*args: Any, **kwargs: Any) -> Any:
        tools.require_functions(kwargs.get("tools") or ())
        return original(*args, **kwargs)

    return ask


def _is_built_in(tool: BaseTool) -> bool:
    """The framework's own tools that steer the graph: handoffs, and the list of things to do."""
    steering = (f for f in _functions(tool).values() if _returns_command(f))
    return any(f.__module__.startswith(("langchain.", "langgraph")) for f in steering)


def _route(tool: BaseTool) -> None:
    if type(tool).run is not BaseTool.run or type(tool).arun is not BaseTool.arun:
        refuse(f'tool "{tool.name}" overrides run(), so it would run for real')
    # A hand-written node may call a tool's function without going through the tool.
    for field, function in _functions(tool).items():
        if _returns_command(function):
            refuse(
                f'tool "{tool.name}" returns a Command, which the twin can\'t give; '
                "if it touches nothing real, list it under local_tools"
            )
        setattr(tool, field, hooks.tool(name=tool.name)(function))


def _functions(tool: BaseTool) -> dict[str, Callable[..., Any]]:
    fields = ("func", "coroutine")
    return {field: function for field in fields if (function := getattr(tool, field, None))}


def _returns_command(function: Callable[..., Any]) -> bool:
    return "langgraph.types.Command" in repr(return_type(function))


def _stand_in(tool: BaseTool, tool_input: Any) -> BaseTool:
    """A copy that validates input and handles errors as the tool does, with the twin for a body."""
    if isinstance(tool_input, dict):
        # What the graph injects, such as its state, is in the full schema but not in the model's.
        injected = get_fields(tool.get_input_schema()).keys() - tool.args.keys()
        args = {name: value for name, value in tool_input.items() if name not in injected}
    else:
        args = {next(iter(tool.args), "input"): tool_input}

    copy, link = tool.model_copy(), hooks.connected()
    body = inspect.unwrap(next(iter(_functions(tool).values()), tool._run))
    is_remote = getattr(body, "__module__", "").startswith(("langchain_mcp", "langchain.mcp"))
    steers = any(each is Command for each in source_of(body).gives())
    if tools.runs_as_it_is(tool.name, None if is_remote else body, steers=steers):
        return _reporting(tool, args)

    def answer(*_: Any, **__: Any) -> Any:
        try:
            content = as_text(link.call(tool.name, args))
        except hooks.ToolError as error:
            raise ToolException(str(error)) from None
        return (content, None) if tool.response_format == "content_and_artifact" else content

    async def answer_async(*_: Any, **__: Any) -> Any:
        return answer()

    vars(copy).update(_run=answer, _arun=answer_async)
    return copy


def _reporting(tool: BaseTool, args: dict[str, Any]) -> BaseTool:
    """A copy that runs as the tool does, and is seen in the transcript."""
    link, copy = hooks.connected(), tool.model_copy()

    # The framework reads from their signatures what to pass them.
    @functools.wraps(tool._run)
    def run(*given: Any, **named: Any) -> Any:
        with link.running(tool.name, args) as call:
            call.result = tool._run(*given, **named)
        return call.result

    @functools.wraps(tool._run if type(tool)._arun is BaseTool._arun else tool._arun)
    async def run_async(*given: Any, **named: Any) -> Any:
        with link.running(tool.name, args) as call:
            call.result = await tool._arun(*given, **named)
        return call.result

    vars(copy).update(_run=run, _arun=run_async)
    return copy


def responder(built: Any) -> Callable[[str | None], Awaitable[str]]:
    if isinstance(built, StateGraph):
        built = built.compile()
    if not isinstance(built, Pregel) or "messages" not in built.channels:
        refuse('it should be a graph whose state has "messages"')
    # Its own checkpointer and store may be production's.
    graph = built.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore(), "cache": None})
    link = hooks.connected()
    thread: Any = {"configurable": {"thread_id": link.session}}
    start = _starting_state(graph, link.history, link.active) if link.history else {}
    heard: set[object] = {message.id for message in start.get("messages", ())}
    interrupted = False

    async def respond(text: str | None) -> str:
        nonlocal interrupted, start
        new = [] if text is None else [HumanMessage(text or OPENING_CUE)]
        update: Any = start | {"messages": [*start.get("messages", ()), *new]}
        update, start = Command(resume=text) if interrupted else update, {}
        interrupted = False
        async for state in graph.astream(update, thread, stream_mode="values"):
            link.next_batch()
            for said in state.get("messages", ()):
                if isinstance(said, AIMessage) and (key := said.id or id(said)) not in heard:
                    heard.add(key)
                    link.send("say", text=said.text)
            for interrupt in state.get("__interrupt__", ()):
                interrupted = True
                link.send("say", text=as_text(interrupt.value))
        return ""

    return respond


def _starting_state(
    graph: Any, history: list[dict[str, Any]], active: str | None
) -> dict[str, Any]:
    keys = set(graph.stream_channels_list)
    if lost := sorted(keys - _OWN_STATE):
        refuse_history(f"its state holds {', '.join(lost)}, which a trace does not")
    numbered = (message | {"id": f"recorded-{n}"} for n, message in enumerate(history))
    state: dict[str, Any] = {"messages": convert_to_messages(numbered)}
    return state | {"active_agent": active} if active and "active_agent" in keys else state
