"""Makes one framework's captures again.

    python -m tests.connectors.captures.voice.scripts.capture livekit PYTHON [CALL ...]

PYTHON has the framework, langsmith[otel], cachetools and langfuse. Everything stays on loopback.
"""

import gzip
import json
import subprocess
import sys
from base64 import b64decode
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import httpx
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.phoenix_server import phoenix_server
from tests.support.servers import wait_for

SCRIPTS = Path(__file__).parent
SHARED = ("claim", "transfer", "impatient", "hesitant", "realtime")
CALLS = {"livekit": (*SHARED, "deltas"), "pipecat": SHARED}
exports = defaultdict(ExportTraceServiceRequest)


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_packed = self.headers["Content-Encoding"] == "gzip"
        exports[self.path.split("/")[1]].MergeFromString(
            gzip.decompress(body) if is_packed else body
        )
        self.send_response(200)
        self.end_headers()

    def log_message(self, *values):
        pass


def spans_of(export):
    return [s for r in export.resource_spans for scope in r.scope_spans for s in scope.spans]


def clean(export, vendor):
    """Without stack traces, and without what Langfuse's SDK writes on spans that all share."""
    unwanted = ("lk.blocking.", "exception.stack", *["langfuse.internal"] * (vendor != "langfuse"))
    for span in spans_of(export):
        for holder in (span, *span.events):
            for pair in list(holder.attributes):
                if pair.key.startswith(unwanted) or "lk_blocking" in pair.key:
                    holder.attributes.remove(pair)


def as_json(export):
    document = MessageToDict(export)
    for resource in document["resourceSpans"]:
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[key] = b64decode(span[key]).hex()
    return document


def through_phoenix(url, project, export):
    headers = {"content-type": "application/x-protobuf", "x-project-name": project}
    httpx.post(f"{url}/v1/traces", content=export.SerializeToString(), headers=headers, timeout=60)

    def listing():
        return httpx.get(f"{url}/v1/projects/{project}/spans?limit=1000", timeout=60)

    def is_stored():
        return (found := listing()).is_success and len(found.json()["data"]) == len(
            spans_of(export)
        )

    wait_for(is_stored, 120, "the spans")
    return listing().json()


def save(name, document):
    packed = gzip.compress(json.dumps(document).encode(), mtime=0)
    (SCRIPTS.parent / f"{name}.json.gz").write_bytes(packed)


def main(framework, python, *calls):
    collector = ThreadingHTTPServer(("127.0.0.1", 0), Collector)
    Thread(target=collector.serve_forever, daemon=True).start()
    plain, url = {}, f"http://127.0.0.1:{collector.server_port}"
    for call in calls or CALLS[framework]:
        name = f"{framework}_{call}"
        command = [python, SCRIPTS / f"{framework}_call.py", call, url]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=100).stdout
        stopwatch = SCRIPTS.parent / "waits.json"
        waits = json.loads(stopwatch.read_text()) | {name: json.loads(output)}
        stopwatch.write_text(json.dumps(waits, indent=2, sort_keys=True) + "\n")
        for vendor, export in exports.items():
            clean(export, vendor)
            save(f"{name}.{vendor}", as_json(export))
        plain[name] = exports["otlp"]
        exports.clear()
    with TemporaryDirectory() as folder, phoenix_server(Path(folder)) as phoenix:
        for name, export in plain.items():
            save(f"{name}.phoenix", through_phoenix(phoenix, name, export))


if __name__ == "__main__":
    main(*sys.argv[1:])
