"""What a parsed row is: a conversation, a call's log, a span, a message, or a list of these."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO, Any

from tracetwin_connectors.assembly.plain import MESSAGE_KEYS, conversation_from_messages
from tracetwin_connectors.call_logs import PLATFORMS, vapi
from tracetwin_connectors.files.marks import identity_of
from tracetwin_connectors.files.message_lines import MessageLines, conversation_named, is_message
from tracetwin_connectors.files.protobuf import protobuf_rows
from tracetwin_connectors.files.rows import WRAPPERS, FileRow, Layout, documents, lines
from tracetwin_connectors.files.tables import csv_rows, parquet_rows
from tracetwin_connectors.formats import (
    flat,
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    otlp,
    phoenix,
    transcript,
)
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import JsonObject, as_list, encode, pick
from tracetwin_evaluators.conversation import Conversation

RowContent = Span | Conversation | Reject
_Contents = tuple[list[Any], list[Any]]
"""What a value is itself, and the values inside it that are rows too."""

UNKNOWN_SHAPE = (
    'unknown shape: not a conversation with "messages", a message with a "role", a span, or a '
    "call log of Vapi, Retell, ElevenLabs or LiveKit"
)
_READERS = {
    "document": documents,
    "csv": csv_rows,
    "parquet": parquet_rows,
    "protobuf": protobuf_rows,
}
_ENVELOPES = ("results", "result", "trace", "call", "run", "data", "body", "payload")
"""Keys under which an API, or whatever logged its request, may hold the row."""
_TRACE_COLUMN = "context.trace_id"
_MAX_WRAPPING = 64
_CALLS_REMEMBERED = 10_000


def rows(stream: IO[bytes], layout: Layout, path: Path) -> Iterator[FileRow]:
    return lines(stream) if layout == "lines" else _READERS[layout](stream, path)


@dataclass
class Carryover:
    """What later rows depend on, in this file or another."""

    occurrences: Counter[str] = field(default_factory=Counter)
    """Of the conversations that have no id."""
    runs: langsmith.OpenRuns = field(default_factory=langsmith.OpenRuns)
    calls: dict[bytes, None] = field(default_factory=dict)
    """Digests of the latest call logs, since webhooks report a call more than once."""


class Interpreter:
    """Reads the rows of one file."""

    def __init__(
        self, path: Path, rules: ReadingRules, carryover: Carryover, identity: int = 0
    ) -> None:
        """`identity` is that of the file's first line, where reading begins after it."""
        self.path, self.rules, self._carryover = path, rules, carryover
        self.carries_over = False
        """Whether the `Carryover` can't be restored without this file."""
        self.messages = MessageLines(path, rules, identity) if identity else None
        self._rows = self._messages_in_row = 0
        self._row = self._first_row = FileRow(None)

    def read(self, row: FileRow) -> Iterable[RowContent]:
        self._rows += 1
        self._row, self._messages_in_row = row, 0
        if self._rows == 1:
            self._first_row = row
        return self._rejected((), row.problem) if row.problem else self._read(row.value, ())

    def _read(self, value: Any, items: tuple[int, ...]) -> Iterable[RowContent]:
        """`items` numbers the value within each list that is around it."""
        try:
            found, inner = self._interpret(value)
        except ValueError as error:
            return self._rejected(items, str(error))
        if not inner:
            return found
        if len(items) == _MAX_WRAPPING:
            return found + self._rejected(items, "lists are nested too deeply")
        parts = (self._read(part, (*items, number)) for number, part in enumerate(inner, 1))
        return chain(found, chain.from_iterable(parts))

    def _rejected(self, items: tuple[int, ...], reason: str) -> list[Any]:
        line = self._row.line
        where = f":{line}" if line else "" if self._rows == 1 else f", row {self._rows}"
        place = f"{self.path}{where}" + "".join(f", item {number}" for number in items)
        gaps = self.messages.unread(self._position()) if self.messages else []
        return [Reject(place, reason), *gaps]

    def _interpret(self, value: Any) -> _Contents:
        if type(value) is list:
            return self._list(value)
        if type(value) is not dict:
            raise ValueError(UNKNOWN_SHAPE)
        if "messages" in value and not vapi.recognises(value):
            return [self._conversation(value)], []
        if type(value.get(_TRACE_COLUMN)) is not dict and (span := self._span(value)):
            return [span], as_list(value["child_runs"]) if "child_runs" in value else []
        if rows := _dataframe_rows(value):
            return [], rows
        if langfuse.is_trace(value):
            return langfuse.trace_spans(value), []
        if transcript.recognises(value):
            return [transcript.to_conversation(value)], []
        for platform in PLATFORMS:
            if platform.recognises(value):
                return self._call(platform, value), []
        for format_ in (otlp, jaeger, mlflow, langsmith):
            if format_.holds_spans(value):
                return [], list(format_.rows_of(value))
        return self._holder(value)

    def _span(self, row: JsonObject) -> Span | None:
        if phoenix.recognises(row):
            return phoenix.to_span(row)
        if langsmith.recognises(row):
            span = self._carryover.runs.to_span(row)
            self.carries_over |= span.ended_at is None
            return span
        if "role" in row:  # A line of a log may name its trace and span too.
            return None
        for format_ in (langfuse, otlp, jaeger, flat):
            if format_.recognises(row):
                return format_.to_span(row)  # type: ignore[no-any-return]
        return None

    def _list(self, listed: list[Any]) -> _Contents:
        first = listed[0] if listed else None
        if pick(first, "role", "content", "kwargs") is None and not _opens_a_history(first):
            return [], listed
        for platform in PLATFORMS:
            if record := platform.around(listed):
                return self._call(platform, record), []
        if type(first) is dict and conversation_named(first, self.rules) and is_message(first):
            return [], listed  # Rows of a table of messages.
        return [self._conversation(listed)], []

    def _holder(self, value: JsonObject) -> _Contents:
        """What holds a list of rows or of messages, or else is one message."""
        if type(listed := pick(value, *WRAPPERS)) is list and "role" not in value:
            return self._list(listed)
        if "role" not in value and (key := _messages_key(value)):
            if pick(value[key][0], "messages") is not None:
                return [], value[key]
            return [self._conversation(value | {"messages": value[key]})], []
        if is_message(value):
            return [self._message(value)], []
        if type(inner := pick(value, *_ENVELOPES)) in (list, dict):
            return [], as_list(inner)
        raise ValueError(UNKNOWN_SHAPE)

    def _conversation(self, record: Any) -> Conversation:
        occurrences = self._carryover.occurrences
        return self._noted(conversation_from_messages(record, self.rules, occurrences))

    def _noted(self, conversation: Conversation) -> Conversation:
        self.carries_over |= conversation.id.partition("-")[0] in self._carryover.occurrences
        return conversation

    def _call(self, platform: Any, record: JsonObject) -> list[Conversation]:
        if (log := platform.read(record, self.rules)) is None:
            return []
        conversation = self._noted(log.conversation(self._carryover.occurrences))
        calls = self._carryover.calls
        digest = sha256(encode((conversation.id, conversation.steps, conversation.gaps))).digest()
        if digest in calls:
            return []
        calls[digest] = None
        if len(calls) > _CALLS_REMEMBERED:
            del calls[next(iter(calls))]
        return [conversation]

    def _message(self, row: JsonObject) -> Span:
        if self.messages is None:
            first = self._first_row
            identity = identity_of(first) if first.data else zlib.crc32(ascii(row).encode())
            self.messages = MessageLines(self.path, self.rules, identity)
        return self.messages.to_span(row, self._position())

    def _position(self) -> str:
        self._messages_in_row += 1
        return f"{self._row.line or self._rows:010d}.{self._messages_in_row:09d}"


