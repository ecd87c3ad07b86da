"""Erasure, as the command does it."""

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.traffic import call, phoenix_row, trace_all
from tests.support.workspace import Workspace
from tracetwin.store import audit


def undated(id, user="ada"):
    messages = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]
    return {"id": id, "metadata": {"user_id": user}, "messages": messages}


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add([undated("call one"), undated("2", "bo"), undated("three", "cy")])
    workspace.add(map(phoenix_row, trace_all([call("traced")])), "spans.jsonl")
    assert workspace.run_once().conversations == 4
    return workspace


def erase(workspace, *options):
    return tracetwin("erase", *options, "-c", workspace.path)


def test_what_was_erased_stays_so_when_its_source_is_renamed(workspace):
    trace_id = workspace.stored()["traced"].conversation.trace_ids[0]
    assert erase(workspace, "--conversation", trace_id, "--user", "ada").returncode == 0
    workspace.configure(sources=[workspace.settings["sources"][0] | {"name": "renamed"}])
    workspace.run_once()
    assert workspace.stored("renamed").keys() == {"2", "three"}


def test_a_users_erasure_leaves_another_sources_call_of_the_same_id(workspace):
    [claims] = workspace.settings["sources"]
    erase(workspace, "--user", "ada")
    workspace.add([undated("call one", "di")], "../billing.jsonl")
    workspace.configure(sources=[claims, claims | {"name": "billing", "path": "billing.jsonl"}])
    workspace.run_once()
    assert workspace.stored("billing").keys() == {"call one"}


def test_a_users_later_calls_are_kept_though_they_have_no_time(workspace):
    workspace.add([undated("not read yet")])
    assert json_lines(erase(workspace, "--user", " ada ", "--json")) == [{"erased": 1}]
    workspace.add([undated("later")])
    workspace.run_once()
    assert workspace.stored().keys() == {"2", "three", "traced", "later"}


def test_it_never_reassures_when_nothing_matched(workspace):
    stored = workspace.stored()
    missed = erase(workspace, "--conversation", "callone")
    assert (missed.returncode, missed.stdout) == (1, "")
    assert "NOTHING WAS ERASED" in missed.stderr
    number = stored["call one"].id
    assert str(number) not in stored
    for given in (number, f"http://127.0.0.1:8470/conversations/{number}?check=a#step-1"):
        refused = erase(workspace, "--conversation", given)
        assert refused.returncode == 2
        assert "--conversation 'call one'" in refused.stderr
    assert workspace.stored().keys() == stored.keys()
    for given in ("call one\n", "2"):
        assert erase(workspace, "--conversation", given).returncode == 0
    assert workspace.stored().keys() == {"three", "traced"}


def test_erasures_and_backups_are_audited_without_the_ids(workspace, monkeypatch):
    monkeypatch.setenv("USER", "on-call")
    number = workspace.stored()["three"].id
    erase(workspace, "--user", "cy")
    tracetwin("db", "backup", workspace.folder / "copy.db", "-c", workspace.path)
    with workspace.database() as database, database.read() as session:
        entries = audit.entries(session, audit.AuditFilters(user="on-call")).items
    assert [(entry.action, entry.target, entry.source) for entry in reversed(entries)] == [
        ("erase", f"conversation {number}", "claims"),
        ("erase", "a user", None),
        ("export", "the database", None),
    ]


@pytest.mark.parametrize(
    ("user", "as_spans"), [("078-05-1120", False), ("77190342", False), ("cust-77190342", True)]
)
def test_a_user_whose_id_is_a_secret_is_erased(tmp_path, user, as_spans):
    workspace, record = Workspace(tmp_path), undated("one", user)
    record["messages"][0]["content"] = "My bank account number is 77190342."
    rows = [phoenix_row(span) for span in trace_all([record])]
    for row in rows:
        row["attributes"]["user.id"] = user
    workspace.add(rows if as_spans else [record])
    workspace.add([undated("other", "cust-1")], "others.jsonl")
    workspace.run_once()
    assert "[secret:" in workspace.stored()["one"].conversation.user_id
    assert json_lines(erase(workspace, "--user", user, "--json")) == [{"erased": 1}]
    workspace.add(rows if as_spans else [record], "again.jsonl")
    workspace.run_once()
    assert workspace.stored().keys() == {"other"}
