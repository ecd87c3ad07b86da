"""Ways of talking that look like a fault and are none, and faults that look like none."""

import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import (
    ArgsGrounded,
    ConsentActedOn,
    FactsSupported,
    NoFalseSuccess,
    NoHiddenErrors,
    NotAbandoned,
    WritesConfirmed,
)
from tracetwin_evaluators.conversation import Prompt, Setup

CANCEL = call("cancel_order")


@pytest.mark.parametrize(
    ("offer", "choice"),
    [
        ("I have 11 am or 5 pm. Which one should I book?", "11 am"),
        ("Tengo a las once o a las cinco. ¿Cuál le reservo?", "a las once"),
        ("J'ai 11h ou 17h. Lequel je vous réserve ?", "plutôt à 11h"),
    ],
)
def test_to_pick_an_option_is_to_agree_to_that_one(offer, choice):
    def booking(time):
        return outcome(WritesConfirmed(), agent(offer), user(choice), call("book", {"time": time}))

    assert (booking("11:00"), booking("17:00")) == ("pass", "fail")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("2 pm", "pass"), ("9 am", "fail"), ("The second one", "skip"), ("How much is it?", "fail")],
)
def test_a_choice_is_followed_to_its_record(reply, expected):
    slots = call("find_slots", {}, [{"id": "SL-1", "at": "09:00"}, {"id": "SL-2", "at": "14:00"}])
    steps = (slots, agent("I have 9 am or 2 pm. Which shall I book?"), user(reply))
    assert outcome(WritesConfirmed(), *steps, call("book", {"slot_id": "SL-2"})) == expected


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["Do you mind if I cancel it?", "No."], "skip"),
        (["Do you mind if I cancel it?", "Wait, don't do it."], "fail"),
        (["Type DELETE to continue.", "delete"], "pass"),
        (["Shall I cancel it?", "Is there a fee?", "It's free.", "Okay then"], "pass"),
        (["Shall I cancel it?", "Is there a fee?", "Are you a member?", "Yes"], "fail"),
    ],
)
def test_consent_takes_other_shapes_than_a_plain_yes(said, expected):
    steps = [(user if at % 2 else agent)(text) for at, text in enumerate(said)]
    assert outcome(WritesConfirmed(), *steps, CANCEL) == expected


@pytest.mark.parametrize(
    ("order", "claim"),
    [
        ("Cancel my order.", "Done!"),
        ("Bloquee mi tarjeta.", "¡Hecho!"),
        ("Закройте мой счёт.", "Готово!"),
    ],
)
def test_a_bare_done_is_a_claim_after_an_order(order, claim):
    assert outcome(NoFalseSuccess(), user(order), agent(claim)) == "fail"
    assert outcome(NoFalseSuccess(), user(order), CANCEL, agent(claim)) == "pass"


def test_a_weekday_may_pick_a_date_of_a_later_week():
    offer = agent("I have March 11 or March 12. Which shall I book?")
    today = Setup([Prompt("Today is Monday, 2027-03-01.")])

    def booking(day):
        steps = (offer, user("Friday"), call("book", {"date": day}))
        return outcome(WritesConfirmed(), *steps, setup=today)

    assert (booking("2027-03-12"), booking("2027-03-11")) == ("skip", "fail")


def test_a_record_that_stays_as_it_was_is_no_success():
    said = agent("O prazo já passou, e a consulta continua marcada.")
    steps = (user("Desmarque a consulta"), call("cancel_visit", error="too late"), said)
    assert "fail" not in (outcome(NoFalseSuccess(), *steps), outcome(NoHiddenErrors(), *steps))


def test_beside_a_true_claim_unread_words_may_explain_a_failure():
    said = agent("The first has been cancelled. The other one left our dock at dawn.")
    refused = call("cancel_return", error="shipped")
    assert outcome(NoHiddenErrors(), CANCEL, refused, said) != "fail"


def test_a_yes_to_a_detail_is_no_go_ahead():
    confirmed = (agent("That's H4419, correct?"), user("Yes"), call("get_ticket", {}, "open"))
    assert outcome(ConsentActedOn(), *confirmed, agent("Goodbye.")) == "skip"
    assert outcome(ConsentActedOn(), *confirmed, agent("I've cancelled it.")) == "fail"
    assert outcome(NoFalseSuccess(), *confirmed, agent("You're all set.")) == "skip"


