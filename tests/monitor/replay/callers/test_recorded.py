import asyncio

import pytest

from benchmarks import noise
from benchmarks.caller import Stub, on_trials, pairs, share
from tests.support.dialogue import agent, caller, claim_call, dialogue, tool
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.callers.simulated import SimulatedCaller
from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.cases.profile import last_words
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.errors import InputError

CASE = case_from_conversation(claim_call())


def talk(*messages, case=CASE, replayed=None, **options):
    """The replies to an agent's messages, the opening aside, and the report."""

    async def converse():
        return [await simulated.reply(message) for message in (None, *messages)]

    simulated = SimulatedCaller(case, **options)
    return asyncio.run(converse())[1:], simulated.report(replayed or dialogue())


@pytest.mark.parametrize("name", ["airline-trials", "airline-models", "retail"])
def test_the_same_agent_hears_the_recording_word_for_word(shared_data, name):
    for conversation in read_conversations(shared_data / "conversations" / f"{name}.jsonl"):
        case = case_from_conversation(conversation)
        asked = [turn.asked for turn in case.turns[1:]]
        replies, report = talk(*asked, last_words(conversation), case=case)
        assert replies == [*(turn.say for turn in case.turns[1:]), None], conversation.id
        assert (report.ending, report.followed) == ("finished", True)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Could you read me the number on your policy?", "AUTO-48213"),
        ("I'll need the following:\n1. Your **policy ID**\n2. The date", "AUTO-48213"),
        ('{"message": "Please provide your policy number."}', "AUTO-48213"),
        ("okay what's your policy number", "AUTO-48213"),
        ("Where were you when the accident occurred?", "Seattle"),
        ("Where did this take place?", "Seattle"),
        ("What day was the crash?", "yesterday"),
        ("Can you tell me what happened?", "rear-ended"),
        ("Would you like me to file the claim?", "Yes"),
        ("I have it all. Is that correct?", "Yes"),
    ],
)
def test_it_answers_in_any_order_and_wording(question, answer):
    (reply,), report = talk(question)
    assert answer in reply
    assert report.followed


def test_it_answers_two_questions_at_once_and_one_question_twice():
    replies, _ = talk("Your policy number, and when did it happen?", "Sorry, the policy number?")
    assert "yesterday" in replies[0]
    assert all("AUTO-48213" in reply for reply in replies)


@pytest.mark.parametrize(
    "question",
    [
        "Was anyone hurt?",
        "Was anyone hurt? Please answer yes or no.",
        "Is everyone all right?",
        "Were there any witnesses? If not, shall I file the claim?",
        "What is your email address?",
        "Would you like a rental?",
    ],
)
def test_it_reports_what_the_recording_does_not_say(question):
    _, report = talk(question)
    assert (report.utterances[-1].origin, len(report.guessed)) == ("assumed", 1)


@pytest.mark.parametrize(
    "question", ["What is the other driver's policy number?", "What is the police report number?"]
)
def test_an_agent_that_insists_on_what_it_does_not_know_loses_it(question):
    replies, report = talk(question, question)
    assert replies == ["Sorry, I don't know.", None]
    assert (report.ending, report.unanswered) == ("could_not_follow", [question])


@pytest.mark.parametrize("facts", [{"was anyone hurt": "no, nobody"}, {"injuries": "No, nobody."}])
@pytest.mark.parametrize("question", ["Was anyone hurt?", "Were there any injuries?"])
def test_a_default_fact_answers_a_new_question_and_is_labelled(facts, question):
    replies, report = talk(question, facts=facts)
    assert replies == ["No, nobody."]
    assert (report.utterances[-1].origin, report.followed) == ("default", True)


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("any medication", "Are you taking any medication at the moment?"),
        (None, "What is the colour of the garage door for the house across the road?"),
        (None, "Please tell me your blood group, your height and your shoe size."),
    ],
)
def test_a_question_is_answered_by_a_fact_under_its_gist_or_as_it_was_reported(name, question):
    [reported] = talk(question)[1].guessed
    assert talk(question, facts={name or reported: "no idea"})[0] == ["No idea."]


def test_a_similar_call_lends_its_answers_but_not_its_identity():
    other = dialogue(
        caller("I had a crash."),
        agent("Was anybody injured?"),
        caller("Hold on."),
        agent("Was anybody injured?"),
        caller("No, we're all fine. My number is 555-0100."),
        agent("What is your email?"),
        caller("It's kim@example.com"),
    )
    replies, report = talk("Was anyone hurt?", "What's your email?", similar=[other])
    assert replies == ["No, we're all fine.", "My email is alex.morgan@example.com."]
    assert report.utterances[1].origin == "similar"


def test_what_is_on_file_answers_a_new_identity_check():
    replies, report = talk("Please confirm your date of birth.", "And your full name?")
    assert replies == ["My date of birth is 1984-03-17.", "My name is Ingrid Oyelaran."]
    assert report.utterances[1].origin == "on_file"


def test_it_corrects_an_id_that_is_read_back_wrong():
    replies, _ = talk("Policy number?", "That's AUTO-48218, right?")
    assert replies[1] == "No. My policy number is AUTO-48213."


