"""Fetches spans without what costs Phoenix the most: a model span's history, key by key.

Most instrumentation records that history twice, and the other copy is cheap to select. Whether
it is enough is tried on a whole span of each name that has a history, in every piece.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from tracetwin_connectors.assembly import assemble
from tracetwin_connectors.phoenix.project import TICK, Listing, PhoenixProject
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject, pick
from tracetwin_evaluators.conversation import Conversation

_HISTORY = "llm.input_messages"
_CANDIDATES = 3
_FIELDS = ("trace_id", "parent_id", "name", "start_time", "end_time", "status_code")
_OPTIONAL = (
    *("input", "output", "session", "user", "tag", "metadata", "agent", "graph", "gen_ai"),
    *("tracetwin", "interrupted", "lk"),
    *("llm.output_messages", "llm.tools", "llm.token_count", "llm.cost"),
)
"""Asked for even if the whole spans that were tried have none."""
_decode_shallowly = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode


class SpanOutline(Struct):
    span_id: str = field(name="0_context.span_id")
    started_at: datetime = field(name="1_start_time")
    kind: str | None = field(name="2_span_kind")
    name: str | None = field(name="3_name")


OUTLINE_COLUMNS = {name: name for name in ("start_time", "span_kind", "name")}


def fetch(
    project: PhoenixProject, piece: Sequence[SpanOutline], rules: ReadingRules
) -> list[JsonObject]:
    """A stretch of time costs Phoenix less than a list of ids, so ids are for what it leaves."""
    bounds = {
        "start_time": piece[0].started_at.isoformat(),
        "end_time": (piece[-1].started_at + TICK).isoformat(),
        "limit": len(piece),
    }
    by_name = defaultdict(list)
    for span in piece:
        if span.kind == "LLM":
            by_name[span.name].append(span.span_id)
    # The last spans of a name are the likeliest to have a history.
    rows, length = project.by_span_id([id for ids in by_name.values() for id in ids[-_CANDIDATES:]])
    trials = {row["name"]: row for row in sorted(rows, key=lambda row: len(row["attributes"]))}
    samples = {name: row for name, row in trials.items() if _needs_no_history(project, row)}
    if samples:
        shapes = {name: _shape(row["attributes"]) for name, row in samples.items()}
        lean, size = _select(project, _roots(samples.values(), rules), bounds)
        # A failure's reason is in its events, which can't be selected.
        rows += [
            row
            for row in lean
            if row["status_code"] != "ERROR"
            and _shape(row["attributes"]) == shapes.get(row["name"])
        ]
        length += size
    if kinds := sorted({span.kind for span in piece if span.kind not in (None, "LLM")}, key=str):
        page, size = project.spans(span_kind=kinds, sort="start_time", **bounds)
        rows += page.data
        length += size

    found = {row["context"]["span_id"]: row for row in reversed(rows)}
    rest, size = project.by_span_id([span.span_id for span in piece if span.span_id not in found])
    project.fit_page_size(len(piece), length + size + 1)
    return [found[span.span_id] for span in piece if span.span_id in found] + rest


def _needs_no_history(project: PhoenixProject, row: JsonObject) -> bool:
    attributes = {k: v for k, v in row["attributes"].items() if not k.startswith(_HISTORY)}
    lean = row | {"attributes": attributes, "events": []}
    expected, found = (assemble(project.to_spans([version])[0]) for version in (row, lean))
    # Of a first turn, a copy that holds only the latest message would pass for the whole.
    is_telling = any(map(_has_a_past, expected))
    return is_telling and expected == found


def _has_a_past(conversation: Conversation) -> bool:
    """Whether the agent had spoken or acted before the span. Such steps have no time."""
    return any(step.started_at is None for step in conversation.steps)


def _roots(samples: Iterable[JsonObject], rules: ReadingRules) -> list[str]:
    """The attributes to select. They are stored nested, so each brings all that is under it."""
    named = (
        rules.session_attribute,
        rules.release_attribute,
        rules.user_attribute,
        rules.end_marker,
    )
    keys = [key for row in samples for key in row["attributes"]] + [key for key in named if key]
    roots = {".".join(key.split(".", 2)[: 2 if key.startswith("llm.") else 1]) for key in keys}
    return sorted({*roots, *_OPTIONAL} - {_HISTORY, "llm"})


def _select(
    project: PhoenixProject, roots: list[str], bounds: dict[str, Any]
) -> tuple[list[JsonObject], int]:
    columns = {name: name for name in _FIELDS}
    for number, root in enumerate(roots):
        path = "".join(f"[{json.dumps(part)}]" for part in root.split("."))
        columns[f"a{number}"] = f"attributes{path}"
    table, length = project.select(columns, Listing[JsonObject], "span_kind == 'LLM'", **bounds)
    rows = []
    for record in table.data:
        span_id, trace_id, *values = record.values()
        row = dict(zip(_FIELDS[1:], values, strict=False))
        found = zip(roots, values[len(row) :], strict=True)
        row["attributes"] = {root: value for root, value in found if value is not None}
        row["context"] = {"span_id": span_id, "trace_id": trace_id}
        rows.append(row | {"span_kind": "LLM"})
    return rows, length


def _shape(attributes: dict[str, Any]) -> tuple[object, object]:
    """How a span holds its cheap copy of the history, from flat or nested attributes."""
    given = pick(attributes.get("input"), "value") or attributes.get("input.value")
    messages = pick(pick(attributes.get("gen_ai"), "input"), "messages")
    return _lists_in(given), _lists_in(messages or attributes.get("gen_ai.input.messages"))


def _lists_in(text: Any) -> set[str] | None:
    """The keys that hold a list. None for a text that is masked, cut short or no JSON."""
    try:
        document = _decode_shallowly(text)
    except (ValueError, TypeError, RecursionError):
        return None
    if isinstance(document, list):
        return {""}
    return {key for key, value in document.items() if memoryview(value)[0] == ord("[")} - {"tools"}
