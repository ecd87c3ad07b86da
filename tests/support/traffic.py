"""Conversations in OpenAI's format, traced as an application would: one trace a turn.

A trace has an agent root, a model span for each response, which repeats the whole history, and a
span for each tool call.
"""

import hashlib
import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx

from tests.support.servers import wait_for

SECOND = timedelta(seconds=1)


@dataclass
class Traced:
    """A span in no vendor's shape."""

    id: str
    trace_id: str
    parent_id: str | None
    kind: str
    name: str
    start: datetime
    end: datetime | None
    input: object
    output: object
    session: str
    release: str | None


def call(name, turns=2):
    """A small conversation with one tool call a turn."""
    messages = [{"role": "system", "content": "You take insurance claims."}]
    for turn in range(turns):
        policy = json.dumps({"policy_number": f"{name}-{turn}"})
        request = {"name": "lookup_policy", "arguments": policy}
        tool_call = {"id": f"call_{turn}", "type": "function", "function": request}
        messages += [
            {"role": "user", "content": f"Is policy {name}-{turn} active?"},
            {"role": "assistant", "content": None, "tool_calls": [tool_call]},
            {"role": "tool", "tool_call_id": f"call_{turn}", "content": '{"active": true}'},
            {"role": "assistant", "content": f"Yes, {name}-{turn} is active."},
        ]
    return {"id": name, "metadata": {"release": "v1"}, "messages": messages}


def trace(record, start, salt=""):
    """A record's spans in the order they end, a second each. Its id is their session."""
    messages = record["messages"]
    numbers, clock = count(), (start + SECOND * tick for tick in count())
    release = record.get("metadata", {}).get("release")

    def new_id(size):
        seed = f"{salt}/{record['id']}/{next(numbers)}".encode()
        return hashlib.blake2b(seed, digest_size=size).hexdigest()

    def span(trace_id, parent_id, kind, name, given, output=None):
        begin = next(clock)
        identity = (new_id(8), trace_id, parent_id, kind, name)
        return Traced(*identity, begin, begin + SECOND * 0.9, given, output, record["id"], release)

    turns, requests = [], []
    for index, message in enumerate(messages):
        role = message["role"]
        if role == "user" or (role == "assistant" and not turns):
            heard = message["content"] if role == "user" else None
            turns.append([span(new_id(16), None, "AGENT", "turn", heard)])
        if role == "assistant":
            root = turns[-1][0]
            history = {"model": "gpt-4o", "messages": messages[:index]}
            response = {"model": "gpt-4o", "choices": [{"index": 0, "message": message}]}
            turns[-1].append(span(root.trace_id, root.id, "LLM", "chat", history, response))
            requests = [request["function"] for request in message.get("tool_calls") or []]
            root.output = None if requests else message["content"]
        elif role == "tool":
            root, request = turns[-1][0], requests.pop(0)
            tool = (request["name"], _arguments(request["arguments"]), message["content"])
            turns[-1].append(span(root.trace_id, root.id, "TOOL", *tool))
    for root, *children in turns:
        root.end = (children or [root])[-1].end + SECOND * 0.05
    return [span for root, *children in turns for span in (*children, root)]


def trace_all(records, start=None, spacing=SECOND, salt=""):
    """The spans of records that begin `spacing` apart; by default the last began two hours ago."""
    start = start or datetime.now(UTC) - timedelta(hours=2) - spacing * len(records)
    spans = [
        s for n, record in enumerate(records) for s in trace(record, start + spacing * n, salt)
    ]
    return sorted(spans, key=lambda span: span.end)


def phoenix_row(span):
    attributes = {"session.id": span.session, "metadata.release": span.release}
    for side, value in (("input", span.input), ("output", span.output)):
        attributes[f"{side}.value"] = _text(value)
        if value is not None:
            is_text = isinstance(value, str)
            attributes[f"{side}.mime_type"] = "text/plain" if is_text else "application/json"
    if span.kind == "TOOL":
        attributes["tool.name"] = span.name
    elif span.kind == "LLM":
        attributes |= {"llm.model_name": "gpt-4o", "llm.token_count.total": 100}
        attributes |= _flat_messages("llm.input_messages", span.input["messages"])
        attributes |= _flat_messages("llm.output_messages", [span.output["choices"][0]["message"]])
    return {
        "name": span.name,
        "context": {"trace_id": span.trace_id, "span_id": span.id},
        "span_kind": span.kind,
        "parent_id": span.parent_id,
        "start_time": span.start.isoformat(),
        "end_time": span.end.isoformat(),
        "status_code": "OK",
        "status_message": "",
        "attributes": {key: value for key, value in attributes.items() if value is not None},
        "events": [],
    }


def langfuse_row(span):
    is_model = span.kind == "LLM"
    return {
        "id": span.id,
        "traceId": span.trace_id,
        "parentObservationId": span.parent_id,
        "isRootObservation": span.parent_id is None,
        "type": "GENERATION" if is_model else span.kind,
        "name": span.name,
        "startTime": span.start,
        "endTime": span.end,
        "input": _text(span.input),
        "output": _text(span.output["choices"][0]["message"] if is_model else span.output),
        "sessionId": span.session,
        "release": span.release or "",
        "model": "gpt-4o" if is_model else "",
        "usageDetails": {"total": 100} if is_model else {},
    }


def langsmith_row(span):
    def run_id(span_id):
        return str(uuid.UUID(span_id * 2 if span_id else span.trace_id))

    return {
        "id": run_id(span.parent_id and span.id),
        "trace_id": run_id(None),
        "parent_run_id": span.parent_id and run_id(None),
        "run_type": {"AGENT": "chain"}.get(span.kind, span.kind.lower()),
        "name": span.name,
        "start_time": span.start,
        "end_time": span.end,
        "inputs": span.input if isinstance(span.input, dict) else {"input": span.input},
        "outputs": span.output if isinstance(span.output, dict) else {"output": span.output},
        "extra": {"metadata": {"thread_id": span.session, "revision_id": span.release}},
    }


def load_into_phoenix(url, project, records, start=None, spacing=SECOND):
    """Returns once Phoenix shows every span. See `trace_all` for the times."""
    post_to_phoenix(url, project, map(phoenix_row, trace_all(records, start, spacing, project)))


def post_to_phoenix(url, project, rows):
    rows = iter(rows)
    with httpx.Client(base_url=url, timeout=300) as client:
        if client.get(f"/v1/projects/{project}").status_code == 404:
            client.post("/v1/projects", json={"name": project}).raise_for_status()
        path = f"/v1/projects/{project}/spans"
        while page := [row for _, row in zip(range(500), rows, strict=False)]:
            client.post(path, json={"data": page}).raise_for_status()
            last = {"span_id": page[-1]["context"]["span_id"]}
            wait_for(lambda last=last: client.get(path, params=last).json()["data"], 600, "spans")


def _arguments(text):
    """Models sometimes write arguments that are not JSON, and a tracer records those as text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _text(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _flat_messages(prefix, messages):
    flat = {}
    for index, message in enumerate(messages):
        at = f"{prefix}.{index}.message"
        flat |= {f"{at}.{key}": message.get(key) for key in ("role", "content", "tool_call_id")}
        for number, request in enumerate(message.get("tool_calls") or []):
            request_at = f"{at}.tool_calls.{number}.tool_call"
            flat[f"{request_at}.id"] = request["id"]
            flat |= {f"{request_at}.function.{k}": v for k, v in request["function"].items()}
    return flat
