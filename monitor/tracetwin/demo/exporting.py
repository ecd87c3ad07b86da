"""Where the sample agent's OpenTelemetry spans go: a folder of OTLP files, or a Phoenix."""

import json
from base64 import b64decode
from collections.abc import Sequence
from pathlib import Path

import httpx
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from tracetwin_evaluators.errors import InputError


class FileExporter(SpanExporter):
    """Appends OTLP/JSON lines, as the OpenTelemetry Collector's file exporter does."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        request = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        for resource in request["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                for span in scope["spans"]:
                    # OTLP/JSON departs from protobuf's own JSON here.
                    for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                        span[key] = b64decode(span[key]).hex()
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(request) + "\n")
        return SpanExportResult.SUCCESS


def phoenix_exporter(url: str, project: str, api_key: str | None) -> SpanExporter:
    url, headers = url.rstrip("/"), {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        # A project can't be read before it exists, and this finds a wrong address at once.
        httpx.post(f"{url}/v1/projects", json={"name": project}, headers=headers).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"can't make a project in Phoenix: {cause}", url) from None
    return OTLPSpanExporter(f"{url}/v1/traces", headers=headers)


def tracer_provider(exporter: SpanExporter, project: str) -> TracerProvider:
    resource = Resource({"service.name": "claims-line", "openinference.project.name": project})
    provider = TracerProvider(ALWAYS_ON, resource)
    # A day's calls are made in a moment, and the default queue would drop most of their spans.
    provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=100_000))
    return provider
