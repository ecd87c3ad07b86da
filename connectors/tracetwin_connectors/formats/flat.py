"""OpenTelemetry spans dumped a row each, by a script, a console exporter or a database."""

from datetime import timedelta
from functools import lru_cache
from typing import Any

from tracetwin_connectors.formats import otlp
from tracetwin_connectors.formats.conventions import complete, new_span, status_error
from tracetwin_connectors.formats.phoenix import flat_attributes
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject, as_dict, as_list, decoded, pick, quantity

_SPAN_IDS = frozenset(("span_id", "spanId", "SpanId", "spanID"))
_DURATIONS = {"durationns": 1e9, "durationnano": 1e9, "durationus": 1e6, "durationms": 1e3}


@lru_cache(maxsize=4096)
def fold(key: str) -> str:
    """The same for `start_time`, `startTime` and `Start Time`."""
    return "".join(key.lower().replace("_", " ").split())


def folded(value: Any) -> JsonObject:
    return {fold(key): part for key, part in as_dict(value).items()}


def recognises(row: JsonObject) -> bool:
    if "id" in row and ("attributes" in row or _is_zipkin(row)):
        return "traceId" in row or "trace_id" in row
    return not _SPAN_IDS.isdisjoint(row)


def _is_zipkin(row: JsonObject) -> bool:
    return "traceId" in row and type(row.get("timestamp")) is int and "duration" in row


def to_span(row: JsonObject) -> Span:
    fields = folded(row)
    start = pick(fields, "starttime", "starttimestamp", "starttimens", "startedat", "timestamp")
    parent = pick(fields, "parentspanid", "parentid")
    span = new_span(
        otlp.hexadecimal(pick(fields, "spanid", "id")),
        otlp.hexadecimal(fields.get("traceid")),
        otlp.hexadecimal(parent or pick(fields.get("parentspancontext"), "spanId")),
        pick(fields, "name", "spanname"),
        _time(start),
        _time(pick(fields, "endtime", "endtimestamp", "endtimens", "endedat")),
    )
    if span.ended_at is None and (seconds := _duration(fields, start)) is not None:
        span.ended_at = span.started_at + timedelta(seconds=min(seconds, 1e9))
    resource = as_dict(pick(fields, "resourceattributes", "resource"))
    own = decoded(pick(fields, "attributes", "spanattributes"))
    if _is_zipkin(row) and not own:
        own = as_dict(row.get("tags"))
        fields |= {"status": "error", "statusmessage": own["error"]} if "error" in own else {}
    span.attributes = otlp.attributes_of(resource.get("attributes", resource))
    span.attributes |= flat_attributes({"attributes": otlp.attributes_of(own)} if own else row)
    span.input, span.output = fields.get("input"), fields.get("output")
    span.metadata = as_dict(fields.get("metadata")) | {
        key: row[key] for key in ("session_id", "conversation_id", "user_id") if row.get(key)
    }
    events = otlp.events_of(pick(fields, "events", "spanevents"))
    status = decoded(pick(fields, "status", "statuscode"))
    span.error = status_error(
        pick(status, "code", "status_code") or status,
        pick(status, "message", "description") or fields.get("statusmessage"),
        events,
    )
    otlp.note_losses(span, fields.get("droppedattributescount"), fields.get("droppedeventscount"))
    return complete(span, pick(fields, "spantype", "spankind", "type", "kind"), events)


def _time(value: Any) -> Any:
    """JavaScript's SDK keeps a time as seconds and nanoseconds."""
    if type(value) is list and len(value) == 2:
        return (quantity(value[0]) or 0) + (quantity(value[1]) or 0) / 1e9
    return value


def _duration(fields: JsonObject, start: Any) -> float | None:
    """A bare `duration` is in the unit of a numeric start, and else in ClickHouse's nanoseconds."""
    per_second = 1e9
    if type(start) in (int, float):
        per_second = next((unit for unit in (1, 1e3, 1e6) if start < 1e11 * unit), per_second)
    for key, unit in (*_DURATIONS.items(), ("duration", per_second)):
        if (amount := fields.get(key)) is not None:
            if len(as_list(amount)) == 2:
                return float(_time(amount))
            try:
                return max(0, float(amount) / unit)
            except (TypeError, ValueError, OverflowError):
                raise ValueError("the span's duration is not a number") from None
    return None
