"""The Vercel AI SDK, versions 4 and later, which Mastra builds on."""

from tracetwin_connectors.dialects.item import DENIED, Dialect, Item, call, dropped, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import JsonObject, as_dict, pick

_OUTPUT_TYPES = ("text", "json", "content", "error-text", "error-json")


def _result(node: JsonObject) -> Item:
    body, failed = pick(node, "output", "result", "error"), node.get("isError")
    if pick(body, "type") == "execution-denied":
        body, failed = body.get("reason") or DENIED, True
    elif pick(body, "type") in _OUTPUT_TYPES and "value" in body:
        body, failed = body["value"], body["type"].startswith("error")
    failed = failed or node.get("type") == "tool-error"
    return result(body, node.get("toolCallId"), node.get("toolName"), failed)


def _invocation(node: JsonObject) -> list[Item]:
    invocation = as_dict(node.get("toolInvocation"))
    return [tool_call(invocation), *([_result(invocation)] if "result" in invocation else [])]


def _interface_part(node: JsonObject) -> list[Item]:
    """A call with its outcome, whose type is `tool-` and the tool's name."""
    name = node.get("toolName") or str(node.get("type")).removeprefix("tool-")
    items = [call(name, node.get("input"), node.get("toolCallId"))]
    if node.get("state") == "output-denied":
        reason = pick(node.get("approval"), "reason")
        items.append(result(reason or DENIED, node.get("toolCallId"), failed=True))
    elif (outcome := pick(node, "output", "errorText")) is not None and not node.get("preliminary"):
        items.append(result(outcome, node.get("toolCallId"), failed=bool(node.get("errorText"))))
    return items


DIALECT = Dialect(
    types={
        "tool-call": tool_call,
        "tool-result": _result,
        "tool-error": _result,
        "tool-invocation": _invocation,
        "tool-*": _interface_part,
        "dynamic-tool": _interface_part,
        **dict.fromkeys(("step-start", "tool-approval-request", "tool-approval-response"), dropped),
    }
)
