"""What a suite says of its tools, and what follows for its checks."""

import jsonschema
import pytest
from msgspec import to_builtins

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin.replay.cases.case import Case
from tracetwin_connectors import conversation_from_messages
from tracetwin_evaluators import (
    InputError,
    MaxTurns,
    NoFalseSuccess,
    NotAbandoned,
    Rule,
    Suite,
    ToolCallOrder,
    WritesConfirmed,
    load_suite,
)
from tracetwin_evaluators.conversation import Setup, ToolSchema
from tracetwin_evaluators.schema import suite_schema

RIDE = [user("A cab to the airport."), call("get_ride", {"to": "airport"}, {"fare": 31})]
BOOKED = agent("Your ride is booked.")


def outcomes(checks, tools, conversation):
    declared = {name: {"effect": effect} for name, effect in tools.items()}
    return [v.outcome for v in Suite(checks, tools=declared).run(conversation).verdicts]


def read(tool, arguments="{}", tools=()):
    request = {"id": "1", "function": {"name": tool, "arguments": arguments}}
    messages = [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "tool_calls": [request]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    return conversation_from_messages({"messages": messages, "tools": list(tools)})


def test_a_transfer_of_money_is_a_write_and_ends_nothing():
    moved = read("transfer_to_checking", '{"amount": 50}')
    assert moved.ending is None
    assert WritesConfirmed().run(moved).outcome == "fail"
    assert (
        ToolCallOrder(expected_order=["transfer_to_checking", "send_receipt"]).run(moved).outcome
        == "fail"
    )


def test_a_transfer_of_money_that_a_case_has_as_a_handoff_excuses_nothing():
    written = talk(call("transfer_to_checking", {"amount": 50}), ending="transferred")
    stored = Case.model_validate({"id": "old", "conversation": to_builtins(written)}).conversation
    assert ToolCallOrder(expected_order=["send_receipt"]).run(stored).outcome == "fail"


def test_a_get_that_books_is_known_by_its_declaration_description_or_annotations():
    checks = [NoFalseSuccess(), WritesConfirmed()]
    assert outcome(checks[0], *RIDE, BOOKED) == "fail"
    assert outcomes(checks, {"get_ride": "write"}, talk(*RIDE, BOOKED)) == ["pass", "fail"]
    described = Setup(tools=[ToolSchema("get_ride", "Books a cab to a destination.")])
    assert outcome(checks[0], *RIDE, BOOKED, setup=described) == "pass"
    listed = {"name": "get_ride", "inputSchema": {}, "annotations": {"readOnlyHint": False}}
    assert outcome(checks[0], *RIDE, BOOKED, setup=read("x", tools=[listed]).setup) == "pass"


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ({"get_*": "write"}, "fail"),
        ({"get_*": "write", "get_ride": "read"}, "skip"),
        ({"get_r*": "write", "*": "none"}, "fail"),
        ({"*": "none", "get_r*": "write"}, "fail"),
    ],
)
def test_the_closest_name_counts(tools, expected):
    assert outcomes([WritesConfirmed()], tools, talk(*RIDE)) == [expected]


@pytest.mark.parametrize(
    ("last", "effect", "ending"),
    [
        ("ring_desk", "handoff", "transferred"),
        ("wrap_up", "hang_up", "completed"),
        ("transfer_to_billing", "write", ""),
        ("end_call", "none", ""),
    ],
)
def test_a_declaration_decides_the_ending(last, effect, ending):
    rule = Rule(require=f'ending == "{ending}"')
    assert rule.run(read(last)).outcome == "fail"
    assert outcomes([rule], {last: effect}, read(last)) == ["pass"]


def test_a_platforms_own_reason_stands():
    hung_up = talk(user("Get me someone."), call("ring_desk"), ending="hung_up")
    assert outcomes([NotAbandoned()], {"ring_desk": "handoff"}, hung_up) == ["fail"]


def test_declarations_enter_only_the_versions_that_they_bear_on():
    checks = [
        WritesConfirmed(),
        ToolCallOrder(expected_order=["a"]),
        MaxTurns(max=3, when='ending == "completed"'),
        MaxTurns(max=4),
        WritesConfirmed(tool_name="a"),
    ]
    declared = Suite(checks, tools={"a": {"effect": "handoff"}})
    changed = [a.version != b.version for a, b in zip(checks, declared.checks, strict=True)]
    assert changed == [True, True, True, False, False]
    assert [check.name for check in declared.checks] == [c.name for c in Suite(checks).checks]


def test_declarations_pass_through_include_and_reach_checks_of_your_own(tmp_path):
    (tmp_path / "own.py").write_text(
        "from tracetwin_evaluators import Check, failed, passed\n"
        "class Writes(Check):\n"
        "    def evaluate(self, context):\n"
        "        return passed() if context.tools.writes('get_ride') else failed('no')\n"
    )
    (tmp_path / "base.yaml").write_text("tools: {get_ride: {effect: write}, b: {effect: read}}")
    (tmp_path / "suite.yaml").write_text(
        "include: base.yaml\ntools: {b: {effect: none}}\nchecks: [{type: 'own:Writes'}]"
    )
    suite = load_suite(tmp_path / "suite.yaml")
    assert {name: t.effect for name, t in suite.tools.items()} == {"get_ride": "write", "b": "none"}
    assert suite.with_checks([MaxTurns(max=9)]).run(talk(*RIDE)).passed
    assert suite.checks[0].run(talk(*RIDE)).outcome == "pass"


def test_a_wrong_effect_is_refused_at_its_line_and_by_the_schema(tmp_path):
    (tmp_path / "s.yaml").write_text("checks: [{type: NoLoops}]\ntools:\n  a: {effect: writes}\n")
    with pytest.raises(InputError, match=r"s\.yaml:3.*write"):
        load_suite(tmp_path / "s.yaml")
    validator = jsonschema.Draft202012Validator(suite_schema())
    assert validator.is_valid({"tools": {"a*": {"effect": "hang_up"}}})
    assert not validator.is_valid({"tools": {"a": {"effect": "writes"}}})


def test_a_conversation_can_show_a_write_but_sways_no_other():
    look = {"tool": "get_lamp", "args": {"lamp_id": "L-1"}}
    dim = call("dimmer", {"lamp_id": "L-1"}, "ok")
    shown = talk(call(**look, result={"level": 9}), dim, call(**look, result={"level": 2}))
    suite = Suite([WritesConfirmed()])
    found = [suite.run(each).verdicts[0].outcome for each in (talk(dim), shown, talk(dim))]
    assert found == ["skip", "fail", "skip"]
