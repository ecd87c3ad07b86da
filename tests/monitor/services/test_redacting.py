"""`db redact`, and what keeps secrets out of replays, reviews and the log."""

from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from tests.support.cli import json_lines, tracetwin
from tests.support.planting import all_in, all_that_is_stored, found_in, plant
from tests.support.servers import wait_for
from tests.support.site import LOOKUP, call, open_site
from tests.support.traffic import phoenix_row, trace_all
from tests.support.workspace import Workspace
from tracetwin.daemon import settle
from tracetwin.privacy.redaction import Redaction
from tracetwin.services.redacting import redact_store
from tracetwin_evaluators.conversation import Message

CALLS = [plant(seed) for seed in range(8)]
SECRETS = [secret for each in CALLS for secret in each.secrets]
CARELESS = """
def build(history=()):
    def respond(text):
        handle(text, look_up=False)
        return "Use walnut77. Your password is walnut77. What is your PIN?"
    return respond
"""


@contextmanager
def no_redaction(monkeypatch):
    with monkeypatch.context() as former:
        for method in ("scrub", "conversation", "prose"):
            former.setattr(Redaction, method, lambda _, value: value)
        former.setattr(Redaction, "listen", lambda *_, **options: None)
        yield


def add_calls(workspace, calls):
    workspace.add([each.record for each in calls[::2]])
    spans = trace_all([each.record for each in calls[1::2]])
    workspace.add(map(phoenix_row, spans), "spans.jsonl")


def review(site, id, note):
    answer = site.post(
        f"/conversations/{id}/reviews", data={"check": LOOKUP, "correct": True, "note": note}
    )
    assert answer.status_code == 303


def test_replays_and_reviews_are_redacted_with_their_call(tmp_path, database_url, monkeypatch):
    old = call(1, "v2")
    asked = [Message("assistant", "Your password?"), Message("user", "kumquat")]
    with open_site(tmp_path, database_url) as site:
        config, database = site.runtime.config, site.runtime.database
        with no_redaction(monkeypatch):
            (id,) = site.settle([replace(old, steps=[*old.steps[:1], *asked, *old.steps[1:]])])
            review(site, id, "kumquat was right")
            replay = site.replay(id, agent="production", from_turn=2, utterance="kumquat")
        before = site.api(f"replays/{replay}")
        assert "kumquat" in str(before)
        assert redact_store(config, database).replays_and_notes == 2
        assert "kumquat" not in all_in(database)
        assert site.api(f"replays/{replay}")["replay"] == before["replay"]
        assert site.get(f"/replays/{replay}").status_code == 200
        assert redact_store(config, database).replays_and_notes == 0


def test_what_a_replay_or_a_reviewer_shows_is_not_stored(tmp_path):
    with open_site(tmp_path, agents={"careless": {"python": "agent:build"}}) as site:
        with (tmp_path / "agent.py").open("a") as agent:
            agent.write(CARELESS)
        (id,) = site.settle([call(1, "v2")])
        review(site, id, "Their PIN is 739104.")
        shown = str(site.api(f"replays/{site.replay(id, agent='careless')}"))
        assert "Use [secret:" in shown
        assert not found_in(all_in(site.runtime.database), ["walnut77", "739104"])


def test_a_call_that_is_being_judged_does_not_bring_its_secrets_back(
    tmp_path, database_url, monkeypatch
):
    workspace = Workspace(tmp_path, database=database_url)
    add_calls(workspace, CALLS)
    with no_redaction(monkeypatch), monkeypatch.context() as unsettled:
        unsettled.setattr(settle.Settler, "settle_page", lambda *_: False)
        workspace.run_once()
    assert found_in(all_that_is_stored(workspace), SECRETS)
    owning = settle.owning

    def redacting_first(runtime, source):
        redact_store(runtime.config, runtime.database)
        return owning(runtime, source)

    monkeypatch.setattr(settle, "owning", redacting_first)
    for _ in range(2):
        workspace.run_once()
    assert len(workspace.stored()) == len(CALLS)
    assert not found_in(all_that_is_stored(workspace), SECRETS)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_it_runs_beside_the_daemon_whose_log_holds_nothing_private(
    tmp_path, database_url, monkeypatch
):
    workspace = Workspace(tmp_path, {"settle": {"idle": "1s"}}, database=database_url)
    add_calls(workspace, CALLS[:4])
    with no_redaction(monkeypatch):
        workspace.run_once()
    with workspace.process():
        add_calls(workspace, CALLS[4:])
        workspace.add([{"password": "kumquat"}, {"messages": [{"role": "kumquat"}]}])
        (done,) = json_lines(tracetwin("db", "redact", "--json", "-c", workspace.path))
        wait_for(lambda: len(workspace.stored()) >= len(CALLS) and "set aside" in workspace.log())
    assert done["conversations"] == sum(bool(each.secrets) for each in CALLS[:4])
    assert not found_in(all_that_is_stored(workspace), [*SECRETS, "kumquat"])
    personal = [value for each in CALLS for value in each.personal]
    assert not found_in(workspace.log(), [*SECRETS, *personal, "kumquat"])
