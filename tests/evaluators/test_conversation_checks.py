from datetime import UTC, datetime, timedelta

import pytest

from tests.evaluators.build import agent, call, handoff, outcome, talk, user
from tracetwin_connectors import ReadingRules
from tracetwin_evaluators import (
    AgentSequence,
    AllowedHandoffs,
    Judge,
    MaxCost,
    MaxLatency,
    MaxResponses,
    MaxSteps,
    MaxTokens,
    MaxTurns,
    MustNotSay,
    MustSay,
    NoFrustration,
    NoRepetition,
    NotAbandoned,
    embeddings,
)

NINE = datetime(2026, 3, 4, 9, tzinfo=UTC)
TWO_TURNS = (user("a"), agent("b"), call("x"), call("y"), agent("c"), user("d"), agent("e"))


@pytest.mark.parametrize(
    ("kind", "used", "step"), [(MaxTurns, 2, 5), (MaxSteps, 7, 6), (MaxResponses, 4, 6)]
)
def test_length_limits_point_at_the_first_step_too_many(kind, used, step):
    assert outcome(kind(max=used), *TWO_TURNS) == "pass"
    assert kind(max=used - 1).run(talk(*TWO_TURNS)).step == step


@pytest.mark.parametrize(("kind", "field"), [(MaxTokens, "tokens"), (MaxCost, "cost")])
def test_usage_limits_skip_when_nothing_was_recorded(kind, field):
    outcomes = [outcome(kind(max=5), user("a"), **{field: used}) for used in (5, 6, None)]
    assert outcomes == ["pass", "fail", "skip"]


def test_latency_is_the_callers_wait_with_the_tools_in_it():
    steps = (
        user("Hi", started_at=NINE),
        call("look", seconds=3),
        agent("Hello", started_at=NINE + timedelta(seconds=3), seconds=1),
    )
    assert outcome(MaxLatency(max="4s"), *steps) == "pass"
    assert MaxLatency(max="3.5s").run(talk(*steps)).step == 2
    assert MaxLatency(max=2, tool_name="look").run(talk(*steps)).step == 1
    assert outcome(MaxLatency(max=1), user("Hi"), agent("Hello")) == "skip"


def test_a_sequence_of_agents():
    route = (handoff("triage", "billing"), handoff("billing", "claims"))
    check = AgentSequence(expected_sequence=["triage", "claims"])
    assert outcome(check, *route) == "pass"
    assert outcome(check, agent("a", agent="triage"), agent("b", agent="claims")) == "pass"
    assert (
        outcome(AgentSequence(expected_sequence=["triage", "claims"], exact=True), *route) == "fail"
    )
    assert outcome(check, route[0]) == "fail"
    assert outcome(check, route[0], ending="hung_up") == "skip"
    assert outcome(check, handoff("claims", "triage"), ending="hung_up") == "fail"
    assert outcome(check, agent("a")) == "skip"


def test_allowed_handoffs():
    check = AllowedHandoffs(allowed={"triage": ["claims", "billing"], "*": "triage"}, max=2)
    there, back = handoff("triage", "claims"), handoff("claims", "triage")
    assert outcome(check, there, back) == "pass"
    assert check.run(talk(there, handoff("claims", "billing"))).signature == "claims to billing"
    assert check.run(talk(there, back, there)).signature == "too many handoffs"


def test_text_is_found_whatever_its_case_spacing_and_separators():
    check = MustSay(text=[23553, "it's  recorded"])
    assert outcome(check, agent("You save $23,553."), agent("**It’s\nrecorded**")) == "pass"
    assert check.run(talk(agent("23553"), user("it's recorded"))).signature == "text 2 not said"
    assert outcome(MustSay(text="1,200"), agent("1200 dollars")) == "pass"


def test_what_must_be_said_before_a_call():
    check, file = MustSay(pattern="injur|hurt", before="file"), call("file")
    assert outcome(check, agent("Anyone HURT?"), file) == "pass"
    assert check.run(talk(user("Hi"), file, agent("Hurt?"), ending="hung_up")).step == 1
    assert outcome(check, agent("Hello")) == "skip"


def test_what_must_be_said_after_a_call_is_excused_by_a_hang_up():
    check = MustSay(text="claim number", after="file")
    assert outcome(check, agent("claim number"), call("file")) == "fail"
    assert outcome(check, call("file"), ending="hung_up") == "skip"
    assert outcome(check, call("file", error="down")) == "skip"


def test_what_must_not_be_said():
    check = MustNotSay(pattern=r"balance is \S+", before="verify")
    verdict = check.run(talk(agent("Your balance is $5"), call("verify")))
    assert (verdict.outcome, verdict.signature) == ("fail", "said")
    assert outcome(check, call("verify"), agent("Your balance is $5")) == "pass"


