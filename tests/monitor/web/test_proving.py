"""From an incident to the proof of its fix, through the pages, the API and the thread."""

import re
import shlex
from datetime import timedelta
from html import unescape

import pytest
from msgspec.structs import replace
from sqlmodel import select

from tests.support.cli import tracetwin
from tests.support.replaying import CHECK, python_agent
from tests.support.site import LOOKUP, bad_release, call, text_of
from tracetwin.services.replays.worker_process import WorkerProcess
from tracetwin.store.cases import guards_to_replay
from tracetwin.store.packing import unpack
from tracetwin.store.tables.incidents import OutboxRow
from tracetwin_evaluators import ToolCall

NO_GOODBYE = {"name": "no-goodbye", "type": "MustNotSay", "text": "Goodbye"}
IN_SHADOW = NO_GOODBYE | {"shadow": True}
QUICK = {"rule_out": 0.6}  # Four runs.
SLACK = {"token": "xoxb-test", "channel": "C1", "api_url": "http://127.0.0.1:9"}  # Never sent to.


def incident_of(site, check=LOOKUP):
    return site.api("incidents", check=check)["items"][0]["id"]


def prove(site, incident, agent):
    started = site.post(f"/api/v1/incidents/{incident}/replays", json={"agent": agent}).json()
    for replay in started:
        site.wait_for_replay(replay["id"])
    return site.api(f"incidents/{incident}")


def thread(site):
    with site.runtime.database.read() as session:
        return re.findall(
            r"Replays? of .*?\)\.",
            str([unpack(r.payload, dict) for r in session.exec(select(OutboxRow))]),
        )


def review(site, id, check, correct=False):
    site.post(f"/conversations/{id}/reviews", data={"check": check, "correct": correct})


def case_of(site, id):
    return site.api(f"cases/{site.api(f'conversations/{id}')['case_id']}")["case"]


def test_an_incident_replays_its_own_failures_and_gets_one_verdict(site_with):
    site = site_with(replay=QUICK, slack=SLACK)
    long_ago = [
        replace(call(f"old-{n}", "v2", timedelta(hours=20)), release="v0") for n in range(5)
    ]
    earlier = site.settle(long_ago + [call(f"ok-{n}", ago=timedelta(hours=19)) for n in range(200)])
    site.settle(bad_release())
    incident = incident_of(site)
    view = prove(site, incident, "candidate")
    assert len(view["cases"]) == 5
    assert {case["release"] for case in view["cases"]} == {"v2"}
    assert not {case["conversation_id"] for case in view["cases"]} & set(earlier)
    (verdict,) = view["verdicts"]
    assert (verdict["agent"], verdict["status"]) == ("candidate", "fixed")
    assert "0 of 5" in verdict["summary"]
    assert "1 of 1 guards hold" in verdict["summary"]
    assert [line for line in set(thread(site)) if "fixed" in line and "0 of 5" in line]
    assert len(set(thread(site))) == 1

    assert prove(site, incident, "production")["verdicts"][0]["status"] == "reproduced"
    page = site.get(f"/incidents/{incident}")
    assert "Not fixed in production" in text_of(page)
    assert '<option value="production" selected>' in page.text


def test_a_fix_that_stops_serving_a_guards_caller_is_no_fix(site_with, tmp_path):
    code = """
    def build():
        heard = []
        return lambda said: heard.append(said) or ("Bye." if "hail" in heard[0] else handle(said))
    """
    (folder := tmp_path / "picky").mkdir()
    agent = {"python": python_agent(folder, code).python, "folder": str(folder)}
    site = site_with(replay=QUICK, agents={"picky": agent})
    calls = bad_release()
    for sound in (each for each in calls if each.release != "v2"):
        sound.steps[0].content = "I want to file a hail claim."
    site.settle(calls)
    (verdict,) = prove(site, incident_of(site), "picky")["verdicts"]
    assert (verdict["status"], verdict["proof"]["status"]) == ("failed", "fixed")
    assert [*verdict["obstacles"]] == [str(verdict["replays"][-1])]


def test_the_guards_that_the_check_applies_to_come_first(site):
    chats = [
        call(n, steps=[*call(n).steps[:3], ToolCall(tool=f"get_{n}", args={})]) for n in range(4)
    ]
    filed, *_ = site.settle([call("filed"), *chats])
    with site.runtime.database.read() as session:
        guards = guards_to_replay(session, "claims", LOOKUP)
    assert (len(guards), guards[0].conversation_id) == (3, filed)


def test_an_incident_hears_only_of_its_own_check(site_with):
    site = site_with(checks=[CHECK, NO_GOODBYE], replay=QUICK, slack=SLACK)
    site.settle(bad_release())
    incident = incident_of(site)
    case = site.api(f"incidents/{incident}")["cases"][0]
    replay = site.replay(case["conversation_id"], agent="candidate")
    assert site.api(f"replays/{replay}")["replay"]["status"] == "reproduced"
    assert site.api(f"incidents/{incident}")["cases"][0]["latest_replays"][0]["status"] == "fixed"
    assert any(f"{LOOKUP} against candidate: fixed" in line for line in thread(site))
    (verdict,) = prove(site, incident, "candidate")["verdicts"]
    assert (verdict["status"], verdict["also_failing"]) == ("fixed", ["no-goodbye"])
    assert f"--check {LOOKUP}" in text_of(site.get(f"/replays/{verdict['replays'][0]}"))


