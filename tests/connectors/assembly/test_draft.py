import json
from collections import Counter
from datetime import timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.spans import CAPTURES, Session, assistant, captured, outline, tool_result, user
from tracetwin_connectors import Draft, ReadingRules, assemble
from tracetwin_connectors.assembly import draft as draft_module
from tracetwin_connectors.assembly import grouping
from tracetwin_connectors.span import REPLAY_TAG


def booking(name="call-1", **fields):
    session = Session(name)
    session.turn("Book it", "Booked.", **fields)
    request = assistant(None, ("book", '{"card": "4111"}', "c1"))
    session.model([user("Book it")], request)
    session.span("tool", "book", {"card": "4111"}, {"ok": True})
    session.model([user("Book it"), request, tool_result("c1", '{"ok": true}')], "Booked.")
    return session


def drafted(spans, scrub=None):
    draft = Draft("call-1")
    draft.add(spans, scrub)
    return draft


@given(st.sampled_from(sorted(CAPTURES.glob("*/*.gz"))), st.randoms(use_true_random=True))
def test_order_split_repeats_storage_and_merging_change_nothing(path, random):
    spans = captured(path)
    pending = [replace(s, ended_at=None, output=None) for s in random.sample(spans, 3)]
    arriving = [*spans, *random.choices(spans, k=5), *pending]
    random.shuffle(arriving)
    drafts = [Draft("call-1"), Draft("call-1")]
    while arriving:
        size, which = random.randint(1, 9), random.randrange(2)
        drafts[which].add(arriving[:size])
        drafts[which] = Draft.load(drafts[which].dump())
        del arriving[:size]
    drafts[0].merge(drafts[1])
    assert msgspec.json.encode(drafts[0].assemble()) == msgspec.json.encode(
        drafted(spans).assemble()
    )


def test_only_news_changes_a_draft():
    *early, last = booking().spans
    draft = Draft.load(drafted([*early, replace(last, ended_at=None, output=None)]).dump())
    assert "a span never finished" in draft.assemble().gaps
    draft.add(early)
    assert not draft.changed
    draft.add([last])
    assert draft.changed
    assert draft.assemble().complete


def test_each_value_is_scrubbed_once_and_never_stored_raw():
    seen = Counter()

    def scrub(value):
        seen[json.dumps(value)] += 1
        return json.loads(json.dumps(value).replace("4111", "<card>"))

    session = booking(metadata={"note": "card 4111"})
    session.span("other", "retry", error="declined: 4111")
    draft = drafted(session.spans, scrub)
    assert b"4111" not in draft.dump()
    assert draft.assemble().steps[1].args == {"card": "<card>"}
    assert set(seen.values()) == {1}

    seen.clear()
    Draft.load(draft.dump()).add(session.spans, scrub)
    assert all("4111" in value for value in seen)


def test_plumbing_payloads_are_not_kept():
    session = booking()
    session.span("other", "load_state", {"messages": [user("secret state")]}, "secret state")
    assert b"secret" not in drafted(session.spans).dump()


def test_a_span_without_a_session_joins_through_its_trace():
    session = booking()
    spans = [
        span if span is session.root else replace(span, session_id=None) for span in session.spans
    ]
    group = grouping.Grouping(ReadingRules())
    for span in reversed(spans):
        group.add([span])
    assert [outline(c) for c in group.conversations()] == [session.outline()]


def test_drafts_that_do_not_fit_in_memory_come_back_whole(monkeypatch):
    monkeypatch.setattr(grouping, "_DRAFTS_IN_MEMORY", 2)
    sessions = [booking(f"call-{number}") for number in range(5)]
    group = grouping.Grouping(ReadingRules())
    for spans in zip(*(session.spans for session in sessions), strict=True):
        group.add(list(spans))
    assert list(group.conversations()) == [session.conversation() for session in sessions]
    group.close()


@pytest.mark.parametrize("mark", [{"tags": [REPLAY_TAG]}, {"attributes": {REPLAY_TAG: True}}])
def test_replays_are_dropped(mark):
    assert assemble(booking(**mark).spans) == []


def test_a_trace_with_no_talk_and_no_tools_is_no_conversation():
    session = Session()
    session.turn({"path": "/health", "method": "GET"}, {"status": 200})
    assert assemble(session.spans) == []


def damaged(position, **fields):
    spans = booking().spans
    spans[position : position + 1] = [replace(spans[position], **fields)] if fields else []
    return spans