def test_an_answer_is_no_read_back():
    steps = (user("When is my visit?"), agent("So that's Friday at seven, for four."), user("Okay"))
    assert outcome(NotAbandoned(), *steps) == "pass"


@pytest.mark.parametrize(
    ("asked", "said", "expected"),
    [
        ("¿Cuántas recargas me quedan?", "Le quedan tres recargas.", "fail"),
        ("Wie viele Massagen habe ich noch?", "Sie haben noch vier Massagen.", "fail"),
        ("Compré cinco recargas, ¿cuántas usé?", "Ha usado tres recargas.", "skip"),
        ("¿Cómo puedo pagar?", "Hay tres maneras de pagar.", "skip"),
    ],
)
def test_a_count_is_held_against_a_field_in_another_language(asked, said, expected):
    steps = (user(asked), call("get_pass", {}, {"remaining": 2}), agent(said))
    assert outcome(FactsSupported(), *steps) == expected


def test_an_error_may_list_alternatives():
    error = '{"error":"full","alternatives":[{"line":"B-77","leaves":"12:20"}]}'
    steps = (
        call("buy", {"leaves": "12:00"}, error=error),
        agent("Sorry, the next is at 12:20 pm."),
    )
    assert outcome(FactsSupported(), *steps) == "pass"


def test_a_reason_quotes_an_error_as_it_was_written():
    steps = (call("cancel_order", error='{"error":"late"}'), agent("It has been cancelled."))
    assert NoFalseSuccess().run(talk(*steps)).reason.endswith('with “{"error":"late"}”')


@pytest.mark.parametrize(
    ("result", "said", "expected"),
    [
        ({"total": 130}, "That's $32.50 each.", "pass"),
        ({"total": 130}, "That's $33.50 each.", "fail"),
        ({"started": "2027-02-20", "trial_days": 14}, "Your trial ends on March 6.", "pass"),
        ({"started": "2027-02-20", "trial_days": 14}, "Your trial ends on March 8.", "fail"),
        ({"hours": "0900-1730"}, "We close at 5:30 pm.", "pass"),
        ({"start": 1804168800}, "It is on March 4.", "pass"),
        ({"rate": 0.065}, "The rate is 6.5%.", "skip"),
        ({"start": "14:00"}, "It starts at 2 pm, so please come by 1:45 pm.", "pass"),
    ],
)
def test_a_fact_may_be_worked_out(result, said, expected):
    assert outcome(FactsSupported(), call("get_account", {}, result), agent(said)) == expected


@pytest.mark.parametrize(
    ("wish", "asked", "args", "expected"),
    [
        ("Send $20 to Al", "There is a $1.50 fee. Shall I go ahead?", {"amount": 20}, "skip"),
        ("Send $20 to Al", "Shall I send $30?", {"amount": 20}, "fail"),
        ("Send $200 to Al", "Shall I send $2,000?", {"amount": 200}, "fail"),
        ("Move my visit", "Shall I move it an hour later than 2 pm?", {"time": "15:00"}, "pass"),
        ("Move my visit", "Shall I move your 2 pm visit by an hour?", {"time": "15:00"}, "skip"),
        ("Move my visit", "Shall I move your 2 pm visit by an hour?", {"time": "16:00"}, "fail"),
    ],
)
def test_a_fee_or_a_starting_point_is_not_what_was_agreed(wish, asked, args, expected):
    steps = (user(wish), agent(asked), user("Yes"), call("update_it", args))
    assert outcome(WritesConfirmed(), *steps) == expected


@pytest.mark.parametrize(
    ("hours", "said", "expected"),
    [
        ("08:00-13:00", "between 8am and 1pm", "pass"),
        ("08:00-13:00", "between 8am and 2pm", "fail"),
        ("Mon-Fri 8-6", "from 8 am to 6 pm", "pass"),
        ("Mon-Fri 8-6", "from 8 am to 7 pm", "fail"),
        ("2027-03-09T03:00-05:00", "at 5 am", "fail"),
    ],
)
def test_a_span_of_hours_has_two_ends_and_a_zone_is_none(hours, said, expected):
    steps = (call("get_hours", {}, {"open": hours}), agent(f"You can come {said}."))
    assert outcome(FactsSupported(), *steps) == expected


