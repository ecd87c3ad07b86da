"""LangChain's serialised messages and results. Its plain `{type, content}` needs no rewrite."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Node
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import as_dict, as_list, pick


def _constructed(node: Node) -> Node:
    """`{lc, id: [..., "HumanMessage"], kwargs}`, in which the class names the speaker."""
    path = as_list(node.get("id"))
    return {**as_dict(node.get("kwargs")), "type": path[-1] if path else None}


def _first_generation(generations: Any) -> Any:
    while type(generations) is list and generations:
        generations = generations[0]
    return pick(generations, "message", "text")


DIALECT = Dialect(
    types={"constructor": _constructed, "invalid_tool_call": tool_call},
    keys={"generations": _first_generation},
)
