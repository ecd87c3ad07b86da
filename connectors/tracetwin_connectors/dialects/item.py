"""What every dialect is read into, and what a dialect is."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from tracetwin_connectors.values import JsonObject, label, pick, unpacked

ItemKind = Literal["system", "schema", "user", "assistant", "call", "result", "labels"]
UNNAMED = "(unnamed)"
SETUP_KINDS = ("system", "schema")
DENIED = "the call was not approved"

_TEXT_BLOCK_KEYS = {"type", "text", "annotations", "cache_control", "citations", "meta", "_meta"}


class Item(Struct, frozen=True, array_like=True, gc=False):
    """The smallest piece of a message: a text, a tool's schema, a call or its result."""

    kind: ItemKind
    body: Any
    """Text; or a schema, arguments or a result, perhaps still as JSON text."""
    tool: str | None = None
    call_id: str | None = None
    flagged: bool = False
    """A text was interrupted, a result is a failure, or a call was only markup in a text."""


class Dialect(Struct, kw_only=True):
    """Rewrites of a dialect's own JSON objects into something plainer, which is then read.

    A rewrite gives text, an `Item`, another object, a list of these, or None to drop the object.
    """

    types: dict[str, Callable[[JsonObject], Any]] = {}
    """For objects that say what they are, by their `type`. `tool-*` stands for `tool-` and more."""
    keys: dict[str, Callable[[Any], Any]] = {}
    """For the others, by a key that gives them away. The rewrite is handed that key's value."""
    join_stream: Callable[[list[Any]], Any] | None = None
    """Streamed chunks as one response, or None if they are another dialect's."""


def call(tool: Any, args: Any, call_id: Any = None) -> Item:
    return Item("call", args, label(tool) or UNNAMED, label(call_id))


def result(body: Any, call_id: Any = None, tool: Any = None, failed: Any = False) -> Item:
    if type(body) is not str:
        failed = failed or pick(body, "isError", "is_error") is True
        body = _without_blocks(body)
    return Item("result", body, label(tool), label(call_id), failed is True)


def _without_blocks(body: Any) -> Any:
    """What a result holds that is wrapped in content blocks, as MCP, Anthropic and Bedrock do."""
    blocks = pick(body, "content") or body
    if type(blocks) is list and blocks and all(map(_is_text_block, blocks)):
        return "\n".join(block["text"] for block in blocks)
    if type(body) is list and len(body) == 1 and type(block := body[0]) is dict and len(block) == 1:
        return block.get("text", block.get("json", body))
    return body


def _is_text_block(block: Any) -> bool:
    return (
        pick(block, "type") in ("text", "input_text", "output_text")
        and type(block.get("text")) is str
        and block.keys() <= _TEXT_BLOCK_KEYS
    )


def arguments(body: Any) -> Any:
    """Storable arguments. None at all is an empty object; malformed ones stay as written."""
    value = unpacked(body)
    return {} if value is None or (type(value) is str and not value.strip()) else value


def dropped(_: Any) -> None:
    """The rewrite for what nobody hears, such as a model's reasoning."""


def itself(value: Any) -> Any:
    return value
