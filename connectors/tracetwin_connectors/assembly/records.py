"""What is kept of a span: its place in the trace, and the numbers of the items that it holds."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tracetwin_connectors.dialects.item import Item, arguments
from tracetwin_connectors.span import SpanKind
from tracetwin_connectors.values import encode, loads, storable, unpacked
from tracetwin_connectors.voice.speech import Speech

Scrub = Callable[[Any], Any]

BLANK_TOOL = "a tool call's arguments and result were not recorded"
NO_ARGUMENTS = "a tool call's arguments were not recorded"
DROPPED = "a span lost attributes to its exporter's limit"

RecordKind = Literal[SpanKind, "untyped"]
"""An untyped span has a payload. Only the spans around it can tell whether it ran a tool."""
Finish = Literal["silence", "calls", "pause", "exception"]
"""A model said nothing; it stopped to call tools that its output lacks; a tool or a turn waits; a
tool noted an exception, and has neither a result nor the status of a failure."""
BLANK_ROOT = "a trace's input and output were not recorded"
"""A gap only where nothing else was: many a root span merely holds the others."""


class SpanRecord(Struct, array_like=True, omit_defaults=True, gc=False):
    id: str
    parent_id: str | None
    kind: RecordKind
    name: str
    started_at: datetime
    ended_at: datetime | None
    labels: int
    input: tuple[int, ...] = ()
    """Prompts, schemas and history; or a tool's call."""
    output: tuple[int, ...] = ()
    tokens: int | None = None
    cost: float | None = None
    agent: str | None = None
    error: str | None = None
    gap: str | None = None
    interrupted: bool = False
    finish: Finish | None = None
    speech: Speech | None = None
    response_id: str | None = None
    continues: str | None = None
    """The response that stands for its history, where the provider keeps that."""

    @property
    def end(self) -> datetime:
        """Never before the start, whatever the clocks did."""
        ended_at = self.ended_at
        return ended_at if ended_at and ended_at > self.started_at else self.started_at

    @property
    def seconds(self) -> float | None:
        return (self.end - self.started_at).total_seconds() if self.ended_at else None


class Labels(Struct, omit_defaults=True, gc=False):
    """What a span says about its conversation. Most spans say the same, so it is an item too."""

    session_id: str | None = None
    user_id: str | None = None
    release: str | None = None
    environment: str | None = None
    model: str | None = None
    trace_name: str | None = None
    url: str | None = None
    end_reason: str | None = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    is_end: bool = False
    is_replay: bool = False


SCRUBBED_LABELS = ("metadata", "tags", "user_id", "end_reason", "trace_name")


def is_free_text(span_name: str) -> bool:
    """A request's address or a query may hold a secret. The name of a function can't."""
    return "=" in span_name or "/" in span_name or span_name.count(" ") > 2


class ItemTable:
    """Each distinct item once, with its body as clean, scrubbed JSON."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.size = sum(len(item.body) for item in items)
        self._numbers = {item: number for number, item in enumerate(items)}
        # What is already kept needs no scrubbing when a later span repeats it.
        self._scrubbed: dict[bytes, bytes] = {item.body: item.body for item in items}

    def number(self, item: Item) -> int:
        number = self._numbers.get(item)
        if number is None:
            number = self._numbers[item] = len(self.items)
            self.items.append(item)
            self.size += len(item.body)
        return number

    def keep(self, item: Item, scrub: Scrub | None, results: dict[str, bytes]) -> int:
        """`results` remembers, for the caller, the JSON that each result's text gave."""
        kind = item.kind
        # A result's text comes in its tool's span and again, with an id, in a history.
        text = item.body if kind == "result" and type(item.body) is str else None
        if text is None or (body := results.get(text)) is None:
            read = arguments if kind == "call" else unpacked if kind == "result" else storable
            body = self._json(read(item.body), None if kind == "schema" else scrub)
            if text is not None:
                results[text] = body
        return self.number(Item(kind, body, item.tool, item.call_id, item.flagged))

    def value(self, value: Any, scrub: Scrub | None) -> Any:
        """A value that is no item, made storable and scrubbed."""
        return loads(self._json(storable(value), scrub))

    def _json(self, value: Any, scrub: Scrub | None) -> bytes:
        body = encode(value)
        if scrub is None:
            return body
        if (scrubbed := self._scrubbed.get(body)) is None:
            scrubbed = self._scrubbed[body] = encode(scrub(value))
        return scrubbed
