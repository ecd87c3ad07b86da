"""Inputs from public bug reports against other evaluation libraries, each read from a file."""

import json

import pytest

from tracetwin_connectors import read_conversations
from tracetwin_evaluators import (
    ArgsGrounded,
    ExpectedCalls,
    ForbiddenCall,
    MaxParallelCalls,
    PrecededBy,
    Rule,
    ToolArgsContain,
    ToolCallCount,
    ToolCallOrder,
)


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        path = tmp_path / "calls.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        [conversation] = read_conversations(path)
        return conversation

    return read


@pytest.fixture
def made(read):
    """A conversation from model responses, each a list of (tool, arguments)."""

    def made(*responses):
        messages = [{"role": "user", "content": "Hello"}]
        for response in responses:
            calls = [
                {
                    "id": f"call-{len(messages)}-{number}",
                    "type": "function",
                    "function": {
                        "name": tool,
                        "arguments": json.dumps(args) if isinstance(args, dict) else args,
                    },
                }
                for number, (tool, args) in enumerate(response)
            ]
            messages.append({"role": "assistant", "content": None, "tool_calls": calls})
            messages += [{"role": "tool", "tool_call_id": c["id"], "content": "ok"} for c in calls]
        return read({"messages": [*messages, {"role": "assistant", "content": "Done."}]})

    return made


def expecting(*args, **options):
    return ExpectedCalls(calls=[{"tool": "weather", "args": each} for each in args], **options)


def weather(**args):
    return ("weather", args)


def test_a_call_expected_twice_must_be_made_twice(made):
    check, oslo = expecting({"city": "Oslo"}, {"city": "Oslo"}), weather(city="Oslo")
    assert check.run(made([oslo], [oslo])).outcome == "pass"
    assert check.run(made([oslo])).outcome == "fail"


def test_one_city_twice_is_not_two_cities(made):
    verdict = expecting({"city": "A"}, {"city": "B"}).run(made([weather(city="B")] * 2))
    assert (verdict.outcome, verdict.reason) == ("fail", 'weather: city is "B", expected "A"')


def test_parallel_calls_count_in_either_order(made):
    cities = made([weather(city="B"), weather(city="A")])
    assert expecting({"city": "A"}, {"city": "B"}).run(cities).outcome == "pass"
    order = ToolCallOrder(expected_order=["a", "b"])
    assert order.run(made([("b", {}), ("a", {})])).outcome == "pass"
    assert order.run(made([("b", {})], [("a", {})])).outcome == "fail"


@pytest.mark.parametrize(
    "check", [MaxParallelCalls(), ToolCallOrder(expected_order=["a", "b"], allow_parallel=False)]
)
def test_one_response_is_told_from_two(made, check):
    assert check.run(made([("a", {}), ("b", {})])).outcome == "fail"
    assert check.run(made([("a", {})], [("b", {})])).outcome == "pass"


def test_no_arguments_equal_no_arguments(made):
    assert expecting({}, exact=True).run(made([weather()])).outcome == "pass"
    assert expecting({}, exact=True).run(made([weather(city="A")])).outcome == "fail"


def test_an_argument_check_never_passes_on_a_tool_that_was_not_called(made):
    options, other = {"tool_name": "weather", "required": {}}, made([("time", {})])
    assert ToolArgsContain(**options).run(other).outcome == "fail"
    assert ToolArgsContain(**options, every=True).run(other).outcome == "skip"
    assert Rule(tool_name="weather", require="true").run(other).outcome == "skip"


def test_a_loose_expectation_does_not_use_up_the_call_that_a_strict_one_needs(made):
    check = expecting({"a": 1}, {"a": 1, "b": 2})
    assert check.run(made([weather(a=1, b=2)], [weather(a=1)])).outcome == "pass"


@pytest.mark.parametrize(
    ("expected", "actual", "outcome"), [(1, 1.0, "pass"), (True, 1, "fail"), (1, True, "fail")]
)
def test_numbers_equal_by_value_and_never_equal_booleans(made, expected, actual, outcome):
    assert expecting({"n": expected}).run(made([weather(n=actual)])).outcome == outcome
    assert expecting({"n": [expected]}).run(made([weather(n=[actual])])).outcome == outcome


