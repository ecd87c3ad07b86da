"""One page for each cause, on PagerDuty and on plain webhooks."""

import json
from datetime import timedelta
from threading import Event

import pytest
from sqlmodel import delete

from tests.support.monitoring import forbids
from tests.support.pager_server import KEY, ROUTING_KEY
from tracetwin.store.alerts import alerted_sources
from tracetwin.store.outbox import count_given_up
from tracetwin.store.retention import apply_retention
from tracetwin.store.tables.alerts import AlertRow

HOUR = timedelta(hours=1)


@pytest.fixture
def database_url(tmp_path):
    """One kind is enough here: test_following_up.py runs the same queries on both."""
    return f"sqlite:///{tmp_path}/tracetwin.db"


@pytest.fixture
def claims(claims, pager, pagerduty):
    webhooks = [{"url": pager.webhook_url, "headers": KEY}]
    claims.configure(webhooks=webhooks, pagerduty=pagerduty.settings)
    return claims


def events(pager):
    return [(message["event"], message["id"]) for message in pager.messages]


def posts(slack):
    return [message for message in slack.messages if "thread_ts" not in message]


def test_a_cause_that_trips_ten_checks_is_one_page_until_all_recover(
    claims, slack, pager, pagerduty
):
    rates = {f"t{n}": 1 - n / 12 for n in range(10)}
    claims.configure([forbids(tool) for tool in rates])
    claims.calls(100, lookup=1)
    for _ in range(10):
        claims.calls(6, "2", timedelta(minutes=2), lookup=1, **rates).deliver()
    times = [incident.announced_at for incident in claims.incidents]
    assert max(times) - min(times) > timedelta(minutes=15)
    assert (len(claims.incidents), len(posts(slack)), len(pagerduty.pages)) == (10, 1, 1)

    claims.calls(200, "2", lookup=1, t0=1).deliver()
    assert sum(incident.resolved_at is None for incident in claims.incidents) == 1
    assert len(pagerduty.firing) == 1
    claims.calls(200, "3", lookup=1).deliver()
    assert pagerduty.firing == {}
    first, *updates, last = events(pager)
    assert (first[0], set(updates), last) == (
        "opened",
        {("updated", first[1])},
        ("resolved", first[1]),
    )
    assert len(pager.messages[-1]["incidents"]) == 10


def test_an_unrelated_break_is_another_page_with_its_own_end(claims, pagerduty):
    claims.calls(200, "2", refund=1, lookup=1).calls(20, "3", refund=1, delete=1, lookup=1)
    claims.calls(200, "3", refund=1, lookup=1).deliver()
    assert len(pagerduty.pages) == 2
    (firing,) = pagerduty.firing.values()
    assert firing["payload"]["summary"] == "claims: no-refund is failing more often"
    assert firing["links"][0]["href"].endswith("/incidents/1/replay")


def test_a_critical_check_that_rises_is_one_cause(claims, slack, pager):
    claims.configure([forbids("delete", severity="critical")])
    claims.calls(1, "2", delete=1, lookup=1).calls(20, "2", HOUR / 10, delete=1, lookup=1).deliver()
    assert [incident.kind for incident in claims.incidents] == ["critical", "failure_rate"]
    assert [event for event, _ in events(pager)] == ["opened", "updated", "critical_failures"]
    assert len(posts(slack)) == 1


def test_a_rise_long_after_the_first_critical_failure_is_news(claims, pager):
    claims.configure([forbids("refund", severity="critical")])
    claims.calls(200, refund=0.05, lookup=1).review(HOUR)
    claims.calls(30, "2", refund=0.9, lookup=1).deliver()
    assert [id for event, id in events(pager) if event == "opened"] == [1, 2]


def test_a_graver_incident_does_not_hide_in_a_milder_page(claims, pagerduty):
    claims.configure([forbids("refund"), forbids("delete", severity="critical")])
    claims.calls(20, "2", refund=1, lookup=1).calls(1, "2", refund=1, delete=1, lookup=1).deliver()
    assert [page["payload"]["severity"] for page in pagerduty.pages] == ["warning", "critical"]


def test_a_page_is_resolved_though_its_entry_was_named_and_narrowed(claims, pagerduty):
    claims.calls(20, refund=1, lookup=1).deliver()
    claims.configure(pagerduty=pagerduty.settings | {"name": "ops", "severities": "critical"})
    claims.calls(200, lookup=1).deliver()
    assert (len(pagerduty.pages), pagerduty.firing) == (1, {})


def test_only_the_alerts_of_a_removed_pager_are_forgotten(claims):
    claims.calls(20, refund=1, lookup=1)
    for removed, left in [({"webhooks": []}, {"claims"}), ({"pagerduty": []}, set())]:
        claims.configure(**removed)
        claims.deliver()
        apply_retention(claims.database, HOUR, HOUR, claims.now + 2 * HOUR, Event())
        with claims.database.read() as session:
            assert alerted_sources(session) == left


def test_an_incident_from_before_the_upgrade_is_resolved_and_not_sent_again(claims, pager):
    claims.calls(20, refund=1, lookup=1).deliver()
    with claims.database.write() as session:
        session.exec(delete(AlertRow))
    claims.review(HOUR).calls(200, lookup=1).deliver()
    assert events(pager) == [("opened", 1), ("resolved", 1)]


@pytest.mark.parametrize("wrong", ["short", "f" * 32])
def test_a_page_waits_for_a_wrong_routing_key_to_be_corrected(claims, pagerduty, caplog, wrong):
    claims.configure(pagerduty=pagerduty.settings | {"routing_key": wrong})
    claims.calls(20, refund=1, lookup=1).deliver()
    claims.configure(pagerduty=pagerduty.settings)
    pagerduty.refusals.append((429, "", {}))
    claims.deliver(HOUR)
    assert pagerduty.pages == []
    claims.deliver(HOUR)
    with claims.database.read() as session:
        assert (len(pagerduty.pages), count_given_up(session)) == (1, 0)
    logged = json.dumps([vars(record) for record in caplog.records], default=str)
    assert "doesn't know the key" in logged
    assert ROUTING_KEY not in logged
