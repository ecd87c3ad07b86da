"""Jaeger's traces, as its UI and its query API give them."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from tracetwin_connectors.formats.conventions import complete, new_span, status_error
from tracetwin_connectors.formats.otlp import hexadecimal
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject, as_list, decoded, is_true, pick, quantity


def recognises(row: JsonObject) -> bool:
    return "operationName" in row


def holds_spans(row: JsonObject) -> bool:
    return "processes" in row and "spans" in row


def rows_of(trace: JsonObject) -> Iterator[Any]:
    """A trace's spans, each with its process."""
    for row in as_list(trace["spans"]):
        process = pick(trace["processes"], str(pick(row, "processID")))
        yield {**row, "process": process} if process and type(row) is dict else row


def to_span(row: JsonObject) -> Span:
    trace_id = row.get("traceID")
    # A link to another trace is a reference too.
    parents = [
        reference
        for reference in as_list(decoded(row.get("references")))
        if pick(reference, "spanID") and reference.get("traceID", trace_id) == trace_id
    ]
    parents.sort(key=lambda reference: reference.get("refType") != "CHILD_OF")
    parent = parents[0]["spanID"] if parents else hexadecimal(row.get("parentSpanID"))
    span = new_span(
        row.get("spanID"), trace_id, parent, row["operationName"], row.get("startTime"), None
    )
    span.ended_at = span.started_at + timedelta(microseconds=quantity(row.get("duration")) or 0)
    tags = span.attributes = _tags(pick(row.get("process"), "tags")) | _tags(row.get("tags"))
    logs = [_tags(pick(log, "fields")) for log in as_list(decoded(row.get("logs")))]
    events = [{"name": fields.pop("event", None), "attributes": fields} for fields in logs]
    code = "ERROR" if is_true(tags.get("error")) else tags.get("otel.status_code")
    span.error = status_error(code, tags.get("otel.status_description"), events)
    return complete(span, events=events)


def _tags(pairs: Any) -> JsonObject:
    listed = as_list(decoded(pairs))
    return {str(pair.get("key")): pair.get("value") for pair in listed if type(pair) is dict}
