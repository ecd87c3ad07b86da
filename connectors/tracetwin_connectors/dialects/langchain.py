"""LangChain's serialised messages and results. Its plain `{type, content}` needs no rewrite."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect
from tracetwin_connectors.dialects.openai import joined_deltas, tool_call
from tracetwin_connectors.values import JsonObject, as_dict, as_list, pick


def _constructed(node: JsonObject) -> JsonObject:
    """`{lc, id: [..., "HumanMessage"], kwargs}`, in which the class names the speaker."""
    path = as_list(node.get("id"))
    return {**as_dict(node.get("kwargs")), "type": path[-1] if path else None}


def _first_generation(generations: Any) -> Any:
    while type(generations) is list and generations:
        generations = generations[0]
    return pick(generations, "message", "text")


def _join_stream(chunks: list[Any]) -> Any:
    messages = [_constructed(chunk) if pick(chunk, "lc") else chunk for chunk in chunks]
    is_stream = all(pick(message, "type") == "AIMessageChunk" for message in messages)
    return joined_deltas(messages) if is_stream else None


DIALECT = Dialect(
    types={"constructor": _constructed, "invalid_tool_call": tool_call},
    keys={"generations": _first_generation},
    join_stream=_join_stream,
)
