import asyncio
import json

import pytest

from tests.support.dialogue import claim_call, dialogue
from tracetwin.replay.callers.simulated import SimulatedCaller
from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.cases.refining import refine

CASE = Case(
    id="refund",
    channel="sms",
    caller={"objective": "Refund me.", "facts": {"order": "W-1"}, "checkpoints": ["an apology"]},
)


class Scripted:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    def ask(self, instructions, text):
        self.asked.append((instructions, text))
        answer = self.answers.pop(0)
        return answer if isinstance(answer, str) else json.dumps(answer)


def play(model, *messages, **options):
    simulated = SimulatedCaller(CASE, model, **options)
    replies = [asyncio.run(simulated.reply(message)) for message in (None, *messages)]
    return replies, simulated.report(dialogue())


def test_the_model_is_given_the_profile_and_the_call_so_far():
    model = Scripted({"say": "Refund. Now."}, '```json\n{"say": "W-1", "frustration": "7"}\n```')
    replies, report = play(model, "Which order?", persona="impatient", facts={"hurt": "no"})
    assert replies == ["Refund. Now.", "W-1"]
    instructions, text = model.asked[1]
    assert all(part in instructions for part in ("in a hurry", "SMS", "order: W-1", "hurt: no"))
    assert text.startswith("Customer: Refund. Now.\nAgent: Which order?")
    assert (report.frustration, report.missed, report.ending) == (0.7, ["an apology"], "cut_off")


def test_it_finishes_only_once_the_agent_has_acted():
    last = {"say": "Thanks.", "status": "finished", "reached": [1]}
    model = Scripted({"say": "Yes.", "status": "finished"}, last)
    replies, report = play(model, "Sorry! Shall I refund it?", "Refunded.")
    assert replies == ["Refund me.", "Yes.", None]
    assert (report.ending, report.missed, report.followed) == ("finished", [], True)


@pytest.mark.parametrize("say", ["It is refunded. Goodbye.", "Thanks, I appreciate it."])
def test_the_call_is_over_when_the_agent_says_goodbye(say):
    replies, report = play(Scripted({"say": say}), "It is refunded. Goodbye.")
    assert (replies, report.ending) == (["Refund me.", None], "finished")


@pytest.mark.parametrize(
    ("answer", "reply", "ending", "followed"),
    [
        ("Customer: It's W-1.\nAgent: Thanks.", "It's W-1.", "cut_off", True),
        ({"say": "No idea.", "status": "unsure"}, "No idea.", "cut_off", False),
        ({"say": "Forget it.", "status": "gave_up"}, None, "gave_up", True),
        ({"say": "the customer's words"}, None, "could_not_follow", False),
        ({"say": "Which order was it?"}, None, "could_not_follow", False),
        ({"message": "It's W-1."}, None, "could_not_follow", False),
        ({"say": ["W-1"]}, None, "could_not_follow", False),
        ("", None, "could_not_follow", False),
    ],
)
def test_each_kind_of_answer_is_reported_for_what_it_is(answer, reply, ending, followed):
    case = CASE.model_copy(update={"caller": CASE.caller.model_copy(update={"checkpoints": []})})
    simulated = SimulatedCaller(case, Scripted(answer))
    asyncio.run(simulated.reply(None))
    assert asyncio.run(simulated.reply("Which order was it?")) == reply
    report = simulated.report(dialogue())
    assert (report.ending, report.followed) == (ending, followed)


def test_a_refined_profile_keeps_only_facts_that_were_said():
    case = case_from_conversation(claim_call())
    description = {
        "objective": "File a claim and get a copy.",
        "persona": "grumpy",
        "facts": {"city": "Seattle", "injuries": "none", "policy number": "Seattle"},
        "checkpoints": ["a claim number is given"],
    }
    profile = refine(case, Scripted(description)).caller
    assert (profile.objective, profile.persona) == ("File a claim and get a copy.", "cooperative")
    assert profile.facts == {"city": "Seattle", "policy number": "AUTO-48213"}
    assert not profile.checkpoints[-1].required
    assert refine(case, Scripted("I can't.")) == case
