"""The captured voice calls, as each vendor gives them back."""

import gzip
import json
from functools import cache

from tests.support.reading import SERVERS, Clock, Reading
from tests.support.spans import CAPTURES
from tracetwin_connectors import assemble
from tracetwin_connectors.formats import otlp, phoenix

FOLDER = CAPTURES / "voice"
STOPWATCH = json.loads((FOLDER / "waits.json").read_text())
"""For each call, the waits that its scripted caller timed."""
VENDORS = ("otlp", "phoenix", "langfuse", "langfuse sdk", "langsmith")
"""Langfuse is sent either every span, or those that its SDK lets through by default."""


def capture(call, vendor):
    return json.loads(gzip.decompress((FOLDER / f"{call}.{vendor}.json.gz").read_bytes()))


@cache
def spans_of(call, vendor="otlp"):
    """Shared between tests, so change only copies."""
    traced = capture(call, {"langfuse": "otlp"}.get(vendor, vendor.split()[0]))
    if vendor == "phoenix":
        return [phoenix.to_span(row) for row in traced["data"]]
    if vendor == "otlp":
        return [otlp.to_span(row) for each in traced["resourceSpans"] for row in otlp.rows_of(each)]
    with SERVERS[vendor.split()[0]]() as server:
        server.clock = Clock()
        server.ingest(traced)
        reading = Reading(server.source() | {"since": "2027-01-01"}, server.clock)
        reading.poll()
        reading.reader.close()
    return reading.spans


def heard(call, vendor="otlp"):
    [conversation] = assemble(spans_of(call, vendor))
    return conversation
