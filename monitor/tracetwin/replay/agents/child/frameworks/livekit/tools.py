"""Every LiveKit tool is called through one method, whichever agent, toolset or server has it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import MethodType
from typing import Any

from livekit.agents import Agent, AgentSession, AgentTask, get_job_context, llm
from livekit.agents.llm.tool_context import CONFIRM_DUPLICATE_PARAM, _BaseFunctionTool
from livekit.agents.voice.agent import _get_activity_task_info
from livekit.agents.voice.events import RunContext

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.hooks.source import Vocabulary, source_of
from tracetwin.replay.hooks.values import arguments_of, as_type, return_type

_STEERING = {"update_agent", "update_chat_ctx", "update_instructions", "update_tools"}
_HANGING_UP = {"shutdown", "aclose", "drain", "delete_room"}
_WORDS = Vocabulary(
    {
        *_STEERING,
        *("session", "current_agent", "current_speech", "speech_handle", "chat_ctx", "history"),
        *("say", "generate_reply", "interrupt", "wait_for_playout", "disallow_interruptions"),
        *("copy", "truncate", "add_message", "complete", "stt", "tts", "update_options"),
        *_HANGING_UP,
    },
    lambda callee: (
        _is_agent(callee) or callee in (llm.ToolError, llm.StopResponse, get_job_context)
    ),
)
_AGENTS_HOOKS = ("on_enter", "on_exit", "on_user_turn_completed", "llm_node")


def intercept(before_call: Callable[[], Awaitable[AgentSession | None]]) -> None:
    create, invoke = _BaseFunctionTool.__init__, _BaseFunctionTool.__call__
    gather = llm.ToolContext._update_tools

    def created(tool: Any, *args: Any, **kwargs: Any) -> None:
        create(tool, *args, **kwargs)
        hooks.routed.add(tool.id)

    def gathered(context: Any, *args: Any, **kwargs: Any) -> None:
        gather(context, *args, **kwargs)
        for tool in context.provider_tools:
            tools.require_local(tool.id, tools.BY_PROVIDER)

    async def called(tool: Any, *args: Any, **kwargs: Any) -> Any:
        link, arguments = hooks.connected(), _arguments(tool, args, kwargs)
        if _runs_as_it_is(tool, await before_call()):
            with link.running(tool.id, arguments) as call:
                output = await invoke(tool, *args, **kwargs)
                call.result = _without_agent(output)
            return output
        try:
            result = link.call(tool.id, arguments, return_type(tool._func))
        except hooks.ToolError as error:
            raise llm.ToolError(str(error)) from None
        # A tool that returns nothing is traced with an empty text, and gets no reply.
        return None if result in (None, "") else as_type(return_type(tool._func), result)

    _BaseFunctionTool.__init__, _BaseFunctionTool.__call__ = created, called
    llm.ToolContext._update_tools = gathered


def require_state(agent: Agent) -> None:
    for hook in _AGENTS_HOOKS:
        if getattr(type(agent), hook) is not getattr(Agent, hook):
            reader = f"{type(agent).__name__}.{hook}"
            tools.require_state(reader, source_of(getattr(agent, hook)).read)


def _runs_as_it_is(tool: Any, session: AgentSession | None) -> bool:
    function, owner = tool._func, tool._instance
    module = getattr(function, "__module__", "")
    if module.startswith(("livekit.agents.beta.", "livekit.agents.voice.")):
        # LiveKit's own reach only the job, unless they are given callbacks of the user's.
        toolset = getattr(function, "__self__", None)
        has_callbacks = any(
            getattr(toolset, f"_on_tool_{e}", None) for e in ("called", "completed")
        )
        return not has_callbacks or tool.id in tools.local
    if module.startswith("livekit.agents.llm.mcp"):
        return tools.runs_as_it_is(tool.id, None)
    function = function if owner is None else MethodType(function, owner)
    source = source_of(function)
    steers = (
        tool.id in hooks.connected().handoffs
        or any(map(_is_agent, source.gives()))
        or not _STEERING.isdisjoint(source.read)
        or (isinstance(owner, AgentTask) and "complete" in source.read)
    )
    hangs_up = not _HANGING_UP.isdisjoint(source.read)
    holders = owner, session and session._userdata
    return tools.runs_as_it_is(
        tool.id, function, _WORDS, *holders, steers=steers, hangs_up=hangs_up
    )


def _arguments(tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """As the model gave them, with no defaults filled in, unless other code calls the tool."""
    info = _get_activity_task_info(asyncio.current_task())
    if info and info.function_call and info.function_call.name == tool.id:
        with suppress(ValueError):
            named = json.loads(info.function_call.arguments or "{}")
            return {name: value for name, value in named.items() if name != CONFIRM_DUPLICATE_PARAM}
    named = arguments_of(tool, args, kwargs, ())
    named = {name: value for name, value in named.items() if not isinstance(value, RunContext)}
    return named.get("raw_arguments", named)


def _is_agent(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), Agent)


def _without_agent(output: Any) -> Any:
    if isinstance(output, tuple | list) and any(map(_is_agent, output)):
        return next((each for each in output if not _is_agent(each)), None)
    return None if _is_agent(output) else output
