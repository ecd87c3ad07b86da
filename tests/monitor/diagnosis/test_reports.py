"""The incident page and the gate, with and without a model."""

import json
import threading

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.model_server import calls, model_server, says
from tests.support.replaying import CHECK, FILED, SUITE, TOOLS, careful_model, case_of, recording
from tests.support.servers import wait_for
from tests.support.site import PROMPTS, bad_release, open_site, text_of
from tracetwin.diagnosis.explaining import Symptom
from tracetwin.diagnosis.files import PromptFiles
from tracetwin.diagnosis.fixing import INSTRUCTIONS, Trial, propose
from tracetwin.models.model import Model
from tracetwin.models.settings import ModelSettings
from tracetwin.replay.cases.case import dump_case
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import ReplaySettings
from tracetwin.store.database import Database
from tracetwin.store.model_budget import ModelRecords
from tracetwin_evaluators.conversation import Prompt

SIGNATURE = {"signature": "file_fnol_claim before lookup_policy"}
BAD_AGENT = """
def bad():
    heard = []
    return lambda text: heard.append(text) or handle(text, look_up="guard" in heard[0])
"""
CURE = {"old": "Keep calls short.", "new": "Look the policy up first."}


def obedient(edit, always_careful=False):
    """Answers with this edit when asked for one, and as the agent does what its prompt says."""

    def script(request):
        prompt, *_, last = (message.get("content") or "" for message in request["messages"])
        if prompt == INSTRUCTIONS:
            return says(f"```json\n{json.dumps(edit)}\n```")
        is_guard = "guard" in request["messages"][1]["content"]
        if is_guard and "Refuse guards" in prompt:
            return says("No. Goodbye.")
        if always_careful or is_guard or "Look the policy up" in prompt or "POL" not in last:
            return careful_model(request)
        if "claim_id" in last:
            return says(FILED)
        return calls("file_fnol_claim", policy_number=last.split()[-1].strip("."))

    return script


def model_at(server, **settings):
    return {"name": "openai/small", "api_base": server.url, "api_key": "key", **settings}


def group(site):
    return site.api("incidents/1")["groups"][0]


def test_the_incident_page_says_why_where_and_what_guards_it(tmp_path):
    traffic = bad_release()
    for call in traffic[60:]:
        call.setup.prompts[0].text += "<script>alert(1)</script>"
    with open_site(tmp_path) as site:
        site.settle(traffic)
        page, found = site.get("/incidents/1"), group(site)
        assert "Where system prompt, line 1 Changed" in text_of(page)
        assert f"Guard Case {found['cases'][0]}" in text_of(page)
        assert f"+{PROMPTS['v1']}" in found["diagnosis"]["restoring"]["diff"]
        assert "<script>alert" not in page.text
        assert "Ask for a fix" not in page.text
        assert '\\"model\\"' in site.post("/api/v1/incidents/1/fixes", json=SIGNATURE).text


def test_only_a_post_asks_the_model_and_only_once_at_a_time(tmp_path, database_url):
    may_answer, script = threading.Event(), obedient(CURE)
    traffic = bad_release()
    for call in traffic[:60]:
        call.steps[0].content = "As a guard, I want to file a claim."
    with (
        model_server(lambda request: may_answer.wait(60) and script(request)) as server,
        open_site(
            tmp_path, database_url, model=model_at(server), replay={"model_plays": []}
        ) as site,
    ):
        site.settle(traffic)
        assert "Ask for a fix" in site.get("/incidents/1").text
        assert (group(site)["diagnosis"]["proposed"], server.requests) == (None, [])
        assert site.post("/incidents/1/fixes", data={"signature": "other"}).status_code >= 400
        assert site.post("/incidents/1/fixes", data=SIGNATURE).status_code == 303
        assert site.post("/api/v1/incidents/1/fixes", json=SIGNATURE).status_code == 202
        assert 'http-equiv="refresh"' in site.get("/incidents/1").text
        may_answer.set()
        wait_for(lambda: group(site)["diagnosis"]["proposed"]["diff"], what="the fix")
        assert "Works Replayed on the recorded agent" in text_of(site.get("/incidents/1"))
    assert sum(r["messages"][0]["content"] == INSTRUCTIONS for r in server.requests) == 1


