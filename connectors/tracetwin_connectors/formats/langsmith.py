"""LangSmith's runs: from either version of its API, its SDK's dumps or its bulk export."""

from typing import Any

from tracetwin_connectors.formats.conventions import complete, error_text, new_span
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import as_dict, as_list, decoded, label, labels, pick, quantity

_UUID_LENGTH = 36


def recognises(row: dict[str, Any]) -> bool:
    return "run_type" in row


def to_span(row: dict[str, Any]) -> Span:
    parents = as_list(decoded(row.get("parent_run_ids")))
    path = [part[-_UUID_LENGTH:] for part in str(row.get("dotted_order") or "").split(".")]
    parent = row.get("parent_run_id") or (parents or path[:-1] or [None])[-1]
    span = new_span(
        row.get("id"),
        row.get("trace_id") or (parents and parents[0]) or path[0] or parent or row.get("id"),
        parent,
        row.get("name"),
        row.get("start_time"),
        row.get("end_time"),
    )
    extra = as_dict(row.get("extra"))
    span.metadata = as_dict(extra.get("metadata")) | as_dict(row.get("metadata"))
    span.input = decoded(row.get("inputs"))
    span.output = decoded(row.get("outputs"))
    if type(span.output) is dict and len(span.output) <= 1:
        # Whatever isn't an object is stored under this key, and nothing at all as `{}`.
        span.output = span.output.get("output", span.output or None)
    # A run's own `session_id` is its project.
    span.session_id = label(row.get("thread_id"))
    span.tags = [tag for tag in labels(row.get("tags")) if not _is_generated(tag)]
    span.tokens = int(quantity(row.get("total_tokens")) or 0) or None
    span.cost = quantity(row.get("total_cost"))
    status = str(row.get("status")).strip().lower()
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


def _is_generated(tag: str) -> bool:
    return tag.startswith(("seq:step:", "graph:step:", "map:key:", "langsmith:"))
