"""A source that hangs or is mostly set aside, and a database that freezes."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from select import select

import httpx
import pytest

from tests.support.sample_calls import sample_records
from tests.support.servers import wait_for
from tests.support.site import Site, open_site, text_of
from tests.support.slack_server import slack_server
from tests.support.workspace import Workspace
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.once import run_once
from tracetwin.daemon.poll import Poller
from tracetwin.daemon.service import Daemon
from tracetwin.demo.agent import GOOD
from tracetwin.services.runtime import Runtime
from tracetwin.web import probes

UP = 'tracetwin_source_up{source="claims"}'
BAD_LINE = {"transcript": "Hello"}


@contextmanager
def listening(handle):
    """A loopback port. `handle` gets each connection, and an event that says when to stop."""
    stop = threading.Event()

    def serve(connection):
        with connection, suppress(OSError):
            handle(connection, stop)

    def accept():
        with listener:
            while not stop.is_set():
                if select([listener], [], [], 0.05)[0]:
                    threading.Thread(target=serve, args=listener.accept()[:1]).start()

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=accept).start()
    try:
        yield listener.getsockname()[1], stop
    finally:
        stop.set()


def drip(connection, stop):
    connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not stop.wait(0.05):
        connection.sendall(b".")


@pytest.fixture
def dripping(tmp_path, monkeypatch):
    monkeypatch.setattr("tracetwin_connectors.http.RETRY_PAUSES", ())
    with listening(drip) as (port, stop), slack_server() as slack:
        source = {"type": "phoenix", "url": f"http://127.0.0.1:{port}", "project": "p"}
        source["detection"] = {"max_outage": "200ms"}
        yield Workspace(tmp_path, source, slack={"webhook_url": slack.webhook_url}), slack, stop


def test_a_vendor_that_drips_for_ever_pages_while_the_poll_hangs(dripping):
    workspace, slack, stop = dripping
    with Daemon(workspace.config).running():
        assert "a poll is hanging" in str(wait_for(lambda: slack.messages))
        [source] = httpx.get(f"{workspace.url}/api/v1/overview", timeout=60).json()["sources"]
        stop.set()
    assert source["health"] == "unreadable"


def test_a_single_run_pages_while_its_poll_hangs(dripping):
    workspace, slack, stop = dripping
    with ThreadPoolExecutor() as threads:
        run = threads.submit(run_once, workspace.config)
        try:
            assert "a poll is hanging" in str(wait_for(lambda: slack.messages))
        finally:
            stop.set()
    assert "source claims" in run.result()[1]


class Followed(Clock):
    """A file source, polled on a clock that the test moves."""

    def __init__(self, workspace, database):
        self.time, self.workspace = datetime.now(UTC), workspace
        config = workspace.config
        self.site = Site(Runtime(config, database))
        self.poller = Poller(self.site.runtime, config, config.sources[0], self)

    def now(self):
        return self.time

    def poll(self, records=(), minutes=0):
        """The health in the API, whether the metric is up, and the open incidents."""
        self.workspace.add(records)
        self.time += timedelta(minutes=minutes)
        self.poller.poll()
        overview = self.site.api("overview")
        kinds = [incident["kind"] for incident in overview["incidents"]]
        return overview["sources"][0]["health"], f"{UP} 1" in self.site.get("/metrics").text, kinds


@pytest.fixture
def followed(tmp_path):
    workspace = Workspace(tmp_path)
    with workspace.database() as database:
        followed = Followed(workspace, database)
        with closing(followed.poller):
            yield followed


def test_new_lines_that_are_all_set_aside_page_until_good_ones_come(followed):
    good = sample_records(GOOD, 90)
    assert followed.poll(good[:30]) == ("healthy", True, [])
    assert followed.poll([BAD_LINE]) == ("healthy", True, [])
    assert followed.poll(minutes=60) == ("healthy", True, [])
    assert followed.poll([BAD_LINE] * 2) == ("lossy", True, [])
    for _ in range(5):
        state = followed.poll([BAD_LINE])
    assert state == ("rejecting", False, [])
    assert followed.poll(minutes=10) == ("rejecting", False, ["source_broken"])
    assert "of the latest input was set aside" in followed.site.api("incidents/1")["detail"]
    assert followed.poll(good[30:]) == ("healthy", True, [])


@pytest.mark.parametrize("spans_a_line", [0, 30])
def test_the_overview_opens_with_400_bad_lines_of_440(followed, spans_a_line):
    def export(trace):
        times = {"startTimeUnixNano": "1" + "0" * 18, "endTimeUnixNano": "1" + "0" * 18}
        ids = [{"traceId": f"{trace:032x}", "spanId": f"{n + 1:016x}"} for n in range(spans_a_line)]
        spans = [each | times | {"name": "step"} for each in ids]
        return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}

    good = [export(n + 1) for n in range(40)] if spans_a_line else sample_records(GOOD, 40)
    assert followed.poll([BAD_LINE] * 400 + good) == ("rejecting", False, [])
    opening = "Source Health Details claims Most input set aside About 91% of the latest input"
    assert f"30 days {opening}" in text_of(followed.site.get("/"))


def test_a_frozen_postgresql_is_not_ready_and_ties_up_one_thread(tmp_path, postgres, monkeypatch):
    flowing = threading.Event()
    flowing.set()

    def relay(client, stop):
        with socket.create_connection(("127.0.0.1", postgres.port)) as server:
            other = {client: server, server: client}
            while flowing.wait() and not stop.is_set():
                for end in select(list(other), [], [], 0.05)[0]:
                    if not (flowing.wait() and (data := end.recv(65536))):
                        return
                    other[end].sendall(data)

    monkeypatch.setattr(probes, "PATIENCE_SECONDS", 0.5)
    with listening(relay) as (port, _):
        url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        with open_site(tmp_path, url) as site, site.client:
            wait_for(lambda: site.get("/-/ready").is_success)
            flowing.clear()
            try:
                assert site.get("/-/ready").status_code == 503
                threads = set(threading.enumerate())
                assert {site.get("/-/ready").status_code for _ in range(20)} == {503}
                assert set(threading.enumerate()) <= threads
                assert site.get("/-/healthy").is_success
            finally:
                flowing.set()
            wait_for(lambda: site.get("/-/ready").is_success)
