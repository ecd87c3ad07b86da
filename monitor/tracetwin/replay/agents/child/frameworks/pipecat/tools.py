"""Every handler is wrapped as it is registered, so neither a named one nor a catch-all escapes."""

import ast
import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, is_typeddict

from pipecat.flows import TRANSITION_IN_YAML, FlowManager
from pipecat.flows.types import FlowsDirectFunctionWrapper
from pipecat.frames import frames
from pipecat.processors.aggregators.llm_context import ToolsSchema
from pipecat.services.llm_service import DirectFunctionWrapper, FunctionCallRegistryItem

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.hooks.source import Vocabulary, is_users, source_of

_STEERING = {"set_tools", "set_messages", "activate_worker", "set_node_from_config"}
_STEERING_FRAMES = (
    frames.LLMSetToolsFrame,
    frames.LLMMessagesUpdateFrame,
    frames.LLMUpdateSettingsFrame,
    frames.ManuallySwitchServiceFrame,
)
_ENDING_FRAMES = (frames.EndFrame, frames.EndWorkerFrame, frames.CancelWorkerFrame)
_WORDS = Vocabulary(
    {
        *_STEERING,
        *("arguments", "result_callback", "llm", "context", "pipeline_worker", "worker"),
        *("push_frame", "queue_frame", "queue_frames", "add_message", "stop_when_done"),
    },
    lambda made: (
        is_typeddict(made)
        or getattr(made, "__module__", "") in (frames.__name__, "pipecat.flows.types")
    ),
)

_flow_function: ContextVar[str] = ContextVar("flow_function")


def intercept(before_call: Callable[[], Awaitable[None]]) -> None:
    register, describe = FunctionCallRegistryItem.__init__, ToolsSchema.__init__

    def registered(item: Any, *args: Any, **kwargs: Any) -> None:
        register(item, *args, **kwargs)
        hooks.routed.update(filter(None, [item.function_name]))
        # The service's own handlers only cancel a call, or say that a tool is missing.
        if getattr(item.handler, "__module__", "") != FunctionCallRegistryItem.__module__:
            item.handler = _intercepted(item.handler, before_call)

    def described(schema: Any, *args: Any, **kwargs: Any) -> None:
        describe(schema, *args, **kwargs)
        hooks.routed.update(tool.name for tool in schema.standard_tools)
        for native in (schema.custom_tools or {}).values():
            tools.require_functions(native)

    FunctionCallRegistryItem.__init__, ToolsSchema.__init__ = registered, described
    _intercept_flows()


def _intercepted(handler: Any, before_call: Callable[[], Awaitable[None]]) -> Any:
    is_direct = isinstance(handler, DirectFunctionWrapper)
    function = handler.function if is_direct else handler
    module = getattr(function, "__module__", "")

    async def handle(params: Any) -> None:
        link, name = hooks.connected(), params.function_name
        await before_call()
        if (
            module == FlowManager.__module__
        ):  # It goes on to the user's handler, and that is caught.
            _flow_function.set(name)
            await handler(params)
        elif not _runs_as_it_is(name, None if module.startswith("pipecat.") else function):
            # An error reaches the service as the handler's own would.
            await params.result_callback(link.call(name, dict(params.arguments)))
        else:
            with link.running(name, dict(params.arguments)) as call:

                async def report(result: Any, **options: Any) -> None:
                    call.result = result
                    await params.result_callback(result, **options)

                own = replace(params, result_callback=report)
                await (handler.invoke(params.arguments, own) if is_direct else handler(own))

    return handle


def _runs_as_it_is(name: str, function: Any, moves_on: bool = False) -> bool:
    source = source_of(function)
    made = [each for each in source.gives() if isinstance(each, type)]
    steers = moves_on or not _STEERING.isdisjoint(source.read)
    steers |= any(issubclass(each, _STEERING_FRAMES) for each in made)
    hangs_up = any(issubclass(each, _ENDING_FRAMES) for each in made)
    return tools.runs_as_it_is(name, function, _WORDS, steers=steers, hangs_up=hangs_up)


def _intercept_flows() -> None:
    invoke, call_handler = FlowsDirectFunctionWrapper.invoke, FlowManager._call_handler

    async def run(function: Any, args: Any, own: Callable[[], Awaitable[Any]]) -> Any:
        link, name = hooks.connected(), _flow_function.get()
        pairs = (
            each.elts for each in source_of(function).returned() if isinstance(each, ast.Tuple)
        )
        nodes = {ast.unparse(pair[1]).rpartition(".")[2] for pair in pairs if len(pair) == 2}
        if _runs_as_it_is(name, function, bool(nodes - {"None", "TRANSITION_IN_YAML"})):
            with link.running(name, dict(args)) as call:
                outcome = await own()
                call.result = outcome[0] if isinstance(outcome, tuple) else outcome
            return outcome
        return link.call(name, dict(args)), TRANSITION_IN_YAML if nodes - {"None"} else None

    async def invoked(wrapper: Any, args: Any, manager: Any) -> Any:
        return await run(wrapper.function, args, lambda: invoke(wrapper, args, manager))

    async def called(manager: Any, handler: Any, args: Any) -> Any:
        if getattr(handler, "__module__", "") == "pipecat.flows.flow":  # Made from a flow's YAML.
            return await call_handler(manager, handler, args)
        return await run(handler, args, lambda: call_handler(manager, handler, args))

    FlowsDirectFunctionWrapper.invoke, FlowManager._call_handler = invoked, called


def flow_functions() -> Iterator[str]:
    """The names in the user's source, since a flow makes most of its nodes during the call."""
    for module in list(sys.modules.values()):
        path = vars(module).get("__file__") if inspect.ismodule(module) else None
        if not (path and path.endswith(".py") and is_users(path)):
            continue
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            match node:
                case ast.AsyncFunctionDef(name, ast.arguments(args=[ast.arg("flow_manager"), *_])):
                    yield name
                case ast.Call(ast.Name("FlowsFunctionSchema"), first, named):
                    given = [*first[:1], *(each.value for each in named if each.arg == "name")]
                    yield from (str(each.value) for each in given if isinstance(each, ast.Constant))
