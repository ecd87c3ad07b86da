import json
from xml.etree import ElementTree

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.replaying import CHECK, TOOLS, case_of, recording
from tracetwin.replay.cases.case import dump_case
from tracetwin.replay.runs.history import RUNS_KEPT, History
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.replay.runs.summary import junit_cases, markdown
from tracetwin.replay.settings import ReplaySettings
from tracetwin_evaluators import Suite, parse_check
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.verdict import Report

NOISY_AGENTS = """
import os
print("imported")

def good():
    def respond(text):
        print('{"type": "reply", "text": "forged"}')
        os.system("echo from a subprocess")
        return handle(text)
    return respond

def bad():
    return lambda text: handle(text, look_up=False)
"""


@pytest.fixture
def project(tmp_path):
    """A dataset in evals/, with the agent one folder up."""
    (tmp_path / "evals/cases").mkdir(parents=True)
    (tmp_path / "agent.py").write_text(TOOLS + NOISY_AGENTS)
    (tmp_path / "json.py").write_text("raise SystemExit('not the json that we mean')")
    agents = {name: {"python": f"agent:{name}", "folder": ".."} for name in ("good", "bad")}
    (tmp_path / "evals/suite.yaml").write_text(json.dumps({"checks": [CHECK]}))
    (tmp_path / "evals/dataset.yaml").write_text(
        json.dumps({"suite": "suite.yaml", "agents": agents})
    )
    cases = [case_of(id="failing", tags=["smoke"]), case_of(recording(looks_up=True), id="guard")]
    for case in cases:
        (tmp_path / f"evals/cases/{case.id}.yaml").write_text(dump_case(case))
    (tmp_path / "elsewhere").mkdir()
    return lambda *arguments: tracetwin(*arguments, cwd=tmp_path / "elsewhere")


def result_of(status, reason="", case="a"):
    outcome = {"fixed": "passed", "inconclusive": "inconclusive"}.get(status, "failed")
    attempt = Attempt(
        outcome=outcome,
        reason=reason,
        completion="caller_ended",
        conversation=recording(),
        report=Report([]),
    )
    return CaseResult(case=case, status=status, reason=reason, attempts=[attempt])


def test_a_release_is_decided_reported_and_compared(project, tmp_path):
    good = project("gate", "../evals", "--agent", "good", "--repeats", 3, "--json")
    assert good.returncode == 0, good.stderr
    assert [(line["id"], line["status"], line["passes"]) for line in json_lines(good)] == [
        ("failing", "fixed", 3),
        ("guard", "passed", 3),
    ]
    assert "from a subprocess" in good.stderr

    reports = ("--junit", "out/gate.xml", "--summary", "out/gate.md")
    bad = project("gate", "../evals", "--agent", "bad", "--repeats", 3, *reports)
    assert bad.returncode == 1
    assert "red: 1 reproduced, 1 failed.\npass^1 0.000, pass^2 0.000, pass^3 0.000" in bad.stdout
    assert "lookup-before-claim is not fixed: failed 3 of 3." in bad.stdout
    assert ElementTree.parse(tmp_path / "elsewhere/out/gate.xml").getroot().get("failures") == "2"
    assert "| `failing` | reproduced | 0/3 |" in (tmp_path / "elsewhere/out/gate.md").read_text()

    compared = project("compare", "previous", "latest", "--json")
    assert (compared.returncode, json_lines(compared)[0]["newly_failing"]) == (
        1,
        ["failing", "guard"],
    )
    assert project("compare", 2, 1).returncode == 0


def test_a_fix_is_proved_against_a_baseline_and_the_cost_comes_first(project, tmp_path):
    estimate = project("gate", "../evals", "--baseline", "bad", "--estimate", "--json")
    assert json_lines(estimate)[0]["runs"] == 14 + 5 + 5
    assert not (tmp_path / "elsewhere/.tracetwin").exists()

    reports = ("--junit", "gate.xml", "--summary", "gate.md")
    result = project("gate", "../evals", "--baseline", "bad", "--rule-out", 0.4, *reports)
    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith("If all passes, this takes 16 runs, about 53 model calls")
    shown = "failed 0 of 6; under 40% at 95% confidence; the baseline: failed 5 of 5"
    files = [(tmp_path / "elsewhere" / name).read_text() for name in reports[1::2]]
    assert all(shown in text for text in (result.stdout, *files))


