"""Google's ADK: every tool answers from the twin, under a runner whose services are in memory.

A plugin could answer too, but the agent's own tool callbacks would then be passed over, and an
agent used as a tool may leave plugins out.
"""

import copy
import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner, Runner
from google.adk.tools import BaseTool, FunctionTool, LongRunningFunctionTool
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import tools
from tracetwin.replay.agents.child.frameworks.history import named_results
from tracetwin.replay.agents.child.frameworks.patching import Method, wrap_everywhere
from tracetwin.replay.agents.child.stopping import refuse, refuse_history
from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.hooks.source import Vocabulary, source_of

_STEERING = {"transfer_to_agent", "escalate"}
_WORDS = Vocabulary({"actions"})
# The framework's own tools that only pass the conversation on, by their modules.
_OWN_TOOLS = re.compile(
    r"google\.adk\.(agents\..*|tools\."
    r"(agent|transfer_to_agent|exit_loop|set_model_response|_node|load_artifacts)_tool)"
)
_REMOTE_AGENTS = re.compile(r"google\.adk\..*(a2a|managed|langgraph|antigravity)")
_PLACEHOLDER = re.compile(r"\{+([\w:]+)\??\}+")

# ADK imports these on a first run, which would cost each conversation over a second.
_LAZY_MODULES = (
    "auth.auth_preprocessor",
    "flows.llm_flows.auto_flow",
    "models.google_llm",
    "workflow._llm_agent_wrapper",
    "workflow._node_runner",
    "workflow._tool_node",
    "workflow._workflow",
)

_state_readers: dict[str, set[str]] = {}
"""The keys of the state that each instruction and callback reads."""


def intercept_tools() -> None:
    for module in _LAZY_MODULES:
        with suppress(ImportError):
            import_module(f"google.adk.{module}")
    wrap_everywhere(BaseTool, "run_async", _through_twin)
    wrap_everywhere(BaseLlm, "generate_content_async", _without_providers_tools)
    wrap_everywhere(BaseAgent, "run_async", _in_this_process)


def _through_twin(original: Method) -> Method:
    async def run_async(tool: Any, *, args: dict[str, Any], tool_context: Any) -> Any:
        link = hooks.connected()
        is_plain = type(tool) in (FunctionTool, LongRunningFunctionTool)
        function = tool.func if is_plain else None
        is_own = _OWN_TOOLS.fullmatch((function or original).__module__) or _OWN_TOOLS.fullmatch(
            type(tool).__module__
        )
        steers = not _STEERING.isdisjoint(source_of(function).stored)
        if is_own or tools.runs_as_it_is(tool.name, function, _WORDS, steers=steers):
            with link.running(tool.name, args) as call:
                call.result = await original(tool, args=args, tool_context=tool_context)
            return call.result

        async def answer(target: Any, arguments: Any) -> Any:
            if target is not function:  # It decides whether to ask for confirmation.
                return await tool._invoke_callable(target, arguments)
            return _ask_twin(tool.name, args, tool_context)

        if not is_plain:
            return _ask_twin(tool.name, args, tool_context)
        stand_in = copy.copy(tool)  # It still checks the arguments.
        stand_in._invoke_callable = answer
        stand_in._should_run_generator_as_node = lambda _: False
        return await original(stand_in, args=args, tool_context=tool_context)

    return run_async


def _ask_twin(tool: str, args: dict[str, Any], context: Any) -> Any:
    try:
        result = hooks.connected().call(tool, args)
    except hooks.ToolError as error:
        # ADK ends the run at an exception that no callback takes, so its tools return errors.
        run = context._invocation_context
        plugins = (type(each).on_tool_error_callback for each in run.plugin_manager.plugins)
        is_taken = any(each is not BasePlugin.on_tool_error_callback for each in plugins)
        if is_taken or getattr(run.agent, "on_tool_error_callback", None):
            raise
        return {"error": str(error)}
    _require_state()
    return result


def _require_state() -> None:
    for reader, keys in _state_readers.items():
        tools.require_state(reader, keys)


def _without_providers_tools(original: Method) -> Method:
    def generate(model: Any, llm_request: Any, *args: Any, **kwargs: Any) -> Any:
        for tool in llm_request.config.tools or ():
            kinds = tool.model_dump(exclude_none=True) if isinstance(tool, types.Tool) else ["mcp"]
            for kind in sorted({*kinds} - {"function_declarations"}):
                tools.require_local(kind, tools.BY_PROVIDER)
        return original(model, llm_request, *args, **kwargs)

    return generate


def _in_this_process(original: Method) -> Method:
    def run_async(agent: Any, *args: Any, **kwargs: Any) -> Any:
        _require_in_reach(agent)
        return original(agent, *args, **kwargs)

    return run_async


