"""What a parsed row is: a conversation, one vendor's span, or a list of either."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from tracetwin_connectors.assembly.plain import MESSAGE_KEYS, conversation_from_messages
from tracetwin_connectors.files.rows import WRAPPERS, FileRow, Layout, documents, lines
from tracetwin_connectors.files.tables import csv_rows, parquet_rows
from tracetwin_connectors.formats import langfuse, langsmith, otlp, phoenix
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import as_list, pick
from tracetwin_evaluators.conversation import Conversation

RowContent = Span | Conversation | Reject

UNKNOWN_SHAPE = (
    'unknown shape: neither a conversation with "messages" nor an export of Langfuse, LangSmith, '
    "Phoenix or OTLP"
)
_FORMATS = (phoenix, langsmith, otlp, langfuse)
_TRACE_COLUMN = "context.trace_id"
_MAX_WRAPPING = 64


def rows(stream: IO[bytes], layout: Layout, path: Path) -> Iterator[FileRow]:
    if layout == "lines":
        return lines(stream)
    return {"document": documents, "csv": csv_rows, "parquet": parquet_rows}[layout](stream, path)


class Interpreter:
    """Reads the rows of one file."""

    def __init__(self, path: Path, rules: ReadingRules, occurrences: Counter[str]) -> None:
        """`occurrences` counts the conversations without ids, in this file and those before it."""
        self.path, self.rules, self._occurrences = path, rules, occurrences
        self.has_derived_ids = False
        self._rows = 0

    def read(self, row: FileRow) -> Iterator[RowContent]:
        self._rows += 1
        where = f":{row.line}" if row.line else "" if self._rows == 1 else f", row {self._rows}"
        place = f"{self.path}{where}"
        if row.problem:
            yield Reject(place, row.problem)
        else:
            yield from self._read(row.value, place, 0)

    def _read(self, value: Any, place: str, depth: int) -> Iterator[RowContent]:
        try:
            found, inner = self._interpret(value)
        except ValueError as error:
            found, inner = [Reject(place, str(error))], []
        yield from found
        if inner and depth == _MAX_WRAPPING:
            yield Reject(place, "lists are nested too deeply")
            return
        for number, part in enumerate(inner, 1):
            yield from self._read(part, f"{place}, item {number}", depth + 1)

    def _interpret(self, value: Any) -> tuple[list[Any], list[Any]]:
        """What a value is itself, and the values inside it that are rows too."""
        if type(value) is list:
            is_conversation = value and pick(value[0], "role", "content", "kwargs") is not None
            return ([self._conversation(value)], []) if is_conversation else ([], value)
        if type(value) is not dict:
            raise ValueError(UNKNOWN_SHAPE)
        if "messages" in value:
            return [self._conversation(value)], []
        if rows := _dataframe_rows(value):
            return [], rows
        for format_ in _FORMATS:
            if format_.recognises(value):
                return [format_.to_span(value)], as_list(value.get("child_runs"))
        if langfuse.is_trace(value):
            return langfuse.trace_spans(value), []
        if "scopeSpans" in value or "scope_spans" in value:
            return [], list(otlp.rows_of(value))
        if type(listed := pick(value, *WRAPPERS)) is list:
            return [], listed
        if type(listed := pick(value, *MESSAGE_KEYS)) is list:
            is_many = listed and pick(listed[0], "messages") is not None
            return ([], listed) if is_many else ([self._conversation(value)], [])
        raise ValueError(UNKNOWN_SHAPE)

    def _conversation(self, record: Any) -> Conversation:
        conversation = conversation_from_messages(record, self.rules, self._occurrences)
        self.has_derived_ids |= conversation.id.partition("-")[0] in self._occurrences
        return conversation


def _dataframe_rows(value: dict[str, Any]) -> list[Any]:
    """The rows of Phoenix's dataframe, where pandas saved it by column, by index or split."""
    if type(index := value.get(_TRACE_COLUMN)) is dict:
        return [{column: pick(value[column], row) for column in value} for row in index]
    if type(columns := value.get("columns")) is list and _TRACE_COLUMN in columns:
        names = list(map(str, columns))
        return [dict(zip(names, as_list(row), strict=False)) for row in as_list(value.get("data"))]
    is_by_index = pick(next(iter(value.values()), None), _TRACE_COLUMN) is not None
    return list(value.values()) if is_by_index else []
