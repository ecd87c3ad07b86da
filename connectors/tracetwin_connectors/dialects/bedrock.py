"""Amazon Bedrock's Converse, which Strands also speaks."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, call, dropped, result
from tracetwin_connectors.values import pick


def _call(node: Any) -> Item:
    return call(pick(node, "name"), pick(node, "input"), pick(node, "toolUseId"))


def _result(node: Any) -> Item:
    failed = pick(node, "status") == "error"
    return result(pick(node, "content"), pick(node, "toolUseId"), failed=failed)


DIALECT = Dialect(
    keys={
        "toolUse": _call,
        "toolResult": _result,
        "reasoningContent": dropped,
        "cachePoint": dropped,
    }
)
