"""A stand-in for Langfuse that keeps its documented contract, as version 4 or version 3."""

import json
import math
import operator
from base64 import b64decode
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.traffic import SECOND, langfuse_row, trace_all
from tests.support.vendor_server import (
    RefusalError,
    Stored,
    Table,
    VendorServer,
    decode_key,
    moment,
)

SECRET_KEY = "sk-lf-test-secret"
_GROUPS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level statusMessage version environment userId sessionId isRootObservation",
    "time": "createdAt updatedAt",
    "io": "input output",
    "metadata": "metadata",
    "model": "model modelParameters",
    "usage": "usageDetails totalCost",
    "prompt": "promptName promptVersion",
    "trace_context": "tags release traceName",
}
_UNSET = dict.fromkeys(("statusMessage", "version", "userId", "sessionId", "release"), "")
_TRACE_FIELDS = ("sessionId", "userId", "release", "tags", "isRootObservation")
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<": operator.lt, "<=": operator.le}
_OPERATIONS = {
    **dict.fromkeys(("chat", "generate_content"), "GENERATION"),
    **dict.fromkeys(("invoke_agent", "create_agent"), "AGENT"),
    "execute_tool": "TOOL",
}


class LangfuseServer(VendorServer):
    """A project's public key is `pk-` and its name. `per_minute` is shared by all projects."""

    def __init__(self, version="4.59.0", per_minute=None, max_bytes=None):
        super().__init__()
        self.version, self.per_minute, self.max_bytes = version, per_minute, max_bytes
        self.observations, self.traces = defaultdict(Table), defaultdict(dict)
        self.write_mode = "events_only"
        """Of version 4: also `dual`, `legacy`, or `legacy with preview`, whose v2 has no rows."""
        self.deletions_left = 50
        self._score_ranks = {}
        self.scores, self.datasets, self.items = {}, set(), {}
        self._window = (datetime.min.replace(tzinfo=UTC), 0)

    def source(self, project="claims"):
        """The keys of a source in a config."""
        keys = {"public_key": f"pk-{project}", "secret_key": SECRET_KEY}
        return {"type": "langfuse", "url": self.url, **keys}

    def add(self, records, start=None, spacing=SECOND, project="claims"):
        """Each span can be read from its end on. See `trace_all` for the times."""
        for span in trace_all(records, start, spacing):
            self.add_span(span, span.end, project)

    def add_span(self, span, arrival, project="claims", pending_from=None):
        self.add_row(langfuse_row(span), arrival, project, pending_from)

    def add_row(self, row, arrival=None, project="claims", pending_from=None):
        arrival = arrival or self.clock()
        row = {"projectId": project, "level": "DEFAULT", "environment": "default", **_UNSET, **row}
        versions = [(row, arrival, None)]
        if pending_from:
            versions.append((row | {"endTime": None, "output": None}, pending_from, arrival))
        with self.lock:
            table, key = self.observations[project], (row["startTime"], row["traceId"], row["id"])
            for version, at, replaced in versions:
                table.add(Stored(key, at, version | {"createdAt": at, "updatedAt": at}, replaced))
            self.traces[project].setdefault(row["traceId"], []).append(
                (pending_from or arrival, row)
            )

    def ingest(self, export, project="claims"):
        """OTLP as JSON, with hexadecimal ids."""
        for resource in export["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                for span in scope["spans"]:
                    self.add_row(_observation(span), project=project)

    def answer(self, request):
        path = request.path.removeprefix("/api/public")
        if path == "/health":
            return {"status": "OK", "version": self.version}
        credentials = b64decode(request.headers.get("Authorization", "Basic ")[6:]).decode()
        public_key, _, secret_key = credentials.partition(":")
        if secret_key != SECRET_KEY:
            raise RefusalError(401)
        project = public_key.removeprefix("pk-")
        mode = "legacy" if self.version.startswith("3.") else self.write_mode
        if request.method == "GET":
            self._count_against_the_limit()
        match request.method, path.strip("/").split("/"):
            case "GET", ["projects"]:
                organization = {"id": "o", "name": "o"}
                names = {"id": project, "name": project}
                return {"data": [{**names, "organization": organization, "metadata": {}}]}
            case "GET", ["v2", "observations"] if mode == "legacy with preview":
                return {"data": [], "meta": {}}
            case "GET", ["v2", "observations"] if mode != "legacy":
                return self._observations(request, project)
            case "GET", ["observations" | "traces" as kind, *row_id] if mode != "events_only":
                return self._old_rows(request, project, kind, *row_id)
            case "POST", ["otel", "v1", "traces"]:
                self.ingest(_as_json(ExportTraceServiceRequest.FromString(request.body)), project)
                return b""
            case "POST", ["ingestion"]:
                return self._ingest_scores(request.json()["batch"])
            case "DELETE", ["scores", score_id]:
                if not self.deletions_left:
                    raise RefusalError(429, {"Retry-After": 86_400})
                self.deletions_left -= 1
                self.scores = {key: s for key, s in self.scores.items() if key[0] != score_id}
                return 202, {}
            case "POST", ["v2", "datasets"]:
                self.datasets.add(name := request.json()["name"])
                return {"id": name, "name": name, "projectId": project, **self._stamps()}
            case "POST", ["dataset-items"] if request.json()["datasetName"] in self.datasets:
                item = request.json()
                self.items[item["id"]] = item
                return (
                    item
                    | self._stamps()
                    | {"status": "ACTIVE", "datasetId": "d", "mediaReferences": []}
                )
        raise RefusalError(404)

    def attached_scores(self):
        """What a person would see, on a trace or on a session that exists."""
        rows = [stored.row for table in self.observations.values() for stored in table.rows]
        return [
            score
            for score in self.scores.values()
            for target in {"sessionId", "traceId"} & score.keys()
            if any(row.get(target) == score[target] for row in rows)
        ]

    def _stamps(self):
        return {"createdAt": self.clock(), "updatedAt": self.clock(), "metadata": {}}

    def _count_against_the_limit(self):
        """The window is fixed, opens at the first request, and refuses its last point."""
        now, (closes, used) = self.clock(), self._window
        self._window = (closes, used + 1) if now < closes else (now + timedelta(minutes=1), 1)
        if self.per_minute and self._window[1] >= self.per_minute:
            raise RefusalError(429, {"Retry-After": math.ceil((closes - now).total_seconds())})

    def _observations(self, request, project):
        query = request.query
        if int(query.get("limit", 50)) > 1000 or query.get("parseIoAsJson") == "true":
            raise RefusalError(400)
        conditions = json.loads(query.get("filter", "[]")) + [
            {"column": column, "operator": "=", "value": query[column]}
            for column in ("traceId", "sessionId", "type")
            if column in query
        ]
        conditions = [c for c in conditions if c["column"] == "traceId" or self.heeds_unsure()]
        window = (moment(query.get("fromStartTime")), moment(query.get("toStartTime")))
        token = query.get("cursor")
        found = self.observations[project].newest_first(self.clock(), *window, decode_key(token))
        found = (s for s in found if all(_holds(condition, s.row) for condition in conditions))
        page, token = self.take_page(found, int(query.get("limit", 50)), token)
        groups = {"core", *query.get("fields", "basic").split(",")}
        names = " ".join(_GROUPS.get(group, "") for group in groups).split()
        rows = [{name: stored.row.get(name) for name in names} for stored in page]
        whole = query.get("expandMetadata", "").split(",")
        for row in rows if "metadata" in groups else ():
            row["metadata"] = {
                key: value[:200] if isinstance(value, str) and key not in whole else value
                for key, value in (row["metadata"] or {}).items()
            }
        if "io" in groups:
            size = sum(len(row["input"] or "") + len(row["output"] or "") for row in rows)
            if self.max_bytes and size > self.max_bytes:
                raise RefusalError(422)
            request.payloads = len(rows)
        return {"data": rows, "meta": {"cursor": token} if token else {}}

    def _old_rows(self, request, project, kind, row_id=None):
        query, now = request.query, self.clock()
        start, end = (
            moment(query.get(f"{side}StartTime") or query.get(f"{side}Timestamp"))
            for side in ("from", "to")
        )
        if kind == "traces":
            ids = {
                s.row["traceId"] for s in self.observations[project].newest_first(now, start, end)
            }
            rows = [_old_trace(self.traces[project][id], now) for id in ids]
            rows = [row for row in rows if not start or start <= row["timestamp"]]
            rows.sort(key=lambda row: (row["timestamp"], row["id"]), reverse=True)
        else:
            found = self.observations[project].newest_first(now, start, end)
            rows = list({stored.key: stored.row for stored in found}.values())
        for column in {"sessionId", "traceId"} & query.keys():
            rows = [row for row in rows if row[column] == query[column]]
        shape = _old_observation if kind == "observations" else _parsed_io
        if row_id:
            for row in rows:
                if row["id"] == row_id:
                    request.payloads = 1
                    return shape(row)
            raise RefusalError(404)
        limit, page = int(query.get("limit", 50)), int(query.get("page", 1))
        if limit > 100:
            raise RefusalError(400)
        data = [shape(row) for row in rows[(page - 1) * limit : page * limit]]
        request.payloads = len(data) * (kind == "observations")
        totals = {"totalItems": len(rows), "totalPages": math.ceil(len(rows) / limit)}
        return {"data": data, "meta": {"page": page, "limit": limit, **totals}}

    def _ingest_scores(self, events):
        successes, errors = [], []
        for event in events:
            score = event["body"]
            if len({"traceId", "sessionId"} & score.keys()) != 1 or score["value"] not in (0, 1):
                errors.append({"id": event["id"], "status": 400})
                continue
            successes.append({"id": event["id"], "status": 201})
            at = moment(event["timestamp"])
            key, rank = (score.get("id"), score["name"], at.date()), int(at.timestamp() * 1000)
            # A tie is broken by the random id of the event. Here the earlier event always wins.
            if "id" in score and (key not in self.scores or rank > self._score_ranks[key]):
                self.scores[key], self._score_ranks[key] = score, rank
        return 207, {"successes": successes, "errors": errors}


def _holds(condition, row):
    value, wanted = row.get(condition["column"]), condition["value"]
    if "key" in condition:
        value = (value or {}).get(condition["key"])
    if condition["operator"] in _COMPARISONS:
        return value is not None and _COMPARISONS[condition["operator"]](value, moment(wanted))
    return value in wanted if condition["operator"] == "any of" else value == wanted


def _old_trace(versions, now):
    """A trace appears with its first span, and gets its start, input and output from its root."""
    rows = [row for arrival, row in versions if arrival <= now]
    root = next((row for row in rows if row["isRootObservation"]), {})
    return {
        **{key: rows[0].get(key) or None for key in ("sessionId", "userId", "release")},
        **{key: root.get(key) for key in ("name", "input", "output")},
        **{key: rows[0][key] for key in ("projectId", "environment")},
        "id": rows[0]["traceId"],
        "timestamp": min(row["startTime"] for row in rows),
        "tags": rows[0].get("tags") or [],
    }


def _old_observation(row):
    return _parsed_io({key: value for key, value in row.items() if key not in _TRACE_FIELDS})


def _parsed_io(row):
    return row | {side: _parsed(row.get(side)) for side in ("input", "output")}


def _parsed(text):
    with suppress(TypeError, ValueError):
        return json.loads(text)
    return text


def _as_json(request):
    export = MessageToDict(request)
    for resource in export["resourceSpans"]:
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                    span[key] = b64decode(span[key]).hex()
    return export


def _observation(span):
    found = {item["key"]: next(iter(item["value"].values())) for item in span.get("attributes", ())}
    own = {key.removeprefix("langfuse.observation."): value for key, value in found.items()}
    return _with_conventions(
        found,
        {
            "id": span["spanId"],
            "traceId": span["traceId"],
            "parentObservationId": span.get("parentSpanId"),
            "isRootObservation": "parentSpanId" not in span
            or "langfuse.internal.is_app_root" in found,
            "type": own.get("type", "span").upper(),
            "name": span["name"],
            "startTime": datetime.fromtimestamp(
                int(span["startTimeUnixNano"]) // 10**6 / 1000, UTC
            ),
            "endTime": datetime.fromtimestamp(int(span["endTimeUnixNano"]) // 10**6 / 1000, UTC),
            "level": own.get("level", "DEFAULT"),
            "statusMessage": own.get("status_message", ""),
            "sessionId": found.get("session.id", ""),
            "userId": found.get("user.id", ""),
            "release": found.get("langfuse.release", ""),
            "input": own.get("input"),
            "output": own.get("output"),
            "model": own.get("model.name", ""),
            "modelParameters": _parsed(own.get("model.parameters")),
            "usageDetails": {
                name: count
                for name, count in _parsed(own.get("usage_details", "{}")).items()
                if isinstance(count, int)
            },
            "metadata": {
                key.partition(".metadata.")[2]: _parsed(value)
                for key, value in found.items()
                if ".metadata." in key
            },
        },
    )


def _with_conventions(attributes, row):
    """What the server makes of a span that its SDK didn't write. Any model makes a generation."""
    if "langfuse.observation.type" in attributes:
        return row
    operation, model = (
        attributes.get("gen_ai.operation.name"),
        attributes.get("gen_ai.request.model"),
    )
    kind = _OPERATIONS.get(operation) or ("GENERATION" if model else "SPAN")
    given, returned = (
        next((attributes.pop(key) for key in keys if key in attributes), None)
        for keys in (
            ("gen_ai.input.messages", "gen_ai.tool.call.arguments", "input"),
            ("gen_ai.output.messages", "gen_ai.tool.call.result", "output"),
        )
    )
    counts = {side: attributes.get(f"gen_ai.usage.{side}_tokens") for side in ("input", "output")}
    return row | {
        "type": kind,
        "name": attributes.get("gen_ai.tool.name", row["name"]),
        "model": model or "",
        "input": given,
        "output": returned,
        "usageDetails": {side: int(count) for side, count in counts.items() if count},
        "metadata": row["metadata"]
        | {f"attributes.{k}": _parsed(v) for k, v in attributes.items()},
    }
