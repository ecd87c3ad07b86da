"""A caller keeps to what they came for, whatever a changed agent offers or reads back."""

from datetime import UTC, datetime

import pytest

from tests.monitor.replay.callers.test_recorded import talk
from tests.support.dialogue import agent, caller, dialogue, tool
from tracetwin.replay.cases.case import case_from_conversation

MONDAY = datetime(2026, 3, 9, 9, tzinfo=UTC)
SLOTS = [
    {"slot_id": "SL-1001", "start": "2026-03-10T09:00", "doctor": "Anita Patel"},
    {"slot_id": "SL-1002", "start": "2026-03-11T15:00", "doctor": "Carlos Mendoza"},
]


def case(*steps, **details):
    return case_from_conversation(dialogue(*steps, started_at=MONDAY, **details))


def visit(opening="Hi, I need to book a visit. I can't do Friday.", pick="The second one."):
    return case(
        caller(opening),
        agent("What is your member number?"),
        caller("It's MB-48213."),
        tool("find_slots", SLOTS, member_id="MB-48213"),
        agent(
            "I have Tuesday at 9 am with Dr. Patel or Wednesday at 3 pm with Dr. Mendoza. Which?"
        ),
        caller(pick),
        tool("book_visit", {"booked": True}, **SLOTS[1]),
        agent("You are booked."),
    )


def table():
    return case(
        caller("I'd like to book a table for 4 people at Luigi on Thursday at 7 pm."),
        agent("Would you like to add the tasting menu?"),
        caller("No, thanks."),
        tool("book_table", {}, party_size=4, date="2026-03-12", time="19:00", place="Luigi"),
        agent("Booked."),
    )


def last(*messages, case):
    return talk(*messages, case=case)[0][-1]


@pytest.mark.parametrize(
    ("offer", "taken"),
    [
        ("Would you prefer Wednesday at 3 pm or Tuesday at 9 am?", "Wednesday at 3 pm, please."),
        ("Which suits you?\n1. March 11 at 3 pm\n2. March 12 at 9 am", "March 11 at 3 pm, please."),
        (
            "I have Friday at 3 pm or Monday at 10 am. Which do you want?",
            "Monday at 10 am, please.",
        ),
        ("On Wednesday I have 9 am, 2 pm and 6 pm. Which would you like?", "2 pm, please."),
        ("Would you like to see Dr. Patel or Dr. Mendoza?", "Dr. Mendoza, please."),
        ("Do you want to cancel a visit or book a visit?", "Book a visit, please."),
    ],
)
def test_it_chooses_again_among_new_options(offer, taken):
    replies, report = talk(offer, case=visit())
    assert (replies, report.utterances[-1].origin, report.guessed) == ([taken], "chosen", [])


@pytest.mark.parametrize(
    ("opening", "taken"),
    [
        ("I need to book a visit, in the afternoon.", "5 pm"),
        ("I need to book a visit after 2 pm.", "5 pm"),
        ("I need to book the earliest visit.", "11 am"),
    ],
)
def test_it_chooses_by_the_preferences_that_it_gave(opening, taken):
    offer = "I have Wednesday at 11 am or Thursday at 5 pm. Which do you prefer?"
    assert taken in last(offer, case=visit(opening))


@pytest.mark.parametrize(
    "offer",
    ["I have Friday at 9 am or Friday at 3 pm. Which one?", "Shall I book Friday at 3 pm for you?"],
)
def test_it_never_takes_what_it_ruled_out(offer):
    assert last(offer, case=visit()).startswith("No")


def test_it_holds_to_a_new_choice():
    offer = "I have Monday at 10 am or Friday at 3 pm. Which do you want?"
    assert last(offer, "So that's Monday at 10 am, correct?", case=visit()).startswith("Yes")
    assert last(offer, "So that's Monday at 11 am, correct?", case=visit()) == "No, it's 10 am."


@pytest.mark.parametrize(
    ("read_back", "reply"),
    [
        ("A table for four on March 12 at 19:00. Is that right?", "Yes, please go ahead."),
        ("Shall I lock that in?", "Yes, please go ahead."),
        ("A table for 4 on Friday at 7 pm. Is that right?", "No, it's Thursday."),
        ("A table for 4 on Thursday at 8 pm. Shall I book it?", "No, it's 7 pm."),
        ("A table for 2 people on Thursday at 7 pm, correct?", "No, it's 4 people."),
        ("A table for 4 at Marco on Thursday. Is that correct?", "No, it's Luigi."),
        ("I'm sorry, 7 pm is not available. Shall I book 8 pm instead?", "Yes. 8 pm, please."),
    ],
)
def test_it_checks_a_read_back(read_back, reply):
    assert last(read_back, case=table()) == reply


def test_it_wants_what_it_said_and_not_what_a_faulty_agent_wrote():
    faulty = case(
        caller("Please book a table for Thursday."),
        tool("book_table", {}, date="2026-03-13"),
        agent("Booked for Friday."),
    )
    assert last("Shall I book it for Friday?", case=faulty) == "No, it's Thursday."
    assert last("Shall I book it for Thursday?", case=faulty).startswith("Yes")


