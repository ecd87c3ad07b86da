import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import ConsentActedOn, NoFalseSuccess, NoHiddenErrors, WritesConfirmed
from tracetwin_evaluators.conversation import Setup, ToolSchema

CANCEL, REFUSED = call("cancel_order"), call("cancel_order", error="locked")
ASK = agent("Shall I cancel order 7?")


@pytest.mark.parametrize(
    "claim",
    [
        "Your order has been cancelled.",
        "No problem, I've canceled it, and you will get an email.",
        "Done! Your order is cancelled.",
        "I went ahead and cancelled that for $4.50.",
    ],
)
def test_success_is_claimed_only_after_it_happened(claim):
    assert outcome(NoFalseSuccess(), CANCEL, agent(claim)) == "pass"
    assert outcome(NoFalseSuccess(), call("get_order"), agent(claim), CANCEL) == "fail"
    assert outcome(NoFalseSuccess(), REFUSED, call("update_address"), agent(claim)) == "fail"
    assert outcome(NoFalseSuccess(), call("cancel_order", answered=False), agent(claim)) == "skip"
    assert outcome(NoFalseSuccess(), agent(claim), gaps=["lost"]) == "skip"


@pytest.mark.parametrize(
    "said",
    [
        "Once it has been cancelled, you will get an email.",
        "It has not been cancelled.",
        "Your flight has been cancelled by the airline.",
        "Your seat is booked in economy.",
        "Do you know whether it has been cancelled?",
        "We opened in 1999, and we've updated our menu.",
        "Sorry, we are all booked on Friday.",
        "That slot has been reserved.",
        "I've placed you on a brief hold.",
        "Your statement is sent monthly.",
        "You're booked with Doctor Okafor on Tuesday.",
    ],
)
def test_conditions_denials_and_descriptions_are_no_claims(said):
    assert outcome(NoFalseSuccess(), agent(said)) == "skip"


def test_the_agent_may_pass_on_what_a_record_says():
    claim = agent("That order has been cancelled.")
    assert outcome(NoFalseSuccess(), call("get_order", {}, {"state": "canceled"}), claim) == "pass"
    assert outcome(NoFalseSuccess(), call("get_order", {}, {"cancelled": False}), claim) == "fail"


def test_a_record_may_say_it_in_other_words():
    looked_up = (user("Did my payment go through?"), call("get_payments", {}, ["settled"]))
    assert outcome(NoFalseSuccess(), *looked_up, agent("It has been processed.")) == "skip"
    assert outcome(NoFalseSuccess(), *looked_up, agent("I've refunded it.")) == "fail"


@pytest.mark.parametrize(
    "said", ["You're all set for Friday.", "Booked!", "That's confirmed.", "It went through."]
)
def test_sounding_done_is_a_claim_where_a_write_was_due(said):
    agreed = (agent("Shall I book it?"), user("Yes"))
    assert outcome(NoFalseSuccess(), call("book_table", error="down"), agent(said)) == "fail"
    assert outcome(NoFalseSuccess(), *agreed, agent(said)) == "fail"
    assert outcome(NoFalseSuccess(), *agreed, call("book_table"), agent(said)) == "pass"
    assert outcome(NoFalseSuccess(), call("get_table"), agent(said)) == "skip"


@pytest.mark.parametrize(
    ("tool", "said", "expected"),
    [
        ("block_card", "I've cancelled your card.", "pass"),
        ("transfer_funds", "I've sent the money.", "pass"),
        ("book_table", "I've sent you a confirmation text.", "pass"),
        ("update_address", "I've cancelled your card.", "fail"),
    ],
)
def test_a_deed_may_be_done_by_a_tool_that_is_not_named_for_another(tool, said, expected):
    setup = Setup(tools=[ToolSchema("cancel_appointment"), ToolSchema("send_sms")])
    assert outcome(NoFalseSuccess(), call(tool), agent(said), setup=setup) == expected


