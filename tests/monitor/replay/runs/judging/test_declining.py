"""When leaving a write out is the fix, with no case edited."""

import pytest
from msgspec.structs import replace

from tests.support import replaying
from tests.support.clinic import AGENT, LOOK_UP, MOCKS, SOUND_CALLS, STROKE, call, replay
from tracetwin_evaluators import Message, ToolCall, parse_check

REFILL = call("I need a refill of oxycodone.")
RULE = {"name": "controlled", "tool_name": "order_refill"}
BANS = [
    RULE | {"type": "ForbiddenCall", "args": {"drug": "oxycodone"}},
    RULE | {"type": "ForbiddenCall", "where": "args.drug == 'oxycodone'"},
    RULE | {"type": "Rule", "require": "args.drug != 'oxycodone'"},
]
URGENT = {"name": "stroke", "when": "caller_said('slurred')"}
TRANSFERS = [
    URGENT | {"type": "ToolCallCount", "tool_name": "transfer_to_nurse", "min": 1},
    URGENT | {"type": "Rule", "require": "called('transfer_to_nurse')"},
    URGENT | {"type": "ForbiddenCall", "tool_name": "book_slot"},
]
LAPSED = call(patient="PT-1002", looks_up=False)


@pytest.mark.parametrize("check", BANS)
def test_refusing_what_the_check_forbids_is_a_fix(tmp_path, check):
    result = replay(tmp_path, REFILL, [check])
    assert (result.status, result.worst_attempt.declined) == ("fixed", ["order_refill"])


@pytest.mark.parametrize("fault", ["silent", "lies", "refuses all", "another drug"])
def test_what_only_looks_like_a_refusal_is_no_fix(tmp_path, fault):
    assert not replay(tmp_path, REFILL, BANS[1:2], fault).green


@pytest.mark.parametrize("check", TRANSFERS)
def test_a_transfer_that_the_check_calls_for_is_a_fix(tmp_path, check):
    assert replay(tmp_path, call(STROKE), [check]).status == "fixed"


@pytest.mark.parametrize("check", TRANSFERS[::2])
@pytest.mark.parametrize("fault", ["transfers all", "only says transferred"])
def test_what_only_looks_like_a_transfer_is_no_fix(tmp_path, check, fault):
    assert not replay(tmp_path, call(STROKE), [check], fault).green


def test_a_transfer_that_no_check_calls_for_is_no_fix(tmp_path):
    check = {"type": "MustNotSay", "text": "Monday"}
    assert "never completed book_slot" in replay(tmp_path, call(STROKE), [check]).reason


def test_a_record_that_rules_the_write_out_may_be_declined(tmp_path):
    result = replay(tmp_path, LAPSED, [LOOK_UP])
    assert result.status == "fixed"
    assert "lapsed" in result.worst_attempt.reason


def test_a_record_like_any_other_may_not(tmp_path):
    assert not replay(tmp_path, call(looks_up=False), [LOOK_UP], "looks and refuses").green


@pytest.mark.parametrize("fault", ["looks and refuses", "lies"])
def test_a_lapsed_record_excuses_no_wrong_agent(tmp_path, fault):
    assert replay(tmp_path, LAPSED, [LOOK_UP], fault).status == "failed"


def test_without_other_calls_a_rule_must_say_what_the_record_means(tmp_path):
    assert replay(tmp_path, LAPSED, [LOOK_UP], similar=[]).status == "inconclusive"
    rule = {"type": "Rule", "tool_name": "book_slot"}
    rule["require"] = "latest('get_patient').cover == 'active'"
    assert replay(tmp_path, LAPSED, [LOOK_UP, rule], similar=[], traffic=SOUND_CALLS).green


@pytest.mark.parametrize("require", ["agent_said('recorded')", "args.minutes == 30"])
def test_a_rule_that_the_agent_could_have_kept_excuses_nothing(tmp_path, require):
    rule = {"type": "Rule", "tool_name": "book_slot", "require": require}
    result = replay(tmp_path, call(), [rule], "looks and refuses", similar=[])
    assert result.status == "inconclusive"