@pytest.fixture
def gate(tmp_path):
    def gate(*options, prompt=PROMPTS["v2"], **settings):
        (tmp_path / "cases").mkdir(exist_ok=True)
        (tmp_path / "agent.py").write_text(TOOLS + BAD_AGENT)
        (tmp_path / "prompt.md").write_text(prompt + "\n")
        (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [CHECK]}))
        dataset = {"suite": "suite.yaml", "agents": {"bad": {"python": "agent:bad"}}}
        dataset |= {"prompt_files": ["prompt.md"], "replay": {"model_plays": []}}
        (tmp_path / "dataset.yaml").write_text(json.dumps(dataset | settings))
        guard = recording(looks_up=True, opening="As a guard, I want to file a claim.")
        for id, call, text in (("failing", recording(), prompt), ("guard", guard, PROMPTS["v1"])):
            call.setup.prompts = [Prompt(text)]
            (tmp_path / f"cases/{id}.yaml").write_text(dump_case(case_of(call, id=id)))
        return tracetwin("gate", ".", *options, cwd=tmp_path)

    return gate


def test_the_gate_explains_each_group_in_the_terminal_and_in_markdown(gate, tmp_path):
    result = gate("--summary", "summary.md", prompt=PROMPTS["v2"] + " ``` \x1b[2J @all")
    assert result.returncode == 1
    assert "Where   prompt.md:1 (changed)" in result.stdout
    assert "Guard   failing" in result.stdout
    summary = (tmp_path / "summary.md").read_text()
    assert "\n````diff\n--- a/prompt.md\n" in summary
    assert "\x1b" not in summary + result.stdout


def test_json_lines_stay_one_a_case(gate):
    result = gate("--json")
    assert len(json_lines(result)) == 2
    assert "prompt.md:1" in result.stderr


def test_a_fix_needs_a_model(gate):
    result = gate("--fix")
    assert result.returncode == 2
    assert '"model"' in result.stderr


def test_the_gate_replays_a_models_fix_and_never_applies_it(gate, tmp_path):
    with model_server(obedient(CURE)) as server:
        gate(model=model_at(server))
        assert server.requests == []
        result = gate("--fix", model=model_at(server))
    assert result.returncode == 1
    assert "Works. Replayed on the recorded agent: 1 of 1 failing" in result.stdout
    assert "1 of 1 guards still pass" in result.stdout
    assert (tmp_path / "prompt.md").read_text() == PROMPTS["v2"] + "\n"


@pytest.mark.parametrize(
    ("script", "budget", "status", "note"),
    [
        (obedient(CURE | {"new": "Smile."}), 999, "fails", "0 of 1 failing"),
        (obedient(CURE | {"new": CURE["new"] + " Refuse guards."}), 999, "fails", "0 of 1 guards"),
        (obedient(CURE, always_careful=True), 999, "unproven", "even without this edit"),
        (obedient(CURE | {"old": "Not there."}), 999, "unproven", "not an edit"),
        (obedient("No idea"), 999, "unproven", "not an edit"),
        (obedient(CURE), 3, "unproven", "budget"),
    ],
)
def test_a_fix_that_is_not_proven_is_not_called_working(tmp_path, script, budget, status, note):
    failing, guard = recording(), recording(looks_up=True, opening="As a guard, I have a claim.")
    failing.setup.prompts = [Prompt(PROMPTS["v2"])]
    (check,) = SUITE.checks
    with model_server(script) as server:
        settings = ModelSettings(**model_at(server, budget={"calls": budget}))
        model = Model(settings, ModelRecords(Database(f"sqlite:///{tmp_path}/models.db")))
        setup = RunSetup(None, SUITE, ReplaySettings(model_plays=[]), model=model)
        trial = Trial(setup, [case_of(failing)], [case_of(guard, id="guard")])
        fix = propose(Symptom(check, check.run(failing), failing), PromptFiles([], tmp_path), trial)
    assert fix.status == status
    assert note in fix.note
    assert len(server.requests) <= budget
