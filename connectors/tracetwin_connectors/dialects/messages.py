"""One reader for the messages of every dialect, which real traces mix freely."""

from collections.abc import Callable
from typing import Any

from tracetwin_connectors.dialects import DIALECTS
from tracetwin_connectors.dialects.item import Item, ItemKind, itself, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.dialects.pipecat import NOTICE_START, notice
from tracetwin_connectors.dialects.prose import (
    BARE_CALL,
    RELAY_MARK,
    SUMMARY,
    TASK,
    may_hold_more,
    without_reasoning,
    without_relayed,
)
from tracetwin_connectors.dialects.schemas import is_schema, read_schemas
from tracetwin_connectors.dialects.unlisted import REASONING, rewrite_by_name
from tracetwin_connectors.values import (
    UNKNOWN_PART,
    JsonObject,
    as_list,
    decoded,
    is_true,
    label,
    pick,
)

_SPEAKERS: dict[ItemKind, str] = {
    "system": "system developer",
    "user": "user human customer caller client request",
    "assistant": "assistant ai model agent bot chatbot gpt response choice tool-call tool_call",
    "result": "tool function ipython tool-response tool_response functionexecutionresult",
}
_ROLES = {name: kind for kind, names in _SPEAKERS.items() for name in names.split()}
_CONTENT = ("content", "parts", "blocks", "items", "contents", "text", "message", "value")
_TYPES = {name: rewrite for dialect in DIALECTS for name, rewrite in dialect.types.items()}
_KEYS = {name: rewrite for dialect in DIALECTS for name, rewrite in dialect.keys.items()}
_KEYS |= dict.fromkeys(("messages", "message", "output", "parts", "content", "text"), itself)
_KEY_RANKS = {key: rank for rank, key in enumerate(_KEYS)}
_CALL_LISTS = {"tool_calls", "toolCalls", "invalid_tool_calls", "function_call"}
_MAX_WRAPPING = 12
_CALL_LIST_STARTS = ('[{"', "[{'")
_CALLING = "Calling tools:\n"  # How smolagents opens a list of calls.
_NOT_PROSE = ("[", "<", "/*", "Called Tool: ", TASK, SUMMARY, BARE_CALL, NOTICE_START, _CALLING)
_NOT_PROSE_FIRSTS = frozenset(start[0] for start in _NOT_PROSE)


class _MessageReader:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.understood = False

    def walk(self, node: Any, speaker: ItemKind, depth: int) -> None:
        if type(node) is str:
            if node and not node.isspace():
                self.items.append(Item(speaker, node))
        elif type(node) is Item:
            self.items.append(node)
        elif depth < _MAX_WRAPPING:
            if type(node) is list:
                for part in node:
                    self.walk(part, speaker, depth + 1)
            elif type(node) is dict and _is_reasoning(node):
                self.understood = True
            elif type(node) is dict:
                self._object(node, speaker, depth + 1)

    def _object(self, node: JsonObject, speaker: ItemKind, depth: int) -> None:
        kind = pick(node, "type", "part_kind", "block_type")
        rewrite = type(kind) is str and _rewrite_for(kind)
        if rewrite and "role" not in node:
            self.understood = True
            self.walk(rewrite(node), speaker, depth)
        elif _is_call(node):
            self.understood = True
            self.items.append(tool_call(node))
        elif role := _role(node):
            self.understood = True
            self._message(node["data"] if _is_wrapped(node) else node, role, depth)
        elif "tool_calls" in node or "toolCalls" in node:
            self.understood = True
            self._message(node, "assistant", depth)
        elif type(kind) is str and (rewrite := rewrite_by_name(kind[:100])):
            self.understood = True
            self.walk(rewrite(node), speaker, depth)
        elif key := _telling_key(node):
            self.understood |= _KEYS[key] is not itself or key in ("text", "parts")
            self.walk(_KEYS[key](node[key]), speaker, depth)

    def _message(self, node: JsonObject, role: ItemKind, depth: int) -> None:
        content = pick(node, *_CONTENT)
        if role == "result":
            self.items += _tool_message(node, content, depth)
            return
        if node.get("kind") == "request":  # Pydantic AI keeps them beside the parts.
            self.walk(node.get("instructions"), "system", depth)
        parts = _MessageReader()
        if "toolInvocations" in node and not node.get("parts"):  # Vercel's, before it had parts.
            listed = as_list(node["toolInvocations"])
            parts.walk(
                [{"type": "tool-invocation", "toolInvocation": i} for i in listed], role, depth
            )
        parts.walk(_written_calls(content) or content, role, depth)
        if not parts.items:
            said = node.get("refusal") or pick(node.get("audio"), "transcript")
            parts.walk(said or node.get("parts"), role, depth)
            if role == "user" and type(content) is list and content and not parts.understood:
                parts.items = parts.items or [Item("user", UNKNOWN_PART)]
        items = without_relayed(parts.items) if role == "user" else parts.items
        items = _joined(items, is_true(node.get("interrupted")))
        if role != "assistant" and len(items) == 1 and items[0].kind == role:
            items = notice(items[0].body) if items[0].body.startswith(NOTICE_START) else items
        elif role == "assistant":
            items = without_reasoning(items)
            # Several dialects list each call both among the parts and beside them.
            if calls := _listed_calls(node):
                ids = {call.call_id for call in calls} | {None}
                items = [i for i in items if i.kind != "call" or i.call_id not in ids] + calls
        self.items += items


