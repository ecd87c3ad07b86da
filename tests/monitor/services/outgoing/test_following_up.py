"""Every critical failure reaches a person, and stays listed until it is handled."""

import json
import random
from datetime import timedelta
from itertools import chain
from threading import Event

import pytest
from msgspec.structs import replace

from tests.support.monitoring import SAID, forbids
from tests.support.pager_server import KEY
from tests.support.slack_server import links, text_of
from tracetwin.services.incidents import actions
from tracetwin.services.outgoing import paging
from tracetwin.services.rejudging import store_rejudged
from tracetwin.store import critical_failures
from tracetwin.store.critical_failures import FailureFilters
from tracetwin.store.erasure import erase_everywhere
from tracetwin.store.retention import apply_retention
from tracetwin.store.reviews import Review, save_review

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
CHECKS = [forbids("delete", severity="critical"), forbids("refund")]


@pytest.fixture
def claims(claims, pager, pagerduty):
    webhooks = [{"url": pager.webhook_url, "headers": KEY, "severities": "critical"}]
    claims.configure(CHECKS, webhooks=webhooks, pagerduty=pagerduty.settings)
    return claims


def fail(claims, count=1, **fields):
    return claims.settle(list(claims.conversations(count, {"delete": 1, "lookup": 1}, **fields)))


def listed(claims):
    with claims.database.read() as session:
        page = critical_failures.listed(session, FailureFilters(limit=200))
    return [failure.conversation_id for failure in reversed(page.items)]


def batches(pager):
    found = [message for message in pager.messages if message["event"] == "critical_failures"]
    return [[failure["conversation_id"] for failure in each["failures"]] for each in found]


def handle(claims, id, with_earlier=False):
    with claims.database.write() as session:
        actions.handle_failure(session, id, with_earlier, "sam", claims.now)


def test_further_failures_are_batched_to_every_destination_though_acknowledged(
    claims, slack, pager, pagerduty
):
    fail(claims)
    claims.act(actions.acknowledge)
    fail(claims)
    fail(claims)
    claims.wait()
    assert batches(pager) == []
    claims.wait(MINUTE).wait(60 * MINUTE)
    assert (batches(pager), listed(claims)) == ([[102, 103]], [101, 102, 103])
    assert links(slack.messages[0])["Unhandled"].endswith("/critical-failures")
    note = slack.messages[-1]
    assert text_of(note).startswith("claims: 2 new critical failures of no-delete")
    assert note["reply_broadcast"]
    assert links(note)["Conversation 103"].endswith("/conversations/103")
    assert len(pagerduty.pages) == 2
    assert SAID not in json.dumps([slack.messages, pager.messages, pagerduty.messages])

    handle(claims, 2)
    claims.wait()
    assert (len(pagerduty.firing), listed(claims)) == (2, [101, 103])
    handle(claims, 3, with_earlier=True)
    claims.wait()
    assert (len(pagerduty.firing), listed(claims)) == (1, [])


def test_a_failure_outlives_its_incident_and_retention_but_not_erasure(claims, pager):
    fail(claims)
    fail(claims, 5)
    fail(claims, user_id="ada")
    claims.calls(150, lookup=1).calls(1, lookup=1)
    assert all(incident.resolved_at for incident in claims.incidents)
    claims.wait(15 * MINUTE)
    assert list(chain(*batches(pager))) == list(range(102, 108))
    apply_retention(claims.database, DAY, 180 * DAY, claims.now + 40 * DAY, Event())
    erase_everywhere(claims.database, ["claims"], "ada", None, claims.now)
    assert listed(claims) == list(range(101, 107))


def test_what_went_on_and_passed_or_was_marked_wrong_is_dropped_unannounced(claims, pager):
    fail(claims)
    went_on, wrong, rechecked, kept = fail(claims, 4)
    claims.settle([replace(went_on.conversation, steps=went_on.conversation.steps[:1])])
    claims.settle([replace(kept.conversation, steps=kept.conversation.steps * 2)])
    (source,) = claims.config.sources
    with claims.database.write() as session:
        review = Review(wrong.id, "no-delete", False, "", "sam", claims.now)
        save_review(session, "claims", wrong.report.verdicts[0].version, review)
        report = source.suite.run(replace(rechecked.conversation, steps=[]))
        store_rejudged(session, claims.database, source, [(rechecked, report)])
    claims.wait(MINUTE)
    assert (batches(pager), listed(claims)) == ([[kept.id]], [101, kept.id])


def test_history_is_listed_and_pages_nobody(claims, pager):
    claims.review(progress=0.1)
    fail(claims, 2)
    claims.calls(150, lookup=1).wait(60 * MINUTE)
    claims.review(progress=None, last_success_at=claims.now)
    (older,) = claims.conversations(1, {"delete": 1})
    claims.settle([replace(older, ended_at=claims.now - 20 * DAY)])
    claims.wait(60 * MINUTE)
    assert (pager.messages, len(listed(claims))) == ([], 3)


def test_a_shadow_check_lists_nothing(claims):
    claims.configure([forbids("delete", severity="critical", shadow=True)])
    fail(claims, 3)
    assert listed(claims) == []


def test_a_silence_delays_a_batch_and_loses_nothing(claims, pager):
    fail(claims)
    claims.act(actions.silence, until=claims.now + 60 * MINUTE)
    fail(claims)
    claims.wait(30 * MINUTE)
    assert batches(pager) == []
    claims.wait(31 * MINUTE)
    assert batches(pager) == [[102]]


def test_a_failure_is_told_though_its_poll_never_catches_up(claims, pager):
    claims.review(progress=0.5, last_success_at=claims.now)
    fail(claims)
    claims.wait(MINUTE)
    assert pager.messages == []
    claims.wait(15 * MINUTE)
    assert batches(pager) == [[101]]


def test_a_crash_while_a_batch_is_queued_loses_nothing(claims, pager, monkeypatch):
    fail(claims)
    fail(claims)
    with monkeypatch.context() as patch:
        patch.setattr(paging, "enqueue", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            claims.wait(MINUTE)
    claims.wait()
    assert batches(pager) == [[102]]


def test_a_flood_is_paced_and_each_failure_is_told_once_within_a_quarter_of_an_hour(claims, pager):
    claims.configure(slack=None, pagerduty=[])
    chance, failed_at = random.Random(1), {}
    fail(claims)
    for _ in range(14):
        failed_at |= {one.id: claims.now for one in fail(claims, chance.randrange(3))}
        claims.wait(3 * MINUTE)
        told = list(chain(*batches(pager)))
        assert all(id in told or claims.now - at < 15 * MINUTE for id, at in failed_at.items())
    claims.wait(15 * MINUTE)
    assert list(chain(*batches(pager))) == list(failed_at)
    assert len(batches(pager)) <= 6
