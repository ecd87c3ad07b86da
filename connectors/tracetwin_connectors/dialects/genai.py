"""OpenTelemetry's GenAI message parts, and Pydantic AI's own, on which they were modelled."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import JsonObject, pick


def _result(node: JsonObject) -> Item:
    return result(
        pick(node, "response", "result", "content"),
        pick(node, "id", "tool_call_id"),
        pick(node, "name", "tool_name"),
        failed=node.get("part_kind") == "retry-prompt",
    )


def _retry(node: JsonObject) -> Any:
    return _result(node) if node.get("tool_name") else None


DIALECT = Dialect(
    types={
        "tool_call": tool_call,
        "tool_call_response": _result,
        "tool-return": _result,
        "retry-prompt": _retry,
        "system-prompt": lambda node: {"role": "system", "content": node.get("content")},
        "user-prompt": lambda node: {"role": "user", "content": node.get("content")},
        **dict.fromkeys(("blob", "uri", "binary"), lambda _: "[file]"),
    },
    keys={"tool_call": tool_call},
)
