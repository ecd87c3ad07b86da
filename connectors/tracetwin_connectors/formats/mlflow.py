"""MLflow's traces, whose spans are OpenTelemetry's with every attribute written as JSON."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracetwin_connectors.values import JsonObject, as_dict, as_list, decoded, loads, pick

_TRACE_METADATA = ("trace_metadata", "request_metadata")
_RENAMED = {
    "mlflow.chat.tools": "gen_ai.tool.definitions",
    "mlflow.llm.model": "gen_ai.request.model",
    "mlflow.chat.tokenUsage": "usage_metadata",
    "mlflow.trace.user": "user.id",
}


def holds_spans(row: JsonObject) -> bool:
    """As `Trace.to_json` writes it, or a row of `search_traces`."""
    if "info" in row:
        return pick(row.get("data"), "spans") is not None
    return "spans" in row and pick(row, *_TRACE_METADATA) is not None


def rows_of(trace: JsonObject) -> Iterator[Any]:
    """Its spans, in the shape of OTLP since version 3 and of the Python SDK before."""
    shared = as_dict(pick(trace.get("info", trace), *_TRACE_METADATA))
    for row in as_list(decoded(pick(trace.get("data"), "spans") or trace.get("spans"))):
        if type(row) is dict:
            own = {key: _parsed(value) for key, value in as_dict(row.get("attributes")).items()}
            row = row | {"attributes": {_RENAMED.get(k, k): v for k, v in (shared | own).items()}}
        yield row


def _parsed(value: Any) -> Any:
    if type(value) is str:
        with suppress(ValueError):
            return loads(value)
    return value
