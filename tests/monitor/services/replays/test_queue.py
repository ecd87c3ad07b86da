import json
import os
import signal
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from dbos import DBOSClient
from sqlmodel import delete, inspect, select, text

from tests.support.cli import json_lines, tracetwin
from tests.support.replaying import CHECK, SUITE, TOOLS, recording
from tests.support.servers import running, wait_for
from tests.support.slack_server import links, slack_server, text_of
from tracetwin.config import load_config
from tracetwin.replay.runs.results import CaseResult
from tracetwin.services.incidents.monitor import review
from tracetwin.services.outgoing.outbox import alert_channels, deliver
from tracetwin.services.replays import queue
from tracetwin.services.replays.worker import MAX_TRIES
from tracetwin.services.runtime import Runtime
from tracetwin.store.cases import make_case
from tracetwin.store.copying import back_up, restore_from
from tracetwin.store.database import Database
from tracetwin.store.packing import unpack
from tracetwin.store.replays import latest_replays
from tracetwin.store.settling import store_settled
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin.store.tables.sources import ReplicaRow
from tracetwin_evaluators.errors import InputError

AGENTS = """
import os, time
print("It is POL-1234.")
open("worker", "a").write(f"{os.getppid()} ")

def good():
    return handle

def bad():
    return lambda text: handle(text, look_up=False)

def held():
    def respond(text):
        while "POL" in text and not os.path.exists("go"):
            time.sleep(0.02)
        return handle(text)
    return respond
"""
OTHER_REPLICA = """
import time
from tracetwin.config import load_config
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
config = load_config("tracetwin.yaml")
Runtime(config, Database(config.database), "other").replays.submit(1, "held")
time.sleep(600)
"""
OWN_CHECK = """
from tracetwin_evaluators import Check, failed

class Never(Check):
    def evaluate(self, context):
        return failed("it never passes")
"""
sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def start(tmp_path, database, database_url):
    """Starts a replica whose store holds three failing cases."""
    (tmp_path / "agent.py").write_text(TOOLS + AGENTS)
    (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [CHECK]}))
    (tmp_path / "calls").mkdir()
    calls = [recording(f"call-{n}", looks_up=n == 3) for n in range(4)]
    with database.write() as session:
        judged = [(call, SUITE.run(call)) for call in calls]
        for settled in store_settled(session, database, "claims", judged, datetime.now(UTC))[0][:3]:
            make_case(session, settled.id, datetime.now(UTC))

    def start(slack=None, database=database, **replay):
        agents = {name: {"python": f"agent:{name}"} for name in ("good", "bad", "held", "gone")}
        source = {"name": "claims", "type": "file", "path": "calls", "suite": "suite.yaml"}
        config = {
            "database": database_url,
            "sources": [source | {"agents": agents}],
            "replay": replay,
            "slack": slack,
        }
        (tmp_path / "tracetwin.yaml").write_text(json.dumps(config))
        runtime = Runtime(load_config(tmp_path / "tracetwin.yaml"), database)
        stack.callback(runtime.replays.stop)
        return runtime

    with ExitStack() as stack:
        yield start


def rows(database):
    with database.read() as session:
        return session.exec(select(ReplayRow).order_by("id")).all()


def statuses(database):
    return [row.status for row in rows(database)]


def drain(runtime):
    runtime.replays.drain(runtime.stopping)


def runs(folder):
    """How often an agent was started."""
    return len((folder / "worker").read_text().split())


def worker_pid(folder):
    return int((folder / "worker").read_text().split()[-1])


def is_held(database):
    return [(row.status, row.turns) for row in rows(database)] == [("running", 2)]


def test_replays_are_run_stored_and_counted(start, database, capfd):
    runtime = start()
    for agent in ("bad", "good", None, "gone"):
        runtime.replays.submit(1, agent)
    drain(runtime)
    bad, good, recheck, broken = rows(database)
    assert (bad.status, good.status, recheck.status) == ("reproduced", "fixed", "rechecked")
    assert list(unpack(good.result, CaseResult).worst_attempt.sources) == [3, 4]
    assert "nothing was replayed" in unpack(recheck.result, CaseResult).reason
    assert (broken.status, "has no attribute 'gone'" in broken.error) == ("error", True)
    runtime.replays.stop()
    assert b'{source="claims",status="fixed"} 1.0' in runtime.metrics.render()
    assert "POL-1234" not in "".join(capfd.readouterr())


def test_a_fix_takes_fourteen_new_runs_each_time_and_a_pinned_replay_is_none(start, database):
    queue = (runtime := start()).replays
    for _ in range(2):
        queue.submit(1, "good")
    queue.submit_once([queue.request(1, "good", from_step=0)])
    queue.submit_once([queue.request(1, "good", locate=True)])
    drain(runtime)
    *whole, pinned, refused = rows(database)
    results = [unpack(row.result, CaseResult) for row in whole]
    assert len({attempt.seed for result in results for attempt in result.attempts}) == 28
    assert "failed 0 of 14; under 20%" in results[0].reason
    assert (pinned.status, unpack(pinned.result, CaseResult).steps[0].step) == ("inconclusive", 1)
    assert (refused.status, "no `history` parameter" in refused.error) == ("error", True)
    with database.read() as session:
        assert [row.id for row in latest_replays(session, [1])] == [whole[-1].id]


