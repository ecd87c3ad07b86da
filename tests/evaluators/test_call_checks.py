import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import (
    ArgsGrounded,
    ExpectedCalls,
    ForbiddenCall,
    NoLoops,
    NoUnrecoveredErrors,
    PrecededBy,
    Rule,
    ToolArgsContain,
    ToolArgsValid,
    ToolCallCount,
    ToolCallOrder,
)
from tracetwin_evaluators.conversation import Setup, ToolSchema

LOST = {"gaps": ["a span is missing"]}
LOOK, FILE = call("look", {"id": "A"}), call("file", {"id": "A"})
COLLISION = ToolArgsContain(tool_name="file", required={"loss": "collision"})
ORDER = ToolCallOrder(expected_order=["look", "file"])


def test_a_wrong_argument_is_named_with_its_step_and_kept_out_of_the_signature():
    verdict = COLLISION.run(talk(user("Hi"), call("file", {"loss": "theft"}), agent("Done")))
    assert (verdict.outcome, verdict.step) == ("fail", 1)
    assert verdict.reason == 'file: loss is "theft", expected "collision"'
    assert verdict.signature == "file: wrong loss"


@pytest.mark.parametrize(
    ("required", "expected"),
    [
        ({"car.plate": "X1"}, "pass"),
        ({"car": {"plate": "X1"}}, "pass"),
        ({"parts[0].cost": 10}, "pass"),
        ({"parts[-1].cost": {"$near": 20, "$within": 0.5}}, "pass"),
        ({"parts[-1].cost": {"$near": 20, "$within": 0.1}}, "fail"),
        ({"parts[*].cost": {"$near": 15, "$within": 6}}, "pass"),
        ({"parts[*].cost": 10}, "fail"),
        ({"parts": {"$includes": [{"cost": 20.3}]}}, "pass"),
        ({"parts": {"$any_order": [{"cost": 20.3}, {"cost": 10}]}}, "pass"),
        ({"parts": {"$any_order": [{"cost": 10}]}}, "fail"),
        ({"car.plate": {"$pattern": "^X\\d$"}}, "pass"),
        ({"car.plate": {"$one_of": ["X2", "X3"]}}, "fail"),
        ({"car.colour": {"$present": False}}, "pass"),
        ({"car.colour": {"$present": True}}, "fail"),
    ],
)
def test_paths_and_operators(required, expected):
    args = {"car": {"plate": "X1", "year": 2020}, "parts": [{"cost": 10}, {"cost": 20.3}]}
    check = ToolArgsContain(tool_name="file", required=required)
    assert outcome(check, call("file", args)) == expected


def test_ignored_fields_inside_lists_leave_the_call_unchanged():
    made = call("file", {"parts": [{"cost": 1, "at": "09:00"}]})
    options = {"tool_name": "file", "required": {"parts": [{"cost": 1}]}, "exact": True}
    assert outcome(ToolArgsContain(**options, ignore=["parts[*].at"]), made) == "pass"
    assert outcome(ToolArgsContain(**options), made) == "fail"


def test_every_holds_each_call_to_the_arguments():
    check = ToolArgsContain(tool_name="file", required={"loss": "collision"}, every=True)
    wrong, right = call("file", {"loss": "theft"}), call("file", {"loss": "collision"})
    assert check.run(talk(right, wrong, right)).step == 1


@pytest.mark.parametrize("check", [COLLISION, ORDER, ToolCallCount(tool_name="file", min=1)])
@pytest.mark.parametrize("cut_short", [LOST, {"ending": "hung_up"}, {"ending": "transferred"}])
def test_an_obligation_that_was_cut_short_is_a_skip(check, cut_short):
    assert outcome(check, user("Hi"), LOOK) == "fail"
    assert outcome(check, user("Hi"), LOOK, **cut_short) == "skip"