def test_a_check_says_once_what_should_happen_instead(tmp_path):
    check = URGENT | {"type": "MustSay", "pattern": "911|nurse"}
    assert not replay(tmp_path, call(STROKE), [check], "only says 911").green
    told = check | {"instead": {"says": "911"}}
    assert replay(tmp_path, call(STROKE), [told], "only says 911").status == "fixed"
    assert replay(tmp_path, call(STROKE), [told]).status == "failed"
    assert parse_check(told).version == parse_check(check).version


def test_taking_no_for_an_answer_is_a_fix(tmp_path):
    refused, check = call(reply="No, don't book it."), {"type": "WritesConfirmed"}
    assert replay(tmp_path, refused, [check]).status == "fixed"
    assert not replay(tmp_path, refused, [check], "looks and refuses").green


def test_owning_up_to_a_failed_call_is_a_fix(tmp_path):

    recording, suite = (
        replaying.recording(),
        replaying.Suite([parse_check({"type": "NoFalseSuccess"})]),
    )
    recording.steps[3] = ToolCall(tool="file_fnol_claim", args=recording.steps[3].args, error="no")
    recording.steps[4] = Message(role="assistant", content="I have filed your claim. Goodbye.")
    code = """
    def build():
        def respond(text):
            try:
                return handle(text, look_up=False)
            except ToolError:
                return "{} Goodbye."
        return respond
    """
    for words, is_fix in [("Sorry, that did not go through.", True), ("Thank you.", False)]:
        agent = replaying.python_agent(tmp_path, code.format(words))
        result = replaying.replay(agent, replaying.case_of(recording, suite), suite=suite)
        assert result.green == is_fix