def read_message(node: Any, speaker: ItemKind) -> list[Item] | None:
    """The items of a message, a list of them or a whole response; None if it is none of those.

    `speaker` is whose text it is where nothing says so.
    """
    if type(node) is dict:
        choices = node.get("choices")
        message = pick(choices[0], "message") if type(choices) is list and choices else node
        if type(message) is dict and (items := bare_openai_message(message)):
            return items
    reading = _MessageReader()
    reading.walk(node, speaker, 0)
    return reading.items if reading.understood else None


def bare_openai_message(node: JsonObject) -> list[Item] | None:
    """A short cut for OpenAI's chat messages at their barest, which most messages are."""
    role, content = node.get("role"), node.get("content")
    if type(content) is str:
        if role == "tool":
            if (call_id := node.get("tool_call_id")) and len(node) == 3 + ("name" in node):
                return [Item("result", content, label(node.get("name")), label(call_id))]
        elif len(node) == 2 and role in ("user", "assistant", "system") and is_prose(content, role):
            return [Item(role, content)]
    if role == "assistant" and len(node) == 2 + ("content" in node):
        calls = node.get("tool_calls")
        if type(calls) is list and calls and type(calls[0]) is dict:
            if content is None:
                return [tool_call(entry) for entry in calls]
            if type(content) is str and is_prose(content, role):
                return [Item(role, content), *map(tool_call, calls)]
    return None


def is_prose(text: str, role: str) -> bool:
    """Whether a message's text surely holds no structure, so that it needs no closer look."""
    if not text or (text[0] in _NOT_PROSE_FIRSTS and text.startswith(_NOT_PROSE)) or text.isspace():
        return False
    if role == "assistant":
        return not may_hold_more(text)
    return role == "system" or ":" not in text or RELAY_MARK not in text


def _telling_key(node: JsonObject) -> str | None:
    known = [key for key in node.keys() & _KEYS.keys() if node[key] is not None]
    return min(known, key=_KEY_RANKS.__getitem__, default=None)


def _is_reasoning(node: JsonObject) -> bool:
    if "thought" in node or "channel" in node:
        return is_true(node.get("thought")) or node.get("channel") == "analysis"
    role = node.get("role")
    return type(role) is str and role not in _ROLES and REASONING.fullmatch(role) is not None


def _rewrite_for(kind: str) -> Callable[[JsonObject], Any] | None:
    family, dash, _ = kind.partition("-")
    return _TYPES.get(kind) or _TYPES.get(f"{family}{dash}*")


def _role(node: JsonObject) -> ItemKind | None:
    name = pick(node, "role", "event.name", "speaker", "from", "sender", "type", "kind")
    if type(name) is not str:
        return None
    if role := _ROLES.get(name):
        return role
    # HumanMessage, AIMessageChunk, MessageRole.USER, gen_ai.user.message
    name = name.strip().lower().removesuffix("chunk").removesuffix("message").rstrip(".")
    if role := _ROLES.get(name.rpartition(".")[2]):
        return role
    # LangChain's JavaScript callback gives a result the name of its tool as a role.
    return "result" if "role" in node and "content" in node else None


