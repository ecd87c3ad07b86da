"""Calls to the sample agent, as plain conversations."""

import json
from datetime import UTC, datetime, timedelta

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tracetwin.demo.traffic import SampleTraffic


def sample_records(release, count, seed=0, start=None, spacing=timedelta(seconds=10)):
    """They have times only if `start` is given."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    traffic = SampleTraffic(provider.get_tracer("tests"), seed)
    records = []
    for number in range(count):
        exporter.clear()
        traffic.call(release, start + spacing * number if start else datetime.now(UTC))
        last = [span for span in exporter.get_finished_spans() if span.name == "rules"][-1]
        request, response = (json.loads(last.attributes[f"{s}.value"]) for s in ("input", "output"))
        record = {
            "id": last.attributes["session.id"],
            "metadata": {"release": release, "user_id": last.attributes["user.id"]},
            "messages": [*request["messages"], response["choices"][0]["message"]],
        }
        if start:
            record["started_at"] = (start + spacing * number).isoformat()
        records.append(record)
    return records


def append_lines(path, records):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record, default=str) + "\n" for record in records)
    return path
