import pytest

from tests.evaluators.build import agent, call, talk, user
from tracetwin_evaluators import InputError
from tracetwin_evaluators.learn import propose_suite


def claim(number, look_up=True, status="active", tool="file_claim"):
    policy = {"policy_id": f"POL-{number:03}"}
    steps = [user(f"My policy is POL-{number:03}")]
    if look_up:
        steps.append(call("get_policy", policy, {"status": status}))
    if tool:
        steps += [agent("Shall I go ahead?"), user("Yes"), call(tool, policy)]
    conversation = talk(*steps, agent("Goodbye."))
    conversation.id = f"call-{number}"
    return conversation


def traffic(**options):
    lapsed = [claim(number, status="lapsed", tool=None) for number in range(30, 45)]
    return [*(claim(number, **options) for number in range(30)), *lapsed]


def failing(suite, conversation):
    return {v.check for v in suite.run(conversation).verdicts if v.outcome == "fail"}


def test_a_habit_is_proposed_with_its_support_and_the_conversations_that_break_it():
    proposed = propose_suite([*traffic(), claim(99, look_up=False)])
    [habit] = [p for p in proposed.proposals if p.check.name == "get_policy-before-file_claim"]
    assert (habit.check.same, habit.support, habit.broken_by) == (["policy_id"], 31, ["call-99"])
    assert "# Held in 30 of 31 conversations. Broken by call-99." in proposed.to_yaml()


def test_the_written_suite_starts_in_shadow_and_catches_new_mistakes(load):
    suite = load(propose_suite(traffic()).to_yaml())
    assert all(check.shadow for check in suite.checks)
    assert failing(suite, claim(100)) == set()
    assert failing(suite, claim(100, look_up=False)) == {"get_policy-before-file_claim"}
    assert failing(suite, claim(100, status="lapsed")) == {"file_claim-needs-status"}


def test_a_write_is_recognised_by_consent_where_its_name_says_nothing():
    assert propose_suite(traffic(tool="fnol")).tools["fnol"] == ("write", "traffic")


def test_the_tools_are_written_out_for_review(load):
    text = propose_suite(traffic(tool="get_cover")).to_yaml()
    assert '"get_cover": {effect: write}  # Guessed from its traffic.' in text
    assert load(text).tools["get_cover"].effect == "write"


def test_what_holds_only_half_the_time_is_no_habit():
    mixed = [claim(number, look_up=number % 2) for number in range(40)]
    assert "PrecededBy" not in propose_suite(mixed).to_yaml()


def test_text_from_a_trace_cannot_break_out_of_a_comment(load):
    odd = claim(99, look_up=False)
    odd.id = "x\ninclude: /etc/passwd\u2028y"
    proposed = propose_suite([*traffic(), odd])
    assert len(load(proposed.to_yaml()).checks) == len(proposed.proposals)


def test_one_conversation_still_gives_a_suite_and_none_is_refused(load):
    assert "no-false-success" in [c.name for c in load(propose_suite([claim(1)]).to_yaml()).checks]
    with pytest.raises(InputError, match="no conversations"):
        propose_suite([])
