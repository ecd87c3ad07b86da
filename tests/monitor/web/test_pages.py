import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import delete, select

from tests.support.replaying import CHECK
from tests.support.site import LOOKUP, bad_release, call, text_of
from tracetwin.store import audit
from tracetwin.store.cases import make_case
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.replays import ReplayRow
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin_evaluators.conversation import ToolCall

CHECK_PAGE = f"sources/claims/checks/{LOOKUP}"


def test_the_replay_link_holds_the_transcript_the_failure_and_a_plain_form(site):
    site.settle(bad_release())
    page = site.get("/incidents/1/replay")
    assert page.status_code == 200
    assert "I want to file a claim." in page.text
    failing = re.search(
        r'class="step tool_call failing bad" id="step-3"[^>]*autofocus(.*?)id="step-4"',
        page.text,
        re.S,
    )
    id = re.search(r'<form[^>]* method="post" action="/conversations/(\d+)/replays"', page.text)[1]
    assert site.api(f"conversations/{id}")["verdicts"][0]["reason"] in failing[1].replace(
        "&#34;", '"'
    )


def test_with_no_agent_the_button_only_rechecks_and_says_how_to_add_one(site_with):
    site = site_with(agents={})
    [id] = site.settle([call(1, "v2")])
    page = text_of(site.get(f"/conversations/{id}"))
    assert "only rechecks the recording" in page
    assert "agents: local: {python:" in page
    assert "Rechecked: no agent ran" in text_of(site.get(f"/replays/{site.replay(id)}"))


def test_replays_are_shown_beside_the_recording_and_beside_each_other(site):
    [id] = site.settle([call(1, "v2")])
    bad, good = site.replay(id, agent="production"), site.replay(id, agent="candidate")
    assert "Reproduced" in text_of(site.get(f"/replays/{bad}"))
    fixed = text_of(site.get(f"/replays/{good}"))
    assert "Fixed" in fixed
    assert "The first divergence is at step 3" in fixed
    assert "twin: state" in fixed
    assert "tracetwin replay case-1.yaml --source claims --agent candidate" in fixed

    pairs = site.api("replays/compare", replay=[good, bad])["comparison"]["pairs"]
    assert [pair for pair in pairs if not pair["alike"]] == [
        {"left": None, "right": 3, "alike": False}
    ]
    assert f"{LOOKUP} Fail Pass" in text_of(
        site.get(f"/replays/compare?replay={bad}&replay={good}")
    )
    assert "Choose two replays" in text_of(site.get("/replays/compare"))
    assert "production: reproduced candidate: fixed" in text_of(site.get("/cases"))


def test_a_branch_has_the_caller_say_something_else(site):
    [id] = site.settle([call(1, "v2")])
    replay = site.replay(id, agent="candidate", from_turn="1", utterance="POL-1234, quickly")
    steps = site.api(f"replays/{replay}")["comparison"]["right"]["steps"]
    assert steps[0]["content"] == "POL-1234, quickly"


def test_a_replay_that_cannot_run_says_why(site_with):
    site = site_with(agents={"candidate": {"python": "agent:missing"}})
    [id] = site.settle([call(1, "v2")])
    page = text_of(site.get(f"/replays/{site.replay(id, agent='candidate')}"))
    assert re.search("could not be run.*missing", page)


def test_a_waiting_replay_reloads_by_itself(site):
    [id] = site.settle([call(1, "v2")])
    with site.runtime.database.write() as session:
        case = make_case(session, id, now := datetime.now(UTC))
        session.add(ReplayRow(source=case.source, case_id=case.id, created_at=now))
    page = site.get("/replays/1")
    assert 'http-equiv="refresh"' in page.text
    assert "Waiting for its turn" in page.text


