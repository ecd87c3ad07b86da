"""Pydantic AI: a call passes through the framework's wrappers, and stops where a toolset acts."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_ai import DeferredToolRequests, ModelRetry, RunContext, Tool, messages
from pydantic_ai._output import ObjectOutputProcessor
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, ReinjectSystemPrompt
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import Model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset
from pydantic_ai.usage import RunUsage
from pydantic_core import to_jsonable_python

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.agents.child.frameworks.history import named_results
from tracetwin.replay.agents.child.frameworks.patching import Method, wrap_everywhere
from tracetwin.replay.agents.child.stopping import refuse, refuse_history
from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.hooks.source import source_of
from tracetwin.replay.hooks.values import as_text, as_type, return_type

_requested: ContextVar[messages.ToolCallPart] = ContextVar("requested")
"""The call as the model made it, before any wrapper renames it or defaults are filled in."""


def intercept_tools() -> None:
    create, execute = Tool.__init__, ToolManager._raw_execute
    prepare, give_output = Model.prepare_request, ObjectOutputProcessor.call

    @functools.wraps(create)
    def created(tool: Tool[Any], *args: Any, **kwargs: Any) -> None:
        create(tool, *args, **kwargs)
        hooks.routed.add(tool.name)

    async def executed(manager: Any, validated: Any, **options: Any) -> Any:
        _requested.set(validated.call)
        return await execute(manager, validated, **options)

    def prepared(*args: Any, **kwargs: Any) -> Any:
        settings, request = prepare(*args, **kwargs)
        for tool in request.native_tools:
            if tool.kind != "tool_search":
                tools.require_local(tool.kind, tools.BY_PROVIDER)
        return settings, request

    async def given(processor: Any, *args: Any, **kwargs: Any) -> Any:
        if schema := processor._function_schema:  # An output function ends the run.
            tools.runs_as_it_is(schema.function.__name__, schema.function, steers=True)
        return await give_output(processor, *args, **kwargs)

    for owner, name, patch in (
        (Tool, "__init__", created),
        (ToolManager, "_raw_execute", executed),
        (Model, "prepare_request", prepared),
        (ObjectOutputProcessor, "call", given),
    ):
        setattr(owner, name, patch)
    wrap_everywhere(AbstractToolset, "call_tool", _through_twin)


def _through_twin(original: Method) -> Method:
    module = original.__module__
    if module.startswith(("pydantic_ai.toolsets.", "pydantic_ai._output")) and (
        module != FunctionToolset.__module__
    ):
        return original  # It only filters, renames, or asks for approval.

    async def call_tool(toolset: Any, name: str, args: Any, context: Any, tool: Any) -> Any:
        link, request = hooks.connected(), _requested.get(None)
        called, given = (request.tool_name, request.args_as_dict()) if request else (name, args)
        function = None
        if isinstance(toolset, FunctionToolset):
            function = toolset.tools[tool.original_name or name].function
        if tools.runs_as_it_is(called, function):
            with link.running(called, given) as call:
                call.result = await original(toolset, name, args, context, tool)
            return call.result
        declared = return_type(function) if function else Any
        try:
            return as_type(declared, link.call(called, given, declared))
        except hooks.ToolError as error:
            # Only a retry counts against the tool's budget, so it is kept for tools that ask.
            retries = getattr(toolset, "tool_error_behavior", None) == "retry"
            retries |= any(each is ModelRetry for each in source_of(function).gives())
            raise (ModelRetry if retries else ToolFailed)(str(error)) from None

    return call_tool


class _Reporter(AbstractCapability[Any]):
    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        """A final answer is said only once it has passed the output validators."""
        link = hooks.connected()
        link.next_batch()
        for text in _prompts(request_context.messages):
            link.send("prompt", text=text)
        outputs = {tool.name for tool in request_context.model_request_parameters.output_tools}
        if any(call.tool_name not in outputs for call in response.tool_calls):
            link.say(response.text or "")
        return response


def _prompts(history: list[messages.ModelMessage]) -> Iterator[str]:
    requests = [each for each in history if isinstance(each, messages.ModelRequest)]
    for part in requests[0].parts:
        if isinstance(part, messages.SystemPromptPart):
            yield part.content
    if instructions := requests[-1].instructions:
        yield instructions


class _MissingDeps:
    """Mostly only tools use the deps, and those don't run."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        metadata = hooks.connected().metadata
        return metadata[name] if name in metadata else self._refuse(f"deps.{name}")

    def __str__(self) -> str:
        self._refuse("its deps")

    def _refuse(self, what: str) -> NoReturn:
        refuse(f"it reads {what}; set `metadata`, or name a function that returns (agent, deps)")


