"""An instrumented agent's replay must never come back as production traffic."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar

import pytest
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider

from tests.support.model_server import model_server
from tests.support.replaying import careful_model, python_agent, replay
from tracetwin.replay.settings import AgentSpec
from tracetwin_connectors import read_conversations
from tracetwin_connectors.settings import SOURCE_TYPES, SourceSettings

IN_PRODUCTION = [sys.executable, "-c", "import agent; agent.build()('Hello')"]

# As many agents do, it switches tracing on by itself and has its keys in the code.
INSTRUMENTED = """
import os
os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_API_KEY="k", LANGSMITH_ENDPOINT="{url}/smith")
import langfuse, langsmith
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter("{url}/phoenix")))
fuse = langfuse.Langfuse(public_key="p", secret_key="s", base_url="{url}/fuse")
smith = langsmith.Client(auto_batch_tracing=False)

def build():
    def respond(text):
        with (
            provider.get_tracer("agent").start_as_current_span("turn"),
            fuse.start_as_current_observation(name="turn"),
        ):
            reply = langsmith.traceable(client=smith)(handle)(text)
        fuse.flush()
        return reply
    return respond
"""


@pytest.fixture
def vendors():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.reached.add(self.path.split("/")[1])
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def do_PATCH(self):
            self.do_POST()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reached = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_agent_that_traces_in_production_sends_nothing_in_a_replay(tmp_path, vendors):
    code = INSTRUMENTED.format(url=f"http://127.0.0.1:{vendors.server_port}")
    assert replay(python_agent(tmp_path, code)).status == "fixed"
    assert vendors.reached == set()

    subprocess.run(IN_PRODUCTION, cwd=tmp_path, check=True, capture_output=True)
    assert vendors.reached == {"phoenix", "fuse", "smith"}


def test_spans_that_do_get_out_are_dropped_by_sources(tmp_path):
    code = """
    import os, pathlib
    os.environ["OTEL_SDK_DISABLED"] = "false"
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from tracetwin.demo.agent import BAD, SampleAgent
    from tracetwin.demo.exporting import FileExporter

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(FileExporter(pathlib.Path("spans.jsonl"))))

    def build():
        return SampleAgent(BAD, tracer=provider.get_tracer("agent")).respond
    """
    replay(python_agent(tmp_path, code))
    assert "I want to file a claim." in (tmp_path / "spans.jsonl").read_text()
    subprocess.run(IN_PRODUCTION, cwd=tmp_path, check=True)
    [conversation] = read_conversations(tmp_path / "spans.jsonl")
    assert conversation.steps[0].content == "Hello"


def test_an_instrumented_endpoint_records_no_span_for_a_replay():
    with model_server(careful_model) as server:
        replay(AgentSpec(url=server.url))
    tracer = TracerProvider().get_tracer("agent")
    headers = {name.lower(): value for name, value in server.requests[0]["headers"].items()}
    assert tracer.start_span("turn").is_recording()
    assert not tracer.start_span("turn", extract(headers)).is_recording()
    assert headers["baggage"] == "tracetwin.replay=true"


class NewSource(SourceSettings):
    VARIABLE_PREFIXES = ("NEWVENDOR_",)
    TRACING_OFF: ClassVar = {"NEWVENDOR_TRACING": "no"}


def test_a_new_source_declares_what_a_replay_does_not_inherit(tmp_path, monkeypatch):
    monkeypatch.setitem(SOURCE_TYPES, "new", f"{__name__}:NewSource")
    monkeypatch.setenv("NEWVENDOR_KEY", "secret")
    code = """
    import os, pathlib
    os.environ["NEWVENDOR_TRACING"] = "yes"

    def build():
        seen = [os.environ.get(f"NEWVENDOR_{name}") for name in ("KEY", "TRACING")]
        pathlib.Path("seen").write_text(str(seen))
        return handle
    """
    replay(python_agent(tmp_path, code))
    assert (tmp_path / "seen").read_text() == "[None, 'no']"
