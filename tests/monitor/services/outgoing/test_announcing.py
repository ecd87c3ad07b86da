import json
import re
from datetime import timedelta
from urllib.parse import quote

import pytest
from rich.console import Console

from tests.support.monitoring import SAID, forbids
from tests.support.pager_server import KEY, Pager
from tests.support.slack_server import links, slack_server, text_of, texts
from tracetwin.demo import terminal
from tracetwin.services.incidents import actions
from tracetwin.services.incidents.monitor import close_removed_sources
from tracetwin.services.outgoing.announcing import post_incident_verdict, post_replay_result
from tracetwin.store.outbox import prune

HOUR = timedelta(hours=1)


def parents(slack):
    return [message for message in slack.messages if "thread_ts" not in message]


def replies(slack):
    return [text_of(message) for message in slack.messages if "thread_ts" in message]


def test_the_message_says_what_broke_since_when_how_badly_and_in_which_release(claims, slack):
    claims.configure(slack={"webhook_url": slack.webhook_url}, public_url="https://tt.example")
    claims.calls(30, "2.0", refund=1, lookup=1, url="https://vendor.example/s?a=1&b=2").deliver()
    claims.calls(30, "2.0", refund=1, lookup=1).review(5 * HOUR).deliver()
    (message,) = slack.messages
    text = text_of(message)
    for part in (
        "no-refund is failing more",
        "2027-03-01 00:01 UTC",
        "95% interval",
        "release 2.0",
    ):
        assert part in text
    assert SAID not in json.dumps(message)
    assert links(message) == {
        "Replay": "https://tt.example/incidents/1/replay",
        "Incident": "https://tt.example/incidents/1",
        "Trace": "https://vendor.example/s?a=1&b=2",
    }
    assert terminal.links(message) == links(message)

    claims.calls(150, "2.1", lookup=1).deliver()
    assert ["has recovered" in text_of(message) for message in slack.messages] == [False, True]


def test_an_incidents_whole_life_is_in_one_thread(claims, slack):
    claims.calls(30, "2", refund=1, lookup=1).deliver()
    claims.review(5 * HOUR).act(actions.acknowledge).review(5 * HOUR)
    with claims.database.write() as session:
        prune(session, claims.now, claims.now)
        post_replay_result(
            session, claims.config, "claims", "no-refund", 7, "next", "fixed", claims.now
        )
    claims.calls(150, "3", lookup=1).deliver()
    (parent,) = parents(slack)
    assert text_of(parent).startswith("Resolved: claims: no-refund")
    acknowledged, replayed, recovered = replies(slack)[-3:]
    assert "acknowledged by sam" in acknowledged
    assert "against next: fixed" in replayed
    assert "/replays/7" in replayed
    assert "has recovered" in recovered
    assert slack.messages[-1]["reply_broadcast"]


def test_a_mild_incident_does_not_mask_a_severe_one(claims, slack):
    claims.calls(300, refund=0.3, lookup=1).act(actions.acknowledge)
    claims.calls(100, refund=1, lookup=1).deliver()
    assert [incident.status for incident in claims.incidents] == ["open"]
    assert [reply.startswith("Much worse") for reply in replies(slack)] == [False, True]
    assert slack.messages[-1]["reply_broadcast"]


def test_reminders_come_until_it_is_acknowledged(claims, slack):
    claims.calls(30, refund=1, lookup=1).review(3 * HOUR).review(2 * HOUR).review(HOUR)
    claims.act(actions.acknowledge).review(9 * HOUR).deliver()
    assert [reply.startswith("Still open") for reply in replies(slack)] == [True, False]


@pytest.mark.parametrize("is_sent_between", [False, True])
def test_checks_that_break_together_share_a_message(claims, slack, is_sent_between):
    while not claims.incidents:
        claims.calls(1, "2", refund=1, delete=0.3, lookup=1)
    assert len(claims.incidents) == 1
    if is_sent_between:
        claims.deliver()
    claims.calls(60, "2", refund=1, delete=0.3, lookup=1).deliver()
    (parent,) = parents(slack)
    assert "no-refund is failing" in text_of(parent)
    assert "no-delete is failing" in text_of(parent)
    assert len(replies(slack)) == is_sent_between


