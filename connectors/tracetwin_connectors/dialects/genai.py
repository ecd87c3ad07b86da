"""OpenTelemetry's GenAI message parts, and Pydantic AI's own, on which they were modelled."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, call, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import JsonObject, pick


def _result(node: JsonObject) -> Item:
    return result(
        pick(node, "response", "result", "content"),
        pick(node, "id", "tool_call_id"),
        pick(node, "name", "tool_name"),
        failed=node.get("part_kind") == "retry-prompt"
        or node.get("outcome") in ("failed", "denied", "interrupted", "retried"),
    )


def _server_call(node: JsonObject) -> Item:
    """A tool that the provider runs itself. Its details name its type beside its arguments."""
    details = node.get("server_tool_call")
    return call(node.get("name") or pick(details, "type"), _untyped(details), node.get("id"))


def _server_result(node: JsonObject) -> Item:
    return result(_untyped(node.get("server_tool_call_response")), node.get("id"))


def _untyped(details: Any) -> Any:
    if type(details) is not dict:
        return details
    return {key: value for key, value in details.items() if key != "type"}


def _retry(node: JsonObject) -> Any:
    return _result(node) if node.get("tool_name") else None


DIALECT = Dialect(
    types={
        "tool_call": tool_call,
        "tool_call_response": _result,
        "server_tool_call": _server_call,
        "server_tool_call_response": _server_result,
        **dict.fromkeys(("tool-return", "builtin-tool-return"), _result),
        "builtin-tool-call": tool_call,
        "retry-prompt": _retry,
        "system-prompt": lambda node: {"role": "system", "content": node.get("content")},
        "user-prompt": lambda node: {"role": "user", "content": node.get("content")},
        **dict.fromkeys(("blob", "uri", "binary"), lambda _: "[file]"),
    },
    keys={"tool_call": tool_call},
)
