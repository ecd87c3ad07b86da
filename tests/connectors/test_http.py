import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from tests.support.langfuse_server import SECRET_KEY, LangfuseServer
from tests.support.reading import SERVERS, Clock, NoWaiting, Reading
from tests.support.servers import free_port
from tests.support.traffic import call
from tests.support.vendor_server import RefusalError
from tracetwin_connectors import http
from tracetwin_connectors.polling import scan
from tracetwin_connectors.source import SourceError


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(http, "RETRY_PAUSES", (0, 0))
    with LangfuseServer() as server:
        yield server


def refuse(server, *refusals):
    """The next requests for observations."""
    waiting = list(refusals)

    def fault(request):
        if waiting and "observations" in request.path:
            raise waiting.pop(0)

    server.fault = fault


def test_a_429_pauses_the_account_for_as_long_as_it_says(server):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)
    refuse(server, *(RefusalError(429, {"Retry-After": after}) for after in (7, "soon", date)))
    reading = Reading(server.source())
    reading.poll()
    assert reading.budget.pauses == [7, 15, pytest.approx(45, abs=15)]


def test_a_long_pause_ends_the_poll(server):
    refuse(server, RefusalError(429, {"Retry-After": 10**9}))
    with pytest.raises(SourceError, match="429 Too Many Requests") as error:
        Reading(server.source()).poll()
    assert error.value.retry_after == 3600


def test_a_failure_is_tried_three_times(server):
    refuse(server, RefusalError(502), RefusalError(503))
    Reading(server.source()).poll()
    refuse(server, *[RefusalError(500)] * 3)
    with pytest.raises(SourceError, match="500 Internal Server Error"):
        Reading(server.source()).poll()


def test_errors_name_the_cause_and_no_secret(server):
    with pytest.raises(SourceError, match=r"401 Unauthorized .* check the keys") as error:
        Reading(server.source() | {"secret_key": "sk-revoked"}).reader.describe()
    assert "Basic" not in str(error.value)
    with pytest.raises(SourceError, match=r"can't reach Langfuse at .*refused") as error:
        Reading(server.source() | {"url": f"http://127.0.0.1:{free_port()}"}).poll()
    assert SECRET_KEY not in str(error.value)
    server.answer = lambda request: b"<html>Sign in</html>"
    with pytest.raises(SourceError, match="not JSON; check the URL"):
        Reading(server.source()).poll()


def test_a_server_that_hangs_becomes_an_error(server, monkeypatch):
    monkeypatch.setattr(http, "_TIMEOUT", httpx.Timeout(30, read=0.05))
    monkeypatch.setattr(scan, "_PATIENCE_SECONDS", 0)
    released = threading.Event()
    server.fault = lambda request: "observations" in request.path and released.wait()
    with pytest.raises(SourceError, match="took too long"):
        Reading(server.source()).poll()
    released.set()


def test_the_default_pace_leaves_room_on_the_free_plan(monkeypatch):
    clock, turns = Clock(), []
    monkeypatch.setattr(http.time, "monotonic", lambda: clock().timestamp())
    monkeypatch.setattr(http.time, "sleep", lambda seconds: clock.advance(seconds=seconds))
    budget = http.LocalBudget()
    keys = {"type": "langfuse", "url": "http://127.0.0.1:1", "secret_key": "s"}
    apis = [Reading(keys | {"public_key": key}, budget=budget).reader.api for key in "ab"]
    start = clock()
    while clock() - start < timedelta(minutes=1):
        turns.append(apis[len(turns) % 2].wait_for_turn())
    assert 20 <= len(turns) <= 26


@pytest.mark.parametrize("kind", SERVERS)
def test_a_description_says_what_answered_and_whether_it_has_traffic(kind):
    with SERVERS[kind]() as server:
        reader = Reading(server.source(), budget=NoWaiting()).reader
        assert reader.describe().endswith("has no span from the last 30 days")
        server.add([call("old")], datetime.now(UTC) - timedelta(days=3))
        assert reader.describe().endswith("but none in the last day")
        server.add([call("new")])
        assert reader.describe().endswith("has spans from the last day")
        assert f"{server.version} at {server.url}" in reader.describe()


@pytest.mark.parametrize(("options", "pace"), [({}, 60), ({"requests_per_minute": 20}, 20)])
def test_traffic_beyond_the_free_plan_raises_the_default_pace_until_a_429(server, options, pace):
    server.clock = clock = Clock()
    records = [call(f"c{n}", 10) for n in range(80)]
    server.add(records, clock() - timedelta(minutes=4), timedelta(seconds=6))
    reading, paces = Reading(server.source() | options, clock), []
    for minute in range(6):
        refuse(server, *[RefusalError(429)] * (minute == 4))
        reading.poll()
        paces.append(reading.reader.api.per_minute)
        clock.advance(minutes=1)
    assert paces == [20, 20, pace, pace, 20, 20]