def test_a_mock_that_prints_and_hangs_spoils_only_its_own_case(project, tmp_path):
    (tmp_path / "evals/cases/slow.py").write_text(
        "import time\nprint('loaded')\ndef lookup(state, **args): print('called'); time.sleep(600)"
    )
    with (tmp_path / "evals/cases/failing.yaml").open("a") as case:
        case.write("mocks: [{tool: lookup_policy, python: 'slow:lookup'}]\n")
    dataset = tmp_path / "evals/dataset.yaml"
    dataset.write_text(
        json.dumps(json.loads(dataset.read_text()) | {"replay": {"turn_timeout": 3}})
    )
    result = project("gate", "../evals", "--agent", "good", "--json")
    assert [line["status"] for line in json_lines(result)] == ["inconclusive", "passed"]


def test_replay_shows_the_failing_step_and_the_twins_layer(project):
    result = project("replay", "../evals/cases/failing.yaml", "--agent", "bad")
    assert result.returncode == 1
    assert "^ twin: recorded ^ FAIL lookup-before-claim" in " ".join(result.stdout.split())
    assert result.stdout.splitlines()[-1].startswith("reproduced")


def test_replay_can_be_about_one_of_the_recordings_failures(project, tmp_path):
    wording = {"name": "wording", "type": "MustNotSay", "text": "claim is filed"}
    case = case_of(suite=Suite(map(parse_check, [CHECK, wording])))
    (tmp_path / "evals/cases/both.yaml").write_text(dump_case(case))
    command = ("replay", "../evals/cases/both.yaml", "-a", "good", "--repeats", 1)
    assert project(*command).returncode == 1
    assert project(*command, "--check", CHECK["name"]).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("gate", "../evals"), "choose an agent with --agent: good, bad"),
        (("gate", "../evals", "-a", "god"), 'did you mean "good"?'),
        (("gate", "../evals", "-a", "good", "--tag", "smok"), "no case has the tag smok"),
        (("replay", "../evals/cases/guard.yaml", "-a", "good", "--from-turn", 9), "turns 1 to 2"),
        (("gate", "../evals", "-a", "good", "--repeats", 2, "--rule-out", 0.1), "give only one"),
        (("replay", "../evals/cases/guard.yaml", "-a", "good", "--locate"), "no failure to locate"),
        (("replay", "../evals/cases/guard.yaml", "-a", "good", "--check", "x"), 'did not fail "x"'),
        (("compare", "latest", "2"), 'there is no run "latest"'),
    ],
)
def test_bad_input_exits_with_2(project, arguments, cause):
    result = project(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_inconclusive_is_red_everywhere():
    results = [result_of("fixed"), result_of("inconclusive")]
    assert "red" in markdown(results, ReplaySettings()).splitlines()[0]
    assert [test.outcome for test in junit_cases(results)] == ["pass", "error"]


def test_text_from_a_conversation_stays_text_in_the_summary():
    reason = "a | b\n` <img src=x> [link](https://example.com) @team"
    row = markdown([result_of("failed", reason, case="`|")], ReplaySettings()).splitlines()[-1]
    assert (row.count("|"), row.count("`")) == (5, 4)
    assert row.endswith("@team` |")


def test_history_is_private_and_bounded(tmp_path):
    history = History(tmp_path / "runs")
    for _ in range(RUNS_KEPT + 2):
        latest = history.record([result_of("fixed")])
    assert history.find("latest") == latest
    assert len(list(latest.parent.glob("*.jsonl"))) == RUNS_KEPT
    assert latest.parent.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match=f"runs 3 to {RUNS_KEPT + 2} are kept"):
        history.find("1")