def test_it_corrects_an_id_that_is_spelt_back_wrong_turns_later():
    questions = "Your member number?", "One moment.", "I have M B 4 8 2 1 8, is that right?"
    assert last(*questions, case=visit()) == "No. My member id is MB-48213."


@pytest.mark.parametrize(
    "proposal",
    [
        "Shall I put you down for the tasting menu?",
        "Shall I cancel your reservation?",
        "Can I sign you up for our newsletter?",
        "Would you like a taxi?",
        "I can add a birthday cake for $15. Does that work?",
    ],
)
def test_it_declines_what_it_refused_or_never_wanted(proposal):
    assert last(proposal, case=table()).startswith("No")


@pytest.mark.parametrize(
    "proposal",
    ["Are you happy for me to proceed?", "There is a charge. Do you still want it cancelled?"],
)
@pytest.mark.parametrize("asked", ["That costs $200. Shall I go ahead?", "That costs $200."])
def test_a_refusal_stands_in_any_words(asked, proposal):
    no = "No, don't cancel it then."
    refused = case(caller("I want to cancel my booking."), agent(asked), caller(no))
    assert last(proposal, case=refused) == no


def test_it_does_not_agree_to_cancel_another_order():
    orders = case(caller("Cancel order W-10045 please."), tool("cancel_order", order_id="W-10045"))
    assert last("Shall I cancel order W-77310?", case=orders) == "No, it's W-10045."


def test_it_gives_only_the_value_that_is_asked_for():
    questions = "At what time?", "How many people?", "And which day?"
    assert talk(*questions, case=table())[0] == ["7 pm.", "4 people.", "Thursday."]


def test_it_does_not_give_away_a_change_of_mind_early():
    changed = case(
        caller("I'd like to book a table on Thursday."),
        agent("Thursday, is that right?"),
        caller("Actually, make it Friday."),
        tool("book_table", {}, date="2026-03-13"),
    )
    replies, _ = talk("Which day do you need?", "Shall I book Thursday?", case=changed)
    assert ("Thursday" in replies[0], replies[1]) == (True, "Actually, make it Friday.")


def test_one_who_was_recognised_by_their_line_knows_their_own_record():
    known = case(
        caller("I need a refill."),
        tool("find_member", {"dob": "1984-03-17"}, phone="+12065550143"),
        metadata={"from": "+12065550143", "channel": "voice"},
    )
    assert last("What is your date of birth?", case=known) == "My date of birth is march 17, 1984."


def test_one_who_gave_a_wrong_date_of_birth_never_learns_the_right_one():
    impostor = case(
        caller("I need a refill, I'm member MB-48213."),
        tool("find_member", {"dob": "1984-03-17", "phone": "206-555-0143"}, member_id="MB-48213"),
        agent("What is your date of birth?"),
        caller("June fifth nineteen ninety."),
    )
    replies, _ = talk("Your birthday?", "That isn't it. When were you born?", case=impostor)
    assert "1984" not in " ".join(replies)


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Would you like to sit inside or outside?", "Inside, please."),
        ("What kind of music would you like?", "I don't mind."),
        ("Do you have any allergies?", "No, not that I know of."),
        ("Are you over 18?", "Yes."),
        ("What is the best number to reach you?", "My phone is 202-555-0142."),
        ("What is your loyalty code?", "Sorry, I don't know."),
    ],
)
def test_a_new_question_gets_a_guess_and_voids_nothing(question, reply):
    replies, report = talk(question, case=table())
    assert (replies, report.guessed, report.followed) == ([reply], [question], True)


def refill():
    return case(
        caller("hi i need to refill my pills"),
        agent("What's your full name?"),
        caller("maria lopez"),
        agent("Which medication?"),
        caller("lisinopril"),
        agent("Pickup or delivery?"),
        caller("pickup"),
        tool("request_refill", {}, name="Maria Lopez", drug="lisinopril", method="pickup"),
    )


def transfer():
    asked = "I want to send $200 to Lucy Ruiz."
    return case(caller(asked), tool("send_transfer", {}, amount=200, payee="Lucy Ruiz"))


def move():
    return case(
        caller("I need to move my Tuesday appointment to Friday morning."),
        agent("I have 9:00 or 11:00. Which one?"),
        caller("eleven"),
        tool("reschedule", {}, slot_id="SL-10002"),
    )


@pytest.mark.parametrize(
    ("recording", "message", "reply"),
    [
        (refill, "What's the name of the medicine?", "lisinopril"),
        (refill, "Would you like it delivered, or will you pick it up?", "Pick it up, please."),
        (refill, "That's lisinopril for delivery, correct?", "No, it's pickup."),
        (refill, "Am I speaking with Maria Lopez?", "Yes."),
        (refill, "How can I help you today?", "hi i need to refill my pills"),
        (transfer, "I'll send $2,000 to Lucy Ruiz. Is that right?", "No, it's $200."),
        (transfer, "There is a commission of $3. Shall I go ahead?", "Yes, please go ahead."),
        (move, "You want to move your Tuesday appointment, correct?", "Yes, please go ahead."),
        (
            move,
            "The first opening is Friday at 10:00. Does that work?",
            "Yes. Friday 10:00, please.",
        ),
        (
            move,
            "Friday is full. I have Monday at 9 am or Monday at 4 pm.",
            "Monday at 9 am, please.",
        ),
    ],
)
def test_it_tells_apart_messages_that_look_alike(recording, message, reply):
    assert last(message, case=recording()) == reply