def test_an_incident_shows_before_and_since_what_changed_and_examples(site_on_each_database):
    site = site_on_each_database
    site.settle(bad_release())
    page = site.get("/incidents/1")
    assert re.search(r"Failing before 0% 0 of 60.* Failing since 100% 20 of 20", text_of(page))
    assert "Release v1 → v2" in text_of(page)
    assert "<del>- Look the policy up first.</del><ins>+ Keep calls short.</ins>" in page.text
    [group] = site.api("incidents/1")["groups"]
    assert {example["release"] for example in group["examples"]} == {"v2"}
    listed = site.api("conversations", check=LOOKUP, signature=group["signature"])
    assert len(listed["items"]) == 20


def test_all_of_an_incidents_cases_replay_with_one_button(site):
    site.settle(bad_release())
    started = site.post("/api/v1/incidents/1/replays", json={"agent": "candidate"}).json()
    for replay in started:
        site.wait_for_replay(replay["id"])
    assert text_of(site.get("/incidents/1")).count("candidate: fixed") == len(started) > 0


def test_what_people_see_and_do_is_logged_under_the_proxys_user(site_with):
    site = site_with(auth={"proxy": {"addresses": ["127.0.0.1"]}})
    site.settle(bad_release())
    client = site.new_client(client=("127.0.0.1", 1), headers={"X-Forwarded-User": "on-call"})
    case = client.get("/api/v1/cases").json()["items"][0]["id"]

    def after(action, **form):
        assert client.post(f"/incidents/1/{action}", data=form).status_code == 303
        return text_of(client.get("/incidents/1"))

    client.get("/conversations/70")
    client.get(f"/cases/{case}/download")
    assert "on-call has acknowledged it" in after("acknowledge")
    assert "Silenced until" in after("silence", duration="4h")
    assert "Silenced until" not in after("silence", duration="0s")
    assert "accepted as the new baseline" in after("accept")
    assert "already accepted" in text_of(client.post("/incidents/1/accept"))

    log = client.get("/api/v1/audit").json()["items"]
    assert {entry["user"] for entry in log} == {"on-call"}
    assert [(entry["action"], entry["target"]) for entry in reversed(log)] == [
        ("view", "conversation 70"),
        ("export", f"case {case}"),
        *((action, "incident 1") for action in ("acknowledge", "silence", "unsilence", "accept")),
    ]


def test_the_audit_log_pages_and_is_pruned(site_on_each_database):
    site, now = site_on_each_database, datetime.now(UTC)
    with site.runtime.database.write() as session:
        for days in (9, 3, 2, 1):
            audit.record(session, "on-call", "view", f"{days}", now - timedelta(days))
        audit.prune(session, now - timedelta(5))
    first = site.api("audit", limit=2)
    last = site.api("audit", limit=2, before=first["next"])
    assert [entry["target"] for entry in first["items"] + last["items"]] == ["1", "2", "3"]
    assert last["next"] is None


def test_a_verdict_marked_wrong_lowers_precision_and_retires_its_case(site_on_each_database):
    site = site_on_each_database
    wrong, right, passing = site.settle([call(1, "v2"), call(2, "v2"), call(3)])

    def review(id, correct):
        form = {"check": LOOKUP, "correct": correct, "note": "They gave the number."}
        return site.post(f"/conversations/{id}/reviews", data=form).status_code

    assert (review(wrong, False), review(right, True), review(passing, False)) == (303, 303, 409)
    assert "Precision 50% 1 of 2" in text_of(site.get(f"/{CHECK_PAGE}"))
    assert "50% of 2" in text_of(site.get("/"))
    assert [c["conversation_id"] for c in site.api("cases", show="retired")["items"]] == [wrong]

    review(wrong, True)
    assert site.api(CHECK_PAGE)["check"]["precision"] == {"right": 2, "wrong": 0}
    assert site.api("cases", show="retired")["items"] == []


def test_an_edited_check_earns_its_precision_anew(site_with):
    site = site_with()
    [id] = site.settle([call(1, "v2")])
    site.post(f"/conversations/{id}/reviews", data={"check": LOOKUP, "correct": False})
    edited = site_with(checks=[CHECK | {"when": "true"}])
    assert edited.api(CHECK_PAGE)["check"]["precision"] == {"right": 0, "wrong": 0}


