"""Messages spread over numbered attributes, as OpenInference and OpenLLMetry write them."""

from typing import Any

from tracetwin_connectors.values import JsonObject

_WRAPPERS = {"message", "message_content", "tool_call", "tool"}
_MAX_PATH = 10


def numbered(attributes: dict[str, Any], prefix: str) -> list[JsonObject]:
    """`prefix.0.message.role` and its like, as a list of nested objects."""
    tree: JsonObject = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            path = [step for step in key[len(prefix) :].split(".") if step not in _WRAPPERS]
            if 1 < len(path) <= _MAX_PATH:
                _plant(tree, path, value)
    messages = _with_lists(tree)
    return messages if type(messages) is list else []


def lacks_some(attributes: dict[str, Any]) -> bool:
    """Whether numbered messages have lost their start, as a limit on attributes makes them do."""
    return any(
        key.startswith(prefix) and key.endswith(".role")
        for prefix, role in (("llm.input_messages.", "message.role"), ("gen_ai.prompt.", "role"))
        if f"{prefix}0.{role}" not in attributes
        for key in attributes
    )


def _plant(tree: JsonObject, path: list[str], value: Any) -> None:
    for step in path[:-1]:
        if type(tree := tree.setdefault(step, {})) is not dict:
            return
    tree[path[-1]] = value


def _with_lists(node: Any, depth: int = 0) -> Any:
    if type(node) is not dict or depth > _MAX_PATH:
        return node
    if node and all(key.isdecimal() and len(key) < 10 for key in node):
        return [_with_lists(node[key], depth + 1) for key in sorted(node, key=int)]
    return {key: _with_lists(value, depth + 1) for key, value in node.items()}