@sqlite_only
def test_a_result_is_posted_once_to_the_thread_of_its_incident(start, database):
    with slack_server() as slack:
        runtime, now = start(slack=slack.bot), datetime.now(UTC)
        config = runtime.config
        with database.write() as session:
            about = {"source": "claims", "kind": "failure_rate", "subject": CHECK["name"]}
            times = dict.fromkeys(("began_at", "opened_at", "updated_at"), now)
            counts = {"began_sequence": 1, "opened_sequence": 3, "after_hits": 3, "after_total": 4}
            session.add(IncidentRow(**about, **times, **counts))
        with database.write() as session:
            review(session, config, config.sources[0], now)
        runtime.replays.submit(1, "good")
        drain(runtime)
        while deliver(
            database, alert_channels(database, config), now := now + timedelta(minutes=1)
        ):
            pass
    _, reply = slack.messages
    assert reply["thread_ts"]
    assert "against good: fixed" in text_of(reply)
    assert links(reply)["Replay"].endswith("/replays/1")


@sqlite_only
def test_a_stored_case_replays_from_the_command_line(start, tmp_path):
    start()
    result = tracetwin("replay", 1, "--agent", "bad", "--json", cwd=tmp_path)
    assert (result.returncode, json_lines(result)[0]["status"]) == (1, "reproduced")


@sqlite_only
def test_dbos_holds_no_text_keeps_no_history_and_leaves_when_idle(
    start, database, dbos, tmp_path, monkeypatch
):
    runtime = start()
    runtime.replays.tend(datetime.now(UTC))
    assert not inspect(database.engine).has_table("workflow_status")
    runtime.replays.submit(1, "held", from_turn=2, utterance="POL-1234, said Ines")
    [workflow] = dbos.list_workflows()
    assert not any(workflow.input.values())
    (tmp_path / "go").touch()
    assert dbos.retrieve_workflow(workflow.workflow_id).get_result(polling_interval_sec=0.1) is None
    wait_for(lambda: runtime.replays.tend(datetime.now(UTC)) or not dbos.list_workflows())
    monkeypatch.setattr(queue, "IDLE_SECONDS", 0)
    runtime.replays.tend(datetime.now(UTC))
    with pytest.raises(ProcessLookupError):
        os.kill(worker_pid(tmp_path), 0)


def test_a_worker_that_dies_is_reported_and_replaced(start, database, tmp_path):
    runtime = start()
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    os.kill(worker_pid(tmp_path), signal.SIGKILL)
    with pytest.raises(ChildProcessError):
        drain(runtime)
    (tmp_path / "go").touch()
    drain(runtime)
    assert (statuses(database), runs(tmp_path)) == (["fixed"], 2)


@sqlite_only
def test_replays_follow_the_daemons_config_and_not_its_files(start, database, tmp_path):
    def outcome():
        runtime.replays.submit(1, "good")
        drain(runtime)
        return rows(database)[-1]

    runtime, suite = start(), tmp_path / "suite.yaml"
    suite.write_text("checks: [")
    assert outcome().status == "fixed"
    (tmp_path / "own.py").write_text(OWN_CHECK)
    suite.write_text(json.dumps({"checks": [CHECK, {"type": "own:Never"}]}))
    runtime.config = load_config(runtime.config.path)
    (tmp_path / "own.py").write_text("def (")
    assert outcome().status == "failed"


@sqlite_only
def test_progress_shows_and_a_stopped_replay_is_resumed(start, database, dbos, tmp_path):
    runtime = start()
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    runtime.replays.stop()
    assert statuses(database) == ["queued"]
    [workflow] = dbos.list_workflows()
    assert workflow.recovery_attempts == (workflow.status == "PENDING")  # The stop used up no try.
    with pytest.raises(InputError, match="stopping"):
        runtime.replays.submit(1, "good")
    (tmp_path / "go").touch()
    drain(start())
    assert statuses(database) == ["fixed"]


def test_a_dead_replicas_replay_is_taken_over_and_a_live_ones_is_not(start, database, tmp_path):
    def other_is_alive_for(time):
        with database.write() as session:
            session.merge(ReplicaRow(name="other", alive_until=database.now(session) + time))

    runtime = start()
    other_is_alive_for(timedelta(hours=1))
    with running([sys.executable, "-c", OTHER_REPLICA], cwd=tmp_path) as other:
        wait_for(lambda: is_held(database))
        held_by = worker_pid(tmp_path)
        runtime.replays.submit(2, None)
        wait_for(lambda: rows(database)[1].status == "rechecked")
        assert (rows(database)[0].status, runs(tmp_path)) == ("running", 1)
        os.kill(held_by, signal.SIGKILL)
        other.kill()
    (tmp_path / "go").touch()
    other_is_alive_for(timedelta(seconds=-1))
    drain(runtime)
    assert (statuses(database), runs(tmp_path)) == (["fixed", "rechecked"], 2)