def test_a_retry_with_the_right_arguments_passes(made):
    check = ToolArgsContain(tool_name="weather", required={"city": "Oslo"})
    assert check.run(made([weather(city="Olso")], [weather(city="Oslo")])).outcome == "pass"


def test_json_in_an_argument_ignores_spacing_and_key_order(made):
    check = expecting({"filter": '{"a": 1, "b": 2}'}, exact=True)
    assert check.run(made([weather(filter='{"b":2,"a":1}')])).outcome == "pass"
    assert check.run(made([weather(filter='{"b":2,"a":3}')])).outcome == "fail"


@pytest.mark.parametrize(
    "check",
    [
        ToolArgsContain(tool_name="weather", required={"place.cty": "Oslo"}),
        ToolArgsContain(tool_name="weather", required={"place.cty": None}),
        ToolArgsContain(tool_name="weather", required={"plaec[*].city": {"$pattern": ".*"}}),
        ForbiddenCall(tool_name="weather", args={"place.cty": "Oslo"}),
        ArgsGrounded(args=["place.cty"]),
        PrecededBy(tool_name="weather", earlier="locate", same=["place.cty"]),
        ToolCallCount(tool_name="weather", max=1, per="place.cty"),
        Rule(tool_name="weather", require='args.place.cty != "Bergen"'),
    ],
)
def test_a_misspelt_path_never_passes(made, check):
    assert check.run(made([weather(place={"city": "Oslo"})])).outcome != "pass"


def test_tool_definitions_on_model_spans_are_not_calls(read):
    def span(number, kind, attributes):
        return {
            "name": kind,
            "context": {"trace_id": "t1", "span_id": f"s{number}"},
            "span_kind": kind,
            "start_time": f"2026-01-01T00:00:{number:02}Z",
            "end_time": f"2026-01-01T00:00:{number:02}.5Z",
            "attributes": attributes,
        }

    definition = json.dumps({"type": "function", "function": {"name": "weather"}})
    asked = {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "Hello",
        "llm.tools.0.tool.json_schema": definition,
    }
    spans = [
        span(n, "TOOL", {"tool.name": "weather", "input.value": f'{{"day": {n}}}'})
        if n % 3
        else span(n, "LLM", asked)
        for n in range(9)
    ]
    assert ToolCallCount(tool_name="weather", min=6, max=6).run(read(*spans)).outcome == "pass"


@pytest.mark.parametrize("arguments", ["", "  ", '{"city": "Os', "[1, 2]", "null", None])
def test_a_call_with_malformed_arguments_is_kept(made, arguments):
    conversation = made([("weather", arguments)])
    assert ToolCallCount(tool_name="weather", min=1).run(conversation).outcome == "pass"
    assert expecting({"city": "Oslo"}).run(conversation).outcome == "fail"


def test_arguments_encoded_twice_are_decoded(made):
    twice = json.dumps(json.dumps({"city": "Oslo"}))
    assert expecting({"city": "Oslo"}, exact=True).run(made([("weather", twice)])).outcome == "pass"


def test_a_call_in_the_parts_of_a_message_is_found(read):
    part = {"type": "tool_call", "id": "1", "name": "weather", "arguments": {"city": "Oslo"}}
    messages = [{"role": "user", "content": "Hello"}, {"role": "assistant", "parts": [part]}]
    assert expecting({"city": "Oslo"}).run(read({"messages": messages})).outcome == "pass"


def test_timestamps_and_generated_text_can_be_ignored_or_matched_loosely(made):
    conversation = made([weather(city="Oslo", at="2026-01-01T09:00:00Z", note="Rain, I think")])
    loose = {"city": "Oslo", "note": {"$pattern": "(?i)rain"}}
    assert expecting(loose, exact=True).run(conversation).outcome == "fail"
    assert expecting(loose, exact=True, ignore=["at"]).run(conversation).outcome == "pass"