def test_a_webhook_hears_of_a_check_that_joins_a_message_already_sent(claims, slack):
    claims.configure(slack={"webhook_url": slack.webhook_url})
    while not claims.incidents:
        claims.calls(1, "2", refund=1, delete=0.3, lookup=1)
    claims.deliver()
    claims.calls(60, "2", refund=1, delete=0.3, lookup=1).deliver()
    _, second = slack.messages
    assert text_of(second).startswith("Also: claims: no-delete is failing")
    assert links(second)["Replay"].endswith("/incidents/2/replay")


def test_a_removed_sources_incidents_end_and_reopen_if_it_returns_unmended(claims, slack):
    claims.calls(30, refund=1, lookup=1).configure(source={"name": "renamed"})
    with claims.database.write() as session:
        close_removed_sources(session, claims.config, claims.now)
    claims.deliver()
    (reply,) = replies(slack)
    assert "no longer monitored" in reply
    assert "recovered" not in reply
    claims.configure(source={"name": "claims"})
    claims.calls(30, refund=1, lookup=1)
    assert [incident.status for incident in claims.incidents] == ["closed", "open"]


def test_an_unrelated_break_gets_a_message_of_its_own(claims, slack):
    claims.calls(200, "2", refund=1, lookup=1).calls(
        20, "3", refund=1, delete=1, lookup=1
    ).deliver()
    assert len(parents(slack)) == 2


def test_a_backfill_announces_only_what_is_still_open_when_it_has_caught_up(claims, slack):
    claims.review(progress=0.1)
    claims.calls(30, refund=1, lookup=1).calls(200, lookup=1).calls(30, delete=1, lookup=1)
    assert claims.review().deliver() == 0
    claims.review(progress=None).review().deliver()
    (message,) = slack.messages
    assert ("no-delete" in text_of(message), "no-refund" in text_of(message)) == (True, False)
    assert [incident.status for incident in claims.incidents] == ["resolved", "open"]


def test_a_fresh_critical_failure_pages_even_if_a_hundred_passes_follow_at_once(claims, slack):
    claims.configure([forbids("delete", severity="critical")])
    claims.review(progress=0, last_success_at=claims.now)
    claims.calls(1, delete=1, lookup=1).calls(150, lookup=1).review(progress=None).deliver()
    (parent,) = parents(slack)
    assert "no-delete failed, and is critical" in text_of(parent)
    assert "Seen in release\n1" in text_of(parent)


def test_a_shadow_check_is_recorded_and_pages_only_once_promoted(claims, slack):
    claims.configure([forbids("refund", shadow=True)])
    assert claims.calls(30, refund=1, lookup=1).deliver() == 0
    assert [incident.shadow for incident in claims.incidents] == [True]
    claims.configure([forbids("refund")])
    assert claims.review().deliver() == 1


def test_a_silence_covers_the_checks_next_incident_until_it_ends(claims, slack):
    claims.calls(30, refund=1, lookup=1).act(actions.silence, until=claims.now + HOUR)
    claims.calls(200, lookup=1).calls(30, refund=1, lookup=1).deliver()
    assert (len(claims.incidents), len(parents(slack))) == (2, 1)
    claims.review(HOUR).deliver()
    assert len(parents(slack)) == 2


def test_a_silenced_incident_sends_no_notes_but_its_page_is_resolved(claims, slack, pagerduty):
    claims.configure(pagerduty=pagerduty.settings)
    claims.calls(30, refund=1, lookup=1).act(actions.silence, until=claims.now + HOUR)
    with claims.database.write() as session:
        post_replay_result(
            session, claims.config, "claims", "no-refund", 7, "next", "fixed", claims.now
        )
        post_incident_verdict(session, claims.config, 1, "next", "fixed", claims.now)
    claims.calls(200, lookup=1).deliver()
    assert ["was silenced until" in reply for reply in replies(slack)] == [True]
    assert text_of(slack.messages[0]).startswith("Resolved: ")
    assert (len(pagerduty.pages), pagerduty.firing) == (1, {})


def test_a_later_incident_shows_the_silence_that_holds_it_back_and_can_lift_it(claims, slack):
    until = claims.now + HOUR
    claims.calls(30, refund=1, lookup=1).act(actions.silence, until=until)
    claims.calls(200, lookup=1).calls(30, refund=1, lookup=1)
    assert claims.incidents[1].silenced_until == until
    claims.act(actions.silence, 2, until=None).review().deliver()
    assert len(parents(slack)) == 2


