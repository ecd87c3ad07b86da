"""Parts and keys that no dialect lists. Providers keep adding them, under telling names."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tracetwin_connectors.dialects.item import Item, call, dropped, result
from tracetwin_connectors.values import JsonObject, as_list, decoded, pick

REASONING = re.compile("reasoning|thinking|thought|^summary_text$", re.I)
_CALL = re.compile(r"[_-](call|use)$")
_RESULT = re.compile(r"(call|tool|function)[_-](output|result|response|return)$")
_CALL_LIST = re.compile(
    r"(tool|function)s?[_ ]?(call|called|invocation|use|used|execution|result)s?"
    r"|intermediate_?steps|used_?tools",
    re.I,
)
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


def lists_calls(holder: Any) -> bool:
    """Whether a message, the record around it or one of its steps names tools that were called."""
    if type(holder) is not dict:
        return False
    for key in filter(_names_calls, holder):
        if type(listed := decoded(holder[key])) in (list, dict) and listed:
            return True
    return "steps" in holder and any(map(lists_calls, as_list(holder["steps"])))


@lru_cache(maxsize=1024)
def _names_calls(key: str) -> bool:
    return _CALL_LIST.fullmatch(key) is not None