def _is_wrapped(node: JsonObject) -> bool:
    """LangChain's `{type, data}`."""
    return len(node) == 2 and "type" in node and type(node.get("data")) is dict


def _is_call(node: Any) -> bool:
    if type(node) is not dict or "role" in node or "result" in node:
        return False
    if "tool.name" in node:  # any-agent's, which have no ids.
        return "tool.args" in node
    if "name" not in node and "toolName" not in node and "function" not in node:
        return False
    inner = pick(node, "function") or node
    return (
        pick(inner, "name", "toolName") is not None
        and pick(inner, "arguments", "args", "input") is not None
        and pick(node, "id", "toolCallId", "call_id") is not None
    )


def _written_calls(content: Any) -> list[Any] | None:
    """Calls, or content parts, that an exporter wrote into a message's text as JSON."""
    if type(content) is list and len(content) == 1:
        content = pick(content[0], "text")
    if type(content) is not str:
        return None
    content = content.removeprefix(_CALLING)
    if not content.startswith(_CALL_LIST_STARTS) or type(parts := decoded(content)) is not list:
        return None
    return parts if all(map(_is_part, parts)) else None


def _is_part(node: Any) -> bool:
    if type(node) is not dict:
        return False
    if len(node) == 1:
        return node.keys() <= {"text", "toolUse", "toolResult", "reasoningContent"}
    kind = node.get("type")
    return _is_call(node) or kind in ("thinking", "reasoning") or str(kind) in _TYPES


def _listed_calls(node: JsonObject) -> list[Item]:
    for holder in (node, node.get("additional_kwargs")):
        if type(holder) is not dict or _CALL_LISTS.isdisjoint(holder):
            continue
        listed = as_list(decoded(pick(holder, "tool_calls", "toolCalls")))
        listed = listed + as_list(pick(holder, "invalid_tool_calls"))
        if listed := listed or as_list(pick(holder, "function_call")):
            return [tool_call(decoded(entry)) for entry in listed]
    return []


def _tool_message(node: JsonObject, content: Any, depth: int) -> list[Item]:
    call_id = pick(node, "tool_call_id", "toolCallId", "call_id") or pick(
        node.get("additional_kwargs"), "tool_call_id"
    )
    if call_id is None and is_schema(content):
        return read_schemas(content)  # Langfuse's LangChain callback lists the tools like this.
    is_in_parts = not node.keys().isdisjoint(("parts", "blocks", "contents"))
    if call_id is None or is_in_parts:
        parts = _MessageReader()
        parts.walk(_written_calls(content) or content, "assistant", depth)
        if inner := [item for item in parts.items if item.kind in ("call", "result")]:
            return inner
        if is_in_parts and parts.items:
            content = "\n".join(item.body for item in parts.items if type(item.body) is str)
    if type(content) is list and content and all(pick(part, "call_id") for part in content):
        return [
            result(part.get("content"), part["call_id"], part.get("name"), part.get("is_error"))
            for part in content
        ]
    is_elsewhere = content is None and node.keys().isdisjoint(_CONTENT)
    if is_elsewhere and (content := pick(node, "output", "result", "response", "error")) is None:
        return []  # Its content was not recorded.
    role = node.get("role")
    if role == "tool-response" and type(text := result(content).body) is str:
        content = text.removeprefix("Observation:\n")
    tool = pick(node, "name", "tool_name") or (None if str(role).lower() in _ROLES else role)
    failed = node.get("status") == "error" or is_true(pick(node, "is_error", "error"))
    return [result(content, call_id or node.get("id"), tool, failed)]


def _joined(items: list[Item], interrupted: bool) -> list[Item]:
    """Neighbouring text parts as one text."""
    if len(items) < 2 and not interrupted:
        return items
    runs: list[list[Item]] = []
    for item in items:
        if runs and item.kind == runs[-1][0].kind and item.kind in ("user", "assistant", "system"):
            runs[-1].append(item)
        else:
            runs.append([item])
    return [
        run[0]
        if run[0].kind in ("call", "result", "schema")
        else Item(run[0].kind, "\n".join(item.body for item in run), flagged=interrupted)
        for run in runs
    ]
