"""Inputs shaped like public bug reports are read as `reports/expected.json` says."""

import json
from pathlib import Path

import pytest

from tracetwin_connectors import read_conversations
from tracetwin_evaluators.conversation import Message
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.suite import load_suite

REPORTS = Path(__file__).with_name("reports")
EXPECTED = json.loads((REPORTS / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_each_report(name):
    wanted = EXPECTED[name]
    try:
        conversations = read_conversations(REPORTS / name)
    except InputError:
        if wanted.get("may_refuse"):
            return
        raise
    assert len(conversations) == wanted["conversations"]
    _assert_messages(conversations, wanted)
    _assert_calls([call for each in conversations for _, call in each.calls()], wanted)
    if "complete" in wanted:
        assert all(each.complete for each in conversations) == wanted["complete"]
    if "ending" in wanted:
        assert {each.ending for each in conversations} == {wanted["ending"]}
    if "suite" in wanted:
        suite = load_suite(REPORTS / wanted["suite"])
        for conversation in conversations:
            outcomes = {each.check: each.outcome for each in suite.run(conversation).verdicts}
            for check, right in wanted["verdicts"].items():
                assert outcomes[check] in ([right] if isinstance(right, str) else right), check


def _assert_messages(conversations, wanted):
    messages = [step for each in conversations for step in each.steps if isinstance(step, Message)]
    said = {
        key: [message.content for message in messages if message.role == role]
        for key, role in (("user", "user"), ("agent", "assistant"))
    }
    for key in said.keys() & wanted.keys():
        assert len(said[key]) == len(wanted[key]), said[key]
        for text, part in zip(said[key], wanted[key], strict=True):
            assert part in text
    for role, part in wanted.get("never", []):
        assert not any(part in text for text in said["user" if role == "user" else "agent"])


def _assert_calls(calls, wanted):
    if "failed_calls" in wanted:
        assert [call.tool for call in calls if not call.succeeded] == wanted["failed_calls"]
    if "calls" in wanted:
        assert [call.tool for call in calls] == [tool for tool, _, _ in wanted["calls"]]
        for call, (_, args, part) in zip(calls, wanted["calls"], strict=True):
            assert args is None or call.args == args
            assert part is None or part in json.dumps(call.result)
