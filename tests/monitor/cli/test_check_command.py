"""The commands check, learn, promote and schema, as a user runs them."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.model_server import model_server, says

SUITE = """\
checks:
  - name: lookup-before-claim
    type: ToolCallOrder
    expected_order: [lookup_policy, file_fnol_claim]
    when: called("file_fnol_claim")
  - {name: one-claim, type: ToolCallCount, tool_name: file_fnol_claim, max: 1}
  - {name: short-call, type: MaxTurns, max: 20}
"""


def line(id, *tools, said="Done"):
    messages = [{"role": "user", "content": "Hi"}]
    for tool in tools:
        function = {"name": tool, "arguments": "{}"}
        messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": "ok"})
    messages.append({"role": "assistant", "content": said})
    return json.dumps({"id": id, "messages": messages}) + "\n"


GOOD, BAD = line("good", "lookup_policy", "file_fnol_claim"), line("bad", "file_fnol_claim")


@pytest.fixture
def check(tmp_path):
    def check(calls, *arguments, suite=SUITE):
        (tmp_path / "calls.jsonl").write_text(calls)
        (tmp_path / "suite.yaml").write_text(suite)
        return tracetwin("check", "calls.jsonl", "--suite", "suite.yaml", *arguments, cwd=tmp_path)

    return check


def test_json_lines_hold_every_key_and_junit_the_same_outcomes(check, tmp_path):
    result = check(GOOD + BAD + line("chat"), "--json", "--junit", "out/junit.xml")
    lines = json_lines(result)
    assert result.returncode == 1
    assert [(each["id"], each["passed"]) for each in lines] == [
        ("good", True),
        ("bad", False),
        ("chat", True),
    ]
    first = [each["results"][0] for each in lines]
    assert [(r["outcome"], r["step"]) for r in first] == [
        ("pass", None),
        ("fail", 1),
        ("skip", None),
    ]
    assert all({"check", "type", "outcome", "reason", "step"} <= r.keys() for r in first)
    totals = ElementTree.parse(tmp_path / "out/junit.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["skipped"]) == ("9", "1", "1")


def test_a_clean_run_exits_with_0_and_warns_of_a_tool_never_seen(check):
    result = check(GOOD, suite=SUITE.replace("name: file_fnol_claim", "name: file_claim"))
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "0 of 1 conversation failed.")
    assert '"file_claim" was never seen; did you mean "file_fnol_claim"?' in result.stderr


def test_a_check_that_breaks_does_not_leave_the_build_green(check):
    result = check(GOOD, suite="checks: [{name: x, type: Rule, tool_name: '*', require: args.a}]")
    assert result.returncode == 1
    assert "x broke, step 1" in result.stdout


def test_a_bad_suite_or_line_exits_with_2(check):
    result = check(GOOD, suite=SUITE.replace("max: 20", "mx: 20"))
    assert result.returncode == 2
    assert 'suite.yaml:7:40: check "short-call": unknown key "mx"' in result.stderr
    result = check(GOOD + "{oops\n" + BAD, "--json")
    assert (result.returncode, len(json_lines(result))) == (2, 2)


def test_text_from_a_trace_stays_text_in_the_terminal_and_in_xml(check, tmp_path):
    suite = "checks: [{type: MustNotSay, pattern: '.+'}]"
    result = check(line("<a>\x1b[2J", said="]]>\x07"), "--junit", "junit.xml", suite=suite)
    assert "\x1b" not in result.stdout
    assert "]]>" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


def test_a_learned_check_fails_nothing_until_it_is_promoted(tmp_path):
    def run(*arguments):
        return tracetwin(*arguments, cwd=tmp_path)

    good = [GOOD.replace('"good"', f'"{number}"') for number in range(9)]
    (tmp_path / "calls.jsonl").write_text("".join(good) + BAD)
    assert run("learn", "calls.jsonl", "-o", "s.yaml").returncode == 0
    assert run("learn", "calls.jsonl", "-o", "s.yaml").returncode == 2
    assert run("check", "calls.jsonl", "-s", "s.yaml").returncode == 0
    config = "sources: [{name: a, type: file, path: calls.jsonl, suite: s.yaml}]"
    (tmp_path / "tracetwin.yaml").write_text(config)
    assert "did you mean" in run("promote", "lookup_policy-before-file").stderr
    assert run("promote", "lookup_policy-before-file_fnol_claim").returncode == 0
    assert run("check", "calls.jsonl", "-s", "s.yaml").returncode == 1
    assert "Broken by bad." in (tmp_path / "s.yaml").read_text()


def test_the_schema_describes_each_option():
    schema = json.loads(tracetwin("schema").stdout)
    assert "caller" in schema["$defs"]["MaxTurns"]["properties"]["max"]["description"]


def test_a_judge_asks_the_configured_model_once_however_often_it_is_run(check, tmp_path):
    suite = "checks: [{type: Judge, rubric: Be kind.}]"
    assert json_lines(check(GOOD, "--json", suite=suite))[0]["results"][0]["outcome"] == "skip"
    with model_server(lambda _: says('{"outcome": "fail", "reason": "Curt", "step": 3}')) as server:
        config = {
            "sources": [
                {"name": "a", "type": "file", "path": "calls.jsonl", "suite": "suite.yaml"}
            ],
            "model": {"name": "openai/judge", "api_base": server.url, "api_key": "unused"},
        }
        (tmp_path / "tracetwin.yaml").write_text(json.dumps(config))
        first, second = (check(GOOD, suite=suite).stdout for _ in range(2))
    assert "judge, step 3: the model says: Curt" in first
    assert "(not deterministic)" in first
    assert (second, len(server.requests)) == (first, 1)
