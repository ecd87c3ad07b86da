import json
import os
from datetime import UTC, datetime, timedelta
from threading import Event

import httpx
import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.sample_calls import sample_records
from tests.support.slack_server import links, slack_server
from tests.support.traffic import call, load_into_phoenix
from tests.support.workspace import Workspace
from tracetwin.daemon import once
from tracetwin.daemon.once import run_once
from tracetwin.daemon.service import Daemon
from tracetwin.demo.agent import BAD, GOOD

AIRLINE_SUITE = """
checks:
  - name: look-before-cancelling
    type: ToolCallOrder
    expected_order: [get_reservation_details, cancel_reservation]
    when: called("cancel_reservation")
  - {name: one-booking, type: ToolCallCount, tool_name: book_reservation, max: 1}
  - {name: economy, type: ToolArgsContain, tool_name: book_reservation, required: {cabin: economy},
     when: called("book_reservation")}
  - {name: short-call, type: MaxTurns, max: 9}
  - {name: recovers, type: NoUnrecoveredErrors}
"""
ODD_CHECKS = """
from tracetwin_evaluators import Check, failed

class Odd(Check):
    def evaluate(self, context):
        return failed("\\ud800", signature="\\0" + "".join(f"{n:x}" for n in range(9000)))
"""


@pytest.fixture
def slack():
    with slack_server() as server:
        yield server


def follow_replay_link(workspace, message):
    with Daemon(workspace.config).running():
        return httpx.get(links(message)["Replay"], follow_redirects=True)


def test_a_regression_is_announced_once_with_a_link_that_works(tmp_path, database_url, slack):
    workspace = Workspace(tmp_path, database=database_url, slack={"webhook_url": slack.webhook_url})
    workspace.add(sample_records(GOOD, 150) + sample_records(BAD, 40, seed=1))

    first = workspace.run_once()
    assert (first.conversations, len(slack.messages)) == (190, 1)
    assert 0 < first.cases < first.failed
    assert first.incidents > 0
    assert (workspace.run_once(), len(slack.messages)) == (first, 1)

    page = follow_replay_link(workspace, slack.messages[0])
    assert page.status_code == 200
    assert "file_fnol_claim" in page.text


def test_a_folder_keeps_growing(tmp_path):
    workspace, records = Workspace(tmp_path), sample_records(GOOD, 9)
    workspace.add(records[:3])
    assert workspace.run_once().conversations == 3
    workspace.add(records[3:6])
    workspace.add(records[5:], "later.jsonl")
    assert workspace.run_once().conversations == 9
    assert [judged.sequence for judged in workspace.stored().values()] == [*range(1, 10)]


def test_an_export_that_lists_the_newest_first_settles_in_order_of_time(tmp_path):
    records = sample_records(GOOD, 5, start=datetime.now(UTC) - timedelta(days=1))
    workspace = Workspace(tmp_path)
    workspace.add(reversed(records))
    workspace.run_once()
    assert list(workspace.stored()) == [record["id"] for record in records]


def test_a_bad_line_is_set_aside_and_counted_and_the_rest_go_on(tmp_path):
    workspace, records = Workspace(tmp_path), sample_records(GOOD, 2)
    workspace.add([records[0], {"messages": 7}, records[1]])
    result = tracetwin("run", "--once", "--json", "-c", workspace.path)
    [totals] = json_lines(result)
    assert (result.returncode, totals["conversations"], totals["rejected"]) == (0, 2, 1)
    assert "calls.jsonl:2" in result.stderr


def test_poison_is_stored_or_set_aside_on_both_databases(tmp_path, database_url):
    def saying(name, content, **more):
        return {"id": name, "messages": [{"role": "user", "content": content}], **more}

    workspace = Workspace(tmp_path, database=database_url)
    workspace.add(
        [
            saying("nul\0", "a\0b", metadata={"release": "r\0", "user_id": "\0"}),
            saying("surrogate\ud800", "a\udfffb", metadata={"release": "\ud800"}),
            saying("nan", "hi", metadata={"score": float("nan")}),
            saying("".join(f"{n:x}" for n in range(9000)), "an id too long for an index"),
            saying("huge", "x " * 5_000_000),
            saying("ancient", "hi", started_at="0001-01-01T00:00:00Z"),
            saying("future", "hi", started_at="9999-12-31T23:59:59Z"),
        ]
    )
    with (tmp_path / "traces/calls.jsonl").open("a") as file:
        file.write('{"id": "deep", "messages": ' + "[" * 100_000 + "]" * 100_000 + "}\n")
    workspace.add([saying("healthy", "hello")])
    totals = workspace.run_once()
    assert totals.conversations + totals.rejected == 9
    assert {"healthy", "nan"} <= workspace.stored().keys()


