"""Phoenix's spans: from its REST API and the files its UI saves, or as rows of a dataframe."""

from typing import Any

from tracetwin_connectors.formats.conventions import complete, new_span, status_error
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import as_dict, decoded, pick

_NAMESPACES = frozenset(("llm", "input", "output", "session", "tool", "gen_ai", "openinference"))
_INDEXED = ("llm.input_messages", "llm.output_messages", "llm.tools")
_KEPT_WHOLE = {"metadata", "input.value", "output.value", "model_request_parameters"}
_WHOLE_ENDINGS = (".arguments", ".result", ".json_schema", ".parameters", "_parameters", ".content")
_MAX_NESTING = 12


def recognises(row: dict[str, Any]) -> bool:
    return "context.trace_id" in row or "trace_id" in as_dict(row.get("context"))


def to_span(row: dict[str, Any]) -> Span:
    context = as_dict(row.get("context"))
    span = new_span(
        pick(context, "span_id") or pick(row, "context.span_id", "context.span_id.1"),
        pick(context, "trace_id") or row.get("context.trace_id"),
        row.get("parent_id"),
        row.get("name"),
        row.get("start_time"),
        row.get("end_time"),
    )
    span.attributes = flat_attributes(row)
    if "resource" in row:  # OpenTelemetry's Python SDK prints its spans in this shape too.
        span.attributes = as_dict(pick(decoded(row["resource"]), "attributes")) | span.attributes
    status, events = row.get("status"), row.get("events")
    span.error = status_error(
        row.get("status_code") or pick(status, "status_code"),
        row.get("status_message") or pick(status, "description"),
        events,
    )
    return complete(span, row.get("span_kind"), events)


def flat_attributes(row: dict[str, Any]) -> dict[str, Any]:
    if "attributes" not in row:
        columns = (key for key in row if key.startswith("attributes."))
        return _flattened({key.removeprefix("attributes."): row[key] for key in columns})
    attributes = as_dict(row["attributes"])
    is_nested = "llm.input_messages" in attributes or "llm.output_messages" in attributes
    if is_nested or any(type(attributes[key]) is dict for key in attributes.keys() & _NAMESPACES):
        return _flattened(attributes)
    return attributes


def _flattened(attributes: dict[str, Any]) -> dict[str, Any]:
    """Nested attributes, as dataframes and some endpoints give them, under flat dotted keys."""
    flat: dict[str, Any] = {}

    def add(key: str, value: Any, depth: int) -> None:
        if depth < _MAX_NESTING and key not in _KEPT_WHOLE and not key.endswith(_WHOLE_ENDINGS):
            if type(value) is dict:
                for name, part in value.items():
                    add(f"{key}.{name}", part, depth + 1)
                return
            if key.startswith(_INDEXED) and type(value) is list:
                for index, part in enumerate(value):
                    add(f"{key}.{index}", part, depth + 1)
                return
        if value is not None:
            flat[key] = value

    for key, value in attributes.items():
        add(key, decoded(value) if key in _INDEXED else value, 0)
    return flat