def test_links_to_erased_conversations_explain_and_their_notes_are_gone(site):
    site.settle(bad_release())
    site.post("/conversations/70/reviews", data={"check": LOOKUP, "correct": True, "note": "Ines"})
    with site.runtime.database.write() as session:
        assert session.exec(select(ReviewRow.note)).all() == ["Ines"]
        session.exec(delete(ConversationRow))
        assert session.exec(select(ReviewRow.note)).all() == []
    assert "may have been erased" in text_of(site.get("/conversations/70"))
    assert "no longer stored" in text_of(site.get("/incidents/1/replay", follow_redirects=True))


def test_the_chart_adds_up_to_the_conversations_and_marks_releases(site_on_each_database):
    site = site_on_each_database
    rolled_back = [call(f"again-{number}") for number in range(3)]
    hours = [("v1", 40, 30), ("v2", 20, 55)]
    calls = [
        call(f"{r}-{n}", r, timedelta(hours=ago)) for r, ago, size in hours for n in range(size)
    ]
    site.settle([call("old", ago=timedelta(days=10)), *calls, *rolled_back])
    [source] = site.api("overview")["sources"]
    buckets = source["checks"][0]["trend"]["buckets"]
    assert [(b["passed"], b["failed"]) for b in buckets if any(b.values())] == [
        (30, 0),
        (0, 55),
        (3, 0),
    ]
    marks = [
        (buckets[m["bucket"]]["failed"], m["releases"]) for m in source["timeline"]["releases"]
    ]
    assert marks == [(0, ["v1"]), (55, ["v2"]), (0, ["v1"])]
    totals = {p: site.api(CHECK_PAGE, period=p)["check"]["trend"]["total"] for p in ("24h", "30d")}
    assert {period: total["passed"] for period, total in totals.items()} == {"24h": 3, "30d": 34}


@pytest.mark.parametrize("days_ago", [400, -2])
def test_history_outside_the_period_is_charted_where_it_lies(site, days_ago):
    site.settle([call(1, "v2", timedelta(days_ago))])
    assert "Failed a check 100% 1 of 1" in text_of(site.get("/"))


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({}, "Waiting for data"),
        ({"error": "401 from the vendor"}, "Reading has failed. 401 from the vendor"),
        ({"progress": 0.4}, "40% of the history done"),
        ({"last_success_at": datetime(2026, 1, 1, tzinfo=UTC)}, "Not being read"),
    ],
)
def test_the_overview_says_why_no_data_flows(site, state, words):
    with site.runtime.database.write() as session:
        lock_source(session, "claims").sqlmodel_update(state)
    assert words in text_of(site.get("/"))


def test_empty_lists_say_what_to_do(site):
    advice = {"/": "doctor", "/incidents": "backtest", "/conversations": "once it has ended"}
    advice |= {"/cases": "become cases", "/replays": "press Replay", "/audit": "appear here"}
    for path, words in advice.items():
        assert words in text_of(site.get(path)), path


def test_a_check_in_shadow_shows_what_it_would_have_paged_for(site_with):
    site = site_with(checks=[CHECK | {"shadow": True}])
    site.settle(bad_release())
    page = text_of(site.get(f"/{CHECK_PAGE}"))
    assert "Would have paged" in page
    assert f"tracetwin promote {LOOKUP} --source claims" in page
    assert site.api("overview")["sources"][0]["health"] == "healthy"


@pytest.mark.parametrize(
    ("url", "shown"),
    [("https://vendor.example/t/1", True), ("javascript:void(0)", False), ("//vendor", False)],
)
def test_a_vendors_link_is_shown_only_if_it_is_a_web_address(site, url, shown):
    [id] = site.settle([call(1, url=url)])
    assert (url in site.get(f"/conversations/{id}").text) == shown


def test_a_long_result_is_folded_and_a_huge_one_is_cut(site):
    [id] = site.settle([call(1, steps=[ToolCall(tool="search", args={}, result="x" * 10**6)])])
    page = site.get(f"/conversations/{id}")
    assert "<details><summary>Result" in page.text
    assert "980,000 more characters are in the JSON" in page.text
    assert len(page.text) < 40_000
