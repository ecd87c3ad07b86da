"""LangSmith's runs: from either version of its API, its SDK or its bulk export."""

from collections.abc import Iterator
from typing import Any

from tracetwin_connectors.formats.conventions import complete, error_text, new_span, output_tokens
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import as_dict, as_list, decoded, label, labels, pick, quantity

THREAD_KEYS = ("thread_id", "session_id", "conversation_id")
"""The metadata by which LangSmith groups traces."""
MAX_OPEN_RUNS = 10_000
_UUID_LENGTH = 36
_GENERATED_TAGS = ("seq:step:", "graph:step:", "map:key:", "langsmith:")


def recognises(row: dict[str, Any]) -> bool:
    return "run_type" in row or _is_patch(row)


def holds_spans(row: dict[str, Any]) -> bool:
    """The body of a request to the batch endpoint."""
    return type(row.get("post")) is list or type(row.get("patch")) is list


def rows_of(batch: dict[str, Any]) -> Iterator[Any]:
    for operation in ("post", "patch"):
        for row in as_list(batch.get(operation)):
            yield row | {"operation": operation} if type(row) is dict else row


def _is_patch(row: dict[str, Any]) -> bool:
    if "id" not in row:
        return False
    if operation := pick(row, "operation", "op", "method"):
        return str(operation).lower() in ("patch", "update")
    is_a_run = "dotted_order" in row or "outputs" in row or "parent_run_id" in row
    return is_a_run and "end_time" in row and not row.get("run_type")


class OpenRuns:
    """The SDK posts a run when it starts and patches it when it ends, and a log has both lines."""

    def __init__(self) -> None:
        self._halves: dict[str, dict[str, Any]] = {}

    def to_span(self, row: dict[str, Any]) -> Span:
        """Unfinished until both lines have come, so that the whole run replaces it."""
        if not self._halves and row.get("end_time") and row.get("inputs") and row.get("run_type"):
            return to_span(row)
        run_id = str(row.get("id"))
        if other := self._halves.pop(run_id, None):
            row = _patched(row, other) if _is_patch(other) else _patched(other, row)
        is_unposted = _is_patch(row) and not (row.get("run_type") and row.get("inputs"))
        if is_unposted or not row.get("end_time"):
            self._halves[run_id] = row
            if len(self._halves) > MAX_OPEN_RUNS:
                del self._halves[next(iter(self._halves))]
        if not is_unposted:
            return to_span(row)
        if not pick(row, "trace_id", "dotted_order"):
            raise ValueError("the run's patch line has no post line before it, and no trace id")
        span = to_span(row | {"start_time": pick(row, "start_time", "end_time"), "end_time": None})
        span.gap = "a run's patch line has no post line"
        return span


def _patched(run: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    merged = run | {key: value for key, value in patch.items() if value not in (None, {})}
    before, after = as_dict(run.get("extra")), as_dict(patch.get("extra"))
    metadata = as_dict(before.get("metadata")) | as_dict(after.get("metadata"))
    operation = "patch" if _is_patch(run) else "post"
    return merged | {"extra": before | after | {"metadata": metadata}, "operation": operation}


def to_span(row: dict[str, Any]) -> Span:
    trace_id, parent = row.get("trace_id"), row.get("parent_run_id")
    if not (trace_id and parent):
        parents = as_list(decoded(row.get("parent_run_ids")))
        path = [part[-_UUID_LENGTH:] for part in str(row.get("dotted_order") or "").split(".")]
        parent = parent or (parents or path[:-1] or [None])[-1]
        trace_id = trace_id or (parents and parents[0]) or path[0] or parent or row.get("id")
    span = new_span(
        row.get("id"),
        trace_id,
        parent,
        row.get("name"),
        row.get("start_time"),
        row.get("end_time"),
    )
    extra = as_dict(row.get("extra"))
    span.metadata = dict(as_dict(extra.get("metadata")))
    if metadata := row.get("metadata"):
        span.metadata |= as_dict(metadata)
    span.input = decoded(row.get("inputs"))
    span.output = decoded(row.get("outputs"))
    if type(span.output) is dict and len(span.output) <= 1:
        # Whatever isn't an object is stored under this key, and nothing at all as `{}`.
        span.output = span.output.get("output", span.output or None)
    # A run's own `session_id` is its project.
    span.session_id = label(row.get("thread_id"))
    if tags := row.get("tags"):
        span.tags = [tag for tag in labels(tags) if not tag.startswith(_GENERATED_TAGS)]
    span.tokens = int(quantity(row.get("total_tokens")) or 0) or None
    if (completion := row.get("completion_tokens")) is not None:
        span.tokens_out = output_tokens({"output": completion})
    span.cost = quantity(row.get("total_cost"))
    status = str(row.get("status")).strip().lower()
    span.paused = status == "interrupted"
    if status == "error" or (row.get("error") and status not in ("interrupted", "cancelled")):
        span.error = error_text(decoded(row.get("error")))

    kind = str(row.get("run_type")).strip().lower()
    parameters = extra.get("invocation_params")
    if kind == "llm" and (tools := pick(parameters, "tools")):
        span.attributes = {"gen_ai.tool.definitions": tools}
    elif kind == "chain" and parameters and "openai_span_id" in span.metadata:
        # The OpenAI Agents integration gives its agents no other mark.
        kind, span.attributes = "agent", {"gen_ai.agent.name": span.name}
    return complete(span, kind)
