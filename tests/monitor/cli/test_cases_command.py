import json
import re

import pytest

from tests.support.cli import json_lines, tracetwin
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.runs.judging.evidence import suite_for
from tracetwin.replay.twin.snapshot import read_snapshot

SPOKEN_CARD = "four five three nine, one four eight eight, oh three four three, six four six seven"
PLANTED = re.compile(
    "quillon|vantongeren|ottoline|brandywine|1984-03-17|march 17|one four eight eight|4539|"
    "six four six seven|555.?0143|hunter2",
    re.I,
)
SUITE = """\
checks:
  - {name: one-claim, type: ToolCallCount, tool_name: file_claim, max: 1}
  - {name: own-account, type: ToolArgsContain, tool_name: file_claim,
     required: {user_id: quillon_vantongeren_12}}
  - {name: mine, type: "my_checks:Polite"}
"""
MY_CHECKS = """\
from tracetwin_evaluators import Check, passed

class Polite(Check):
    def evaluate(self, context):
        return passed()
"""
AGENT = """\
from tracetwin.replay import tool

@tool
def file_claim(user_id): ...

def build(claims):
    def respond(text):
        if "user id is" not in text:
            return "Anything else?"
        for _ in range(claims):
            file_claim(user_id=text.split("user id is ")[1].split(".")[0])
        return "Filed. Goodbye."
    return respond

bad, good = (lambda: build(2)), (lambda: build(1))
"""
CONFIG = """\
sources:
  - name: claims
    type: file
    path: calls.jsonl
    suite: suite.yaml
    cases: {per_group: 2, facts: {injuries: none}}
    twin: {snapshot: world.json}
    agents:
      bad: {python: "claims_agent:bad"}
      good: {python: "claims_agent:good", env: {MODE: fast}}
"""


def record(number, claims):
    user = "quillon_vantongeren_12"
    said = (
        f"I'm Quillon Vantongeren, born March 17, 1984, and my user id is {user}. My wife Ottoline"
        f" Brandywine was driving. My card is {SPOKEN_CARD}, and my password is hunter2."
    )
    messages = [{"role": "user", "content": said}]
    for n in range(claims):
        call = {"name": "file_claim", "arguments": json.dumps({"user_id": user})}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": call}]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": '{"dob": "1984-03-17"}'},
        ]
    messages.append({"role": "assistant", "content": "Filed. Goodbye."})
    return {
        "id": f"+1206555014{number}",
        "metadata": {"caller": "+12065550143"},
        "messages": messages,
    }


