"""The running daemon: signals, reloads, and the faults it must ride out."""

import json
import resource
import signal
from datetime import UTC, datetime, timedelta
from threading import Event
from types import SimpleNamespace

import httpx
import pytest

from tests.support.cli import tracetwin
from tests.support.databases import postgres_server
from tests.support.sample_calls import sample_records
from tests.support.servers import answers, wait_for
from tests.support.slack_server import slack_server
from tests.support.workspace import Workspace
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.service import Daemon
from tracetwin.demo.agent import BAD, GOOD
from tracetwin.services.outgoing import writeback
from tracetwin.store.outbox import enqueue
from tracetwin_connectors.files.source import FileReader

RELOADED = "tracetwin_config_last_reload_successful"


def wait_for_conversations(workspace, count):
    wait_for(lambda: workspace.totals().conversations == count, what=f"{count} conversations")


def test_it_stops_on_sigterm_resumes_where_it_was_and_logs_no_secret_or_text(tmp_path):
    with slack_server() as slack:
        workspace = Workspace(tmp_path, slack={"webhook_url": slack.webhook_url})
        workspace.add(sample_records(GOOD, 150))
        with workspace.process() as process:
            wait_for_conversations(workspace, 150)
            second = tracetwin("run", "-c", workspace.path)
        assert process.returncode == 0
        assert second.returncode == 2
        assert "already running" in second.stderr

        workspace.add(sample_records(BAD, 40, seed=1))
        slack.down = True
        with workspace.process():
            wait_for(lambda: slack.requests)
            assert workspace.metric("tracetwin_conversations_total") == 40
            slack.down = False
            wait_for(lambda: slack.messages)
    messages = [json.loads(line)["message"] for line in workspace.log().splitlines()]
    assert messages.count("started") == 2
    assert not any(text in workspace.log() for text in ("hook-secret", "POL-", "rear-ended"))


def test_sighup_reloads(tmp_path):
    workspace = Workspace(tmp_path)
    with workspace.process() as process:
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in workspace.log())
        assert answers(f"{workspace.url}/-/ready")


def test_a_changed_file_is_reloaded_and_a_bad_one_keeps_the_old_suite(tmp_path):
    workspace, records = Workspace(tmp_path), sample_records(GOOD, 2)
    with Daemon(workspace.config).running() as runtime:
        workspace.suite.write_text("checks: [{name: typo, type: MaxTurnz}]")
        assert "suite.yaml:1" in wait_for(lambda: runtime.problems.get("reload"))
        assert workspace.metric(RELOADED) == 0
        workspace.add(records[:1])
        wait_for(lambda: workspace.metric("tracetwin_conversations_total") == 1)

        workspace.suite.write_text("checks: [{name: new, type: MaxTurns, max: 3}]")
        wait_for(lambda: workspace.metric(RELOADED) == 1)
        workspace.add(records[1:])
        wait_for_conversations(workspace, 2)

        workspace.configure(database="sqlite:///other.db")
        assert "only with a restart" in wait_for(lambda: runtime.problems.get("reload"))
    workspace.configure(database="sqlite:///tracetwin.db")
    assert [len(judged.report.verdicts) for judged in workspace.stored().values()] == [4, 1]


def test_a_reload_ends_a_removed_sources_incidents_and_closes_its_reader(tmp_path, monkeypatch):
    closed = []
    monkeypatch.setattr(FileReader, "close", lambda reader: closed.append(reader))
    with slack_server() as slack:
        workspace = Workspace(tmp_path, slack={"webhook_url": slack.webhook_url})
        workspace.add(sample_records(GOOD, 150) + sample_records(BAD, 40, seed=1))
        [source] = workspace.settings["sources"]
        daemon = Daemon(workspace.config)
        with daemon.running():
            wait_for(lambda: slack.messages)
            workspace.configure(sources=[source | {"name": "other", "since": "2999-01-01"}])
            daemon.reload_wanted.set()
            wait_for(lambda: "no longer monitored" in json.dumps(slack.messages))
            wait_for(lambda: closed)


def test_a_vendor_that_hangs_on_a_write_delays_no_alert(tmp_path, monkeypatch):
    entered, released = Event(), Event()

    def hang(payload):
        entered.set()
        released.wait()

    monkeypatch.setattr(writeback, "channels", lambda *_: {"scores:*": SimpleNamespace(send=hang)})
    with slack_server() as slack:
        workspace = Workspace(tmp_path, slack={"webhook_url": slack.webhook_url})
        with workspace.database() as database, database.write() as session:
            enqueue(session, "scores:claims", {}, datetime.now(UTC))
        with Daemon(workspace.config).running():
            try:
                wait_for(entered.is_set)
                workspace.add(sample_records(GOOD, 150) + sample_records(BAD, 40, seed=1))
                wait_for(lambda: slack.messages)
            finally:
                released.set()


def test_it_rides_out_a_database_outage(tmp_path, postgres):
    # A server of its own, since the other tests share theirs.
    with postgres_server() as server:
        workspace = Workspace(tmp_path, database=server.new_database(), heartbeat="200ms")
        with Daemon(workspace.config).running():
            server.stop()
            workspace.add(sample_records(GOOD, 5))
            wait_for(lambda: httpx.get(f"{workspace.url}/-/ready").status_code == 503)
            assert answers(f"{workspace.url}/-/healthy")
            assert workspace.metric("tracetwin_job_failures_total") > 0
            server.start()
            wait_for(lambda: answers(f"{workspace.url}/-/ready"))
            wait_for(lambda: workspace.metric("tracetwin_conversations_total") == 5)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
def test_it_rides_out_a_full_disk(tmp_path):
    workspace = Workspace(tmp_path, heartbeat="200ms")
    with workspace.process() as process:
        # No file can be written beyond its first byte, as on a disk with no room.
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        workspace.add(sample_records(GOOD, 20))
        wait_for(lambda: httpx.get(f"{workspace.url}/-/ready").status_code == 503)
        assert workspace.metric("tracetwin_job_failures_total") > 0
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        wait_for(lambda: workspace.metric("tracetwin_conversations_total") == 20)
        wait_for(lambda: answers(f"{workspace.url}/-/ready"))
    assert workspace.totals().conversations == 20


def test_a_clock_that_jumps_a_year_either_way_loses_nothing(tmp_path, monkeypatch):
    workspace, records = Workspace(tmp_path), sample_records(GOOD, 90)
    workspace.add(records[:30])
    with Daemon(workspace.config).running():
        wait_for_conversations(workspace, 30)
        for jumps, days in enumerate((365, -365), 1):
            shift = timedelta(days)
            monkeypatch.setattr(Clock, "now", lambda _, shift=shift: datetime.now(UTC) + shift)
            series = 'tracetwin_job_failures_total{task="clock"}'
            wait_for(lambda series=series, jumps=jumps: workspace.metric(series) == jumps)
            workspace.add(records[30 * jumps :][:30])
            wait_for_conversations(workspace, 30 + 30 * jumps)


def test_an_address_in_use_is_refused_clearly(tmp_path):
    first = Workspace(tmp_path / "first")
    second = Workspace(tmp_path / "second", listen=first.settings["listen"])
    with Daemon(first.config).running():
        result = tracetwin("run", "-c", second.path)
    assert result.returncode == 2
    assert "can't listen on 127.0.0.1" in result.stderr