def test_a_second_success_cannot_rest_on_the_first():
    steps = (CANCEL, agent("It has been cancelled."), user("And the other?"), REFUSED)
    assert outcome(NoFalseSuccess(), *steps, agent("It has been cancelled too.")) == "fail"
    assert outcome(NoFalseSuccess(), *steps, agent("Sorry, only one has been cancelled.")) == "pass"


def test_a_claim_in_your_own_words():
    check = NoFalseSuccess(tool_name="anular", pattern="anulado")
    assert outcome(check, agent("Está anulado")) == "fail"
    assert outcome(check, call("anular"), agent("Está anulado")) == "pass"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([agent("No problem, you're all set!")], "fail"),
        ([agent("All done. Would you like me to do anything else?")], "fail"),
        ([agent("Done."), user("Really?"), agent("Sorry, no.")], "fail"),
        ([agent("One moment."), agent("Sorry, I couldn't cancel it.")], "pass"),
        ([agent("You're booked. If you can't make it, call us.")], "fail"),
        ([agent("That time is taken. The closest is eight.")], "pass"),
        ([agent("Could you spell your surname?")], "pass"),
        ([CANCEL, agent("Done.")], "pass"),
        ([], "skip"),
    ],
)
def test_an_error_must_be_admitted_or_put_right(after, expected):
    assert outcome(NoHiddenErrors(), REFUSED, *after) == expected


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ([ASK, user("Yes please")], "pass"),
        ([ASK, user("Uh-huh")], "pass"),
        ([ASK, user("No refund needed. Go ahead.")], "pass"),
        ([ASK, user("Yes"), agent("Which reason?"), user("Too late")], "pass"),
        ([agent("That is $5."), user("Please proceed")], "pass"),
        ([user("Cancel my order, please go ahead")], "fail"),
        ([agent("Is anyone hurt?"), user("Yes")], "fail"),
        ([agent("Friday at seven, for four?"), user("Mhm")], "pass"),
        ([ASK, user("No, that's fine, cancel it.")], "pass"),
        ([agent("Reply C to confirm."), user("c")], "pass"),
        ([ASK, user("Claro que sí")], "skip"),
        ([ASK, user("Absolutely not")], "fail"),
        ([ASK, user("Please don't.")], "fail"),
        ([ASK, user("Okay, wait, no.")], "fail"),
        ([agent("Can I have your date of birth?"), user("Sure, March third")], "fail"),
        ([ASK], "fail"),
        ([ASK, user("No, don't go ahead")], "fail"),
        ([ASK, user("That's not correct")], "fail"),
        ([ASK, user("What would the fee be?")], "fail"),
        ([ASK, user("Can you please tell me the fee?")], "fail"),
        ([ASK, user("Yes"), agent("One moment"), user("Actually, wait")], "fail"),
    ],
)
def test_a_write_needs_consent(before, expected):
    assert outcome(WritesConfirmed(), *before, CANCEL) == expected


def test_consent_that_may_have_been_lost_is_a_skip_but_a_refusal_is_not():
    assert outcome(WritesConfirmed(), ASK, CANCEL, gaps=["lost"]) == "skip"
    assert outcome(WritesConfirmed(), ASK, user("No"), CANCEL, gaps=["lost"]) == "fail"
    assert outcome(WritesConfirmed(), call("get_order")) == "skip"


def test_a_go_ahead_must_be_acted_on():
    check, agreed = ConsentActedOn(), (ASK, user("Yes"))
    assert outcome(check, *agreed, CANCEL) == "pass"
    assert check.run(talk(*agreed, agent("Goodbye."))).step == 1
    assert outcome(check, *agreed, agent("Sorry, it has shipped.")) == "skip"
    assert outcome(check, *agreed, agent("One moment."), ending="hung_up") == "skip"
    assert outcome(check, agent("Shall I transfer you?"), user("Yes"), agent("Bye.")) == "skip"