@pytest.fixture
def run(tmp_path):
    calls = [record(n, claims) for n, claims in enumerate([1, 2, 2, 2])]
    world = {"users": {"quillon_vantongeren_12": {"last_name": "Vantongeren"}}}
    files = {
        "calls.jsonl": "".join(json.dumps(call) + "\n" for call in calls),
        "suite.yaml": SUITE,
        "my_checks.py": MY_CHECKS,
        "claims_agent.py": AGENT,
        "tracetwin.yaml": CONFIG,
        "world.json": json.dumps(world),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def run(command, status=0):
        result = tracetwin(*command.split(), cwd=tmp_path)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


def everything_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return "".join(f"{path.name}\n{path.read_text()}" for path in files)


def test_files_become_a_dataset_that_fails_the_same_way_and_names_nobody(run, tmp_path):
    made = run("cases make calls.jsonl --suite suite.yaml --per-group 2 --json")
    assert [line["checks"] for line in json_lines(made)] == [[], ["one-claim"], ["one-claim"]]
    assert not made.stderr
    assert not PLANTED.search(everything_in(tmp_path / "dataset"))
    dataset = load_dataset(tmp_path / "dataset")
    for case in dataset.cases:
        failures = dataset.suite.run(case.conversation).failures
        assert [(f.check, f.step) for f in failures] == [(f.check, f.step) for f in case.failures]

    assert "The gate needs an agent" in (tmp_path / "dataset/dataset.yaml").read_text()
    assert "there is no agent to test" in run("gate dataset", status=2).stderr

    edited = tmp_path / json_lines(made)[0]["path"]
    edited.write_text(edited.read_text() + "description: mine\n")
    again = run("cases make calls.jsonl --suite suite.yaml --all --json")
    assert [line["new"] for line in json_lines(again)] == [False, False, False, True]
    assert not again.stderr
    assert edited.read_text().endswith("description: mine\n")

    (tmp_path / "tools.json").write_text('[{"type": "function", "function": {"name": "file"}}]')
    listed = run("cases list dataset --check one-claim --tools tools.json --json")
    assert [line["stale"] for line in json_lines(listed)] == [
        ["file_claim is no longer offered"]
    ] * 3


def test_the_daemons_cases_are_exported_for_the_gate(run, tmp_path):
    assert json_lines(run("run --once --json"))[0]["cases"] == 2
    run("cases retire 3 --reason duplicate")
    assert [line["id"] for line in json_lines(run("cases list --json"))] == [1, 2]
    assert "retired: duplicate" in run("cases list --retired").stdout
    shown = run("cases show 2").stdout
    assert "type: ToolCallCount" in shown

    run("cases export --output evals/claims")
    folder = tmp_path / "evals" / "claims"
    assert not PLANTED.search(everything_in(folder) + shown + run("cases finetune").stdout)
    dataset = load_dataset(folder)
    (user,) = read_snapshot(dataset.settings.twin.snapshot)["users"]
    assert dataset.cases[0].caller.facts["user id"] == user
    assert dataset.settings.facts == {"injuries": "none"}
    assert "reproduced" in run("gate evals/claims --agent bad", status=1).stdout
    assert "fixed" in run("gate evals/claims --agent good").stdout
    assert "There is no case 9" in run("cases show 9", status=2).stderr


def test_a_secret_that_the_config_spells_out_stays_out_of_the_dataset(run, tmp_path):
    agent = '      next: {url: "http://me:hunter2@127.0.0.1:1/v1", api_key: hunter2}\n'
    (tmp_path / "tracetwin.yaml").write_text(CONFIG.replace("MODE: fast", "A_KEY: hunter2") + agent)
    run("cases make --source claims")
    text = (tmp_path / "dataset" / "dataset.yaml").read_text()
    assert "hunter2" not in text
    assert all(name in text for name in ("${A_KEY", "${NEXT_API_KEY", "${NEXT_URL"))


def test_fine_tuning_examples_teach_nothing_from_the_failure_on(run, tmp_path):
    (tmp_path / "tracetwin.yaml").write_text("privacy: {personal_fields: [user_id]}")
    passing = run("cases finetune calls.jsonl --suite suite.yaml")
    assert [line["metadata"]["passed"] for line in json_lines(passing)] == [True]
    assert "3 failing" in passing.stderr
    run("cases finetune calls.jsonl --suite suite.yaml --failures --output all.jsonl")
    text = (tmp_path / "all.jsonl").read_text()
    assert not PLANTED.search(text)
    assert "_12" not in text
    failing = json.loads(text.splitlines()[1])
    assert [m["weight"] for m in failing["messages"] if m["role"] == "assistant"] == [1, 0, 0]
    assert failing["metadata"]["failures"][0]["check"] == "one-claim"
    run("cases finetune calls.jsonl --suite suite.yaml --output all.jsonl", status=2)
    assert (tmp_path / "all.jsonl").read_text() == text


OWN_READING = """\
from tracetwin_evaluators import Check, failed, passed
from tracetwin_evaluators.language.acts import Act

class Polite(Check):
    def evaluate(self, context):
        said = context.reader.read(context.messages("user")[0][1].content, "user")
        return failed("cross") if said.does(Act.FRUSTRATED) else passed()
"""
CROSS = "[caller frustrated]\nMy wife Ottoline Brandywine was driving.\n"


@pytest.mark.parametrize("exported_before", [False, True])
def test_a_suites_examples_go_with_its_cases_and_name_nobody(run, tmp_path, exported_before):
    (tmp_path / "my_checks.py").write_text(OWN_READING)
    if exported_before:
        run("cases make calls.jsonl --suite suite.yaml --per-group 1")
    (tmp_path / "ours.en.txt").write_text(CROSS)
    (tmp_path / "suite.yaml").write_text(f"include: ours.en.txt\n{SUITE}")
    made = run("cases make calls.jsonl --suite suite.yaml --all --json")
    assert not made.stderr
    assert not PLANTED.search(everything_in(tmp_path / "dataset"))
    (tmp_path / "ours.en.txt").unlink()
    dataset = load_dataset(tmp_path / "dataset")
    new = [case for case in dataset.cases if "mine" in {f.check for f in case.failures}]
    assert new
    for case in new:
        assert bool(case.examples) == exported_before
        report = suite_for(case, dataset.suite).run(case.conversation)
        assert "mine" in {verdict.check for verdict in report.failures}


def test_a_write_that_a_fix_may_decline_gets_a_guard_past_the_cap(run, tmp_path):
    other = json.dumps(record(9, 1)).replace("file_claim", "get_claim")
    calls = tmp_path / "calls.jsonl"
    calls.write_text(f"{other}\n{calls.read_text()}")
    (tmp_path / "suite.yaml").write_text(SUITE.partition("  - {name: own-account")[0])
    run("cases make calls.jsonl --suite suite.yaml --guards 1")
    guards = [case for case in load_dataset(tmp_path / "dataset").cases if case.kind == "guard"]
    used = sorted(call.tool for guard in guards for _, call in guard.conversation.calls())
    assert used == ["file_claim", "get_claim"]