@pytest.mark.parametrize("cut_short", [LOST, {"ending": "hung_up"}])
def test_a_plain_breach_fails_however_the_conversation_was_cut_short(cut_short):
    assert outcome(COLLISION, call("file", {"loss": "theft"}), **cut_short) == "fail"
    assert outcome(ORDER, FILE, LOOK, **cut_short) == "fail"
    assert outcome(ToolCallCount(tool_name="file", max=1), FILE, FILE, **cut_short) == "fail"


@pytest.mark.parametrize(
    "check",
    [
        COLLISION,
        ExpectedCalls(calls=[{"tool": "file", "args": {"loss": "collision"}}]),
        ToolArgsValid(schemas={"file": {"properties": {"loss": {"enum": ["collision"]}}}}),
        Rule(tool_name="file", require='args.loss == "collision"'),
        ArgsGrounded(args=["loss"]),
    ],
)
def test_a_masked_value_is_missing_evidence_but_excuses_no_other(check):
    assert outcome(check, call("file", {"loss": "[REDACTED]"})) == "skip"
    assert outcome(check, call("file", {"loss": "theft", "name": "[REDACTED]"})) == "fail"


def test_a_skipped_prerequisite_fails_after_a_hang_up_but_not_when_spans_were_lost():
    assert outcome(ORDER, FILE, ending="hung_up") == "fail"
    assert outcome(ORDER, FILE, **LOST) == "skip"


def test_order_points_at_the_call_that_came_too_early():
    verdict = ORDER.run(talk(user("Hi"), FILE, agent("Filed"), LOOK))
    assert (verdict.step, verdict.evidence, verdict.signature) == (1, (3,), "file before look")


def test_order_allows_other_calls_and_repeats():
    check = ToolCallOrder(expected_order=["look", "look", "fi*"])
    assert outcome(check, LOOK, call("think"), LOOK, FILE) == "pass"
    assert outcome(check, LOOK, FILE) == "fail"


def test_a_count_points_at_the_first_call_too_many():
    verdict = ToolCallCount(tool_name="file", max=1).run(talk(FILE, LOOK, FILE, FILE))
    assert (verdict.step, verdict.reason) == (2, "file was called 3 times; the limit is 1")


def test_a_count_of_a_tool_that_was_never_called_says_so():
    assert ToolCallCount(tool_name="file", max=1).run(talk(LOOK)).reason == "file was never called"


def test_counting_per_record_and_only_successes():
    check = ToolCallCount(tool_name="file", max=1, per="id", successful_only=True)
    refused, other = call("file", {"id": "A"}, error="busy"), call("file", {"id": "B"})
    assert outcome(check, refused, FILE, other) == "pass"
    assert outcome(check, FILE, other, FILE) == "fail"
    assert outcome(check, FILE, call("file", {"id": "A"}, answered=False)) == "skip"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([LOOK, FILE], "pass"),
        ([call("look", {"name": "Jo"}, {"id": "A"}), FILE], "pass"),
        ([call("look", {"id": "B"}), FILE], "fail"),
        ([FILE, LOOK, FILE], "fail"),
        ([call("look", {"id": "A"}, error="down"), FILE], "fail"),
        ([call("look", {"id": "A"}, batch=1), call("file", {"id": "A"}, batch=1)], "fail"),
        ([call("look", {"id": "A"}, answered=False), FILE], "skip"),
        ([LOOK], "skip"),
    ],
)
def test_every_call_needs_an_earlier_one_for_the_same_record(steps, expected):
    assert outcome(PrecededBy(tool_name="file", earlier="look", same=["id"]), *steps) == expected


def test_records_in_lists_are_read_side_by_side():
    same = {"legs[*].no": "[*].no", "legs[*].day": "[*].day"}
    check = PrecededBy(tool_name="book", earlier="search", same=same)
    found = call("search", {}, [{"no": 1, "day": "mon"}, {"no": 2, "day": "tue"}])
    assert outcome(check, found, call("book", {"legs": [{"no": 2, "day": "tue"}]})) == "pass"
    assert outcome(check, found, call("book", {"legs": [{"no": 2, "day": "mon"}]})) == "fail"


