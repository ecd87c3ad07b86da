"""The call and the result in a tool's span, out of their frameworks' wrappings."""

from typing import Any

from msgspec.structs import replace

from tracetwin_connectors.dialects.gemini import function_response
from tracetwin_connectors.dialects.item import Item, call, result
from tracetwin_connectors.dialects.messages import read_message
from tracetwin_connectors.dialects.payloads import FACTS, SpanFacts, called_with, looks_cut_off
from tracetwin_connectors.span import Span, marked_tool
from tracetwin_connectors.values import as_dict, as_list, decoded, is_true, label, pick

_RESULT_KEYS = ("output.value", "langfuse.observation.output", *FACTS.keys_of("result"))


def tool_request(span: Span, facts: SpanFacts) -> Item:
    name = label(facts.get("tool")) or span.name
    if "tool" not in facts:
        name = marked_tool(name) or name.removeprefix("tool.").removeprefix("tool_call ")
    args = decoded(_either(span.input, facts.get("args")))
    if args is None or _is_tool_message(args):
        args = _inside_message(args or decoded(facts.get("request")), "arguments")
    args = called_with(args)
    if type(args) is dict and len(args) == 1:
        args = as_dict(pick(args, "input", "inputs")) or args
    return call(name, called_with(args), facts.get("call_id"))


def dispatched(request: Item) -> Item:
    """The call in the arguments of a function that runs whichever tool it is given."""
    given = request.body
    tool = pick(given, "name", "tool_name", "toolName", "tool")
    args = pick(given, "arguments", "args", "tool_args", "tool_input", "input")
    if type(tool) is not str or args is None:
        return request
    return call(tool, args, pick(given, "tool_call_id", "call_id", "id"))


def tool_outcome(span: Span, facts: SpanFacts) -> Item | None:
    raw = _either(span.output, facts.get("result"))
    if raw is None and "" in map(span.attributes.get, _RESULT_KEYS):
        raw = ""  # Of any other fact, an empty text says nothing.
    value = decoded(raw)
    if raw is None or _is_tool_message(value):
        raw = value = _inside_message(value or decoded(facts.get("response")), "response")
    elif type(value) is dict and value.keys() == {"message", "id"} and "call_id" in facts:
        raw = value = decoded(value["message"])  # The attributes of a `gen_ai.choice` event.
    if raw is None or looks_cut_off(value):
        return None
    if type(value) is dict:
        if "goto" in value and "update" in value:  # LangGraph's steering, which no model sees.
            return None
        if "response" in value and value.get("name") == facts.get("tool", span.name):
            return function_response(value)
        if "gcp.vertex.agent.tool_response" in span.attributes:
            return function_response({"response": value})
        if "tool_call_id" in value or "tool_call_id" in as_dict(pick(value, "kwargs", "data")):
            for item in read_message(value, "result") or ():
                if item.kind == "result":
                    return item
    failed = is_true(facts.get("failed")) or facts.get("succeeded") in (False, "false")
    outcome = result(value, failed=failed or facts.get("status") == "error")
    # As text it is known again when a history repeats it.
    is_as_traced = outcome.body is value and type(raw) is str and raw.startswith(("{", "["))
    return replace(outcome, body=raw) if is_as_traced else outcome


def _either(field: Any, attribute: Any) -> Any:
    """A vendor's own field comes first, unless it is blank, because it may cut attributes short."""
    return attribute if attribute is not None and field in (None, {}, "{}") else field


def _is_tool_message(value: Any) -> bool:
    return type(value) is list and len(value) == 1 and pick(value[0], "role") == "tool"


def _inside_message(messages: Any, key: str) -> Any:
    """Strands records a tool's arguments and result as messages."""
    message = next(iter(as_list(messages)), None)
    part = next(iter(as_list(pick(message, "parts"))), None)
    return decoded(pick(message, "content") or pick(part, key))
