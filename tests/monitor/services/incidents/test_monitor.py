from datetime import timedelta

import pytest
import zstandard
from sqlmodel import select

from tests.support.monitoring import SAID, Monitored, forbids
from tracetwin.services.incidents import actions
from tracetwin.store import evidence, incidents
from tracetwin.store.conversations import load
from tracetwin.store.database import Database
from tracetwin.store.tables.incidents import DetectorRow
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.errors import InputError


@pytest.fixture
def claims(database, tmp_path):
    return Monitored(database, tmp_path)


def test_batch_boundaries_make_no_difference(tmp_path):
    def run(size):
        claims = Monitored(Database(f"sqlite:///{tmp_path}/{size}.db"), tmp_path)
        stream = []
        for count, rate, release in (
            (150, 0.05, "1"),
            (40, 0.9, "2"),
            (200, 0.02, "3"),
            (40, 1, "4"),
        ):
            stream += claims.conversations(count, {"refund": rate}, release=release)
        for start in range(0, len(stream), size):
            claims.settle(stream[start : start + size])
        return [incident.model_dump() for incident in claims.incidents]

    assert run(1000) == run(7)
    assert [row["resolution"] is None for row in run(100)] == [False, True]


def test_an_edited_check_gets_a_baseline_from_history_and_does_not_page(claims):
    claims.calls(400, refund=0.02, credit=0.4)
    claims.configure([forbids("refund", tool_name=["refund", "credit"])])
    claims.review().calls(5, refund=0.02, credit=0.4)
    assert claims.incidents == []
    (incident,) = claims.calls(50, credit=1).incidents
    assert incident.before.total > 390
    assert incident.before.value == pytest.approx(0.41, abs=0.06)


@pytest.mark.parametrize("severity", ["warning", "critical"])
@pytest.mark.parametrize(
    "edit",
    [{"tool_name": ["refund", "credit"]}, {"name": "new"}, {"name": "new", "tool_name": "refund*"}],
)
def test_an_incident_outlasts_an_edit_while_its_conversations_fail(claims, edit, severity):
    claims.configure([forbids("refund", severity=severity)])
    before = claims.calls(200).calls(100, refund=0.4, credit=0.1).incidents
    claims.configure([forbids("refund", severity=severity) | edit])
    after = claims.calls(30, refund=0.4).incidents
    assert (
        [(each.id, each.status) for each in after] == [(each.id, "open") for each in before] != []
    )
    with claims.database.read() as session:
        for incident in after:
            listed = sum(group.count for group in evidence.failure_groups(session, incident))
            assert (incident.subject, incident.after.hits) == (
                edit.get("name", "no-refund"),
                listed,
            )
    assert {each.resolution for each in claims.calls(150).incidents} == {"recovered"}


@pytest.mark.parametrize("checks", [[forbids("refund", tool_name="credit")], [forbids("delete")]])
def test_one_whose_check_is_gone_or_no_longer_fails_is_closed_and_not_resolved(claims, checks):
    claims.calls(200).calls(100, refund=0.4).configure(checks)
    assert [incident.status for incident in claims.review().incidents] == ["closed"]


def test_what_came_and_went_between_two_runs_is_news_and_older_trouble_is_not(claims):
    claims.review(progress=0.0).calls(200).calls(40, refund=0.9).calls(100)
    claims.review(progress=None, last_success_at=claims.now).review(progress=0.0)
    claims.configure(webhooks=[{"url": "http://127.0.0.1:1"}])
    claims.calls(40, refund=0.9).calls(100).review(progress=None)
    assert [(each.status, bool(each.announced_at)) for each in claims.incidents] == [
        ("resolved", False),
        ("resolved", True),
    ]


def test_a_check_for_one_release_may_stop_applying(claims):
    claims.configure([forbids("refund", release="1")])
    assert claims.calls(100).calls(200, release="2").incidents == []


def test_an_accepted_rate_is_the_new_baseline(claims):
    claims.calls(200, refund=0.02).calls(200, refund=0.4).act(actions.accept)
    assert [incident.status for incident in claims.calls(300, refund=0.4).incidents] == ["accepted"]
    assert claims.calls(60, refund=1).incidents[1].before.value == pytest.approx(0.4, abs=0.06)
    for incident_id, cause in ((1, "already accepted"), (9, "no incident 9")):
        with pytest.raises(InputError, match=cause):
            claims.act(actions.accept, incident_id)


