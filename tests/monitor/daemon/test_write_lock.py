"""A check may be slow, so none may run while the database is locked against other writers."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.sample_calls import sample_records
from tests.support.workspace import Workspace
from tracetwin.demo.agent import BAD
from tracetwin_evaluators.check import Check


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add(sample_records(BAD, 5))
    workspace.run_once()
    return workspace


@pytest.fixture
def lock_was_free(workspace, monkeypatch):
    """For each run of any check from now on, whether it could take the write lock at once."""
    attempts, verdict = [], Check.verdict

    def take_the_lock_first(check, *arguments):
        with closing(sqlite3.connect(workspace.folder / "tracetwin.db", timeout=0)) as other:
            try:
                other.execute("BEGIN IMMEDIATE")
                attempts.append(True)
            except sqlite3.OperationalError:
                attempts.append(False)
        return verdict(check, *arguments)

    monkeypatch.setattr(Check, "verdict", take_the_lock_first)
    return attempts


def edit_suite(workspace):
    workspace.suite.write_text("checks: [{type: ForbiddenCall, tool_name: refund}]")


@pytest.mark.parametrize("new_calls", [0, 2])
def test_a_poll_after_a_suite_edit(workspace, lock_was_free, new_calls):
    edit_suite(workspace)
    workspace.add(sample_records(BAD, new_calls, seed=1))
    workspace.run_once()
    assert lock_was_free == [True] * (5 + new_calls)


def test_a_recheck(workspace, lock_was_free, run):
    edit_suite(workspace)
    run("recheck", "-c", workspace.path)
    assert lock_was_free == [True] * 5


def test_an_export_of_cases(workspace, lock_was_free, run):
    run("cases", "export", "-c", workspace.path)
    assert set(lock_was_free) == {True}
