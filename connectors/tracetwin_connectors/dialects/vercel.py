"""The Vercel AI SDK, versions 4 and later, which Mastra builds on."""

from tracetwin_connectors.dialects.item import Dialect, Item, Node, dropped, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import as_dict, pick

_OUTPUT_TYPES = ("text", "json", "content", "error-text", "error-json")


def _result(node: Node) -> Item:
    body, failed = pick(node, "output", "result", "error"), node.get("isError")
    if pick(body, "type") in _OUTPUT_TYPES and "value" in body:
        body, failed = body["value"], body["type"].startswith("error")
    failed = failed or node.get("type") == "tool-error"
    return result(body, node.get("toolCallId"), node.get("toolName"), failed)


def _invocation(node: Node) -> list[Item]:
    invocation = as_dict(node.get("toolInvocation"))
    return [tool_call(invocation), *([_result(invocation)] if "result" in invocation else [])]


DIALECT = Dialect(
    types={
        "tool-call": tool_call,
        "tool-result": _result,
        "tool-error": _result,
        "tool-invocation": _invocation,
        "step-start": dropped,
    }
)
