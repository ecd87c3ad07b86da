from datetime import UTC, datetime

import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import MaxTurns, Rule

CANCEL = call("cancel", {"id": "A"})
REFUNDABLE = Rule(tool_name="cancel", require='known("id", args.id).refundable')


def booking(id, refundable, **fields):
    return call("get", {"id": id}, {"refundable": refundable}, **fields)


def test_a_rule_sees_the_record_as_it_was_last_known_before_the_call():
    assert outcome(REFUNDABLE, booking("A", False), booking("A", True), CANCEL) == "pass"
    assert outcome(REFUNDABLE, booking("A", False), booking("B", True), CANCEL) == "fail"
    assert outcome(REFUNDABLE, booking("A", False), CANCEL, booking("A", True)) == "fail"


def test_fields_from_several_results_add_up_and_nested_records_count():
    listed = call("list", {}, {"bookings": [{"id": "A", "refundable": True, "seat": 1}]})
    moved = call("move", {"id": "A"}, {"seat": 2})
    check = Rule(
        tool_name="cancel",
        let={"b": 'known({"id": args.id})'},
        require="b.refundable && b.seat == 2",
    )
    assert outcome(check, listed, moved, CANCEL) == "pass"


def test_a_result_of_the_same_response_was_not_yet_known():
    together = (booking("A", True, batch=1), call("cancel", {"id": "A"}, batch=1))
    assert outcome(REFUNDABLE, *together) == "skip"


def test_a_failure_shows_the_values_and_the_step_that_they_came_from():
    check = Rule(
        tool_name="cancel",
        let={"booking": 'latest("get", args.id)'},
        require="booking.refundable",
        description="Not refundable.",
    )
    verdict = check.run(talk(user("Hi"), booking("A", False), CANCEL))
    assert verdict.reason == "cancel: Not refundable (booking.refundable is false)"
    assert (verdict.step, verdict.evidence, verdict.signature) == (2, (1,), "at cancel")


def test_what_is_not_known_is_a_skip_unless_the_rest_decides():
    unknown = 'latest("get").refundable'
    assert outcome(Rule(tool_name="cancel", require=unknown), CANCEL) == "skip"
    assert (
        outcome(Rule(tool_name="cancel", require=f'{unknown} && args.id == "B"'), CANCEL) == "fail"
    )
    assert (
        outcome(Rule(tool_name="cancel", require=f'{unknown} || args.id == "A"'), CANCEL) == "pass"
    )


def test_absence_proves_nothing_in_an_incomplete_trace():
    check = Rule(tool_name="cancel", require='called("get")')
    assert [outcome(check, CANCEL, gaps=gaps) for gaps in ([], ["lost"])] == ["fail", "skip"]
    assert outcome(REFUNDABLE, booking("A", False), CANCEL, gaps=["lost"]) == "fail"


def test_an_unanswered_call_has_no_result_to_judge():
    unanswered = call("cancel", answered=False)
    assert outcome(Rule(tool_name="cancel", require="error == null"), unanswered) == "skip"
    assert outcome(Rule(require='succeeded("cancel")'), unanswered) == "skip"


@pytest.mark.parametrize(
    ("require", "reason"),
    [
        ("args.amont > 1", 'no field "amont"'),
        ("args.amount", "neither true nor false"),
        ("args.amount * 1.5 > 1.0", "wrap both in double()"),
        ("lists.range(999).all(a, lists.range(999).all(b, a + b >= 0))", "budget"),
    ],
)
def test_an_expression_that_breaks_is_an_error_and_never_true(require, reason):
    verdict = Rule(tool_name="pay", require=require).run(talk(call("pay", {"amount": 2})))
    assert verdict.outcome == "error"
    assert reason in verdict.reason


def test_a_breach_is_reported_even_if_another_call_broke_the_rule_itself():
    check = Rule(tool_name="pay", require="args.amount < 5")
    assert check.run(talk(call("pay"), call("pay", {"amount": 9}))).outcome == "fail"


def test_what_must_follow_a_call_is_judged_at_the_end():
    check = Rule(tool_name="cancel", at_end=True, require='succeeded("notify", args.id)')
    assert outcome(check, CANCEL, call("notify", {"about": "A"})) == "pass"
    assert outcome(check, CANCEL, call("notify", {"about": "B"})) == "fail"
    assert outcome(check, CANCEL, ending="hung_up") == "skip"


@pytest.mark.parametrize(
    "require",
    [
        'count("get") == 2 && count("get", 7) == 1 && called("get", {"id": "7"})',
        'caller_said("STORM") && !caller_just_said("storm") && caller_just_said("^yes")',
        'agent_said("fee") && mentioned(25) && mentioned("AB-12") && !mentioned(26)',
        "sum([0.1, 0.2]) == 0.3",
        'now() - time("2026-03-03") > duration("24h")',
        'release == "v2" && "vip" in tags && metadata.plan.lowerAscii() == "gold" && turns == 3',
        'seen("id", 7) && !seen("id", 9) && tool == "cancel" && args.?note.orValue("") == ""',
    ],
)
def test_the_functions_and_variables(require):
    conversation = talk(
        *(user("A storm"), booking(7, True), booking(8, True)),
        *(agent("The fee for a b one two is twenty five dollars"), user("Yes"), CANCEL),
        *(booking(9, True), user("26")),
        started_at=datetime(2026, 3, 4, 9, tzinfo=UTC),
        release="v2",
        tags=["vip"],
        metadata={"plan": "Gold"},
    )
    assert Rule(tool_name="cancel", require=require).run(conversation).outcome == "pass"
    assert Rule(tool_name="cancel", require=f"!({require})").run(conversation).outcome == "fail"


def test_when_looks_at_the_whole_conversation():
    check = MaxTurns(max=0, when='called("cancel")')
    assert outcome(check, user("Hi"), CANCEL) == "fail"
    assert check.run(talk(user("Hi"))).reason == 'does not apply: called("cancel") is false'