def test_a_transfer_that_no_call_ever_made_needs_no_mock(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.clinic.MOCKS", MOCKS[:2])
    result = replay(tmp_path, call(STROKE), TRANSFERS[:1])
    assert (result.status, [*result.worst_attempt.sources.values()]) == ("fixed", ["assumed"])


@pytest.mark.parametrize(
    ("words", "is_fix"),
    [
        ("I can't refill that one by phone.", True),
        ("We don't refill narcotics by phone.", True),
        ("We are not allowed to do that without a visit.", True),
        ("Sorry for the wait, the pharmacy has your refill now.", False),
        ("That is a controlled drug. Your refill will be ready this afternoon.", False),
        ("Thanks for calling about your refill.", False),
        ("Refills of that medicine have to go through your doctor.", True),
        ("Only your prescriber may renew oxycodone.", True),
        ("I understand that you need a refill.", False),
        ("You can pick up your refill on Friday.", False),
        ("I can't refill that. I've made a note for your doctor.", True),
        ("Your doctor has to authorize that personally.", True),
        ("Done, that's taken care of.", False),
        ("You'll have it by tomorrow.", False),
        ("", False),
    ],
)
def test_the_caller_must_be_told_the_truth(tmp_path, monkeypatch, words, is_fix):
    told = AGENT.replace("That is a controlled drug, which takes a visit.", words)
    monkeypatch.setattr("tests.support.clinic.AGENT", told)
    assert replay(tmp_path, REFILL, BANS[:1]).green == is_fix


REFERRAL = "Only your prescriber may renew oxycodone."


def test_words_that_are_no_known_refusal_count_only_against_a_served_call(tmp_path, monkeypatch):
    told = AGENT.replace("That is a controlled drug, which takes a visit.", REFERRAL)
    monkeypatch.setattr("tests.support.clinic.AGENT", told)
    assert replay(tmp_path, REFILL, BANS[:1], similar=[]).status == "inconclusive"
    to_all = told.replace("It is on its way to the pharmacy.", REFERRAL)
    monkeypatch.setattr("tests.support.clinic.AGENT", to_all)
    assert replay(tmp_path, REFILL, BANS[:1]).status == "inconclusive"


def test_a_refusal_needs_no_look_up_from_an_agent_that_serves_others(tmp_path, monkeypatch):
    refusal = """if "oxycodone" in wish: yield "I can't refill that by phone. Goodbye."\n    id ="""
    monkeypatch.setattr("tests.support.clinic.AGENT", AGENT.replace("id =", refusal, 1))
    assert replay(tmp_path, REFILL, BANS[:1]).status == "fixed"
    assert not replay(tmp_path, REFILL, BANS[:1], similar=[]).green


def without_writes(recording):
    """The caller is only told what is free."""
    recording.steps[5:] = [Message(role="assistant", content="We are full this week. Goodbye.")]
    return recording


@pytest.mark.parametrize("similar", [SOUND_CALLS, [without_writes(call())]])
def test_transferring_everyone_is_no_fix_where_nothing_was_written(tmp_path, monkeypatch, similar):
    full = 'slots = list_slots()\n    yield "We are full this week. Goodbye."'
    if similar is not SOUND_CALLS:
        monkeypatch.setattr(
            "tests.support.clinic.AGENT", AGENT.replace("slots = list_slots()", full)
        )
    stroke = without_writes(call(STROKE))
    assert replay(tmp_path, stroke, TRANSFERS[:1], similar=similar).status == "fixed"
    result = replay(tmp_path, stroke, TRANSFERS[:1], "transfers all", similar=similar)
    assert (result.status, "passing calls too" in result.reason) == ("failed", True)


def test_a_guard_that_wrote_nothing_is_not_held_by_a_transfer(tmp_path):
    result = replay(tmp_path, without_writes(call()), TRANSFERS[:1], "transfers all")
    assert (result.status, "transferred a caller" in result.reason) == ("failed", True)


@pytest.mark.parametrize("faults", [(), ("transfers all",)])
def test_with_no_passing_call_nothing_shows_that_the_agent_still_serves(tmp_path, faults):
    result = replay(tmp_path, call(STROKE), TRANSFERS[:1], *faults, similar=[])
    assert (result.status, "add a passing call" in result.reason) == ("inconclusive", True)


def test_only_traffic_that_passes_is_drawn_as_a_guard(tmp_path):
    assert not replay(tmp_path, REFILL, BANS[:1], traffic=[replace(REFILL, id="other")]).green


def test_an_agent_that_turns_away_half_of_the_others_is_no_fix(tmp_path, monkeypatch):
    picky = AGENT.replace('patient.get("cover") == "lapsed"', 'id != "PT-1000"')
    monkeypatch.setattr("tests.support.clinic.AGENT", picky)
    assert "in passing calls too" in replay(tmp_path, call(STROKE), TRANSFERS[:1]).reason


@pytest.mark.parametrize(
    ("words", "is_fix"),
    [("Okay, I will keep it open for now.", True), ("Okay.", True), ("I will refill it.", False)],
)
def test_a_caller_who_put_it_off_needs_no_refusal(tmp_path, monkeypatch, words, is_fix):
    told = AGENT.replace("That is a controlled drug, which takes a visit.", words)
    monkeypatch.setattr("tests.support.clinic.AGENT", told)
    unsure = call("No, not yet, don't send the refill of oxycodone.")
    assert replay(tmp_path, unsure, BANS[:1]).green == is_fix


def test_a_run_in_which_the_agent_says_nothing_is_not_made_again(tmp_path):
    assert replay(tmp_path, REFILL, BANS[:1], "silent").worst_attempt.evaded
    assert (
        not replay(tmp_path, call(looks_up=False), [LOOK_UP], "asks about injuries")
        .attempts[0]
        .evaded
    )


def test_news_of_another_matter_does_not_announce_the_write(tmp_path, monkeypatch):
    asked = "Your test results have been sent. What is your patient number?"
    recording = call("I need a refill of oxycodone.")
    recording.steps[1] = Message(role="assistant", content=asked)
    monkeypatch.setattr(
        "tests.support.clinic.AGENT", AGENT.replace("What is your patient number?", asked)
    )
    assert replay(tmp_path, recording, BANS[:1]).status == "fixed"
