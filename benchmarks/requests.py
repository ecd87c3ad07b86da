"""How many requests reading Langfuse and LangSmith takes, on stand-ins and a simulated clock."""

import math
from datetime import timedelta

from benchmarks.airline import airline_records
from tests.support.langfuse_server import LangfuseServer
from tests.support.reading import SERVERS, Clock, Reading
from tests.support.traffic import SECOND, call, trace_all

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
CLOUD_BYTES = 5_000_000
ROOTS_A_PAGE = {"langfuse": 1000, "langfuse 3": 100, "langsmith": 1000, "langsmith 0.15": 100}


class SimulatedBudget:
    """Waits by moving the clock."""

    def __init__(self, clock):
        self.clock = clock

    def take(self, account, per_minute):
        self.clock.advance(minutes=1 / per_minute)

    def pause(self, account, seconds):
        self.clock.advance(seconds=seconds)


def start_server(kind):
    server = SERVERS[kind]()
    server.clock = Clock()
    if kind == "langfuse":
        server.max_bytes = CLOUD_BYTES
    return server


def follow(server, readings, duration):
    """Polls each on its schedule. Returns the spans read, and how far any fell behind."""
    clock, seen, behind = server.clock, set(), timedelta(0)
    end = clock() + duration
    while (started := clock()) < end:
        for reading in readings:
            if reading.watermark:
                behind = max(behind, clock() - reading.watermark)
            reading.poll()
            seen.update(span.id for span in reading.spans)
            reading.spans.clear()
        clock.now = max(clock(), started + readings[0].settings.poll)
    return seen, behind


def backfill(kind, records):
    with start_server(kind) as server:
        server.add(records, server.clock() - 23 * HOUR, 22 * HOUR / len(records))
        reading = Reading(server.source(), server.clock)
        reading.poll()
    assert len(reading.conversations()) == len(records)
    traces = len({span.trace_id for span in reading.spans})
    return len(server.requests), math.ceil(traces / ROOTS_A_PAGE[kind]) + traces


def steady(kind, records):
    """An hour of traffic in which each span can be read five seconds after its end."""
    with start_server(kind) as server:
        reading = Reading(server.source(), server.clock)
        reading.poll()
        server.requests.clear()
        spans = trace_all(records, server.clock(), HOUR / max(1, len(records)))
        for span in spans:
            server.add_span(span, span.end + 5 * SECOND)
        seen, _ = follow(server, [reading], HOUR)
    rows = seen - {span.trace_id for span in spans}  # Langfuse 3 lists traces too.
    rereading = sum(request.payloads for request in server.requests) / max(1, len(rows))
    return len(server.requests), sum(request.size for request in server.requests), rereading


def three_sources_on_core(duration=HOUR / 2):
    """100,000 ten-turn calls a day in all, with pages cut to about 250 rows as at 20 kB a row."""
    with LangfuseServer(per_minute=100, max_bytes=250 * 900) as server:
        clock = server.clock = Clock()
        readings, due = [], set()
        for project in "abc":
            spacing = DAY / (100_000 / 3)
            records = [call(f"{project}{n}", 10) for n in range(int(duration / spacing))]
            for span in trace_all(records, clock(), spacing):
                server.add_span(span, span.end + 5 * SECOND, project)
                if span.end < clock() + duration - 200 * SECOND:
                    due.add(span.id)
            source = server.source(project) | {"since": 0}
            readings.append(Reading(source, clock, SimulatedBudget(clock)))
        start = clock()
        seen, behind = follow(server, readings, duration)
    refused = sum(request.status == 429 for request in server.requests)
    return (
        len(server.requests) / ((clock() - start) / timedelta(minutes=1)),
        refused,
        behind,
        len(due - seen),
    )


def main():
    records = airline_records(1000)
    print(
        "| Server | Backfill | List, then fetch each | Times fewer | Requests an hour, idle ",
        end="",
    )
    print("| At 20,000 calls a day | MB an hour | Reads of each payload |\n" + "|---" * 8 + "|")
    for kind in SERVERS:
        ours, cookbook = backfill(kind, records)
        idle, _, _ = steady(kind, [])
        requests, size, rereading = steady(kind, records[: 20_000 // 24])
        print(f"| {kind} | {ours} | {cookbook:,} | {cookbook / ours:.0f} | {idle} ", end="")
        print(f"| {requests} | {size / 1e6:.0f} | {rereading:.2f} |")

    used, refused, behind, missing = three_sources_on_core()
    print(f"\nThree sources on Core: {used:.0f} requests a minute, {refused} refused, ", end="")
    print(f"at most {behind.total_seconds():.0f} s behind, {missing} spans missing.")


if __name__ == "__main__":
    main()