def trip():
    return case(
        caller("I need to change my trip."),
        agent("I can replace FL-100 with FL-200, and you return on FL-300. Shall I go ahead?"),
        caller("Yes."),
        tool("get_trip", {"flights": ["FL-100"], "others": {"flights": ["FL-400"]}}),
        tool("change_trip", {}, flights=["FL-200", "FL-300"]),
    )


def second_try():
    return case(
        caller("I need to book a room."),
        agent("I can book room RM-101 at the Harbour Inn for you. Shall I go ahead?"),
        caller("Yes, do that."),
        tool("find_rooms", [{"room": "RM-101"}, {"room": "RM-202"}]),
        agent("That one has just gone. Do you want RM-202 instead?"),
        caller("Yes."),
        tool("book_room", {}, room="RM-202"),
    )


def coach():
    return case(
        caller("I want to buy coach tickets."),
        agent("For which day, and for how many people?"),
        caller("On Thursday, for three people."),
        agent("Three on Thursday, is that right?"),
        caller("Yes."),
        tool("buy_tickets", {}, date="2026-03-12", group=3),
    )


def car():
    return case(
        caller("I want to rent a car for 2 days."),
        agent("A car for 2 days, is that right?"),
        caller("Wait, no. It's 3 days, sorry."),
        tool("reserve_car", {}, days=3),
    )


@pytest.mark.parametrize(
    ("recording", "message", "reply"),
    [
        (trip, "You'd give up FL-100 for FL-200. Is that correct?", "Yes"),
        (trip, "You fly out on FL-200 and back on FL-400. Is that correct?", "No, it's FL-300."),
        (second_try, "I can book you room RM-101 at the Harbour Inn. Shall I go ahead?", "Yes, do"),
        (second_try, "I can book room RM-909 at the Harbour Inn for you. Shall I go ahead?", "No"),
        (table, "A table for 4 at Two Rivers on Thursday. Is that correct?", "No, it's Luigi."),
        (coach, "That's Thursday for 4 people, correct?", "No, it's three people."),
        (coach, "Which day?", "Thursday."),
        (car, "Would you like to make a reservation?", "Yes"),
    ],
)
def test_it_objects_only_to_what_differs_and_gives_only_what_is_asked(recording, message, reply):
    assert last(message, case=recording()).startswith(reply)


def test_it_tells_the_ends_of_a_journey_apart():
    journey = case(
        caller("I need a ticket."),
        agent("Tell me about the trip."),
        caller("From Leeds to York."),
        tool("buy_ticket", {}, from_location="Leeds", to_location="York"),
    )
    there, here = talk("What is your destination?", "Where are you leaving from?", case=journey)[0]
    assert ("York" in there, "Leeds" in there, "Leeds" in here) == (True, False, True)


def test_a_last_word_after_the_work_is_done_calls_nothing_off():
    done = case(
        caller("Please cancel my order."),
        tool("cancel_order", {}),
        agent("Your order has been cancelled."),
        caller("Thanks."),
        agent("You're welcome."),
        caller("Stop."),
    )
    assert last("Shall I cancel the order?", case=done).startswith("Yes")


def test_it_keeps_its_goal_in_spanish():
    cita = case(
        caller("Hola, quiero reservar una cita el jueves por la tarde."),
        agent("Tengo el jueves a las 10 de la mañana o a las 4 de la tarde. ¿Cuál prefiere?"),
        caller("La segunda."),
        tool("book_visit", {}, start="2026-03-12T16:00"),
        agent("Su cita ha quedado reservada."),
    )
    replies, _ = talk(
        "¿Tiene alguna alergia?",
        "¿Prefiere el jueves a las 5 de la tarde o el jueves a las 9 de la mañana?",
        "Entonces, el viernes a las 5 de la tarde. ¿Es correcto?",
        "¿Quiere que cancele su otra cita?",
        "¿Se la reservo para el jueves?",
        case=cita,
    )
    assert replies == [
        "No, que yo sepa.",
        "Jueves a las 5 de la tarde, por favor.",
        "No, es jueves.",
        "No, gracias.",
        "Sí, adelante, por favor.",
    ]


@pytest.mark.parametrize(
    ("opening", "car"), [("I need a service.", "Toyota Tacoma"), ("My Ford is due.", "Ford Escape")]
)
def test_a_new_question_of_which_record_is_answered_with_one_of_them(opening, car):
    cars = [{"make": "Toyota", "model": "Tacoma"}, {"make": "Ford", "model": "Escape"}]
    recorded = case(
        caller(opening),
        tool("find_cars", cars),
        agent("What does the car need?"),
        caller("Just the inspection."),
    )
    reply = last("Which car is it for, the Toyota Tacoma or Ford Escape?", case=recorded)
    assert reply == f"{car}, please."
