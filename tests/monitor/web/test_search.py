import itertools
import random
from datetime import UTC, datetime, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.site import LOOKUP, call, text_of
from tracetwin.store import search
from tracetwin_evaluators.conversation import ToolCall

START = datetime(2026, 3, 9, tzinfo=UTC)


def varied_calls(count):
    chance = random.Random(1)
    for number in range(count):
        # Many end at the same instant, as those of a file without times do.
        at = START + timedelta(hours=chance.randrange(12))
        conversation = call(number, chance.choice(["v1", "v2"]), ended_at=at)
        steps = conversation.steps[: chance.choice([2, 9, 9])]
        steps += [ToolCall(tool="send_tow", args={})] * (chance.random() < 0.4)
        yield replace(conversation, steps=steps, release=chance.choice(["a", "b", None]))


def test_every_mix_of_filters_pages_to_exactly_its_matches(site_on_each_database, monkeypatch):
    monkeypatch.setattr(search, "STRETCH", 9)
    monkeypatch.setattr(search, "STRETCH_OF_REPORTS", 12)
    site, calls = site_on_each_database, list(varied_calls(60))
    stored = dict(zip(site.settle(calls), calls, strict=True))
    suite = site.runtime.config.sources[0].suite
    outcomes = {id: suite.run(each).verdicts[0].outcome for id, each in stored.items()}
    since, until = START + timedelta(hours=3), START + timedelta(hours=9)
    by_verdict = [
        ({}, {"pass", "fail", "skip"}),
        ({"check": LOOKUP}, {"fail"}),
        ({"check": LOOKUP, "outcome": "pass"}, {"pass"}),
        ({"outcome": "fail"}, {"fail"}),
        ({"outcome": "pass"}, {"pass", "skip"}),
        ({"outcome": "skip"}, {"skip"}),
    ]
    paused = 0
    for (filters, wanted), release, tool, timed in itertools.product(
        by_verdict, ["", "a"], ["", "send_tow"], [False, True]
    ):
        expected = [
            id
            for id, each in sorted(stored.items(), key=lambda i: (i[1].ended_at, i[0]))[::-1]
            if outcomes[id] in wanted
            and release in ("", each.release)
            and (not tool or each.calls(tool))
            and (not timed or since <= each.ended_at < until)
        ]
        query = filters | {"release": release, "tool": tool, "limit": 7}
        query |= {"since": since.isoformat(), "until": "2026-03-09T09:00"} if timed else {}
        found, before = [], ""
        while before is not None:
            page = site.api("conversations", **query, before=before)
            found += [item["id"] for item in page["items"]]
            before = page["next"]
            paused += page["searched_to"] is not None
        assert found == expected, query
    assert paused


def test_a_paused_search_says_so_and_goes_on_with_its_filters(site, monkeypatch):
    monkeypatch.setattr(search, "STRETCH", 3)
    site.settle([call(number, "v1" if number % 2 else "v2") for number in range(20)])
    page = site.get("/conversations", params={"release": "v1", "outcome": "fail"})
    assert "No match so far" in text_of(page)
    assert "Search further" in text_of(page)
    assert "outcome=fail&amp;release=v1" in page.text


def test_the_filters_offer_each_release_and_tool_once(site_on_each_database):
    site_on_each_database.settle(list(varied_calls(30)))
    page = site_on_each_database.get("/conversations")
    assert "a b file_fnol_claim lookup_policy send_tow Conversation" in text_of(page)


def test_a_conversation_is_found_by_the_id_that_the_vendor_shows(site):
    site.settle([call(1), call(2)])
    assert [item["name"] for item in site.api("conversations", name=" call-1")["items"]] == [
        "call-1"
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from(sorted(search.Filters.model_fields)),
        st.text(max_size=8)
        | st.datetimes().map(datetime.isoformat)
        | st.from_regex(r"-?[0-9]{1,20}(_[0-9]{1,20})?", fullmatch=True),
        max_size=2,
    )
)
def test_any_query_is_answered_or_refused(site_on_each_database, query):
    assert site_on_each_database.get("/conversations", params=query).status_code in (200, 422)