@pytest.mark.parametrize(
    ("spans", "reason"),
    [
        (damaged(0), "root span is missing"),
        (damaged(2, parent_id="lost"), "parent is missing"),
        (damaged(3, input="__REDACTED__"), "masked"),
        (damaged(2, input="<redacted>", output="<redacted>"), "masked"),
        (damaged(3, input='{"messages": [{"role": "us'), "truncated"),
        (damaged(3, output="Book…[truncated]"), "truncated"),
        (damaged(2, ended_at=None, output=None), "never finished"),
        (booking().spans[:2], "no recorded result"),
        ([replace(s, input=None, output=None) for s in booking().spans], "not recorded"),
        ([replace(booking().spans[3], parent_id=None, input={"ask": [1]})], "unknown shape"),
        ([replace(booking().spans[2], parent_id=None)], "only tool calls"),
    ],
)
def test_missing_evidence_is_named(spans, reason):
    [conversation] = assemble(spans)
    assert any(reason in gap for gap in conversation.gaps), conversation.gaps


def test_a_model_that_failed_is_the_agents_silence_and_no_gap():
    session = Session()
    session.turn("Hi", "Hello")
    session.model([user("Hi")], "Hello")
    session.turn()
    session.model([user("Hi"), assistant("Hello"), user("Bye")], None, error="connection reset")
    assert session.outline()[-1] == ("user", "Bye")
    assert session.conversation().complete


def test_spans_past_the_limit_are_set_aside_and_said_to_be(monkeypatch):
    monkeypatch.setattr(draft_module, "MAX_SPANS", 3)
    draft = Draft("call-1")
    assert [reject.place for reject in draft.add(booking().spans)] == ["span-3"]
    assert any("spans" in gap for gap in Draft.load(draft.dump()).assemble().gaps)


def test_facts_about_the_conversation():
    session = booking(release="v2", user_id="u7", url="https://t/1", metadata={"plan": "gold"})
    session.spans[1].tokens, session.spans[1].cost, session.spans[1].model = 7, 0.25, "gpt"
    session.span("other", "closed", attributes={"ended_reason": "customer-ended-call"})
    found = session.conversation()
    assert (found.release, found.user_id, found.url) == ("v2", "u7", "https://t/1")
    assert (found.tokens, found.cost, found.model) == (7, 0.25, "gpt")
    assert (found.ending, found.metadata) == ("hung_up", {"plan": "gold"})
    assert found.ended_at - found.started_at == timedelta(seconds=4.6)
    assert (found.steps[1].span_id, found.steps[1].seconds) == ("span-2", 0.5)


def test_attribute_overrides():
    session = booking(attributes={"call.sid": "CA1"}, metadata={"app": {"build": 7, "who": "u1"}})
    rules = ReadingRules(
        session_attribute="call.sid",
        release_attribute="app.build",
        user_attribute="metadata.app.who",
    )
    found = session.conversation(rules)
    assert (found.id, found.release, found.user_id, len(found.steps)) == ("CA1", "7", "u1", 3)


@pytest.mark.parametrize(
    ("rule", "wanted"), [("environments", "prod"), ("tags", "voice"), ("names", "turn")]
)
def test_filters_keep_or_leave_whole_conversations(rule, wanted):
    spans = booking(environment="prod", tags=["voice"]).spans
    assert assemble(spans, ReadingRules(**{rule: [wanted, "other"]})) == assemble(spans)
    assert assemble(spans, ReadingRules(**{rule: ["other"]})) == []


def test_a_sample_is_about_its_share_and_inside_a_larger_one():
    names = [f"call-{number}" for number in range(2000)]
    small, large = (set(filter(ReadingRules(sample=share).keeps, names)) for share in (0.1, 0.5))
    assert 150 < len(small) < 250
    assert small < large


@pytest.mark.parametrize(("marker", "found"), [("book", True), ("last", True), ("bye", False)])
def test_end_markers(marker, found):
    draft = Draft("call-1", ReadingRules(end_marker=marker))
    draft.add(booking(attributes={"last": True, "bye": False}).spans)
    assert draft.has_end_marker is found
    assert draft.assemble().ending == ("completed" if found else None)


def test_an_agent_span_with_nothing_in_it_is_a_lost_turn():
    session = booking()
    session.turn()
    session.span("agent", "claims")
    assert session.conversation().gaps == ["an agent ran, but nothing of its turn was recorded"]