def test_and_stays_so_when_the_check_is_edited(claims):
    claims.calls(400, refund=0.02).calls(60, refund=0.5).act(actions.accept)
    claims.configure([forbids("refund", tool_name=["refund", "credit"])])
    assert [incident.status for incident in claims.calls(100, refund=0.5).incidents] == ["accepted"]


def test_history_that_is_read_during_an_incident_is_not_listed_under_it(claims):
    claims.calls(100).calls(30, refund=0.9)
    claims.now -= timedelta(days=9)
    (incident,) = claims.calls(20, refund=1).incidents
    with claims.database.read() as session:
        assert sum(evidence.failure_counts(session, incident).values()) == incident.after.hits <= 30


def test_failures_are_grouped_with_a_few_examples_of_the_suspect(claims):
    claims.configure([forbids("refund", tool_name=["refund", "credit"])])
    old, new = (Setup([Prompt(f"Today is the {n}th. {text}")]) for n, text in ((4, "A"), (5, "B")))
    claims.settle(list(claims.conversations(100, {"credit": 0.05}, setup=old)))
    claims.settle(list(claims.conversations(1000, {"refund": 0.9, "credit": 0.3}, setup=new)))
    (incident,) = claims.incidents
    assert [suspect.dimension for suspect in incident.suspects] == ["prompt"]
    with claims.database.read() as session:
        common, rare = evidence.failure_groups(session, incident)
        assert ("refund" in common.signature, "credit" in rare.signature) == (True, True)
        assert common.share > 0.9
        assert [one.report.passed for one in load(session, common.examples)] == [False] * 3
        assert evidence.best_example(session, incident) == (common.examples[0], None)
        assert evidence.prompt_change(session, incident, common.examples[0])
        assert incidents.needed_conversations(session) == {*common.examples, *rare.examples}


def test_a_source_that_stays_broken_opens_an_incident_until_it_is_read(claims):
    claims.review(error="Phoenix answered 401", failing_since=claims.now)
    assert claims.review(timedelta(minutes=9)).incidents == []
    (incident,) = claims.review(timedelta(minutes=1)).incidents
    assert (incident.kind, incident.detail) == ("source_broken", "Phoenix answered 401")
    assert claims.review(error=None, failing_since=None).incidents[0].status == "resolved"


def test_traces_that_stop_in_a_busy_hour_open_an_incident_until_they_resume(claims):
    claims.now += timedelta(days=1)
    claims.calls(900, every=timedelta(minutes=2))
    assert claims.review(timedelta(minutes=30)).incidents == []
    # A reader that is behind has not seen a silence.
    assert claims.review(timedelta(hours=1), watermark=claims.now).incidents == []
    assert [incident.kind for incident in claims.review(watermark=claims.now).incidents] == [
        "silence"
    ]
    assert claims.calls(1).review().incidents[0].status == "resolved"


def test_a_fixed_limit_on_silence_needs_no_history(claims):
    claims.configure(source={"detection": {"max_silence": "1h"}})
    assert claims.calls(1).review(timedelta(minutes=59)).incidents == []
    assert claims.review(timedelta(minutes=2)).incidents[0].kind == "silence"


def test_pruning_spares_what_is_open(claims):
    claims.calls(100).calls(20, refund=1, delete=1).calls(100, delete=1)
    with claims.database.write() as session:
        incidents.prune(session, claims.now + timedelta(seconds=1))
    assert [incident.subject for incident in claims.incidents] == ["no-delete"]


def test_the_state_holds_no_user_id_label_or_text(claims):
    private = {"user_id": "+15550100", "tags": ["ada@example.com"], "metadata": {"tenant": "Acme"}}
    claims.settle(list(claims.conversations(30, {"refund": 1}, **private)))
    with claims.database.read() as session:
        state = zstandard.decompress(session.exec(select(DetectorRow.state)).one()).decode()
    assert "no-refund" in state
    assert not [text for text in ("15550100", "ada@", "Acme", SAID, "call-") if text in state]
