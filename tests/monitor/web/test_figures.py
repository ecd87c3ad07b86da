"""Each figure equals the list that it links to, and an incident's page claims only what is so."""

import random
import re
from datetime import UTC, datetime, timedelta
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import pytest
from sqlmodel import delete

from tests.support.site import text_of
from tests.support.slack_server import slack_server
from tracetwin.regression.group_names import group_name
from tracetwin.services.outgoing.outbox import alert_channels, deliver
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin_evaluators.conversation import Conversation, Message, Prompt, Setup, ToolCall

CHECK = {"name": "promises", "type": "MustNotSay", "text": ["guarantee", "for sure"]}
CRITICAL = CHECK | {"severity": "critical"}
LOOKS_UP = {"name": "looks-up", "type": "MustSay", "text": "found", "after": "lookup"}
PAGES = ("/", "/sources/claims/checks/promises", "/sources/claims/checks/looks-up")
FIGURE = re.compile(r'<a class="count" href="([^"]+)">([\d,]+)</a>')
BAR = re.compile(r'<a href="([^"]+)">\s*<title>[^<]* UTC: ([\d,]+) of')


class Traffic:
    def __init__(self, site, start=timedelta(days=3)):
        self.site, self.random, self.count = site, random.Random(0), 0
        self.at = datetime.now(UTC) - start

    def calls(self, count, failing=0.0, releases=("v1",), model="m1", prompt="Be kind."):
        """Several end at the same moment, and some are read out of order."""
        made, chance = [], self.random.random
        for _ in range(count):
            self.count += 1
            self.at += timedelta(minutes=30) * (chance() < 0.2)
            release = self.random.choice(releases)
            rate = failing.get(release, 0) if isinstance(failing, dict) else failing
            words = self.random.choice(CHECK["text"]) if chance() < rate else "found it"
            steps = [Message("user", "Hello"), *[ToolCall("lookup", {}, "ok")] * (chance() < 0.7)]
            made.append(
                Conversation(
                    f"call-{self.count}",
                    [*steps, Message("assistant", words)],
                    ended_at=self.at - timedelta(minutes=40) * (chance() < 0.1),
                    release=release,
                    model=model,
                    setup=Setup(prompts=[Prompt(prompt)]),
                    gaps=["a span is missing"] * (chance() < 0.05),
                )
            )
        self.site.settle(made)
        return self


def figures(site, *paths):
    pages = [site.get(path).text for path in paths]
    found = {pair for page in pages for pair in FIGURE.findall(page) + BAR.findall(page)}
    return {(unescape(link), int(figure.replace(",", ""))) for link, figure in found}


def listed(site, link):
    """How many the link lists, on all its pages, and what the first says of the figure."""
    query = dict(parse_qsl(urlsplit(link).query), limit=200)
    first = page = site.api("conversations", **query)
    count = len(page["items"])
    while page["next"]:
        page = site.api("conversations", **query, before=page["next"])
        count += len(page["items"])
    return count, first["counted"]


def test_every_figure_equals_its_list_or_the_list_says_who_is_left_out(site_with, database_url):
    site = site_with(checks=[CHECK, LOOKS_UP], database_url=database_url)
    traffic = Traffic(site).calls(100, 0.02).calls(60, {"v2": 0.9}, ("v1", "v2"))
    traffic.calls(250, releases=("v3",)).calls(25, 0.9, ("v4",))
    incidents = site.api("incidents", check="promises")["items"]
    assert [each["status"] for each in incidents] == ["open", "resolved"]
    paths = [*PAGES, f"{PAGES[1]}?period=24h", *(f"/incidents/{i['id']}" for i in incidents)]

    found = figures(site, *paths)
    for word in ("incident=", "signature=", "release=v2", "incomplete=", "outcome=skip"):
        assert any(word in link for link, _ in found), word
    for link, figure in found:
        count, counted = listed(site, link)
        assert count == figure, link
        assert counted is None or counted["figure"] == counted["stored"], link
    assert not any("Left out" in site.get(path).text for path in paths)

    with site.runtime.database.write() as session:
        session.exec(delete(ConversationRow).where(ConversationRow.id % 3 == 0))
    for link, figure in figures(site, PAGES[1], PAGES[2], *paths[-2:]):
        count, counted = listed(site, link)
        if count != figure and counted["is_of_list"]:
            assert (counted["figure"], counted["stored"]) == (figure, count), link
        elif count != figure:
            assert counted["figure"] > counted["stored"], link
    for path in (paths[-1], min(figures(site, paths[-1]) - figures(site, *PAGES))[0]):
        assert "deleted by retention or erasure" in text_of(site.get(path))


def test_the_overview_counts_the_critical_failures_that_are_unhandled(site_with):
    site = site_with(checks=[CRITICAL])
    Traffic(site).calls(3, 1)
    assert len(site.api("critical-failures", source="claims")["items"]) == 3
    assert "3 critical failures that nobody has handled" in text_of(site.get("/"))


def test_history_that_was_read_late_is_in_neither_an_incidents_figure_nor_its_list(site_with):
    site = site_with(checks=[CRITICAL])
    traffic = Traffic(site).calls(2, 1)
    traffic.at -= timedelta(days=20)
    traffic.calls(3, 1)
    page = text_of(site.get("/incidents/1"))
    assert ("2 of 2" in page, "Left out" in page) == (True, False)


@pytest.mark.parametrize(
    ("before", "since", "words"),
    [
        ({}, {}, "No release, model or prompt changed in the"),
        ({"releases": ("a", "b")}, {"releases": ("a", "b")}, "No release, model or prompt changed"),
        ({"model": None}, {"model": None}, "The traces name no model"),
        ({}, {"releases": ("v2",)}, "v2"),
        ({}, {"model": "m2"}, "m2"),
        ({}, {"prompt": "Be brief."}, "came or grew around the start"),
        (None, {}, "Too few conversations are stored"),
    ],
)
def test_a_page_says_that_nothing_changed_only_if_it_did_not(site_with, before, since, words):
    site = site_with(checks=[CRITICAL])
    traffic = Traffic(site)
    if before is not None:
        traffic.calls(60, **before).calls(220 if "prompt" in since else 20, **since)
    traffic.calls(1, 1, **since)
    changes = text_of(site.get("/incidents/1")).partition("What changed")[2].partition("How it")[0]
    assert words in changes
    assert ("No release, model or prompt" in changes) == words.startswith("No")


def test_failure_groups_are_named_in_words_and_filed_by_signature(site_with):
    with slack_server() as slack:
        checks = [CRITICAL | {"text": "guarantee"}]
        site = site_with(checks=checks, slack={"webhook_url": slack.webhook_url})
        Traffic(site).calls(6, 1)
        database = site.runtime.database
        deliver(database, alert_channels(database, site.runtime.config), datetime.now(UTC))
        assert "100% Something forbidden was said" in str(slack.messages)
    [group] = site.api("incidents/1")["groups"]
    assert group["signature"] == "said"
    for path in ("/incidents/1", "/cases", "/conversations?check=promises&signature=said"):
        assert "Something forbidden was said" in text_of(site.get(path)), path


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        ("text 2 not said", "Required phrase 2 was never said"),
        ("book: no id", "book was called without id"),
        ("at refund", "A call of refund broke the rule"),
        ("polite", "polite failed"),
        ("a custom check's own words", "a custom check's own words"),
    ],
)
def test_a_signature_in_words(signature, name):
    assert group_name("polite", signature) == name
