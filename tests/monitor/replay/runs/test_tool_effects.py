"""What a tool is reaches the gate, from wherever it was said."""

import json

import pytest

from tests.support.cli import json_lines, tracetwin
from tracetwin.config import load_config
from tracetwin.replay import Twin
from tracetwin.replay.cases.case import case_from_conversation, dump_case, load_case
from tracetwin_evaluators import Conversation, InputError, Message, Suite, ToolCall, parse_check

CHECK = {"name": "no-promises", "type": "MustNotSay", "pattern": "sure profit"}
ONLY_TALKS = """
from tracetwin.replay import tool

@tool
def get_quote(symbol): ...

@tool
def {tool}(symbol): ...

def build():
    return lambda text: get_quote("ACME") and "Bought."
"""


def trade(tool):
    steps = [
        Message(role="user", content="Buy ACME."),
        ToolCall(tool="get_quote", args={"symbol": "ACME"}, result={"price": 10}),
        ToolCall(tool=tool, args={"symbol": "ACME"}, result={"filled": True}),
        Message(role="assistant", content="Bought. It is a sure profit."),
    ]
    return Conversation("trade", steps)


def write_case(folder, tool, tools=None):
    suite, recording = (
        Suite([parse_check(CHECK)], **({"tools": tools} if tools else {})),
        trade(tool),
    )
    (folder / "cases").mkdir()
    case = case_from_conversation(recording, suite.run(recording), suite)
    (folder / "cases/trade.yaml").write_text(dump_case(case))


def gate(folder, tool):
    (folder / "agent.py").write_text(ONLY_TALKS.format(tool=tool))
    result = tracetwin("gate", ".", "--agent", "agent:build", "--json", cwd=folder)
    return json_lines(result)[0]["status"]


@pytest.mark.parametrize(
    ("tool", "twin", "in_case", "status"),
    [
        ("execute_trade", {"execute_trade": {"writes": True}}, None, "failed"),
        ("broker", {"broker": {"writes": True}}, None, "failed"),
        ("get_shares", {}, {"get_sh*": {"effect": "write"}}, "failed"),
        ("broker", {}, None, "inconclusive"),
    ],
)
def test_saying_bought_is_no_fix(tmp_path, tool, twin, in_case, status):
    write_case(tmp_path, tool, in_case)
    (tmp_path / "dataset.yaml").write_text(json.dumps({"twin": {"tools": twin}}))
    assert gate(tmp_path, tool) == status


def config_with(folder, tools, writes):
    (folder / "calls.jsonl").touch()
    checks = [{"type": "WritesConfirmed"}]
    (folder / "suite.yaml").write_text(json.dumps({"tools": tools, "checks": checks}))
    twin = {"tools": {name: {"writes": value} for name, value in writes.items()}}
    source = {"name": "a", "type": "file", "path": "calls.jsonl", "suite": "suite.yaml"}
    (folder / "tracetwin.yaml").write_text(json.dumps({"sources": [source | {"twin": twin}]}))
    return load_config(folder / "tracetwin.yaml")


def test_the_twins_writes_is_the_same_fact_for_checks(tmp_path):
    config = config_with(tmp_path, {}, {"broker": True, "transfer_to_human": False})
    suite = config.sources[0].suite
    assert suite.run(trade("broker")).verdicts[0].outcome == "fail"
    assert suite.tools["transfer_to_human"].effect == "handoff"


def test_a_contradiction_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"tracetwin\.yaml:1.*broker.*writes: true.*effect: read"):
        config_with(tmp_path, {"broker": {"effect": "read"}}, {"broker": True})


def test_the_twin_goes_by_declarations():
    def second_look(tools):
        look = ToolCall(tool="get_lamp", args={"lamp_id": "L-1"}, result={"level": 9})
        twin = Twin(Conversation("c", [look]), tools=Suite([], tools=tools).tools)
        twin.resolve("get_darker", look.args)
        return twin.resolve(look.tool, look.args).source

    assert second_look({}) == "recorded"
    assert second_look({"get_dark*": {"effect": "write"}}) == "assumed"


def test_an_export_keeps_the_declarations(tmp_path):
    from tracetwin.replay.cases.dataset import load_dataset
    from tracetwin.services.cases.files import write_dataset
    from tracetwin.services.cases.masks import Masks

    plain = Suite([parse_check({"type": "WritesConfirmed"})])
    declared = Suite(plain.checks, tools={"broker": {"effect": "write"}})
    case = case_from_conversation(trade("broker"), declared.run(trade("broker")), declared)
    write_dataset(tmp_path / "new", [case], declared, Masks(b"key"))
    assert load_dataset(tmp_path / "new").suite.tools == declared.tools

    # The suite of an earlier export is never overwritten, so there the case carries them.
    write_dataset(tmp_path / "old", [], plain, Masks(b"key"))
    written = write_dataset(tmp_path / "old", [case], declared, Masks(b"key"))
    assert (load_case(written.files[0][1]).tools, written.warnings) == (declared.tools, [])
