"""Anthropic's Messages."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, call, result
from tracetwin_connectors.values import JsonObject, pick

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_RESULTS = (
    "tool_result",
    "mcp_tool_result",
    "web_search_tool_result",
    "web_fetch_tool_result",
    "code_execution_tool_result",
)


def _call(node: JsonObject) -> Item:
    return call(node.get("name"), node.get("input"), node.get("id"))


def _result(node: JsonObject) -> Item:
    call_id = pick(node, "tool_use_id", "tool_call_id")
    content = pick(node, "content", "result", "output", "response")
    failed = node.get("is_error") or str(pick(content, "type")).endswith("_tool_result_error")
    return result(content, call_id, failed=failed)


def _join_stream(events: list[Any]) -> Any:
    blocks: list[tuple[JsonObject, list[str]]] = []
    for event in events:
        if type(block := pick(event, "content_block")) is dict:
            blocks.append((block, []))
        elif blocks and type(piece := pick(pick(event, "delta"), "text", "partial_json")) is str:
            blocks[-1][1].append(piece)
    content = [
        {**block, "input" if block.get("type") in _CALLS else "text": "".join(pieces)}
        for block, pieces in blocks
    ]
    return {"role": "assistant", "content": content} if content else None


DIALECT = Dialect(
    types={
        **dict.fromkeys(_CALLS, _call),
        **dict.fromkeys(_RESULTS, _result),
    },
    join_stream=_join_stream,
)