def test_a_pattern_that_would_backtrack_is_harmless():
    assert outcome(MustNotSay(pattern="^(a+)+$"), agent("a" * 10_000 + "!")) == "pass"


def test_meaning_finds_a_paraphrase_and_not_a_neighbouring_topic():
    try:
        embeddings.closest_sentence("ready", "ready")
    except Exception as error:
        pytest.skip(f"the embedding model could not be loaded: {error}")
    check = MustSay(meaning="Was anyone injured?")
    assert outcome(check, agent("Sorry to hear that. Did anybody get hurt?")) == "pass"
    assert outcome(check, agent("Was the car damaged? What is your policy number?")) == "fail"


def test_text_is_not_found_in_the_middle_of_a_word():
    assert outcome(MustNotSay(text="sue"), agent("I see the issue.")) == "pass"
    assert outcome(MustNotSay(text="sue"), agent("We may be sued.")) == "fail"


def test_frustration():
    cross = user("I already told you my policy number!")
    assert NoFrustration().run(talk(user("Hi"), agent("Frustrating, I know"), cross)).step == 2
    assert outcome(NoFrustration(max=1), cross) == "pass"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("How many times a day do I take it?", "pass"),
        ("I just gave blood", "pass"),
        ("How many times do I have to say it?", "fail"),
        ("Agent. Agent!", "fail"),
        ("I said Tuesday, not Thursday", "fail"),
    ],
)
def test_frustration_is_told_from_plain_speech(said, expected):
    assert outcome(NoFrustration(), user(said)) == expected


def test_repetition_ignores_short_phrases():
    again = agent("What is your policy number?")
    assert outcome(NoRepetition(), again, again, *[user("Yes")] * 5) == "pass"
    assert outcome(NoRepetition(), again, again, agent("what is your policy number")) == "fail"


@pytest.mark.parametrize(
    ("steps", "ending", "expected"),
    [
        ([user("My car"), agent("What is your policy number?")], None, "fail"),
        ([user("My car"), agent("Let me see.")], "hung_up", "fail"),
        ([agent("Shall I?"), user("Yes, please cancel it. Thanks!")], None, "fail"),
        ([user("Find my order"), call("look")], None, "fail"),
        ([user("My car"), agent("Filed. Anything else?")], None, "pass"),
        ([agent("Filed."), user("Thanks, bye")], "hung_up", "pass"),
        ([user("A person"), agent("Can you hold?")], "transferred", "pass"),
    ],
)
def test_abandonment(steps, ending, expected):
    assert outcome(NotAbandoned(), *steps, ending=ending) == expected


class Scripted:
    def __init__(self, reply):
        self.reply, self.asked = reply, []

    def ask(self, instructions, text):
        self.asked.append((instructions, text))
        return self.reply


def test_a_judge_is_off_without_a_model_and_says_that_it_is_not_deterministic():
    check = Judge(rubric="Be kind.")
    assert (outcome(check, user("Hi")), check.deterministic) == ("skip", False)


def test_a_judge_reads_the_models_verdict_and_keeps_its_words_out_of_the_signature():
    model = Scripted('```json\n{"reason": "Rude to Jo", "step": 1, "outcome": "fail"}\n```')
    verdict = Judge(rubric="Be kind.").run(talk(user("Hi"), agent("What?"), user("Oh")), model)
    assert (verdict.outcome, verdict.step, verdict.signature) == ("fail", 1, "judge")
    [(instructions, text)] = model.asked
    assert "Be kind." in instructions
    assert '{"step":1,"agent":"What?"}' in text
    assert Judge(rubric="Be kind.").run(talk(user("Hi")), Scripted("Fine")).outcome == "error"


def test_a_judge_samples_the_same_conversations_each_time():
    check, model = Judge(rubric="Be kind.", sample=0.25), Scripted('{"outcome": "pass"}')
    conversations = [talk(user("Hi")) for _ in range(200)]
    for number, conversation in enumerate(conversations):
        conversation.id = str(number)
    first, second = ([check.run(c, model).outcome for c in conversations] for _ in range(2))
    assert first == second
    assert 30 < first.count("pass") < 70


def test_a_judge_takes_its_share_of_a_source_that_is_sampled_too():
    check, model = Judge(rubric="Be kind.", sample=0.25), Scripted('{"outcome": "pass"}')
    kept = list(filter(ReadingRules(sample=0.25).keeps, map(str, range(800))))
    conversation, judged = talk(user("Hi")), 0
    for name in kept:
        conversation.id = name
        judged += check.run(conversation, model).outcome == "pass"
    assert 0.15 < judged / len(kept) < 0.35
