"""The neutral span: what vendor code yields, before any message dialect is parsed."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

SpanKind = Literal["llm", "tool", "agent", "guardrail", "message", "speech", "other"]
"""A `message` is a line of a log that has one message a line, with no end unless it is timed.
`speech` is what `voice` makes of a voice framework's own spans."""

REPLAY_TAG = "tracetwin.replay"
"""As a tag, or as a true attribute, marks a replay's spans, which every source drops."""

NO_OBSERVATIONS = "only the trace's own row was exported, and none of its observations"
"""A gap that any other span of the trace closes."""
HIDDEN_CALLS = "tool calls are listed under an unknown key, or apart from the messages"
"""A gap unless the conversation proves to have calls."""

_TOOL_NAME = re.compile(
    r"(?:(?:execute_tool|tools/call) +|(?:running |mcp_)?tool(?:[_ ]call)?: *)'?([\w.-]+)", re.I
)


class Span(Struct, kw_only=True):
    id: str
    trace_id: str
    parent_id: str | None = None
    """None for the application's root, even where that has a parent in another service."""
    name: str = ""
    kind: SpanKind = "other"
    started_at: datetime
    ended_at: datetime | None = None
    """None while the vendor still shows the span as pending."""
    input: Any = None
    """As the vendor gave it: parsed, or text that may hold JSON."""
    output: Any = None
    attributes: dict[str, Any] = {}
    """OpenTelemetry attributes, under flat dotted keys."""
    metadata: dict[str, Any] = {}
    """What the application or its framework attached, without the vendor's prefix."""
    error: str | None = None
    paused: bool = False
    """It stopped to wait, as for an approval, and has no outcome yet."""
    session_id: str | None = None
    user_id: str | None = None
    release: str | None = None
    environment: str | None = None
    tags: list[str] = []
    trace_name: str | None = None
    """Where the vendor names a trace apart from its root span."""
    model: str | None = None
    tokens: int | None = None
    tokens_out: float | None = None
    """Those of the output alone, where the trace tells."""
    cost: float | None = None
    url: str | None = None
    """The vendor's page for the span's session, or else for its trace."""
    gap: str | None = None
    """What the format shows to be missing."""


@lru_cache(maxsize=1024)
def marked_tool(span_name: str) -> str | None:
    """The tool in a name that says it runs one, such as `tool: 'find'`."""
    marked = _TOOL_NAME.match(span_name)
    return marked[1] if marked else None


class Aliases:
    """The many attribute and metadata keys under which frameworks record the same few facts."""

    def __init__(self, **facts: str) -> None:
        """Each fact has its keys, most trusted first, separated by spaces."""
        pairs = [(key, fact) for fact, keys in facts.items() for key in keys.split()]
        self._facts = dict(pairs)
        self._distrust = {key: -rank for rank, (key, _) in enumerate(pairs)}
        self.keys = set(self._facts)

    def keys_of(self, fact: str) -> list[str]:
        return [key for key, meant in self._facts.items() if meant == fact]

    def find(self, span: Span) -> dict[str, Any]:
        found = {}
        for source in (span.metadata, span.attributes):
            if source and (keys := source.keys() & self.keys):
                for key in sorted(keys, key=self._distrust.__getitem__):
                    if (value := source[key]) is not None and value != "":
                        found[self._facts[key]] = value
        return found


class Reject(Struct):
    """A span or line that was set aside, so that the rest could go on."""

    place: str
    """File and line, or the vendor's span id."""
    reason: str
    """Never conversation text."""
