"""Logs that have one message a line, as spans, so that a draft gathers each conversation."""

import re
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from tracetwin_connectors.assembly.plain import (
    HIDDEN_TEXT,
    hides_its_text,
)
from tracetwin_connectors.dialects.messages import read_message
from tracetwin_connectors.dialects.unlisted import lists_calls
from tracetwin_connectors.formats.conventions import complete
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules, metadata_value
from tracetwin_connectors.span import HIDDEN_CALLS, Span
from tracetwin_connectors.values import JsonObject, as_dict, label, moment, pick

_SPEAKER_KEYS = frozenset(("role", "speaker", "sender", "from", "type", "message", "kwargs"))
_CONVERSATION_KEYS = (
    *("conversationid", "sessionid", "threadid", "chatid", "dialogueid", "callsid", "conversation"),
    *("session", "conversationsid", "conversationuuid", "sessionuuid", "sessionkey", "convid"),
    *("dialogid", "interactionid", "thread", "chat", "roomid", "room", "ticketid", "ticket"),
)
_TIME_KEYS = ("timestamp", "createdat", "time", "ts", "startedat")
_DATE = re.compile(r"\s*\d+[/.-]\w+[/.-]\d")
_AFTER_THE_STEM = re.compile(r"\.(jsonl?|ndjson|csv|tsv|parquet|log|gz)\b.*", re.I)


def is_message(row: JsonObject) -> bool:
    """Whether a row is a message that says whose it is."""
    items = None if _SPEAKER_KEYS.isdisjoint(row) else read_message(row, "labels")
    return items is not None and all(item.kind != "labels" for item in items)


def conversation_named(row: Any, rules: ReadingRules) -> str | None:
    fields = folded(row)
    facts = folded(fields.get("metadata")) | fields
    name = label(pick(facts, *_CONVERSATION_KEYS))
    # On a tool's call or result, `call_id` is that call's own unless another key holds it.
    if "role" in fields and (fields["role"] != "tool" or fields.get("toolcallid")):
        name = name or label(fields.get("callid"))
    if rules.session_attribute:
        own = as_dict(row) | as_dict(fields.get("metadata"))
        return metadata_value(own, rules.session_attribute) or name
    return name


class MessageLines:
    """Those of one file. Lines that name no conversation are together the file's own."""

    def __init__(self, path: Path, rules: ReadingRules, identity: int) -> None:
        """`identity` is a checksum of the file's first row, which stays when it is rotated."""
        self._path, self._rules, self._identity = path, rules, identity
        self.has_own_conversation = False
        self._last: Span | None = None

    def to_span(self, row: JsonObject, position: str) -> Span:
        """`position` sorts as the file's lines do."""
        name = conversation_named(row, self._rules)
        self.has_own_conversation |= name is None
        at = _time(pick(folded(row), *_TIME_KEYS))
        span = self._span(name or self._own_name, position, at)
        span.attributes, span.metadata = dict(row), dict(as_dict(row.get("metadata")))
        span.model = label(row.get("model"))
        complete(span)
        span.kind, span.input, span.session_id = "message", row, span.trace_id
        if pick(row, "is_final", "isFinal", "final") is False:
            span.input = None  # A transcriber's guess, which a later line replaces.
        elif hides_its_text(row) and not read_message(row, "user"):
            span.gap = HIDDEN_TEXT
        elif lists_calls(row):
            span.gap = HIDDEN_CALLS  # Unless the conversation proves to have calls.
        self._last = span
        return span

    def unread(self, position: str) -> list[Span]:
        """A line that can't be read most likely belongs with the one before it."""
        if self._last is None:
            return []
        span = self._span(self._last.trace_id, position, None)
        span.gap = "a line of its log can't be read"
        return [span]

    def _span(self, name: str, position: str, at: datetime | None) -> Span:
        return Span(
            id=f"{self._identity:08x}-{position}",
            trace_id=name,
            kind="message",
            started_at=at or (self._last.started_at if self._last else self._written_at),
            ended_at=at,
        )

    @cached_property
    def _own_name(self) -> str:
        stem = _AFTER_THE_STEM.sub("", self._path.name)
        place = repr((str(self._path.absolute().parent), stem, self._identity))
        return f"{label(stem)}-{sha256(place.encode()).hexdigest()[:8]}"

    @cached_property
    def _written_at(self) -> datetime:
        return datetime.fromtimestamp(self._path.stat().st_mtime, UTC)


def _time(value: Any) -> datetime | None:
    """An offset into the call, such as 00:12, is no time. A date that can't be read is an error."""
    try:
        at = moment(value)
    except ValueError:
        if _DATE.match(str(value)):
            raise
        return None
    return at if at and at.year > 1970 else None