def test_what_a_check_or_a_file_name_says_blocks_nothing(tmp_path, database_url):
    workspace = Workspace(tmp_path, database=database_url)
    (tmp_path / "odd_checks.py").write_text(ODD_CHECKS)
    workspace.suite.write_text("checks: [{name: odd, type: 'odd_checks:Odd'}]")
    workspace.add([call("a"), {"messages": 7}], os.fsdecode(b"caf\xe9.jsonl"))
    totals = workspace.run_once()
    assert (totals.failed, totals.cases, totals.rejected) == (1, 1, 1)


def test_a_source_of_which_nothing_can_be_read_is_an_error_until_something_can(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add([{"transcript": "Hello"}])
    for _ in range(2):
        assert "set aside" in run_once(workspace.config)[1]["source claims"]
    workspace.add([call("a")])
    assert workspace.run_once().conversations == 1
    workspace.add([{"transcript": "Hello"}], "later.jsonl")
    assert "set aside" in run_once(workspace.config)[1]["source claims"]


def test_an_alert_that_was_not_sent_is_an_error_and_a_passing_fault_is_not(
    tmp_path, slack, monkeypatch
):
    workspace = Workspace(tmp_path, slack={"webhook_url": slack.webhook_url})
    workspace.add(sample_records(GOOD, 150) + sample_records(BAD, 40, seed=1))
    slack.refusals += [(503, "down", {})]
    with monkeypatch.context() as patch:
        patch.setattr(once, "_PATIENCE_SECONDS", 0)
        [error] = run_once(workspace.config)[1].values()
    assert ("503" in error, slack.messages) == (True, [])
    workspace.run_once()
    assert len(slack.messages) == 1


def test_a_run_that_was_stopped_does_not_pass_for_a_whole_one(tmp_path):
    stopping = Event()
    stopping.set()
    assert "stopped" in run_once(Workspace(tmp_path).config, stopping=stopping)[1]["run"]


def test_card_numbers_never_reach_the_database(tmp_path):
    workspace = Workspace(tmp_path)
    said = {"role": "user", "content": "My card is 4111 1111 1111 1111."}
    workspace.add([{"id": "pay", "messages": [said]}])
    workspace.run_once()
    assert "4111" not in workspace.stored()["pay"].conversation.steps[0].content


def test_a_source_that_cannot_be_read_exits_with_2_and_stalls_no_other(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add(sample_records(GOOD, 2))
    [good] = workspace.settings["sources"]
    workspace.configure(sources=[good | {"name": "gone", "path": "gone.jsonl"}, good])
    result = tracetwin("run", "--once", "--json", "-c", workspace.path)
    assert (result.returncode, json_lines(result)[0]["conversations"]) == (2, 2)
    assert "gone.jsonl" in result.stderr


def test_airline_trials_through_a_real_phoenix_get_the_verdicts_of_check(
    tmp_path, phoenix_url, shared_data, slack
):
    trials = shared_data / "conversations/airline-trials.jsonl"
    records = [json.loads(line) for line in trials.read_text().splitlines()]
    load_into_phoenix(phoenix_url, "airline-loop", records)
    source = {"type": "phoenix", "url": phoenix_url, "project": "airline-loop"}
    workspace = Workspace(tmp_path, source, slack={"webhook_url": slack.webhook_url})
    workspace.suite.write_text(AIRLINE_SUITE)

    totals = workspace.run_once()
    lines = json_lines(tracetwin("check", trials, "--suite", workspace.suite, "--json"))
    keys = ("check", "outcome", "reason", "step")
    assert {
        name: [[getattr(verdict, key) for key in keys] for verdict in judged.report.verdicts]
        for name, judged in workspace.stored().items()
    } == {line["id"]: [[each[key] for key in keys] for each in line["results"]] for line in lines}
    assert (totals.conversations, totals.incidents, slack.messages) == (104, 0, [])

    too_long = [{"role": role, "content": "Sorry?"} for role in ("user", "assistant")] * 10
    degraded = [{"id": f"degraded-{n}", "messages": too_long} for n in range(30)]
    start = datetime.now(UTC) - timedelta(minutes=10)
    load_into_phoenix(phoenix_url, "airline-loop", degraded, start)
    after = workspace.run_once()
    [message] = slack.messages
    assert "short-call" in json.dumps(message)
    assert "Sorry?" in follow_replay_link(workspace, message).text
    assert (workspace.run_once(), slack.messages) == (after, [message])
