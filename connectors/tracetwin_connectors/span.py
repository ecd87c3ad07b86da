"""The neutral span: what vendor code yields, before any message dialect is parsed."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

SpanKind = Literal["llm", "tool", "agent", "guardrail", "other"]

REPLAY_TAG = "tracetwin.replay"
"""As a tag, or as a true attribute, marks a replay's spans, which every source drops."""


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
    """OpenTelemetry attributes, or the vendor's metadata."""
    error: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    release: str | None = None
    environment: str | None = None
    tags: list[str] = []
    model: str | None = None
    tokens: int | None = None
    cost: float | None = None
    url: str | None = None
    """The vendor's page for the span's session, or else for its trace."""


class Reject(Struct):
    """A span or line that was set aside, so that the rest could go on."""

    place: str
    """File and line, or the vendor's span id."""
    reason: str
    """Never conversation text."""
