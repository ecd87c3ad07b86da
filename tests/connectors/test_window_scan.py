"""Langfuse and LangSmith, each in both generations of its API."""

import json
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.langfuse_server import LangfuseServer
from tests.support.langsmith_server import LangSmithServer
from tests.support.reading import SERVERS, Clock, Reading, said
from tests.support.traffic import SECOND, call, langfuse_row, langsmith_row, trace, trace_all
from tests.support.vendor_server import RefusalError
from tracetwin_connectors import conversation_from_messages, http
from tracetwin_connectors.langfuse.feed import ObservationsFeed
from tracetwin_connectors.source import SourceError

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


@pytest.fixture(autouse=True, scope="module")
def _no_pause_between_tries():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(http, "RETRY_PAUSES", (0, 0))
        yield


@pytest.fixture(params=SERVERS)
def server(request):
    with SERVERS[request.param]() as server:
        server.clock = Clock()
        yield server


def reading_of(server, **options):
    return Reading(server.source() | {"poll": "1m"} | options, server.clock)


def poll_for(reading, minutes, every=1):
    for _ in range(minutes // every):
        reading.clock.advance(minutes=every)
        reading.poll()


def assert_holds(reading, records):
    found = reading.conversations()
    assert {name: said(c) for name, c in found.items()} == {
        record["id"]: said(conversation_from_messages(record)) for record in records
    }
    assert [c.gaps for c in found.values() if c.gaps] == []


def payloads(server):
    return sum(request.payloads for request in server.requests)


def test_a_backfill_goes_oldest_first_and_its_watermark_never_runs_ahead(server):
    records = [call(f"c{n}") for n in range(60)]
    start = server.clock() - 20 * HOUR
    server.add(records, start, 15 * MINUTE)
    reading = reading_of(server)
    batches = reading.poll()

    assert_holds(reading, records)
    assert payloads(server) == len(trace_all(records))
    watermark = start - 4 * HOUR
    for batch in batches:
        assert all(span.started_at >= watermark for span in batch.spans)
        watermark = batch.watermark or watermark
    progress = [batch.progress for batch in batches[:-1]]
    assert progress == sorted(progress)
    assert len(set(progress)) > 2
    assert server.clock() - watermark == 15 * SECOND
    assert all(server.url in c.url for c in reading.conversations().values())


def test_a_new_since_reads_again_and_an_old_one_resumes(server):
    records = [call("old"), call("new")]
    server.add(records, server.clock() - 50 * HOUR, 40 * HOUR)
    reading = reading_of(server)
    reading.poll()
    assert_holds(reading, records[1:])

    reading.restart(since="3d")
    reading.poll()
    assert_holds(reading, records)

    before = payloads(server)
    for changes in ({"since": "3d"}, {}, {"since": "3d"}):
        reading.restart(**changes)
        poll_for(reading, 1)
    assert payloads(server) == before


def test_a_session_that_began_before_the_window_gets_its_earlier_turns(server):
    server.add(
        [call("before", 1), call("across", 6)], server.clock() - HOUR - 20 * SECOND, 4 * SECOND
    )
    reading = reading_of(server, since="1h")
    reading.poll()
    assert_holds(reading, [call("across", 6)])


def test_a_straggler_and_a_long_root_are_found_and_delay_nothing(server):
    reading = reading_of(server)
    reading.poll()
    records = [call(f"c{n}") for n in range(10)]
    spans = trace_all(records, server.clock(), 30 * SECOND)
    root = next(span for span in spans if span.kind == "AGENT")
    root.end += 50 * MINUTE
    for span in spans:
        server.add_span(span, span.end + (15 * MINUTE if span in (spans[1], root) else SECOND))
    for _ in range(24):
        poll_for(reading, 3, every=3)
        assert server.clock() - reading.watermark < MINUTE

    assert len({span.id for span in reading.spans if span.ended_at}) >= len(spans)
    assert_holds(reading, records)
    assert payloads(server) < 2 * len(spans)


def test_a_sender_that_is_always_late_is_never_judged_half_read(server):
    reading = reading_of(server)
    reading.poll()
    records = [call(f"c{n}", 8) for n in range(6)]
    spans = trace_all(records, server.clock(), 2 * MINUTE)
    for span in spans:
        server.add_span(span, span.end + 10 * MINUTE)
    for _ in range(25):
        poll_for(reading, 1)
        if reading.spans:
            unread = [span.end for span in spans if span.end + 10 * MINUTE > server.clock()]
            assert all(reading.watermark - end < 1.5 * MINUTE for end in unread)
    assert_holds(reading, records)
    assert reading.watermark > spans[-1].end + 2 * MINUTE


@pytest.mark.parametrize("kind", ["langfuse", "langsmith"])
def test_a_vendors_backlog_of_hours_loses_nothing(kind):
    with SERVERS[kind]() as server:
        server.clock = Clock()
        records = [call(f"c{n}") for n in range(12)]
        for span in trace_all(records, server.clock() - 30 * MINUTE, 20 * MINUTE):
            server.add_span(span, span.end + 3 * HOUR * (span.end > server.clock()))
        reading = reading_of(server)
        reading.poll()
        poll_for(reading, 7 * 60, every=15)
        assert_holds(reading, records)
        assert len(json.dumps(reading.cursor)) < 2000


def test_a_pending_row_holds_nothing_up_and_is_read_again_when_it_finishes(server):
    reading = reading_of(server)
    reading.poll()
    for span in trace(call("slow"), server.clock()):
        finish = span.end + (25 * MINUTE if span.kind == "TOOL" else SECOND)
        server.add_span(span, finish, pending_from=span.start)
        if span.kind == "TOOL":
            span.end = finish
            server.add_span(span, finish)
    poll_for(reading, 3)
    assert not reading.conversations()["slow"].complete
    assert server.clock() - reading.watermark < MINUTE
    poll_for(reading, 30, every=2)
    assert_holds(reading, [call("slow")])


@pytest.mark.parametrize(
    ("kind", "unsure"),
    [("langfuse", unsure) for unsure in ("ignored", 400)]
    + [("langsmith", unsure) for unsure in ("ignored", 400, 422, 501)],
)
def test_nothing_depends_on_a_filter_that_a_server_may_lack(kind, unsure):
    with SERVERS[kind]() as server:
        server.clock, server.unsure = Clock(), unsure
        begin = server.clock() - 5 * HOUR
        server.add([call(f"before{n}") for n in range(20)], begin - 2 * HOUR, 5 * MINUTE)
        server.add([call("across", 6)], begin - 20 * SECOND)
        reading = reading_of(server, since=begin)
        reading.poll()
        assert payloads(server) < 250
        spans = trace(call("long", 1), server.clock())
        spans[-1].end += 40 * MINUTE
        for span in spans:
            server.add_span(span, span.end + 7 * MINUTE * (span is spans[0]))
        poll_for(reading, 45, every=5)
        assert_holds(reading, [call("across", 6), call("long", 1)])


@pytest.mark.parametrize("kind", ["langfuse", "langsmith", "langsmith 0.15"])
def test_spans_that_are_hours_late_are_found_behind_newer_traffic(kind, monkeypatch):
    monkeypatch.setattr(ObservationsFeed, "PAGE_SIZE", 10)  # So that a sweep takes many steps.
    with SERVERS[kind]() as server:
        server.clock = Clock()
        records = [call(f"c{n}") for n in range(36)]
        spans = trace_all(records, server.clock() - 9 * HOUR, 20 * MINUTE)
        late = dict.fromkeys([spans[3].id, spans[7].id, spans[100].id], 10 * HOUR)
        late |= {span.id: HOUR for span in spans[216:224]}
        for span in spans:
            server.add_span(span, span.end + late.get(span.id, SECOND))
        reading = reading_of(server)
        reading.poll()
        poll_for(reading, 10 * 60, every=15)
        assert_holds(reading, records)
        assert payloads(server) < 1.2 * len(spans)
        assert server.clock() - reading.watermark < MINUTE


@pytest.mark.parametrize("kind", ["langfuse", "langsmith"])
def test_an_import_does_not_pass_for_a_late_sender(kind):
    with SERVERS[kind]() as server:
        server.clock = Clock()
        reading = reading_of(server)
        reading.poll()
        records = [call(f"c{n}", 1) for n in range(30)]
        for span in trace_all(records, server.clock() - HOUR, 2 * MINUTE):
            server.add_span(span, server.clock() + SECOND)
        poll_for(reading, 1)
        assert_holds(reading, records)
        assert server.clock() - reading.watermark < MINUTE


@pytest.mark.parametrize("jump", [timedelta(days=400), -timedelta(days=400)])
def test_a_clock_that_jumps_loses_and_stalls_nothing(server, jump):
    reading = reading_of(server)
    reading.poll()
    records = [call(f"c{n}") for n in range(4)]
    server.add(records, server.clock() + MINUTE, 10 * MINUTE)
    reading.clock = lambda: server.clock() + jump
    for _ in range(10):
        server.clock.advance(minutes=4)
        reading.poll()
    assert_holds(reading, records)
    assert abs(server.clock() - reading.watermark) < MINUTE


def test_pages_shrink_on_422_and_a_row_that_never_fits_is_set_aside():
    with LangfuseServer(max_bytes=20_000) as server:
        server.clock = Clock()
        records = [call(f"c{n}") for n in range(30)]
        server.add(records, server.clock() - 2 * HOUR)
        huge = trace(call("huge", 1), server.clock() - 2 * HOUR)[-1]
        server.add_row(langfuse_row(huge) | {"input": "x" * 30_000}, huge.end)
        reading = reading_of(server)
        reading.poll()
        assert_holds(reading, records)
        assert {reject.place for reject in reading.rejects} == {f"span {huge.id}"}


def test_a_row_that_is_no_span_or_no_json_costs_only_itself():
    with LangSmithServer() as server:
        server.add([call("good")])
        poison = langsmith_row(trace_all([call("poison")])[-1])
        server.add_row(poison | {"inputs": {"input": "POISON"}}, poison["end_time"])
        answer = server.answer
        deep = "[" * 5000 + "]" * 5000

        def poisoned(request):
            text = json.dumps(answer(request), default=str)
            text = text.replace('"POISON"', f'"\\ud800", "a": NaN, "b": {deep}')
            return text.replace('"items": [{', '"items": [{"id": "timeless"}, {').encode()

        server.answer = poisoned
        reading = reading_of(server)
        reading.poll()
        assert said(reading.conversations()["good"]) == said(
            conversation_from_messages(call("good"))
        )
        assert "poison" in reading.conversations()
        assert {reject.place for reject in reading.rejects} == {"span timeless"}


def test_messages_in_langfuses_metadata_are_read_uncut():
    with LangfuseServer() as server:
        words = "My car was hit. " * 30 + "Help."
        history = [{"role": "user", "parts": [{"type": "text", "content": words}]}]
        row = langfuse_row(trace_all([call("long", 1)])[-2]) | {"input": None}
        row["metadata"] = {"attributes.gen_ai.input.messages": json.dumps(history)}
        server.add_row(row, row["endTime"])
        reading = reading_of(server)
        reading.poll()
        assert reading.conversations()["long"].steps[0].content == words


@pytest.mark.parametrize("kind", ["langfuse", "langsmith"])
def test_earlier_turns_are_found_by_an_attribute_of_the_users(kind):
    with SERVERS[kind]() as server:
        server.clock = Clock()
        for span in trace(call("across", 6), server.clock() - HOUR - 20 * SECOND):
            metadata = {"metadata": {"call_sid": "across"}}
            if kind == "langfuse":
                server.add_row(langfuse_row(span) | metadata | {"sessionId": ""}, span.end)
            else:
                server.add_row(langsmith_row(span) | {"extra": metadata}, span.end)
        reading = reading_of(server, since="1h", session_attribute="call_sid")
        reading.poll()
        assert_holds(reading, [call("across", 6)])


@pytest.mark.parametrize("key", ["attributes.call.sid", "resourceAttributes.call.sid"])
def test_earlier_turns_are_found_by_an_opentelemetry_attribute(key):
    with LangfuseServer() as server:
        server.clock = Clock()
        for span in trace(call("across", 6), server.clock() - HOUR - 20 * SECOND):
            named = {"metadata": {key: "across"}, "sessionId": ""}
            server.add_row(langfuse_row(span) | named, span.end)
        reading = reading_of(server, since="1h", session_attribute="call.sid")
        reading.poll()
        assert_holds(reading, [call("across", 6)])


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize("mode", ["legacy", "legacy with preview", "dual"])
def test_langfuse_4_is_read_in_each_write_mode(mode, has_history):
    with LangfuseServer() as server:
        server.clock, server.write_mode = Clock(), mode
        records = [call("before")] * has_history + [call("after")]
        server.add(records[:-1], server.clock() - HOUR)
        reading = reading_of(server)
        reading.poll()
        server.add(records[-1:], server.clock())
        poll_for(reading, 3)
        assert_holds(reading, records)
        assert reading.cursor["feed"] == ("v2" if mode == "dual" and has_history else "v3")


def test_langfuses_own_judges_are_no_production_traffic():
    with LangfuseServer() as server:
        server.clock = Clock()
        server.add([call("a")], server.clock() - HOUR)
        for span in trace(call("judge"), server.clock() - HOUR):
            judged = {"environment": "langfuse-llm-as-a-judge", "sessionId": "a"}
            server.add_row(langfuse_row(span) | judged, span.end)
        reading = reading_of(server)
        reading.poll()
        assert_holds(reading, [call("a")])


def test_a_langsmith_that_cannot_say_when_a_run_arrived_refuses_only_once():
    with LangSmithServer("0.16.3") as server:
        server.clock = Clock()
        server.add([call("a"), call("b")], server.clock() - MINUTE, 2 * MINUTE)
        reading = reading_of(server)
        poll_for(reading, 4)
        assert_holds(reading, [call("a"), call("b")])
        assert [request.status for request in server.requests].count(422) == 1


def test_an_upgrade_of_the_server_is_followed():
    with LangfuseServer("3.150.0") as server:
        server.clock = Clock()
        records = [call("before"), call("after")]
        server.add(records, server.clock() - MINUTE, 2 * MINUTE)
        reading = reading_of(server)
        reading.poll()
        server.version = "4.1.0"
        with pytest.raises(SourceError, match="404"):
            poll_for(reading, 1)
        poll_for(reading, 3)
        assert said(reading.conversations()["after"]) == said(
            conversation_from_messages(records[1])
        )


@pytest.mark.parametrize("kind", SERVERS)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_whatever_goes_wrong_the_conversations_are_those_of_a_clean_run(kind, seed):
    chance, clock = random.Random(seed), Clock()
    records = [call(f"c{n}", chance.randint(1, 3)) for n in range(8)]
    spans = trace_all(records, clock() - 5 * MINUTE, chance.choice([1, 20, 100]) * SECOND)
    for span in spans:
        span.end += (span.kind == "AGENT" and chance.random() < 0.2) * 25 * MINUTE

    with SERVERS[kind]() as server:
        server.clock = clock
        for span in spans:
            arrival = span.end + chance.choice([0, 3, 40, chance.uniform(0, 900), 2000]) * SECOND
            pending_from = span.start if chance.random() < 0.2 else None
            server.add_span(span, arrival, pending_from=pending_from)
            if chance.random() < 0.1:
                server.add_span(span, arrival + chance.uniform(0, 300) * SECOND)

        def misbehave(_):
            clock.advance(seconds=chance.uniform(0, 2))
            if chance.random() < 0.06:
                raise RefusalError(chance.choice([422, 429, 500, 502, 504]), {"Retry-After": 1})

        server.fault = misbehave
        server.page_cap = lambda size: min(size, chance.choice([0, 3, 10, size]))
        reading, end = reading_of(server), clock() + HOUR
        while clock() < end:
            with suppress(SourceError):
                reading.poll(stop_after=chance.choice([None, None, 1, 3]))
            if chance.random() < 0.3:
                reading.restart()
            clock.advance(seconds=chance.choice([30, 60, 60, 200, 1200]))
        server.fault = lambda _: None
        poll_for(reading, 40, every=10)

        clean = reading_of(server)
        clean.poll()
        assert_holds(clean, records)
        assert reading.conversations() == clean.conversations()
