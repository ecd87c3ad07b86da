"""Retention, erasure, rechecks, backups and moves."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import SQLModel, func, select

from tests.support.cli import json_lines, tracetwin
from tests.support.sample_calls import sample_records
from tests.support.traffic import call, phoenix_row, trace_all
from tests.support.workspace import Workspace
from tracetwin.daemon.recheck import recheck_history
from tracetwin.demo.agent import BAD, GOOD
from tracetwin.services.runtime import Runtime
from tracetwin.store.copying import back_up, restore_from
from tracetwin.store.erasure import erase_everywhere
from tracetwin_evaluators.errors import InputError

YESTERDAY = datetime.now(UTC) - timedelta(days=1)
HOLDING_TEXT = (
    "conversation",
    "draft",
    "draft_body",
    "trace",
    "setup",
    "verdict",
    "tool_use",
    "replay_case",
)


@pytest.fixture
def workspace(tmp_path, database_url):
    workspace = Workspace(tmp_path, database=database_url)
    workspace.records = sample_records(GOOD, 40, start=YESTERDAY) + sample_records(BAD, 10, seed=1)
    workspace.add(workspace.records)
    workspace.add(map(phoenix_row, trace_all([call("traced")])), "spans.jsonl")
    assert workspace.run_once().conversations == 51
    return workspace


def expire(workspace, days):
    with workspace.database() as database:
        Runtime(workspace.config, database).apply_retention(datetime.now(UTC) + timedelta(days))
    return workspace.totals()


def rows_in(workspace, tables):
    with workspace.database() as database, database.read() as session:
        counts = (select(func.count()).select_from(SQLModel.metadata.tables[t]) for t in tables)
        return sum(session.exec(count).one() for count in counts)


def read_everything_again(workspace):
    traces = workspace.folder / "traces"
    for file in list(traces.iterdir()):
        lines = file.read_text().splitlines(keepends=True)
        (traces / f"again-{file.name}").write_text("".join(reversed(lines)))
    return workspace.run_once()


def test_retention_keeps_what_cases_need_until_the_maximum_age(workspace):
    before = expire(workspace, days=29)
    assert before.conversations == 51
    after = expire(workspace, days=31)
    assert (after.cases, after.guards) == (before.cases, before.guards)
    assert after.cases + after.guards <= after.conversations < 30
    expire(workspace, days=182)
    assert rows_in(workspace, [*HOLDING_TEXT, "tally"]) == 0
    expire(workspace, days=400)
    assert rows_in(workspace, ["tombstone"]) == 0


def test_what_retention_deleted_is_not_counted_again_but_a_new_turn_is_kept(workspace):
    expire(workspace, days=181)
    assert read_everything_again(workspace).conversations == 0
    resumed = trace_all([call("traced")], start=datetime.now(UTC) - timedelta(minutes=5), salt="2")
    workspace.add(map(phoenix_row, resumed), "spans.jsonl")
    assert workspace.run_once().conversations == 1


def test_retention_gives_the_disk_back(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add(sample_records(GOOD, 600))
    workspace.run_once()
    full = (tmp_path / "tracetwin.db").stat().st_size
    expire(workspace, days=181)
    assert (tmp_path / "tracetwin.db").stat().st_size < full / 3


def test_an_erased_user_is_gone_and_a_backfill_does_not_bring_them_back(workspace):
    failed = next(j for j in workspace.stored().values() if j.conversation.release == BAD)
    user = failed.conversation.user_id
    theirs = {r["id"] for r in workspace.records if r["metadata"]["user_id"] == user}
    result = tracetwin("erase", "--user", user, "--json", "-c", workspace.path)
    assert json_lines(result) == [{"erased": len(theirs)}]
    assert read_everything_again(workspace).conversations == 51 - len(theirs)
    assert not theirs & workspace.stored().keys()
    for file in workspace.folder.glob("tracetwin.db*"):
        assert not any(text.encode() in file.read_bytes() for text in (user, *theirs))


def test_erasing_every_conversation_leaves_no_text_behind(workspace):
    with workspace.database() as database:
        for name in workspace.stored():
            assert erase_everywhere(database, [], None, name, datetime.now(UTC)) == 1
    read_everything_again(workspace)
    assert rows_in(workspace, HOLDING_TEXT) == 0


def test_a_changed_check_is_run_again_over_history(workspace):
    before = workspace.totals()
    workspace.suite.write_text("checks: [{name: short-call, type: MaxTurns, max: 1}]")
    with workspace.database() as database:
        runtime = Runtime(workspace.config, database)
        first, second = (
            recheck_history(runtime, runtime.config.sources[0], lambda _: None) for _ in range(2)
        )
    after = workspace.totals()
    assert (first.rechecked, second.rechecked) == (51, 0)
    assert after.failed == sum(j.conversation.user_turns > 1 for j in workspace.stored().values())
    assert after.failed - before.failed == first.newly_failing - first.newly_passing > 0
    # The settled draft must still open, and take a later turn.
    workspace.add(map(phoenix_row, trace_all([call("traced", 3)])), "spans.jsonl")
    assert workspace.run_once().incidents == before.incidents
    assert workspace.stored()["traced"].conversation.user_turns == 3


def carries_on_in(workspace, url):
    """The copy holds the same, resumes where the original was, and takes new rows."""
    stored, totals = workspace.stored(), workspace.totals()
    workspace.configure(database=url)
    assert (workspace.stored(), workspace.run_once()) == (stored, totals)
    workspace.add(sample_records(BAD, 30, seed=2))
    assert workspace.run_once().conversations == 81


def test_a_backup_restores(workspace):
    backup, url = workspace.folder / "backup.db", f"sqlite:///{workspace.folder}/restored.db"
    rows = back_up(workspace.config.database, backup)
    assert backup.stat().st_mode & 0o077 == 0
    assert restore_from(backup, url) == rows
    carries_on_in(workspace, url)


def test_one_command_moves_to_postgresql(workspace, postgres):
    url = postgres.new_database()
    assert tracetwin("db", "move", url, "-c", workspace.path).returncode == 0
    carries_on_in(workspace, url)


def test_nothing_is_overwritten_by_a_copy(workspace):
    url = workspace.config.database
    back_up(url, workspace.folder / "backup.db")
    with pytest.raises(InputError, match="already exists"):
        back_up(url, workspace.folder / "backup.db")
    with pytest.raises(InputError, match="already holds data"):
        restore_from(workspace.folder / "backup.db", url)
    with pytest.raises(InputError, match=f"^{workspace.suite}: .* not a database"):
        restore_from(workspace.suite, url)
    assert workspace.totals().conversations == 51
