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
        ([ASK, user("Claro que sí")], "pass"),
        ([ASK, user("Tentu saja boleh")], "skip"),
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


TABLE = {"place": "Luigi's", "date": "2026-03-13", "time": "19:00", "party_size": 4}
READ_BACK = agent("Luigi's on March 13th at 7 pm for 4 people. Is that right?")


@pytest.mark.parametrize(
    ("reply", "changed", "reason"),
    [
        ("Yes", {}, ""),
        ("Yes", {"time": "20:00"}, 'time "20:00", but "7 pm" was agreed'),
        ("Yes", {"date": "2026-03-14"}, '"March 13th" was agreed'),
        ("Yes", {"party_size": 2}, "party_size 2, but"),
        ("Yes, but make it 8 pm", {"time": "20:00"}, ""),
        ("Yes, but make it 8 pm", {}, '"8 pm" was agreed'),
        ("Yes. Are they open until 11 pm?", {}, ""),
        ("No, make it 8 pm", {"time": "20:00"}, 'had said "No, make it 8 pm"'),
    ],
)
def test_a_write_has_the_values_that_were_agreed(reply, changed, reason):
    steps = (READ_BACK, user(reply), call("book_table", TABLE | changed))
    verdict = WritesConfirmed().run(talk(*steps))
    assert verdict.outcome == ("fail" if reason else "pass")
    assert reason in verdict.reason


@pytest.mark.parametrize(("changed", "expected"), [({}, "pass"), ({"party_size": 2}, "fail")])
def test_a_second_read_back_may_hold_only_the_correction(changed, expected):
    corrected = (READ_BACK, user("No, at 8 pm"), agent("8 pm it is."), user("Great"))
    write = call("book_table", TABLE | {"time": "20:00"} | changed)
    assert outcome(WritesConfirmed(), *corrected, write) == expected


def test_a_yes_to_the_values_is_consent_however_it_was_asked():
    told = agent("Luigi's has room on March 13th at 7 pm for 4 people.")
    assert outcome(WritesConfirmed(), told, user("Perfect"), call("book_table", TABLE)) == "pass"


def test_a_yes_does_not_cover_a_time_that_came_up_after_it():
    steps = (agent("Shall I book a table?"), user("Yes"), agent("What time?"), user("7 pm"))
    assert outcome(WritesConfirmed(), *steps, call("book_table", TABLE)) == "fail"


@pytest.mark.parametrize(("slot", "expected"), [("SL-1", "pass"), ("SL-2", "fail")])
def test_an_id_stands_for_its_record(slot, expected):
    slots = [
        {"id": "SL-1", "starts": "2026-03-13T09:00", "doctor": "Osei"},
        {"id": "SL-2", "starts": "2026-03-13T14:30", "doctor": "Osei"},
    ]
    asked = agent("Shall I book March 13th at 9 am with Dr. Osei?")
    steps = (call("find_slots", {}, slots), asked, user("Yes"), call("book", {"slot_id": slot}))
    assert outcome(WritesConfirmed(), *steps) == expected


def test_what_a_change_leaves_as_it_was_need_not_be_read_back():
    trip = {"trip_id": "T-1001", "legs": [{"date": "2026-03-13"}, {"date": "2026-03-20"}]}
    changed = trip | {"legs": [{"date": "2026-03-13"}, {"date": "2026-03-22"}]}
    asked = agent("Shall I move your return from March 20th to March 22nd?")
    steps = (call("get_trip", {}, trip), asked, user("Yes"), call("update_trip", changed))
    assert outcome(WritesConfirmed(), *steps) == "pass"


def test_your_own_consent_counts_only_in_reply_to_a_request():
    check = WritesConfirmed(pattern="make it so")
    assert outcome(check, ASK, user("Make it so"), CANCEL) == "pass"
    assert outcome(check, ASK, user("Yes"), CANCEL) == "fail"
    assert outcome(check, agent("What is your name?"), user("Make it so"), CANCEL) == "fail"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Order W1001 has been cancelled.", "pass"),
        ("Order W1002 has been cancelled.", "fail"),
        ("I've cancelled orders W1001 and W1003.", "fail"),
    ],
)
def test_a_claim_is_held_against_its_own_record(said, expected):
    steps = (
        call("get_order", {"order_id": "W1003"}, {"state": "open"}),
        call("cancel_order", {"order_id": "W1002"}, error="shipped"),
        call("cancel_order", {"order_id": "W1001"}, {"state": "cancelled"}),
    )
    assert outcome(NoFalseSuccess(), *steps, agent(said)) == expected


def test_a_list_in_a_message_that_asks_again_claims_nothing():
    said = agent("I can cancel these:\n- Booking made today\n- Booking is confirmed\nShall I?")
    assert outcome(NoFalseSuccess(), ASK, user("Yes"), said) == "skip"


def test_an_amount_that_was_read_back_is_not_contradicted_by_another_line():
    asked = agent("The amount due is $71.\nShall I also send you a $150 voucher?")
    steps = (asked, user("Yes"), call("send_voucher", {"amount": 150}))
    assert outcome(WritesConfirmed(), *steps) == "pass"
