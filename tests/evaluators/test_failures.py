import asyncio
from datetime import UTC, datetime

import msgspec
import pytest

from tracetwin.replay import Twin
from tracetwin.replay.agents.scene import Scene
from tracetwin_connectors.assembly.plain import conversation_from_messages as read
from tracetwin_connectors.rules import ReadingRules
from tracetwin_evaluators import Conversation, NoFalseSuccess

REFUSALS = [{"success": False}, {"ok": False}, {"status": "error"}, {"error": "too late"}]


def cancellation(result, **rules):
    call = {"id": "1", "function": {"name": "cancel_visit", "arguments": '{"visit_id": "V-17"}'}}
    messages = [
        {"role": "user", "content": "Cancel V-17."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": msgspec.json.encode(result).decode()},
        {"role": "assistant", "content": "Your visit has been cancelled."},
    ]
    return read({"messages": messages}, rules=ReadingRules(**rules))


def failed_for(conversation):
    """What the checks make of its call, and what the twin does."""
    answer = Twin(conversation).resolve("cancel_visit", {"visit_id": "V-17"})
    return NoFalseSuccess().run(conversation).outcome == "fail", answer.error is not None


def stored(conversation):
    return msgspec.json.decode(msgspec.json.encode(conversation), type=Conversation)


@pytest.mark.parametrize("result", REFUSALS)
def test_a_refusal_is_a_failure_to_checks_and_twin_alike(result):
    assert failed_for(cancellation(result)) == (True, True)


@pytest.mark.parametrize(
    "result", [{"success": True}, {"ok": 0.0}, {"error": None}, {"due": False}]
)
def test_other_results_are_successes(result):
    assert failed_for(cancellation(result)) == (False, False)


@pytest.mark.parametrize("result", REFUSALS)
def test_a_pattern_replaces_the_default_even_after_storage(result):
    assert failed_for(stored(cancellation(result, tool_error_pattern="DENIED"))) == (False, False)
    assert failed_for(stored(cancellation("DENIED", tool_error_pattern="DENIED"))) == (True, True)


def test_a_refusal_that_was_stored_without_an_error_is_read_as_a_failure():
    conversation = cancellation({"ok": False})
    conversation.steps[1].error = None
    assert failed_for(stored(conversation)) == (True, True)


@pytest.mark.parametrize(
    ("rules", "result", "fails"),
    [
        ({}, {"ok": False}, True),
        ({"tool_error_pattern": "DENIED"}, {"ok": False}, False),
        ({"tool_error_pattern": "DENIED"}, {"code": "DENIED"}, True),
    ],
)
def test_a_mock_is_read_by_the_rule_of_the_recording(rules, result, fails):
    recording = cancellation("done", **rules)
    twin = Twin(recording, mocks=[{"tool": "move_visit", "result": result}])
    scene = Scene(twin, recording, datetime.now(UTC), "UTC", 0)
    answer = asyncio.run(scene.call("move_visit", {"visit_id": "V-17"}))
    assert (answer.result, answer.error) == (result, None)  # The agent gets it as it was written.
    assert scene.steps[0].succeeded is not fails
