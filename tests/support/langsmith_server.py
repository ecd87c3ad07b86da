"""A stand-in for LangSmith that keeps its documented contract, with both generations of query."""

import email
import json
import re
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from tests.support.traffic import SECOND, langsmith_row, trace_all
from tests.support.vendor_server import (
    RefusalError,
    Stored,
    Table,
    VendorServer,
    decode_key,
    moment,
)

API_KEY = "lsv2-test-secret"
WORKSPACE = "00000000-0000-4000-8000-000000000001"
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id")
_TIME_CONDITION = re.compile(r'(lt|gte)\((start_time|end_time), "([^"]+)"\)')
_THREAD_CONDITION = re.compile(r"and\(in\(metadata_key, (.*)\), in\(metadata_value, (.*)\)\)")


def project_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


class LangSmithServer(VendorServer):
    def __init__(self, version="0.19.0"):
        super().__init__()
        self.version = version
        self.projects = {"claims": project_id("claims")}
        self.runs, self._latest = defaultdict(Table), {}
        self.feedback, self.datasets, self.examples = {}, {}, {}
        self.upgraded_traces = set()
        """Those whose retention was extended, which costs ten times as much."""

    def source(self, project="claims"):
        """The keys of a source in a config."""
        return {"type": "langsmith", "url": self.url, "api_key": API_KEY, "project": project}

    def add(self, records, start=None, spacing=SECOND, project="claims"):
        """Each run can be read from its end on. See `trace_all` for the times."""
        for span in trace_all(records, start, spacing):
            self.add_span(span, span.end, project)

    def add_span(self, span, arrival, project="claims", pending_from=None):
        run = langsmith_row(span)
        if pending_from:
            self.add_row(run | {"end_time": None, "outputs": None}, pending_from, project)
        self.add_row(run, arrival, project)

    def add_row(self, run, arrival=None, project="claims"):
        """A run as the SDK sends it. Its fields replace those of an earlier one with that id."""
        arrival = arrival or self.clock()
        with self.lock:
            if earlier := self._latest.get(run["id"]):
                earlier.replaced = arrival = max(arrival, earlier.arrival)
                run = earlier.row | run
            run = run | {key: moment(run.get(key)) for key in ("start_time", "end_time")}
            stored = Stored((run["start_time"], run["trace_id"], run["id"]), arrival, run)
            self._latest[run["id"]] = stored
            self.runs[self.projects.setdefault(project, project_id(project))].add(stored)

    def ingest(self, export, project="claims"):
        """OTLP as JSON, with hexadecimal ids."""
        for resource in export["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                for span in scope["spans"]:
                    self.add_row(_run(span), project=project)

    def answer(self, request):
        path = request.path.removeprefix("/api/v1").strip("/").split("/")
        if path == ["info"]:
            flags = {"dataset_examples_multipart_enabled": True}
            return {"version": self.version, "instance_flags": flags}
        if request.headers.get("x-api-key") != API_KEY:
            raise RefusalError(403)
        is_old = not self._is_at_least(16)
        name = request.query.get("name")
        match request.method, path:
            case "GET", ["sessions"]:  # The other v1 routes of projects end on 2027-07-01.
                details = {"tenant_id": WORKSPACE, "reference_dataset_id": None}
                found = [{"id": id, "name": n, **details} for n, id in self.projects.items()]
                return [project for project in found if name in (None, project["name"])]
            case "POST", ["api", "v2", "runs", "query"] if not is_old:
                return self._query_v2(request)
            case "POST", ["runs", "query"] if is_old:
                return self._query_v1(request)
            case "POST", ["runs", "multipart"]:
                for run in _parts(request).values():
                    self.add_row(run, project=run.get("session_name", "default"))
                return 202, {}
            case "POST", ["feedback"]:
                return self._create_feedback(request.json())
            case "PATCH", ["feedback", feedback_id] if feedback_id in self.feedback:
                self.feedback[feedback_id] |= request.json()
                return {}
            case "GET", ["datasets"]:
                return [self.datasets[name]] if name in self.datasets else []
            case "POST", ["datasets"]:
                dataset = request.json() | {"id": str(uuid.uuid4()), "created_at": self.clock()}
                return self.datasets.setdefault(dataset["name"], dataset)
            case "GET", ["examples"]:
                return [
                    e for id, e in self.examples.items() if request.query.get("id") in (id, None)
                ]
            case "POST", ["platform", "datasets", dataset_id, "examples"]:
                examples = _parts(request)
                if examples.keys() & self.examples.keys():
                    raise RefusalError(409)
                for id, example in examples.items():
                    self.examples[id] = example | {"id": id, "dataset_id": dataset_id}
                return {"count": len(examples), "example_ids": list(examples)}
        raise RefusalError(404)

    def attached_feedback(self):
        """What a person would see, on a run or on a thread that exists."""
        metadata = [_metadata(stored.row) for stored in self._latest.values()]
        threads = {each[key] for each in metadata for key in _THREAD_KEYS if key in each}
        return [
            feedback
            for feedback in self.feedback.values()
            if "run_id" in feedback or feedback.get("feedback_thread_id") in threads
        ]

    def _is_at_least(self, minor):
        return int(self.version.split(".")[1]) >= minor

    def _create_feedback(self, feedback):
        if feedback.get("session_id") not in self.projects.values():
            raise RefusalError(422)
        if not self._is_at_least(19):
            feedback.pop("feedback_thread_id", None)
        thread = feedback.get("feedback_thread_id")
        if thread and feedback.keys() & {"run_id", "trace_id"}:
            raise RefusalError(422)
        if "run_id" in feedback and feedback["run_id"] not in self._latest:
            raise RefusalError(404)
        if feedback.get("extend_trace_retention", True):
            self.upgraded_traces.add(thread or feedback.get("trace_id"))
        if self.feedback.setdefault(feedback["id"], feedback) is not feedback:
            raise RefusalError(409)
        return feedback

    def _query_v2(self, request):
        body, now = request.json(), self.clock()
        start = moment(body.get("min_start_time")) or now - timedelta(days=1)
        end = moment(body.get("max_start_time")) or now
        size = body.get("page_size", 100)
        if size > 1000 or not timedelta(0) <= end - start <= timedelta(days=401):
            raise RefusalError(400)
        if "INSERTED_AT" in body.get("selects", ()) and not self._is_at_least(18):
            raise RefusalError(422)
        page, token = self._find(body, body["project_ids"], start, end, body.get("ids"), size)
        names = [name.lower() for name in body.get("selects", ["ID"])]
        request.payloads = len(page) * ("inputs" in names)
        runs = [self._as_v2(stored, body["project_ids"][0]) for stored in page]
        items = [{name: run[name] for name in names if run.get(name) is not None} for run in runs]
        return {"items": items, **({"next_cursor": token} if token else {})}

    def _query_v1(self, request):
        body = request.json()
        if (size := body.get("limit", 100)) > 100:
            raise RefusalError(400)
        start = moment(body.get("start_time"))
        page, token = self._find(body, body["session"], start, None, body.get("id"), size)
        request.payloads = len(page) * ("inputs" in body["select"])
        runs = [_as_v1(stored.row, body["session"][0]) for stored in page]
        runs = [{name: run.get(name) for name in body["select"]} for run in runs]
        return {"runs": runs, "cursors": {"next": token, "prev": None}}

    def _find(self, body, projects, start, end, ids, size):
        token = body.get("cursor")
        found = self.runs[projects[0]].newest_first(self.clock(), start, end, decode_key(token))
        tests = [lambda run: run["id"] in ids] if ids else []
        if trace_id := body.get("trace_id"):
            tests.append(lambda run: run["trace_id"] == trace_id)
        if body.get("is_root"):
            tests.append(lambda run: run["trace_id"] == run["id"])
        for comparison, column, text in _TIME_CONDITION.findall(body.get("filter") or ""):
            if column == "start_time" or self.heeds_unsure():
                tests.append(_time_test(column, comparison == "lt", moment(text)))
        match = _THREAD_CONDITION.fullmatch(body.get("trace_filter") or "")
        if match and self.heeds_unsure():
            keys, values = map(json.loads, match.groups())
            tests.append(lambda run: any(self._root_metadata(run).get(k) in values for k in keys))
        return self.take_page((s for s in found if all(t(s.row) for t in tests)), size, token)

    def _root_metadata(self, run):
        root = self._latest.get(run["trace_id"])
        return _metadata(root.row) if root else {}

    def _as_v2(self, stored, project):
        run, metadata = stored.row, _metadata(stored.row)
        parents = [part[-36:] for part in run.get("dotted_order", "").split(".")[:-1]]
        return run | {
            "project_id": project,
            "run_type": run["run_type"].upper(),
            "status": _status(run).upper(),
            "metadata": metadata,
            "thread_id": next((metadata[key] for key in _THREAD_KEYS if key in metadata), None),
            "parent_run_ids": parents or [id for id in [run.get("parent_run_id")] if id],
            "is_root": run["id"] == run["trace_id"],
            "inserted_at": stored.arrival,
        }


def _run(span):
    """Keeps only the attributes that LangSmith is documented to map."""
    found = {item["key"]: next(iter(item["value"].values())) for item in span.get("attributes", ())}
    own = "langsmith.metadata."
    metadata = {key.removeprefix(own): value for key, value in found.items() if key.startswith(own)}
    usage = json.loads(found.get("langsmith.usage_metadata", "{}"))
    given, returned = (_payload(found.get(f"gen_ai.{side}")) for side in ("prompt", "completion"))
    if model := found.get("gen_ai.request.model"):
        metadata["ls_model_name"] = model
    parent = span.get("parentSpanId")
    return {
        "id": str(uuid.UUID(span["spanId"].zfill(32))),
        "trace_id": str(uuid.UUID(span["traceId"])),
        "parent_run_id": parent and str(uuid.UUID(parent.zfill(32))),
        "name": span["name"],
        "run_type": found.get("langsmith.span.kind", "llm" if usage else "chain"),
        "start_time": datetime.fromtimestamp(int(span["startTimeUnixNano"]) / 1e9, UTC),
        "end_time": datetime.fromtimestamp(int(span["endTimeUnixNano"]) / 1e9, UTC),
        "inputs": given if type(given) is dict else {},
        "outputs": returned if type(returned) is dict else {"output": returned},
        "extra": {"metadata": metadata | {"OTEL_SPAN_ID": span["spanId"]}},
        "completion_tokens": usage.get("output_tokens"),
        "total_tokens": usage.get("input_tokens", 0) + usage.get("output_tokens", 0),
    }


def _payload(text):
    return json.loads(text) if text and text.startswith("{") else text


def _as_v1(run, project):
    """Its times name no zone."""
    times = {key: run[key] and run[key].replace(tzinfo=None) for key in ("start_time", "end_time")}
    return run | times | {"status": _status(run), "session_id": project}


def _time_test(column, is_before, bound):
    return lambda run: run[column] is not None and (run[column] < bound) == is_before


def _status(run):
    return "error" if run.get("error") else "success" if run["end_time"] else "pending"


def _metadata(run):
    return (run.get("extra") or {}).get("metadata") or {}


def _parts(request):
    """A multipart body as objects by id. Parts are named [post.|patch.]ID[.FIELD]."""
    header = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    objects = defaultdict(dict)
    for part in email.message_from_bytes(header + request.body).get_payload():
        name = part.get_param("name", header="Content-Disposition")
        id, _, field = re.sub(r"^(post|patch)\.", "", name).partition(".")
        value = json.loads(part.get_payload(decode=True))
        objects[id] |= {field: value} if field else value
    return objects