def test_a_verdict_that_is_marked_wrong_decides_nothing(site_with):
    site = site_with(checks=[CHECK, NO_GOODBYE], replay=QUICK)
    (id,) = site.settle([call(1, "v2")])
    review(site, id, "no-goodbye")
    assert site.api(f"replays/{site.replay(id, agent='candidate')}")["replay"]["status"] == "fixed"


def test_a_review_that_came_before_the_case_counts(site_with):
    site = site_with(checks=[CHECK, NO_GOODBYE])
    *_, both, _ = site.settle([call(n, "v2") for n in range(14)])
    assert site.api(f"conversations/{both}")["case_id"] is None
    review(site, both, LOOKUP)
    site.post(f"/conversations/{both}/case")
    assert case_of(site, both)["check"] == "no-goodbye"


def test_a_shadow_failure_that_recurs_is_no_pass_and_retires_no_guard(site_with):
    site = site_with(checks=[CHECK, IN_SHADOW])
    (id,) = site.settle([call(1)])
    replay = site.replay(id, agent="candidate")
    assert site.api(f"replays/{replay}")["replay"]["status"] == "reproduced"
    review(site, id, "no-goodbye")
    assert (case_of(site, id)["kind"], case_of(site, id)["retired_at"]) == ("guard", None)


@pytest.mark.parametrize("button", ["case", "replays"])
def test_newer_traffic_retires_no_case_that_someone_has_used(site, button):
    used, unused, *_ = site.settle([call(n, "v2", timedelta(days=9, minutes=-n)) for n in range(5)])
    site.post(f"/conversations/{used}/{button}")
    site.settle([call(f"new-{days}", "v2", timedelta(days=days)) for days in (6, 4, 2)])
    assert case_of(site, used)["retired_at"] is None
    retired = case_of(site, unused)
    assert "Restore" in text_of(site.get(f"/cases/{retired['id']}"))
    site.post(f"/cases/{retired['id']}/restore")
    assert case_of(site, unused)["retired_at"] is None


def test_a_double_click_starts_one_replay(site):
    site.settle(bad_release())
    incident = incident_of(site)
    id = site.api(f"incidents/{incident}")["cases"][0]["conversation_id"]
    for address in (f"/conversations/{id}/replays", f"/incidents/{incident}/replays"):
        for _ in range(2):
            site.post(address, data={"agent": "candidate"})
    assert len(site.api("replays")["items"]) == 1 + 5 + 1


def test_a_branch_is_marked_and_kept(site, tmp_path_factory):
    (id,), line = site.settle([call(1, "v2")]), '-It\'s POL-1234, "I think".'
    replay = site.replay(id, agent="candidate", from_turn=2, utterance=line)
    case = case_of(site, id)["id"]
    for address in ("/replays", f"/replays/{replay}", f"/cases/{case}", f"/conversations/{id}"):
        assert "Branch at turn 2" in text_of(site.get(address))
    page = site.get(f"/replays/{replay}").text
    hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page)
    assert {k: unescape(v) for k, v in hidden} == {"from_turn": "2", "utterance": line}

    downloads = tmp_path_factory.mktemp("downloads")
    (downloads / f"case-{case}.yaml").write_text(site.get(f"/cases/{case}/download").text)
    command = unescape(re.sub("<.*?>", "", re.search('copyable"><pre>(.*?)</pre>', page)[1]))
    result = tracetwin(*shlex.split(command)[1:], cwd=downloads)
    assert result.returncode == 0, result.stderr + result.stdout
    assert "I think" in result.stdout
    assert "branch at turn 2" in result.stdout


def test_a_refused_form_keeps_what_was_chosen_and_typed(site):
    (id,) = site.settle([call(1, "v2")])
    page = site.post(
        f"/conversations/{id}/replays", data={"agent": "candidate", "utterance": "No."}
    )
    assert page.status_code == 409
    assert 'value="No."' in page.text
    assert '<option value="candidate" selected>' in page.text


def test_a_worker_that_dies_under_a_request_is_explained(site, monkeypatch):
    (id,), send = site.settle([call(1, "v2")]), WorkerProcess.send

    def dying(worker, *arguments):
        worker._process.kill()
        worker._reader.join()
        return send(worker, *arguments)

    monkeypatch.setattr(WorkerProcess, "send", dying)
    monkeypatch.setattr("tracetwin.services.replays.queue._REPLY_SECONDS", 5)
    response = site.post(f"/conversations/{id}/replays", data={"agent": "candidate"})
    assert response.status_code == 503
    assert "worker" in text_of(response)
    monkeypatch.undo()
    assert site.replay(id, agent="candidate")
