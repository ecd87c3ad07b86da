"""Amazon Bedrock's Converse, which Strands also speaks."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, call, dropped, result
from tracetwin_connectors.values import as_list, pick


def _call(node: Any) -> Item:
    return call(pick(node, "name"), pick(node, "input"), pick(node, "toolUseId"))


def _result(node: Any) -> Item:
    body = block_values(pick(node, "content"))
    return result(body, pick(node, "toolUseId"), failed=pick(node, "status") == "error")


def block_values(content: Any) -> Any:
    """What a result's `[{"text": …}]` or `[{"json": …}]` holds. Anything else is left alone."""
    blocks = as_list(content)
    if blocks and all(type(b) is dict and set(b) in ({"text"}, {"json"}) for b in blocks):
        values = [pick(block, "text", "json") for block in blocks]
        return values[0] if len(values) == 1 else values
    return content


DIALECT = Dialect(
    keys={
        "toolUse": _call,
        "toolResult": _result,
        "reasoningContent": dropped,
        "cachePoint": dropped,
    }
)