@pytest.mark.parametrize("is_archived", [True, False])
def test_a_thread_follows_its_route_to_another_channel_and_blocks_nothing(
    claims, slack, is_archived
):
    claims.calls(200, "2", refund=1, lookup=1).deliver()
    slack.archived = {"C001"} if is_archived else set()
    claims.act(actions.acknowledge).calls(20, "3", refund=1, delete=1, lookup=1)
    if is_archived:
        assert claims.deliver() == 0
    claims.configure(slack=slack.bot | {"channel": "#pager"})
    claims.deliver(HOUR)
    acknowledged, opened = (text_of(each) for each in slack.messages if each["channel"] == "C002")
    assert "acknowledged by sam" in acknowledged
    assert "no-delete is failing" in opened


def test_a_reply_that_its_thread_refuses_is_posted_on_its_own(claims, slack):
    claims.calls(30, refund=1, lookup=1).deliver()
    slack.refusals.append((200, {"ok": False, "error": "restricted_action_thread_locked"}, {}))
    claims.act(actions.acknowledge).deliver()
    assert "acknowledged by sam" in text_of(parents(slack)[1])


def test_an_open_incident_is_announced_when_a_destination_is_added(claims, slack):
    claims.configure(slack=None)
    claims.calls(30, refund=1, lookup=1).configure(slack=slack.bot)
    assert claims.review().deliver() == 1


def test_routes_go_by_source_and_severity(claims, slack):
    routes = [
        {"sources": "claims", "severities": "critical", "channel": "#pager"},
        {"severities": "info"},
    ]
    checks = [
        forbids("refund"),
        forbids("delete", severity="critical"),
        forbids("x", severity="info"),
    ]
    claims.configure(checks, slack=slack.bot | {"routes": routes})
    claims.calls(30, refund=1, delete=1, x=1, lookup=1).deliver()
    posted = {message["channel"]: text_of(message).splitlines()[0] for message in slack.messages}
    assert posted == {
        "C001": "claims: no-refund is failing more often",
        "C002": "claims: no-delete failed, and is critical (and 1 more)",
    }
    takers = [each for each in claims.config.destinations if each.matches("billing", "critical")]
    assert [route.channel for route in takers] == ["#alerts"]


def test_names_from_traces_stay_text_and_within_slacks_limits(claims, slack):
    name = "<!channel> <https://x.example|click> @here \x1b[2J" + "&" * 3000
    tools = [f"t{n}" for n in range(40)]
    claims.configure([forbids(tool) for tool in tools])
    claims.calls(100, lookup=1, **{name: 1}).review(progress=0)
    claims.calls(60, name, url="https://v.example/a|b> <!here>", **dict.fromkeys(tools, 1))
    claims.review(progress=None).deliver()
    (message,) = slack.messages
    assert "release &lt;!channel&gt;" in text_of(message)
    assert "<!" not in json.dumps(message)
    assert "@here" not in message["text"]
    assert not [t for t in texts(message) if t["type"] == "mrkdwn" and "@here" in t["text"]]
    assert (message["unfurl_links"], message["unfurl_media"]) == (False, False)
    console = Console(width=200, record=True)
    console.print(terminal.render(message))
    assert "release <!channel> <https://x.example|click> @here \\x1b[2J" in console.export_text()


def test_a_webhook_hears_of_openings_and_resolutions_that_it_matches(claims):
    with slack_server(Pager) as pager:
        webhook = {"url": pager.webhook_url, "headers": KEY}
        claims.configure(webhooks=[webhook, webhook | {"severities": "critical"}])
        claims.calls(20, "2", refund=1, lookup=1).calls(100, "3", lookup=1).deliver()
    opened, resolved = pager.messages
    assert (opened["event"], resolved["event"], resolved["id"]) == ("opened", "resolved", 1)
    assert (opened["check"], opened["suspects"][0]["value"]) == ("no-refund", "2")
    assert opened["links"]["replay"].endswith("/incidents/1/replay")


@pytest.mark.parametrize("session", ["+14155550187", "whatsapp:4155550187", "ada@mail.example"])
def test_a_session_id_that_is_the_callers_stays_out_of_the_trace_link(claims, slack, session):
    url = f"https://vendor.example/sessions/{quote(session, safe='')}"
    claims.settle(list(claims.conversations(100, {"refund": 1}, url=url, session_id=session)))
    claims.deliver()
    assert re.search(r"/conversations/\d+$", links(slack.messages[0])["Trace"])
    assert not re.search("5550187|mail.example", json.dumps(slack.messages))