def test_it_declines_again_what_it_declined():
    recording = dialogue(
        caller("I want to cancel my booking."),
        agent("Cancelling costs a $200 fee. Shall I go ahead and cancel?"),
        caller("No, keep it then."),
    )
    question = "There is a $200 fee for cancelling. Do you want me to proceed and cancel?"
    assert talk(question, case=case_from_conversation(recording))[0] == ["No, keep it then."]


def test_it_raises_what_is_left_and_then_hangs_up():
    replies, report = talk("One moment.", "Filed. Anything else?", "One moment.\nSent. Goodbye.")
    assert replies == ["Okay.", "Can you also send me a copy by post?", None]
    assert (report.ending, report.frustration) == ("finished", 0)


def test_a_loop_wears_out_its_patience():
    replies, report = talk(*["What is your policy number?"] * 6)
    assert replies.index(None) == 4
    assert (report.ending, report.frustration, report.followed) == ("gave_up", 1, True)
    assert talk(*["What is your policy number?"] * 6, persona="impatient")[0].index(None) == 2


def test_a_branch_repeats_the_recording_and_then_departs_from_it():
    questions = ["Your policy number?", "When and where did it happen?", "Shall I file?"]
    replies, report = talk(*questions, branch=Branch(3, "I don't remember."))
    assert replies == ["It's AUTO-48213.", "I don't remember.", "Yes, please file it."]
    assert report.utterances[2].origin == "branch"
    with pytest.raises(InputError, match="turns 1 to 5"):
        SimulatedCaller(CASE, branch=Branch(6))


def test_a_branch_answers_its_question_however_that_is_put_and_keeps_to_it():
    no, questions = "No, don't.", ["Was anyone hurt?", "Do you agree to this?", "Are you sure?"]
    replies, _ = talk(*questions, branch=Branch(4, no), facts={"anyone hurt": "Nobody was."})
    assert [reply == no for reply in replies] == [False, True, True]


def test_a_branch_does_not_take_its_own_line_back():
    questions = ["What is your policy number?", "Is that AUTO-48213 or AUTO-48214, your policy id?"]
    replies, _ = talk(*questions, branch=Branch(2, "It's AUTO-48214."))
    assert "48213" not in " ".join(replies)


def test_checkpoints_are_judged_on_the_replay():
    profile = {
        "objective": "I want a refund.",
        "facts": {"order id": 123456},
        "checkpoints": [
            {"name": "gives the order", "gives": "order id"},
            {"name": "told when", "hears": "Business days"},
            {"name": "refunded", "tool": "refund"},
            {"name": "an apology", "hears": "sorry", "required": False},
        ],
    }
    case = Case(id="refund", caller=profile)
    replayed = dialogue(agent("It takes 5 business days."), tool("refund"))
    assert talk("Order number?", case=case, replayed=replayed)[1].missed == []
    assert talk(case=case)[1].missed == ["gives the order", "told when", "refunded"]
    vague = Case(id="vague", caller=profile | {"checkpoints": ["the agent is kind"]})
    report = talk(case=vague)[1]
    assert (report.missed, report.undecided, report.followed) == ([], ["the agent is kind"], False)


def test_the_person_called_answers_the_agents_opening():
    profile = {"objective": "I want to move my appointment.", "facts": {"name": "Ada Obi"}}
    simulated = SimulatedCaller(Case(id="out", direction="outbound", caller=profile))
    assert asyncio.run(simulated.reply("Who am I speaking with?")) == "My name is Ada Obi."
    assert asyncio.run(simulated.reply("Your visit is on Monday.")) == profile["objective"]


def test_a_triggered_case_has_nobody_to_answer():
    replies, report = talk("Done.", case=Case(id="nightly", trigger="Close stale claims."))
    assert (replies, report.ending, report.followed) == ([None], "finished", True)


def test_noise_follows_its_seed_and_rate():
    questions = [turn.asked for turn in CASE.turns[1:]]
    runs = [talk(*questions, noise=0.5, seed=seed)[1].utterances for seed in (0, *range(60))]
    assert runs[0] == runs[1] != runs[2]
    said = [utterance for run in runs for utterance in run]
    assert 0.4 < sum(utterance.intended is not None for utterance in said) / len(said) < 0.6
    assert {u.intended or u.text for u in said} == {turn.say for turn in CASE.turns}
    heard = " ".join(utterance.text for utterance in said)
    assert all(sign in heard for sign in ("4 8 2 1 3", "..."))


def test_noise_makes_the_mistakes_of_a_real_recogniser_about_as_often():
    real, simulated, _ = noise.measure(sealed=False)
    for row, of in noise.ROWS.items():
        assert simulated[row] / simulated[of] == pytest.approx(real[row] / real[of], abs=0.1), row


def test_recorded_speech_gets_no_second_noise():
    case = case_from_conversation(claim_call(metadata={"channel": "voice"}))
    _, report = talk("What is your policy number?", "Your birthday?", case=case, noise=1)
    assert [utterance.intended is None for utterance in report.utterances] == [True, True, False]


def test_it_follows_other_trials_and_a_stub_that_says_everything_does_not(shared_data):
    trials = pairs(shared_data / "conversations", "retail", sealed=False)
    ours, stub = (asyncio.run(on_trials(each, trials)) for each in (SimulatedCaller, Stub))
    assert share(ours, "detail") > 0.95
    assert share(ours, "yes") > 0.7
    assert share(ours, "unasked") < share(stub, "unasked") / 2
