"""Parts whose `type` no dialect lists. Providers keep adding them, under telling names."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tracetwin_connectors.dialects.item import Item, call, dropped, result
from tracetwin_connectors.values import JsonObject, pick

REASONING = re.compile("reasoning|thinking|thought|^summary_text$", re.I)
_CALL = re.compile(r"[_-](call|use)$")
_RESULT = re.compile(r"(call|tool|function)[_-](output|result|response|return)$")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "id")


@lru_cache(maxsize=256)
def rewrite_by_name(kind: str) -> Callable[[JsonObject], Any] | None:
    if REASONING.search(kind):
        return dropped
    return _call if _CALL.search(kind) else _result if _RESULT.search(kind) else None


def _call(node: JsonObject) -> Item:
    tool = pick(node, "name", "tool_name", "toolName") or _CALL.sub("", str(node.get("type")))
    args = pick(node, "arguments", "args", "input", "action", "operation")
    return call(tool, args, pick(node, *_CALL_IDS))


def _result(node: JsonObject) -> Item:
    failure = pick(node, "error", "exception")
    failed = bool(failure or node.get("is_error")) or node.get("status") in ("failed", "error")
    body = pick(node, "output", "result", "response", "content")
    return result(failure if body is None else body, pick(node, *_CALL_IDS), failed=failed)