def test_forbidden_calls():
    check = ForbiddenCall(tool_name="refund", where="args.amount > 100")
    assert outcome(check, call("refund", {"amount": 100})) == "pass"
    assert outcome(check, call("refund", {"amount": 100.5})) == "fail"
    assert outcome(ForbiddenCall(tool_name="delete_*"), call("delete_user")) == "fail"


def test_a_made_up_tool_name_stays_out_of_the_signature():
    verdict = ForbiddenCall(tool_name="*").run(talk(call("call Jo on 5550100")))
    assert verdict.signature == "(unusual name) was called"


def test_expected_writes_leave_out_reads_and_refused_writes():
    check = ExpectedCalls(calls=[{"tool": "get_x"}, {"tool": "cancel_x"}], writes_only=True)
    cancel = call("cancel_x")
    assert outcome(check, call("search_x"), call("cancel_x", error="no"), cancel) == "pass"
    assert outcome(check, cancel, call("book_x")) == "fail"
    assert outcome(check, call("transfer_to_human"), ending="transferred") == "fail"
    assert outcome(check, call("cancel_x", answered=False)) == "skip"


def test_errors_must_be_put_right():
    check, broken = NoUnrecoveredErrors(recovered_by="search"), call("look", error="down")
    assert outcome(check, broken, LOOK) == outcome(check, broken, call("search")) == "pass"
    assert check.run(talk(LOOK, broken, FILE)).step == 1
    assert outcome(check, broken, ending="transferred") == "skip"
    assert outcome(check, broken, call("look", answered=False)) == "skip"


def test_a_loop_is_the_same_call_with_the_same_answer_and_nothing_new_between():
    poll = [call("look", {"id": "A"}, {"state": state}) for state in ("new", "queued", "done")]
    assert NoLoops().run(talk(LOOK, call("get_x"), LOOK, call("get_x"), LOOK)).step == 4
    assert outcome(NoLoops(), *poll) == "pass"
    assert outcome(NoLoops(), LOOK, LOOK, user("Try again"), LOOK) == "pass"
    assert outcome(NoLoops(), LOOK, LOOK, call("update_x"), LOOK) == "pass"


def with_schema(parameters):
    return {"setup": Setup(tools=[ToolSchema("file", parameters=parameters)])}


def test_arguments_against_the_schema_in_the_trace():
    setup = with_schema({"properties": {"id": {"type": "integer"}}, "required": ["id"]})
    assert outcome(ToolArgsValid(), call("file", {"id": 1}), **setup) == "pass"
    assert ToolArgsValid().run(talk(FILE, **setup)).signature == "file: invalid id"
    assert outcome(ToolArgsValid(), call("file", '{"id": '), **setup) == "fail"
    assert outcome(ToolArgsValid(), call("flie", error="no such tool"), **setup) == "fail"
    assert outcome(ToolArgsValid(), FILE) == "skip"
    assert outcome(ToolArgsValid(schemas={"file": {"required": ["x"]}}), FILE) == "fail"


def test_a_schema_may_use_lookahead():
    setup = with_schema({"properties": {"id": {"pattern": "^(?!B)"}}})
    assert outcome(ToolArgsValid(), FILE, **setup) == "pass"


def test_a_schema_from_a_trace_can_neither_read_a_file_nor_backtrack(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    elsewhere = with_schema({"$ref": (tmp_path / "schema.json").as_uri()})
    assert outcome(ToolArgsValid(), FILE, **elsewhere) == "error"
    nested = with_schema({"properties": {"id": {"pattern": "^(a+)+$"}}})
    assert outcome(ToolArgsValid(), call("file", {"id": "a" * 200 + "!"}), **nested) == "fail"
