import asyncio
import json
from datetime import UTC, datetime

import msgspec
import pytest

from tracetwin.replay import Twin
from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.cases.case import Case
from tracetwin_connectors.assembly.plain import conversation_from_messages as read
from tracetwin_connectors.rules import ReadingRules
from tracetwin_evaluators import Conversation, NoFalseSuccess
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.failures import is_failure, is_placeholder

REFUSALS = [{"success": False}, {"ok": False}, {"status": "error"}, {"error": "too late"}]


def cancellation(result, **rules):
    call = {"id": "1", "function": {"name": "cancel_visit", "arguments": '{"visit_id": "V-17"}'}}
    content = result if type(result) is str else msgspec.json.encode(result).decode()
    messages = [
        {"role": "user", "content": "Cancel V-17."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": content},
        {"role": "assistant", "content": "Your visit has been cancelled."},
    ]
    return read({"messages": messages}, rules=ReadingRules(**rules))


def failed_for(conversation):
    """What the checks make of its call, and what the twin does."""
    answer = Twin(conversation).resolve("cancel_visit", {"visit_id": "V-17"})
    return NoFalseSuccess().run(conversation).outcome == "fail", answer.error is not None


def stored(conversation):
    return msgspec.json.decode(msgspec.json.encode(conversation), type=Conversation)


OTHER_FAILURES = [
    {"Success": "false", "Message": "Locked"},
    {"status": "FAILED", "reason": "locked"},
    {"errors": [{"message": "locked"}], "data": None},
    {"statusCode": 500, "body": "oops"},
    {"result": {"success": False}},
    {"error_code": "LOCKED"},
    {"error": {"code": 0, "message": "No such visit"}},
    {"jsonrpc": "2.0", "id": 4, "result": {"content": [], "isError": True}},
    [{"error": "locked"}],
    *("ValueError: no such visit", "Failed to cancel: locked", "[ERROR] locked"),
    *("<tool_use_error>No such tool</tool_use_error>", "Request failed with status code 503"),
    *("502 Server Error: Bad Gateway for url: /visits", "HTTP 409", "Unable to reach the clinic"),
    *("Tool 'cancel_visit' timed out after 30 s", "Sorry, something went wrong.", "Fehler: belegt"),
    *("Tool execution skipped.", "move is not a valid tool", "1 validation error for cancel"),
    *("Function call was rejected by the user", "The user denied this tool call."),
]
SUCCESSES = [
    *({"success": True}, {"ok": 0.0}, {"error": None}, {"due": False}, {"errors": []}),
    *({"error": {"code": 0}}, {"error_code": "0"}, {"status": 200}, {"status": "cancelled"}),
    {"id": "V-17", "status": "cancelled", "refund": {"status": "failed"}},
    "Request R-1 raised.",
    *("Failed payments: none", "Exceptional care added", "User cancelled the visit in May"),
]


@pytest.mark.parametrize("result", REFUSALS + OTHER_FAILURES)
def test_a_refusal_is_a_failure_to_checks_and_twin_alike(result):
    assert failed_for(cancellation(result)) == (True, True)


@pytest.mark.parametrize("result", SUCCESSES)
def test_other_results_are_successes(result):
    assert failed_for(cancellation(result)) == (False, False)


@pytest.mark.parametrize("result", REFUSALS)
def test_a_pattern_replaces_the_default_even_after_storage(result):
    assert failed_for(stored(cancellation(result, tool_error_pattern="DENIED"))) == (False, False)
    assert failed_for(stored(cancellation("DENIED", tool_error_pattern="DENIED"))) == (True, True)


def test_a_refusal_that_a_case_has_without_an_error_is_read_as_a_failure():
    conversation = cancellation({"ok": False})
    conversation.steps[1].error = None
    case = Case.model_validate({"id": "old", "conversation": msgspec.to_builtins(conversation)})
    assert failed_for(case.conversation) == (True, True)


def failed(tool, result, **args):
    return is_failure(result, call=ToolCall(tool=tool, args=args))


@pytest.mark.parametrize(
    "result",
    [
        *("Payment failed: card expired", "Visit V-17 not found", "Invalid date"),
        *("Sorry, this visit cannot be moved.", "The card was declined.", "Insufficient funds"),
        {"status": "denied", "approved": False},
        {"payment_id": "P-1", "status": "Declined"},
        {"payment_id": "P-1", "status": "failed"},
    ],
)
def test_what_answers_a_look_up_is_a_refusal_from_a_write(result):
    assert failed("pay_visit", result)
    assert not failed("get_payment", result)


@pytest.mark.parametrize(
    ("tool", "args", "result"),
    [
        ("decline_invite", {}, {"id": "I-1", "status": "declined"}),
        ("deny_claim", {}, "Claim denied."),
        ("update_job", {"status": "FAILED"}, {"id": "J-1", "status": "failed"}),
        ("cancel_visit", {}, "Visit cancelled and cannot be restored."),
        ("cancel_visit", {}, "Cancelled. It cannot be restored."),
        ("send_reminders", {}, "0 failed, 12 sent"),
        ("send_reminders", {}, "No reminders failed."),
        ("book_visit", {}, "404 Elm Street is booked."),
    ],
)
def test_a_write_that_did_its_work_may_use_the_same_words(tool, args, result):
    assert not failed(tool, result, **args)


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


WRAPPINGS = [
    lambda inner: {"output": inner},
    lambda inner: {"data": inner},
    lambda inner: [{"type": "text", "text": json.dumps(inner) if type(inner) is dict else inner}],
    lambda inner: {"content": [{"type": "text", "text": json.dumps(inner).strip('"')}]},
]


@pytest.mark.parametrize("wrap", WRAPPINGS)
def test_a_wrapping_changes_no_outcome(wrap):
    assert failed("get_visit", wrap("Error: locked"))
    assert failed("get_visit", wrap({"success": False}))
    assert not failed("get_visit", wrap({"success": True}))


@pytest.mark.parametrize("beside", [{"status": "ok"}, {"title": "What E4 means"}])
def test_a_payload_that_is_described_is_only_what_was_found(beside):
    assert not failed("get_article", {"body": "Error: E4 is a blocked drain"} | beside)


@pytest.mark.parametrize(
    ("status", "is_answered"), [("in_progress", False), ("needs_approval", False), ("queued", True)]
)
def test_a_write_that_has_yet_to_happen_has_no_outcome(status, is_answered):
    assert cancellation({"status": status}).steps[1].answered is is_answered
    assert not is_placeholder({"status": status}, ToolCall(tool="get_job", args={}))
