"""Exports that are tables: CSV and Parquet."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from tracetwin_connectors.dialects import payloads
from tracetwin_connectors.files.rows import MAX_ROW, FileRow
from tracetwin_connectors.formats import conventions
from tracetwin_connectors.formats.flat import fold
from tracetwin_connectors.values import decoded
from tracetwin_evaluators.errors import InputError

_COLUMNS = """id trace_id parent_observation_id is_root_observation type name start_time end_time
    timestamp input output metadata level status_message session_id user_id release version
    environment tags trace_name model provided_model_name usage_details cost_details total_cost
    run_type parent_run_id parent_run_ids dotted_order inputs outputs extra error status thread_id
    total_tokens context.span_id context.trace_id parent_id span_kind status_code events attributes
    messages started_at ended_at conversation_id created_at tools system conversation transcript
    ending ended_reason disconnection_reason span_id parent_span_id span_name span_attributes
    start_time_unix_nano end_time_unix_nano role speaker content text message tool_calls
    tool_call_id context steps call_id call_status transcript_with_tool_calls spans
    trace_metadata"""
_STRUCTURED = ("metadata", "attributes", "span_attributes", "extra", "tools", "tool_calls")
"""Columns of JSON that would otherwise pass for empty where it is broken."""
_BLANK = ("", "null", "NULL")
_TITLE_ROWS = 20
_PARQUET_BATCH = 200


_KNOWN = {fold(column): column for column in _COLUMNS.split()}
_ATTRIBUTES = {fold(key): key for key in (*conventions.FACTS.keys, *payloads.FACTS.keys)}


def _column(heading: str) -> str:
    """A heading as its export spells it, whatever a spreadsheet or a warehouse made of it."""
    heading = heading.strip()
    if known := _KNOWN.get(fold(heading)):
        return known
    group, dot, key = heading.partition(".")
    if dot and group != "attributes" and group.lower() == "attributes":
        return f"attributes.{_ATTRIBUTES.get(fold(key), key.lower().replace(' ', '_'))}"
    return heading.lower() if heading.isupper() else heading


def csv_rows(stream: IO[bytes], path: Path) -> Iterator[FileRow]:
    csv.field_size_limit(MAX_ROW)
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
    skipped, delimiter, columns = _heading(text, path)
    reader = csv.reader(
        iter(lambda: text.readline(MAX_ROW), ""),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=True,
    )
    line = skipped + 1
    readers = [(column, _cell_reader(column)) for column in columns]
    structured = [column for column in columns if column in _STRUCTURED]
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(columns) :]):
                yield FileRow(None, line, problem="the row has more cells than the heading")
            elif any(cell.strip() for cell in cells):
                values = {
                    column: None if (bare := cell.strip()) in _BLANK else read(cell, bare)
                    for (column, read), cell in zip(readers, cells, strict=False)
                }
                yield FileRow(
                    values, line, sum(map(len, cells)), problem=_broken_json(values, structured)
                )
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}", path, line) from None
    text.detach()


def _cell_reader(column: str) -> Callable[[str, str], Any]:
    """From a cell, as it is and without the space around it, to its value."""
    if column.endswith(("put", "puts", ".value")) or column in ("content", "text", "message"):
        return lambda cell, _: cell
    if column in _STRUCTURED:
        return lambda _, bare: decoded(bare)
    # Langfuse writes every cell as JSON, so that even an id is in quotes.
    return lambda _, bare: decoded(bare) if bare[0] == '"' else bare


def _broken_json(values: dict[str, Any], columns: list[str]) -> str | None:
    """Spreadsheets cut long cells, and curl the quotes of those that are edited."""
    for column in columns:
        if type(text := values.get(column)) is str and text.startswith(("{", "[")):
            return f'the cell under "{column}" is not valid JSON'
    return None


def _heading(text: IO[str], path: Path) -> tuple[int, str, list[str]]:
    """The first line that names known columns: its number, its delimiter and those columns."""
    for number, line in enumerate(islice(iter(lambda: text.readline(10**6), ""), _TITLE_ROWS), 1):
        delimiter = max(",;\t|", key=line.count)
        headings = next(csv.reader([line.strip("\r\n")], delimiter=delimiter), [])
        if sum(fold(heading) in _KNOWN for heading in headings) >= min(2, len(headings) or 1):
            return number, delimiter, list(map(_column, headings))
    raise InputError("this is not JSON, Parquet, OTLP, or CSV with known columns", path)


def parquet_rows(stream: IO[bytes], path: Path) -> Iterator[FileRow]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("reading Parquet needs: pip install 'tracetwin[parquet]'", path) from None
    try:
        for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(_PARQUET_BATCH):
            size = batch.nbytes // max(len(batch), 1)
            named = batch.rename_columns([_column(name) for name in batch.schema.names])
            for values in _in_microseconds(named).to_pylist(maps_as_pydicts="lossy"):
                yield FileRow(values, size=size)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise InputError("the Parquet file is damaged or cut short", path) from None


def _in_microseconds(batch: Any) -> Any:
    """Dataframes keep nanoseconds, which Python's times can't hold."""
    import pyarrow

    fields = [
        field.with_type(pyarrow.timestamp("us", field.type.tz))
        if pyarrow.types.is_timestamp(field.type)
        else field
        for field in batch.schema
    ]
    return batch.cast(pyarrow.schema(fields), safe=False)