@sqlite_only
def test_a_hung_agent_frees_its_place_in_the_queue(start, database):
    runtime = start(turn_timeout=2, parallel=1)
    runtime.replays.submit(1, "held")
    runtime.replays.submit(1, None)
    drain(runtime)
    assert statuses(database) == ["failed", "rechecked"]


@sqlite_only
def test_a_replay_that_keeps_killing_its_worker_is_given_up(start, database, tmp_path):
    runtime = start()
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    with database.write() as session:  # To save the time of four more workers.
        session.exec(text(f"UPDATE workflow_status SET recovery_attempts = {MAX_TRIES}"))
    os.kill(worker_pid(tmp_path), signal.SIGKILL)
    with pytest.raises(ChildProcessError):
        drain(runtime)
    drain(runtime)
    assert ("cut short" in rows(database)[0].error, runs(tmp_path)) == (True, 1)


@sqlite_only
def test_a_replay_that_breaks_is_tried_again(start, database, tmp_path, capfd):
    with database.write() as session:
        session.exec(text("ALTER TABLE setup RENAME TO hidden"))
    runtime = start()
    runtime.replays.submit(1, "good")
    wait_for(lambda: "replay broke" in capfd.readouterr().err)
    with database.write() as session:
        session.exec(text("ALTER TABLE hidden RENAME TO setup"))
    drain(runtime)
    assert (statuses(database), runs(tmp_path)) == (["fixed"], 1)


def test_unfinished_replays_are_run_after_a_restore(start, database, database_url, tmp_path):
    runtime = start(parallel=1)
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    runtime.replays.submit(2, "good")
    back_up(runtime.config.database, tmp_path / "backup.db")
    runtime.replays.stop()
    restore_from(tmp_path / "backup.db", url := f"sqlite:///{tmp_path / 'restored.db'}")
    (tmp_path / "go").touch()
    drain(start(database=(restored := Database(url))))
    assert (statuses(restored), runs(tmp_path)) == (["fixed", "fixed"], 3)
    restored.close()


def test_replays_carried_over_with_no_workflow_are_run(start, database, tmp_path):
    about = {"source": "claims", "case_id": 1, "agent": "good", "created_at": datetime.now(UTC)}
    with database.write() as session:
        session.add_all(ReplayRow(**about, status=status) for status in (*OPEN, "failed"))
    drain(start())
    assert (statuses(database), runs(tmp_path)) == (["fixed", "fixed", "failed"], 2)


@sqlite_only
def test_a_replay_erased_while_it_runs_stores_nothing(start, database, dbos, tmp_path):
    runtime = start()
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    with database.write() as session:
        session.exec(delete(ConversationRow))
    (tmp_path / "go").touch()
    wait_for(lambda: runtime.replays.tend(datetime.now(UTC)) or not dbos.list_workflows())
    assert rows(database) == []


def test_new_cases_are_replayed_once_each_within_the_budget(start, database):
    runtime, now = start(automatic={"agent": "bad", "per_day": 2}), datetime.now(UTC)
    for hours, expected in ((0, 2), (1, 2), (25, 3), (50, 3)):
        runtime.replays.tend(now + timedelta(hours=hours))
        assert len(rows(database)) == expected
    drain(runtime)
    assert {(row.case_id, row.status) for row in rows(database)} == {
        (n, "reproduced") for n in (1, 2, 3)
    }
    with database.write() as session:
        session.exec(delete(ConversationRow))
    assert rows(database) == []


@sqlite_only
@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ((99, "good"), "no case 99"),
        ((1, "god"), 'did you mean "good"'),
        ((1, "good", 3), "from 1 to 2"),
        ((1, "good", 1, "a\0"), "should be text"),
    ],
)
def test_a_bad_request_is_refused_and_not_stored(start, database, request_, cause):
    with pytest.raises(InputError, match=cause):
        start().replays.submit(*request_)
    assert not [row for row in rows(database) if row.status in OPEN]


def test_an_accepted_request_is_with_dbos_and_what_dbos_cancels_is_not_run(
    start, database, dbos, tmp_path
):
    runtime = start(parallel=1)
    runtime.replays.submit(1, "held")
    wait_for(lambda: is_held(database))
    runtime.replays.submit(1, "good")
    [waiting] = dbos.list_workflows(status="ENQUEUED")
    dbos.cancel_workflow(waiting.workflow_id)
    (tmp_path / "go").touch()
    drain(runtime)
    assert statuses(database) == ["fixed", "error"]


@pytest.fixture
def dbos(database):
    url = database.url.render_as_string(hide_password=False)
    client = DBOSClient(system_database_url=url, lazy=True)
    yield client
    client.destroy()
