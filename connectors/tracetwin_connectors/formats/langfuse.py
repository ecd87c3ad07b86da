"""Langfuse's observations and traces: from any version of its API, its exports or its SDK."""

from typing import Any

from tracetwin_connectors.formats.conventions import (
    complete,
    error_text,
    new_span,
    output_tokens,
    total_tokens,
)
from tracetwin_connectors.span import NO_OBSERVATIONS, Span
from tracetwin_connectors.values import (
    JsonObject,
    as_dict,
    as_list,
    decoded,
    is_true,
    label,
    labels,
    pick,
    quantity,
)

_LEAVES = ("GENERATION", "TOOL")
ATTRIBUTE_GROUPS = ("resourceAttributes", "attributes")


def recognises(row: JsonObject) -> bool:
    is_typed = "type" in row and "id" in row and "attributes" not in row and "span_id" not in row
    return is_typed and ("traceId" in row or "trace_id" in row)


def is_trace(row: JsonObject) -> bool:
    """A row of the traces table, or a whole trace with its observations."""
    return "observations" in row or (
        "timestamp" in row and "id" in row and "input" in row and "output" in row
    )


def to_span(row: JsonObject, trace: JsonObject | None = None) -> Span:
    """An observation. Before version 4, its session and much else are on its trace."""
    start = pick(row, "startTime", "start_time")
    kind = row.get("type")
    is_root = is_true(pick(row, "isRootObservation", "is_root_observation"))
    span = new_span(
        row.get("id"),
        pick(row, "traceId", "trace_id"),
        None if is_root else _parent(row),
        row.get("name"),
        start,
        pick(row, "endTime", "end_time") or (start if kind == "EVENT" else None),
    )
    _describe(span, row)
    if trace:
        _describe(span, trace, with_content=span.parent_id is None and kind not in _LEAVES)
    span.model = label(pick(row, "model", "providedModelName", "provided_model_name"))
    if usage := as_dict(pick(row, "usageDetails", "usage_details") or row.get("usage")):
        span.tokens, span.tokens_out = total_tokens(usage), output_tokens(usage)
    if kind == "TOOL" and span.input and row.get("output") == "":
        span.output = ""  # Had nothing been recorded, the input would be empty too.
    if kind not in ("TOOL", "AGENT", "CHAIN"):
        span.cost = quantity(
            pick(row, "totalCost", "total_cost", "calculatedTotalCost", "calculated_total_cost")
            or pick(decoded(pick(row, "costDetails", "cost_details")), "total")
        )
    level = row.get("level") or row.get("status")
    if level != "DEFAULT" and str(level).strip().upper().endswith("ERROR"):
        span.error = error_text(pick(row, "statusMessage", "status_message"))
    return complete(span, kind)


def trace_spans(document: JsonObject) -> list[Span]:
    """A whole trace: `{trace, observations}`, or a trace that may hold its observations."""
    trace = as_dict(document.get("trace")) or document
    rows = as_list(document.get("observations") or trace.get("observations"))
    rows = [row for row in rows if type(row) is dict]
    # Nothing more of this trace is to come, so a parent that isn't here is in another service.
    known = {str(row.get("id")) for row in rows}
    outer = [row for row in rows if str(_parent(row)) not in known]
    if len(outer) == 1 and len(rows) > 1:
        rows = [row | {"isRootObservation": True} if row is outer[0] else row for row in rows]
    spans = [to_span(row, trace) for row in rows]
    outermost = [span for span in spans if span.parent_id is None]
    given = decoded(trace.get("input"))
    # Of several at the top, none need be the turn: the trace's own row then has its words.
    is_plain = given is None or len(outermost) == 1
    has_root = any(
        (is_plain and span.kind not in ("llm", "tool")) or decoded(span.input) == given
        for span in outermost
    )
    if not has_root and "timestamp" in trace:
        own = trace_span(trace)
        own.ended_at = max([own.started_at, *(span.ended_at or span.started_at for span in spans)])
        spans.append(own)
    return spans


def trace_span(trace: JsonObject) -> Span:
    """A trace's own row, which before version 4 has the session, and may have the talk."""
    start = trace.get("timestamp")
    span = new_span(trace.get("id"), trace.get("id"), None, trace.get("name"), start, start)
    _describe(span, trace)
    span.gap = NO_OBSERVATIONS
    if not (span.input or span.output):
        # As its own parent it names the session, and doesn't pass for a root that is lost.
        span.id = span.parent_id = "trace"
    return complete(span)


def _parent(row: JsonObject) -> Any:
    return pick(row, "parentObservationId", "parent_observation_id")


def _describe(span: Span, row: JsonObject, with_content: bool = True) -> None:
    """Fill in what is still open from the fields that observations and traces share."""
    span.session_id = span.session_id or label(pick(row, "sessionId", "session_id"))
    span.user_id = span.user_id or label(pick(row, "userId", "user_id"))
    span.release = span.release or label(row.get("release") or row.get("version"))
    span.environment = span.environment or label(row.get("environment"))
    span.tags = span.tags or labels(row.get("tags") or row.get("traceTags"))
    name = row.get("name") if "timestamp" in row else pick(row, "traceName", "trace_name")
    span.trace_name = span.trace_name or label(name)
    if not with_content:
        return
    if span.input is None and row.get("input") != "":
        span.input = row.get("input")
    if span.output is None and row.get("output") != "":
        span.output = row.get("output")
    for key, value in as_dict(row.get("metadata")).items():
        group, _, rest = key.partition(".")
        if group in ATTRIBUTE_GROUPS and rest:
            span.attributes.setdefault(rest, value)
        elif group in ATTRIBUTE_GROUPS:
            span.attributes = as_dict(value) | span.attributes
        elif group != "scope":
            span.metadata.setdefault(key, value)