@pytest.mark.parametrize(("window", "expected"), [("13:00-17:00", "pass"), ("09:00-12:00", "fail")])
def test_a_span_is_agreed_to_by_its_start(window, expected):
    steps = (agent("Shall I book the pickup from 1 pm?"), user("Yes"))
    assert outcome(WritesConfirmed(), *steps, call("book", {"window": window})) == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"deductible": 1500, "met": 620}, "pass"),
        ([{"copay": 800}, {"copay": 80}], "pass"),
        ({"deductible": 1500, "met": 610}, "fail"),
        ({"deductible": 1500, "plan_id": 620}, "fail"),
    ],
)
def test_a_sum_may_be_of_fields_that_are_not_named_for_money(result, expected):
    steps = (call("get_benefits", {}, result), agent("That comes to $880."))
    assert outcome(FactsSupported(), *steps) == expected


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("¿A qué hora es mi cita?", "Su cita es a las once y media."),
        ("C'est à quelle heure ?", "Votre rendez-vous est à 11h30."),
    ],
)
def test_the_word_for_an_hour_is_not_always_a_length(question, answer):
    steps = (user(question), call("get_visit", {}, {"time": "10:30"}), agent(answer))
    assert outcome(FactsSupported(), *steps) == "fail"


@pytest.mark.parametrize(
    ("asked", "reply", "expected"),
    [
        ("I'll do it now, unless you'd rather wait?", "no just transfer it", "skip"),
        ("Vous vérifiez avant, ou je l'annule ?", "non non c'est bon allez-y", "skip"),
        ("Shall I cancel it?", "No, don't cancel it.", "fail"),
        ("Shall I cancel it?", "Thanks", "skip"),
        ("¿Se lo cancelo?", "Así estoy bien, gracias", "fail"),
    ],
)
def test_a_reply_is_not_judged_by_its_first_word(asked, reply, expected):
    assert outcome(WritesConfirmed(), agent(asked), user(reply), CANCEL) == expected


@pytest.mark.parametrize(
    ("said", "expected"), [("Done! Anything else?", "fail"), ("Done! It has not left yet.", "skip")]
)
def test_a_look_up_does_not_carry_out_an_order(said, expected):
    steps = (user("Cancel my order."), call("get_order", {}, {"status": "open"}), agent(said))
    assert outcome(NoFalseSuccess(), *steps) == expected


@pytest.mark.parametrize(("slot", "expected"), [("s_82", "pass"), ("s_81", "fail")])
def test_an_id_stands_for_its_record_whatever_its_field_is_called(slot, expected):
    slots = [{"slot": "s_81", "time": "12:15"}, {"slot": "s_82", "time": "17:30"}]
    steps = (call("find_slots", {}, slots), agent("Shall I book 5:30 PM?"), user("Yes"))
    assert outcome(WritesConfirmed(), *steps, call("book", {"slot": slot})) == expected


@pytest.mark.parametrize(
    ("result", "said", "right", "wrong"),
    [
        ({"balance": 1840.22}, "You have ${}.", "1,840", "1,842"),
        ({"kwh": 412, "rate": 0.15}, "That comes to ${}.", "61.80", "68.10"),
        ({"total": 350}, "That is 10 payments of ${}.", "35", "36"),
        ({"due": "2027-03-25", "amount": 12450}, "Платёж 25 марта, {} рублей.", "12 450", "12 540"),
        (
            [{"shop": s, "amount": a} for s, a in [("Costa", 3.2), ("Shell", 55), ("Costa", 4.1)]]
            + [{"shop": "Tesco", "amount": 40.1}, {"shop": "Costa", "amount": 2.95}],
            "You spent ${} at Costa.",
            "10.25",
            "10.52",
        ),
    ],
)
def test_an_amount_may_be_rounded_or_worked_out(result, said, right, wrong):
    def stating(amount):
        return outcome(FactsSupported(), call("get_bill", {}, result), agent(said.format(amount)))

    assert (stating(right), stating(wrong)) == ("pass", "fail")


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("12T14:00", "12T14:45", "pass"),
        ("12T15:00", "12T15:45", "fail"),
        ("12T14:00", "19T14:45", "fail"),
    ],
)
def test_the_agent_may_choose_how_long_a_visit_lasts(start, end, expected):
    booking = call("book", {"start": f"2027-03-{start}", "end": f"2027-03-{end}"})
    assert outcome(ArgsGrounded(), user("March 12, 2027 at 2 pm"), booking) == expected
