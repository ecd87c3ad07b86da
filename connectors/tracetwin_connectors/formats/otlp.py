"""OTLP as JSON, in the standard's camel case or in snake case and under Tempo's older names."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from tracetwin_connectors.formats.conventions import complete, new_span, status_error
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import MAX_DEPTH, as_list, decoded, pick

_SCALARS = ("stringValue", "string_value", "boolValue", "bool_value", "doubleValue", "double_value")
_NO_IDS = ("0" * 16, "0x" + "0" * 16)
"""What some exporters write as the parent of a root."""
_SCOPES = (
    *("scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "instrumentation_library_spans"),
)


def recognises(row: dict[str, Any]) -> bool:
    return "startTimeUnixNano" in row or "start_time_unix_nano" in row


def holds_spans(row: dict[str, Any]) -> bool:
    return not row.keys().isdisjoint(_SCOPES)


def rows_of(resource_spans: dict[str, Any]) -> Iterator[Any]:
    """The spans of one entry of `resourceSpans`, each with its resource."""
    resource = {"attributes": attributes_of(pick(resource_spans.get("resource"), "attributes"))}
    for scope in as_list(pick(resource_spans, *_SCOPES)):
        for row in as_list(pick(scope, "spans")):
            yield {**row, "resource": resource} if type(row) is dict else row


def to_span(row: dict[str, Any]) -> Span:
    span = new_span(
        hexadecimal(pick(row, "spanId", "span_id")),
        hexadecimal(pick(row, "traceId", "trace_id")),
        hexadecimal(pick(row, "parentSpanId", "parent_span_id", "parent_id")),
        row.get("name"),
        pick(row, "startTimeUnixNano", "start_time_unix_nano"),
        pick(row, "endTimeUnixNano", "end_time_unix_nano"),
    )
    flags = row.get("flags")
    if type(flags) is int and flags & 0x300 == 0x300:  # The parent is in another service.
        span.parent_id = None
    resource = attributes_of(pick(row.get("resource"), "attributes"))
    span.attributes = resource | attributes_of(decoded(row.get("attributes")))
    events = events_of(row.get("events"))
    status = decoded(row.get("status"))
    span.error = status_error(pick(status, "code"), pick(status, "message"), events)
    note_losses(
        span,
        pick(row, "droppedAttributesCount", "dropped_attributes_count"),
        pick(row, "droppedEventsCount", "dropped_events_count"),
    )
    return complete(span, events=events)


def note_losses(span: Span, attributes: Any, events: Any) -> None:
    """How many an SDK dropped, under the names that OpenTelemetry gives them outside OTLP."""
    if attributes:
        span.attributes["otel.dropped_attributes_count"] = attributes
    if events:
        span.attributes["otel.dropped_events_count"] = events


def events_of(events: Any) -> list[dict[str, Any]]:
    if not events:
        return []
    return [
        {"name": pick(event, "name"), "attributes": attributes_of(pick(event, "attributes"))}
        for event in as_list(decoded(events))
    ]


def hexadecimal(value: Any) -> Any:
    """Protobuf's own JSON has ids in base64, where OTLP and every vendor show hexadecimal."""
    if type(value) is str and len(value) in (12, 24) and value.endswith("="):
        value = b64decode(value).hex()
    return None if value in _NO_IDS else value


def attributes_of(pairs: Any, depth: int = 0) -> dict[str, Any]:
    if type(pairs) is dict:
        return pairs
    attributes = {}
    for pair in as_list(pairs):
        if type(pair) is dict and type(value := pair.get("value")) is dict:
            # Nearly all are text, and this loop is most of the work.
            text = value.get("stringValue") or value.get("string_value")
            attributes[str(pair.get("key"))] = text or _value(value, depth)
    return attributes


def _value(value: Any, depth: int) -> Any:
    if (scalar := pick(value, *_SCALARS)) is not None or depth > MAX_DEPTH:
        return scalar
    if (number := pick(value, "intValue", "int_value")) is not None:
        return int(number) if type(number) is str and number.lstrip("-").isdecimal() else number
    if array := pick(value, "arrayValue", "array_value"):
        return [_value(part, depth + 1) for part in as_list(pick(array, "values"))]
    pairs = pick(pick(value, "kvlistValue", "kvlist_value"), "values")
    return attributes_of(pairs, depth + 1) if pairs else None
