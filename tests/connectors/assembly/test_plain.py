import json
import math

import msgspec
import pytest

from tests.support.spans import SYSTEM, assistant, outline, tool_result, user
from tracetwin_connectors import ReadingRules, conversation_from_messages, to_openai_messages
from tracetwin_connectors.values import MAX_TEXT


def only_call(args="{}", result="ok", rules=None):
    messages = [user("Hi"), assistant(None, ("look", args, "c")), tool_result("c", result)]
    conversation = conversation_from_messages(messages, rules)
    return conversation.steps[1], conversation


@pytest.mark.parametrize(
    ("written", "args"),
    [
        ("", {}),
        ("  ", {}),
        ("null", {}),
        (None, {}),
        ("[1]", [1]),
        ('{"n": 1', '{"n": 1'),
        (json.dumps('{"n": 1}'), {"n": 1}),
        ({"n": 1}, {"n": 1}),
    ],
)
def test_a_call_is_kept_whatever_its_arguments(written, args):
    assert only_call(args=written)[0].args == args


@pytest.mark.parametrize(
    ("written", "result"),
    [
        ("255.0", 255.0),
        ("", ""),
        ("007", "007"),
        ("12E3", "12E3"),
        ("4" * 16, "4" * 16),
        ("[]", []),
    ],
)
def test_results_are_decoded_and_identifiers_stay_text(written, result):
    call, _ = only_call(result=written)
    assert (call.result, type(call.result), call.succeeded) == (result, type(result), True)


@pytest.mark.parametrize(
    ("result", "by_default", "by_pattern"),
    [
        ("Error: no seats", True, False),
        ('{"error": "no seats"}', True, False),
        ('{"error": null, "code": "FULL"}', False, True),
        ("Errors found: none", False, False),
        ("FULL until May", False, True),
    ],
)
def test_tool_errors(result, by_default, by_pattern):
    assert bool(only_call(result=result)[0].error) is by_default
    rules = ReadingRules(tool_error_pattern='^FULL|"code":"FULL"')
    assert bool(only_call(result=result, rules=rules)[0].error) is by_pattern


def test_reused_ids_pair_with_the_latest_request():
    conversation = conversation_from_messages(
        [
            assistant(None, ("lost", "{}", "c")),
            user("Hello?"),
            assistant(None, ("look", "{}", "c"), ("book", "{}", "c")),
            tool_result("c", "first"),
            tool_result("c", "second"),
        ]
    )
    calls = [(call.result, call.answered, call.batch) for _, call in conversation.calls()]
    assert calls == [(None, False, None), ("first", True, 1), ("second", True, 1)]
    assert conversation.gaps == ["a tool call has no recorded result"]


@pytest.mark.parametrize(
    "poison",
    [
        "a\0b",
        "\ud800",
        '{"a\\u0000": "\\ud800", "n": NaN, "m": 1e999}',
        {"n": math.inf, "a": "\0"},
        "[" * 100_000,
        "[" * 500 + "]" * 500,
        "{'a': '\\x00', 'b': {1, 2}, 'c': b'x'}",
        "9" * 5000,
    ],
    ids=lambda poison: ascii(poison)[:20],
)
def test_poison_comes_out_storable(poison):
    _, conversation = only_call(args=poison, result=poison)
    data = msgspec.json.encode(conversation)
    assert b"\\u0000" not in data
    assert msgspec.json.decode(data, type=type(conversation)) == conversation


def test_a_huge_value_is_cut_and_said_to_be():
    call, conversation = only_call(result=json.dumps(["x" * MAX_TEXT]))
    assert len(call.result) <= MAX_TEXT
    assert "was cut" in conversation.gaps[0]


def test_the_fields_of_a_record():
    conversation = conversation_from_messages(
        {
            "id": 7,
            "started_at": "2027-01-01 10:00:00+01:00",
            "metadata": {"release": 2, "ended_reason": "user_hangup", "tags": ["voice"]},
            "tools": [{"type": "function", "function": {"name": "look", "parameters": {}}}],
            "messages": [SYSTEM, user("Hi")],
        }
    )
    assert (conversation.id, conversation.release, conversation.ending) == ("7", "2", "hung_up")
    assert conversation.started_at.isoformat() == "2027-01-01T09:00:00+00:00"
    assert (conversation.setup.tools[0].name, conversation.tags) == ("look", ["voice"])


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"messages": "hello"}, "not a list"),
        ({"messages": [SYSTEM]}, "no message"),
        ({"messages": [user("Hi"), {"said": "Hello"}]}, "message 2 has no"),
        ({"messages": [user("Hi"), {"content": "Hello"}]}, "message 2 has no"),
        ({"messages": [{"role": "narrator", "content": "Hi"}]}, "message 1 has an unknown"),
        ({"messages": [user("Hi")], "started_at": "01/02/2027"}, "ISO 8601"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(record, reason):
    with pytest.raises(ValueError, match=reason):
        conversation_from_messages(record)


def test_public_conversations_survive_the_way_back(shared_data):
    for line in (shared_data / "conversations" / "airline-models.jsonl").read_bytes().splitlines():
        first = conversation_from_messages(json.loads(line))
        second = conversation_from_messages(to_openai_messages(first))
        assert (second.steps, second.setup) == (first.steps, first.setup)


def test_a_declared_handoff():
    transfer = assistant(None, ("transfer_to_claims", "{}", "c"))
    messages = [
        user("Hi"),
        transfer,
        tool_result("c", '{"assistant": "Claims"}'),
        assistant("Hello"),
    ]
    assert outline(conversation_from_messages(messages))[1] == ("handoff", None, "Claims")


@pytest.mark.parametrize(
    ("tool", "reason", "is_complete"),
    [
        ("end_call", "agent_hangup", True),
        ("transfer_call", "call_transfer", True),
        ("transfer_call", "user_hangup", False),
        ("end_call", None, False),
        ("book_visit", "agent_hangup", False),
    ],
)
def test_the_reason_for_the_end_is_the_outcome_of_the_call_that_ended_it(tool, reason, is_complete):
    messages = [user("Bye"), assistant("Goodbye", (tool, "{}", "1"))]
    conversation = conversation_from_messages({"messages": messages, "ended_reason": reason})
    assert conversation.complete is conversation.steps[-1].answered is is_complete
