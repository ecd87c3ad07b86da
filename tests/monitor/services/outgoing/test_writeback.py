import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.reading import SERVERS, NoWaiting
from tests.support.traffic import call, langfuse_row, langsmith_row, trace_all
from tests.support.vendor_server import RefusalError
from tracetwin.config import load_config
from tracetwin.daemon.once import run_once
from tracetwin.services.outgoing import writeback
from tracetwin.services.outgoing.outbox import deliver
from tracetwin.store.database import Database
from tracetwin_connectors import http

SUITE = """
checks:
  - {name: short, type: MaxTurns, max: 2}
  - {name: trial, type: MaxTurns, max: 1, shadow: true}
  - {name: skipped, type: MaxTurns, max: 1, when: called("never")}
"""
EMAIL = "zoe.muller@mail.test"


@pytest.fixture(params=["langfuse", "langsmith"])
def server(request, monkeypatch):
    monkeypatch.setattr(http, "RETRY_PAUSES", ())
    with SERVERS[request.param]() as server:
        yield server


def configure(folder, server, **options):
    (folder / "suite.yaml").write_text(SUITE)
    source = {"name": "claims", "suite": "suite.yaml", "requests_per_minute": 60_000}
    source |= server.source() | {"cases": {"guards": 0}} | options
    (folder / "tracetwin.yaml").write_text(json.dumps({"sources": [source]}))
    return load_config(folder / "tracetwin.yaml")


def scores(server):
    if hasattr(server, "feedback"):
        assert not server.upgraded_traces
        return sorted((score["key"], score["score"]) for score in server.attached_feedback())
    return sorted((score["name"], score["value"]) for score in server.attached_scores())


def examples(server):
    return list((server.examples if hasattr(server, "feedback") else server.items).values())


def is_write(request):
    return request.method != "GET" and not request.path.endswith("/query")


def test_nothing_is_written_by_default(tmp_path, server):
    server.add([call("a", 3)])
    assert run_once(configure(tmp_path, server))[0].conversations == 1
    assert not any(map(is_write, server.requests))


def test_a_changed_verdict_replaces_its_score_and_a_case_leaves_pseudonymised(tmp_path, server):
    config = configure(tmp_path, server, write_back={"scores": True, "dataset": "cases"})
    record = call("a", 4)
    record["messages"][1]["content"] = f"My address is {EMAIL}."
    spans = trace_all([record], datetime.now(UTC) - timedelta(minutes=5))
    for turns, score in ((slice(8), 1), (slice(8, 12), 0), (slice(12, 16), 0)):
        for span in spans[turns]:
            server.add_span(span, span.end)
        assert run_once(config)[1] == {}
        assert scores(server) == [("short", score)]
        assert len(examples(server)) == 1 - score

    assert "lookup_policy" in json.dumps(examples(server))
    sent = b"".join(request.body for request in server.requests if is_write(request)).decode()
    assert EMAIL not in sent
    assert spans[0].trace_id not in json.dumps(examples(server))


def test_a_case_that_would_not_be_the_same_is_not_written_back(tmp_path, server):
    configure(tmp_path, server, write_back={"scores": True, "dataset": "cases"})
    check = {"name": "short", "type": "Rule", "require": '!caller_said("555.01")'}
    (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [check]}))
    record = call("a", 2)
    record["messages"][1]["content"] = "Call me on (415) 555-0187."
    for span in trace_all([record], datetime.now(UTC) - timedelta(minutes=5)):
        server.add_span(span, span.end)
    run_once(load_config(tmp_path / "tracetwin.yaml"))
    assert (scores(server), examples(server)) == ([("short", 0)], [])


def test_a_score_goes_when_its_verdict_becomes_a_skip(tmp_path, server):
    configure(tmp_path, server, write_back={"scores": True})
    check = {"name": "short", "type": "MaxTurns", "max": 1, "when": "turns < 2"}
    (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [check]}))
    config = load_config(tmp_path / "tracetwin.yaml")
    spans = trace_all([call("a", 2)], datetime.now(UTC) - timedelta(minutes=5))
    for turn, expected in ((spans[:4], [1]), (spans[4:], [])):
        for span in turn:
            server.add_span(span, span.end)
        assert run_once(config)[1] == {}
        assert [value for _, value in scores(server) if value is not None] == expected


@pytest.mark.parametrize(
    ("kind", "key", "target"),
    [
        ("langfuse", None, "sessionId"),
        ("langfuse", "thread_id", "traceId"),
        ("langsmith", "thread_id", "feedback_thread_id"),
        ("langsmith", "conversation.id", "run_id"),
        ("langsmith 0.15", "thread_id", "run_id"),
    ],
)
def test_a_score_goes_on_a_session_only_if_the_vendor_has_it(tmp_path, kind, key, target):
    with SERVERS[kind]() as server:
        for span in trace_all([call("a/1", 3)], datetime.now(UTC) - timedelta(minutes=5)):
            named = {"metadata": {key: "a/1"}}
            if kind != "langfuse":
                server.add_row(langsmith_row(span) | {"extra": named}, span.end)
            else:
                unknown = named | {"sessionId": ""} if key else {}
                server.add_row(langfuse_row(span) | unknown, span.end)
        run_once(configure(tmp_path, server, write_back={"scores": True}))
        assert scores(server) == [("short", 0)]
        [score] = (server.scores if kind == "langfuse" else server.feedback).values()
        assert target in score


def test_a_spent_quota_of_deletions_holds_up_neither_reading_nor_other_scores(tmp_path):
    with SERVERS["langfuse"]() as server:
        server.deletions_left = 0
        configure(tmp_path, server, write_back={"scores": True})
        check = {"name": "short", "type": "MaxTurns", "max": 1, "when": "turns < 2"}
        (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [check]}))
        config = load_config(tmp_path / "tracetwin.yaml")
        spans = trace_all([call("a", 2), call("b", 1)], datetime.now(UTC) - timedelta(minutes=5))
        of_a = [span for span in spans if langfuse_row(span)["sessionId"] == "a"]
        for arrived in (of_a[:4], of_a[4:], [span for span in spans if span not in of_a]):
            for span in arrived:
                server.add_span(span, span.end)
            problems = run_once(config)[1]
        assert list(problems) == ["channel retractions:claims"]
        assert [request.status for request in server.requests if request.method == "DELETE"] == [
            429
        ]
        assert {score["sessionId"] for score in server.attached_scores()} == {"a", "b"}


def test_writes_wait_out_an_outage(tmp_path, server):
    def outage(request):
        if is_write(request):
            raise RefusalError(503)

    config = configure(tmp_path, server, write_back={"scores": True, "dataset": "cases"})
    server.add([call("a"), call("b", 3)])
    server.fault = outage
    run_once(config)
    assert (scores(server), examples(server)) == ([], [])

    server.fault = lambda request: None
    database = Database(config.database)
    channels = writeback.channels(config, database, NoWaiting())
    assert deliver(database, channels, datetime.now(UTC) + timedelta(minutes=2)) == 2
    assert (scores(server), len(examples(server))) == ([("short", 0), ("short", 1)], 1)
    database.close()