def _opens_a_history(first: Any) -> bool:
    """Whether a list that begins with this is one of chat items."""
    return pick(first, "type") in ("message", "agent_handoff", "agent_config_update")


def _messages_key(value: JsonObject) -> str | None:
    """A usual key. If its list has no roles, a list of messages beside it is surer."""
    listed = [key for key, part in value.items() if type(part) is list and part]
    usual = next((key for key in MESSAGE_KEYS if key in listed), None)
    if usual and pick(value[usual][0], "role", "messages") is not None:
        return usual
    named = (key for key in listed if key.lower().endswith(("messages", "history")))
    return next((key for key in named if pick(value[key][0], "role") is not None), usual)


def _dataframe_rows(value: dict[str, Any]) -> list[Any]:
    """The rows of Phoenix's dataframe, where pandas saved it by column, by index or split."""
    if type(index := value.get(_TRACE_COLUMN)) is dict:
        return [{column: pick(value[column], row) for column in value} for row in index]
    if type(columns := value.get("columns")) is list and _TRACE_COLUMN in columns:
        names = list(map(str, columns))
        return [dict(zip(names, as_list(row), strict=False)) for row in as_list(value.get("data"))]
    is_by_index = pick(next(iter(value.values()), None), _TRACE_COLUMN) is not None
    return list(value.values()) if is_by_index else []