async def responder(built: Any) -> Callable[[str | None], Any]:
    link = hooks.connected()
    if callable(built):  # The user's own loop, over one agent or several.
        if link.history:
            refuse_history("it has a loop of its own")
        return built  # type: ignore[no-any-return]
    agent, deps = built if isinstance(built, tuple) else (built, None)
    if not isinstance(agent, AbstractAgent):
        refuse(f"it should be an Agent, but is {type(agent).__name__}")
    deps = deps if isinstance(built, tuple) else _deps_from_metadata(agent.deps_type)
    await _list_tools(agent, deps)
    history = [*_as_messages(link.history or [])]
    # A run that is given a history takes it to hold the system prompt.
    extras = [_Reporter(), *[ReinjectSystemPrompt()] * bool(history)]

    async def respond(text: str | None) -> str:
        nonlocal history
        prompt, outcomes = None if text is None else text or OPENING_CUE, None
        while True:
            result = await agent.run(
                prompt,
                message_history=history,
                deferred_tool_results=outcomes,
                deps=deps,
                capabilities=extras,
            )
            history = result.all_messages()
            if not isinstance(result.output, DeferredToolRequests):
                return as_text(to_jsonable_python(result.output, fallback=str) or "")
            prompt, outcomes = None, _answer_deferred(result.output)

    return respond


def _deps_from_metadata(kind: Any) -> Any:
    if kind is type(None):
        return None
    if kind is not object:
        with suppress(ValidationError, PydanticUserError):
            return TypeAdapter(kind).validate_python(hooks.connected().metadata)
    return _MissingDeps()


async def _list_tools(agent: AbstractAgent[Any, Any], deps: Any) -> None:
    """The names under which servers, prefixes and dynamic toolsets offer theirs."""
    unused = FunctionModel(lambda *_: messages.ModelResponse([]))
    context = RunContext(deps=deps, model=unused, usage=RunUsage())
    for toolset in agent.toolsets:
        if not isinstance(toolset, FunctionToolset):
            async with await toolset.for_run(context) as opened:
                hooks.routed.update(await (await opened.for_run_step(context)).get_tools(context))


def _answer_deferred(requests: DeferredToolRequests) -> Any:
    for call in requests.approvals:
        refuse(
            f'tool "{call.tool_name}" needs an approval, which only your own code can ask for; '
            "name a function that returns respond(text)"
        )
    outcomes: dict[str, Any] = {}
    for call in requests.calls:
        try:
            outcome = hooks.connected().call(call.tool_name, call.args_as_dict())
        except hooks.ToolError as error:
            outcome = ToolFailed(str(error))
        outcomes[call.tool_call_id] = outcome
    return requests.build_results(calls=outcomes)


def _as_messages(history: list[dict[str, Any]]) -> Iterator[messages.ModelMessage]:
    for message in named_results(history):
        content = message["content"]
        if message["role"] == "tool":
            outcome = messages.ToolReturnPart(message["name"], content, message["tool_call_id"])
            yield messages.ModelRequest([outcome])
        elif message["role"] == "assistant":
            calls = (
                messages.ToolCallPart(c["function"]["name"], c["function"]["arguments"], c["id"])
                for c in message.get("tool_calls", ())
            )
            said = [messages.TextPart(content)] if content else []
            yield messages.ModelResponse([*said, *calls])
        else:
            yield messages.ModelRequest([messages.UserPromptPart(content)])