def _require_in_reach(agent: Any) -> None:
    if any(_REMOTE_AGENTS.match(kind.__module__) for kind in type(agent).__mro__):
        tools.require_local(agent.name, f"a {type(agent).__name__} with tools of its own")
    if getattr(agent, "code_executor", None):
        tools.require_local("code_executor", f'the code executor of "{agent.name}"')


async def responder(built: Any) -> Callable[[str | None], Awaitable[str]]:
    link = hooks.connected()
    app = built.app if isinstance(built, Runner) else built
    if isinstance(app, BaseAgent) or hasattr(app, "edges"):  # Or a workflow.
        app = App(name="replay", root_agent=app)
    if not isinstance(app, App):
        refuse(f"it should be an agent, an App or a Runner, but is {type(app).__name__}")
    # These write each event to production's analytics.
    plugins = [each for each in app.plugins if "analytics" not in type(each).__module__]
    runner = InMemoryRunner(app=app.model_copy(update={"plugins": plugins}))
    functions = await _survey(app.root_agent)
    ids = {"user_id": link.user, "session_id": link.session}
    session = await runner.session_service.create_session(
        app_name=app.name, state=dict(link.metadata), **ids
    )
    active = link.active or app.root_agent.name
    if link.active and not app.root_agent.find_agent(active):
        refuse_history(f'it has no sub-agent "{active}"')
    for call in link.earlier_calls:
        tools.note_not_run(call["tool"], functions.get(call["tool"]))
    _require_state()
    link.send("active", name=active)
    history = [*_as_contents(link.history or [])]
    # The model is run only on a new message, so results at the end are kept back to be that.
    results = history.pop() if history and history[-1].parts[0].function_response else None
    for content in history:
        is_callers = content.role == "user" and content.parts[0].text
        event = Event(invocation_id="recorded", author="user" if is_callers else active)
        event.content = content
        await runner.session_service.append_event(session, event)

    async def respond(text: str | None) -> str:
        nonlocal active, results
        if text is not None and results:
            event = Event(invocation_id="recorded", author=active, content=results)
            await runner.session_service.append_event(session, event)
        heard = results if text is None else types.UserContent(text or OPENING_CUE)
        results = None
        async for event in runner.run_async(new_message=heard, **ids):
            if event.author not in (active, "user"):
                link.send("active", name=(active := event.author))
            _report(event)
            if event.actions.transfer_to_agent:
                link.send("handoff", to=(active := event.actions.transfer_to_agent))
        return ""

    return respond


def _report(event: Any) -> None:
    link = hooks.connected()
    if event.actions.requested_tool_confirmations:
        refuse("a tool asks for confirmation, which only your own client can give")
    if event.content and event.content.role == "model" and not event.partial:
        link.next_batch()
        link.say("".join(p.text for p in event.content.parts or () if p.text and not p.thought))


async def _survey(root: Any) -> dict[str, Any]:
    """Finds every agent's tools and what reads the state. Gives each tool's function, if any."""
    agents, functions = [root], {}
    for agent in agents:
        _require_in_reach(agent)
        inner = [
            *getattr(agent, "sub_agents", ()),
            *getattr(getattr(agent, "graph", None), "nodes", ()),
        ]
        if isinstance(agent, LlmAgent):
            for tool in await agent.canonical_tools():
                functions[tool.name] = getattr(tool, "func", None)
                inner += [tool.agent] if isinstance(tool, AgentTool) else []
        agents += [new for new in inner if all(new is not each for each in agents)]
        for field, value in vars(agent).items():
            if field.endswith(("instruction", "_callback")) and value:
                _state_readers[f'the {field} of "{agent.name}"'] = _keys_read(value)
    hooks.routed.update(functions, ["transfer_to_agent"])
    return functions


def _keys_read(reader: Any) -> set[str]:
    if isinstance(reader, str):
        return set(_PLACEHOLDER.findall(reader))
    if isinstance(reader, list):
        return {key for each in reader for key in _keys_read(each)}
    return source_of(reader).read


def _as_contents(history: list[dict[str, Any]]) -> Iterator[Any]:
    results: list[Any] = []
    for message in named_results(history):
        if message["role"] == "tool":
            outcome = {
                "name": message["name"],
                "response": _as_object(message["content"], "result"),
            }
            results.append({"function_response": outcome | {"id": message["tool_call_id"]}})
            continue
        if results:
            yield types.Content(role="user", parts=results)
        parts, results = [{"text": message["content"]}] if message["content"] else [], []
        for call in message.get("tool_calls", ()):
            name, args = (
                call["function"]["name"],
                _as_object(call["function"]["arguments"], "input"),
            )
            parts.append({"function_call": {"id": call["id"], "name": name, "args": args}})
        yield types.Content(role="user" if message["role"] == "user" else "model", parts=parts)
    if results:
        yield types.Content(role="user", parts=results)


def _as_object(text: str, key: str) -> dict[str, Any]:
    value: Any = text
    with suppress(ValueError):
        value = json.loads(text)
    return value if isinstance(value, dict) else {key: value}
