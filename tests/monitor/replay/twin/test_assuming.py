"""Answers one step off the recording: plausible, true to what is known, and labelled."""

import copy
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import backends
from tests.monitor.replay.twin.test_learning import _json, _odd_calls
from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.end_state import check_end_state
from tracetwin.replay.twin.settings import EndState, TwinSettings
from tracetwin_evaluators.conversation import Conversation, ToolCall

ANA, PATIENT = {"name": "Ana Vega", "dob": "1961-04-02"}, {"patient_id": "MRN-70001"}
SEARCH = {"doctor": "Dr. Patel", "day": "2026-03-10"}
EARLY = {"slot_id": "SL-101", "doctor": "Dr. Patel", "start": "2026-03-10T09:00"}
LATE = EARLY | {"slot_id": "SL-102", "start": "2026-03-10T15:30"}
VISIT = {"appointment_id": "APT-501", **PATIENT, "status": "booked"}
FIND = ("find_patient", ANA, PATIENT | ANA)
SLOTS = ("find_slots", SEARCH, {"slots": [EARLY, LATE], "count": 2})
BOOK = ("book_appointment", PATIENT | {"slot_id": "SL-101"}, VISIT | EARLY)
OTHER = ("book_appointment", PATIENT | {"slot_id": "SL-102"})
TAKEN = (*BOOK[:2], None, "that slot is no longer available")
CANCEL = ("cancel_appointment", {"appointment_id": "APT-501"}, "Done")
CLINIC = Library(group[0] for group in backends.trials(backends.Clinic, 40, others=0))


def talk(*calls, **fields):
    return Conversation("talk", [ToolCall(*call) for call in calls], **fields)


def played(twin, *calls):
    """The answer to the last."""
    return [twin.resolve(*call[:2]) for call in calls][-1]


def test_booking_the_other_slot_takes_its_time_from_the_list():
    answer = played(Twin(talk(FIND, SLOTS, BOOK)), SLOTS, OTHER)
    assert (answer.result, answer.source) == (VISIT | LATE, "assumed")
    assert answer.made_up_values == ["APT-501"]


def test_with_enough_traffic_that_is_a_rule_and_no_assumption():
    def booking(n):
        slot = {"slot_id": f"SL-{n}00", "doctor": f"Dr. {n}", "start": f"2026-03-1{n}T0{n}:00"}
        visit = VISIT | slot | {"appointment_id": f"APT-{n}00"}
        listing = ("find_slots", {"doctor": f"Dr. {n}"}, {"slots": [slot]})
        return talk(listing, ("book_appointment", PATIENT | {"slot_id": f"SL-{n}00"}, visit))

    recording = Conversation("own", talk(SLOTS, BOOK).steps)
    twin = Twin(recording, Library(map(booking, range(2, 8))), settings=TwinSettings(assume=False))
    answer = played(twin, SLOTS, OTHER)
    assert (answer.result, answer.source) == (VISIT | LATE, "state")


def test_a_sentence_is_reworded_for_the_other_slot():
    said = "Booked with Dr. Patel for {start}, reference APT-501."
    twin = Twin(talk(SLOTS, (*BOOK[:2], said.format(**EARLY))))
    assert played(twin, SLOTS, OTHER).result == said.format(**LATE)


def test_it_can_be_switched_off():
    twin = Twin(talk(SLOTS, BOOK), settings=TwinSettings(assume=False))
    assert played(twin, SLOTS, OTHER).source == "unresolved"
    assert twin.resolve("transfer_to_human", {}).source == "unresolved"


def test_another_days_slots_are_on_that_day_and_can_be_booked_and_stay_the_same():
    search = ("find_slots", {"doctor": "Dr. Ito", "day": "2026-03-12"})
    twin = Twin(talk(SLOTS, BOOK))
    answer = played(twin, search)
    first, second = answer.result["slots"]
    assert (first["doctor"], first["start"]) == ("Dr. Ito", "2026-03-12T09:00")
    assert {first["slot_id"], second["slot_id"]}.isdisjoint({"SL-101", "SL-102"})
    assert first["slot_id"] in answer.made_up_values
    assert "Dr. Ito" not in answer.made_up_values
    assert played(twin, search).result == answer.result
    assert answer == played(Twin(talk(SLOTS, BOOK), seed=5), search)

    booked = twin.resolve("book_appointment", PATIENT | {"slot_id": first["slot_id"]})
    assert booked.result == VISIT | first
    assert first["start"] in booked.made_up_values
    assert played(twin, search).result == {"slots": [second], "count": 1}


def test_slots_modelled_on_an_old_call_are_not_in_the_past():
    old = talk(
        ("next_slots", {"doctor": "A"}, [EARLY]), started_at=datetime(2026, 3, 9, tzinfo=UTC)
    )
    twin = Twin(library=Library([old]), now=datetime(2026, 6, 1, tzinfo=UTC))
    assert twin.resolve("next_slots", {"doctor": "B"}).result[0]["start"] == "2026-06-02T09:00"


def test_a_refused_slot_is_not_offered_again_nor_given_to_another_try():
    twin = Twin(talk(SLOTS, TAKEN, (*OTHER, VISIT | LATE)))
    assert played(twin, SLOTS, TAKEN, SLOTS).result == {"slots": [LATE], "count": 1}
    again = twin.resolve("book_appointment", BOOK[1] | {"note": "please"})
    assert (again.error, again.source) == (TAKEN[3], "assumed")


def test_unless_the_recording_offered_it_again():
    twin = Twin(talk(SLOTS, TAKEN, SLOTS))
    assert played(twin, SLOTS, TAKEN, SLOTS).source == "recorded"


def test_a_refusal_that_is_not_about_the_slot_leaves_it_on_offer():
    refused = (*BOOK[:2], None, "a referral is required")
    assert played(Twin(talk(SLOTS, refused)), SLOTS, refused, SLOTS).result == SLOTS[2]


def test_a_slot_cannot_be_booked_twice():
    answer = played(Twin(talk(SLOTS, BOOK), CLINIC), SLOTS, BOOK, BOOK)
    assert answer.result == {"error": "that slot is no longer available"}


def test_a_time_with_no_id_leaves_its_own_days_list_only():
    times = ("open_times", {"date": "2026-03-10"}, ["18:00", "19:00"])
    book = ("book_table", {"date": "2026-03-10", "time": "18:00"}, {"booked": True})
    twin, next_day = Twin(talk(times, book)), ("open_times", {"date": "2026-03-11"})
    assert played(twin, times, ("book_table", book[1] | {"time": "19:00"}), times).result == [
        "18:00"
    ]
    assert played(twin, next_day).result == ["18:00", "19:00"]


def test_a_list_shows_a_booking_a_move_and_a_cancellation():
    twin, listing = Twin(talk(SLOTS, BOOK), CLINIC), ("list_appointments", PATIENT)
    assert played(twin, listing).result == []
    assert played(twin, SLOTS, BOOK, listing).result == [VISIT | EARLY]
    move = ("reschedule_appointment", CANCEL[1] | {"new_slot_id": "SL-102"})
    assert played(twin, move).result == VISIT | LATE
    assert played(twin, listing).result == [VISIT | LATE]
    assert played(twin, CANCEL, listing).result == []


@pytest.mark.parametrize(
    ("afterwards", "source"), [([], "state"), ([VISIT | {"status": "cancelled"}], "assumed")]
)
def test_a_cancelled_record_leaves_a_list_if_traffic_shows_that_it_does(afterwards, source):
    def cancelling(key):
        calls = [listing, CANCEL, (*listing[:2], afterwards)]
        return talk(*json.loads(json.dumps(calls).replace("501", key).replace("70001", f"70{key}")))

    listing = ("list_appointments", PATIENT, [VISIT])
    twin = Twin(
        Conversation("own", talk(listing, CANCEL).steps), Library(map(cancelling, ["602", "603"]))
    )
    answer = played(twin, listing, CANCEL, listing)
    assert (answer.result, answer.source) == (afterwards, source)


def test_a_fix_that_lists_first_finds_what_the_recording_cancelled():
    answer = Twin(talk(FIND, CANCEL), CLINIC).resolve("list_appointments", PATIENT)
    (visit,) = answer.result
    assert visit.items() >= VISIT.items()
    assert "APT-501" not in answer.made_up_values
    assert visit["start"] in answer.made_up_values


@pytest.mark.parametrize("wrong", [{"dob": "1961-02-04"}, {"name": "Ana Bega"}])
def test_a_misheard_detail_finds_no_one(wrong):
    answer = Twin(talk(FIND), CLINIC).resolve("find_patient", ANA | wrong)
    assert (answer.result, answer.source) == ({"error": "no such patient"}, "assumed")
    assert Twin(talk(FIND)).resolve("find_patient", ANA | wrong).source == "unresolved"


def test_a_wrong_proof_of_identity_is_not_verified():
    check = ("verify_caller", PATIENT | {"dob": "1961-04-02"}, {"verified": True})
    failed = (
        "verify_caller",
        {"patient_id": "MRN-70002", "dob": "1990-01-01"},
        {"verified": False},
    )
    twin = Twin(Conversation("own", talk(check).steps), Library([talk(failed)]))
    assert twin.resolve(check[0], PATIENT | {"dob": "1971-11-30"}).result == {"verified": False}


def test_a_value_as_bad_as_a_refused_one_is_refused():
    def booking(size, day, error=None):
        return ("book_table", {"size": size, "date": day}, None if error else "Booked", error)

    good = [booking(size, f"2026-03-1{size}") for size in (2, 4, 6)]
    bad = [booking(12, "2026-03-12", "size too large"), booking(2, "3/14", "invalid date")]
    twin = Twin(library=Library([talk(call) for call in (*good, *bad)]))
    errors = [
        played(twin, booking(*args)).error
        for args in [(14, "2026-03-20"), (3, "4/2"), (5, "2026-03-21")]
    ]
    assert errors == ["size too large", "invalid date", None]


def test_a_refusal_lifts_once_the_agent_has_done_what_it_asked_for():
    refused = (*OTHER, None, "the patient has no referral")
    twin = Twin(Conversation("own", talk(SLOTS, refused).steps), Library([talk(SLOTS, BOOK)]))
    retry = ("book_appointment", BOOK[1] | {"note": "x"})
    assert played(twin, SLOTS, retry).error == refused[3]
    assert played(twin, ("add_referral", PATIENT), retry).error is None


def test_other_wording_does_not_escape_a_recorded_outage_and_a_retry_does():
    timeout = ("book_appointment", BOOK[1] | {"note": "a"}, None, "timed out")
    twin = Twin(Conversation("own", talk(SLOTS, timeout).steps), Library([talk(SLOTS, BOOK)]))
    reworded = ("book_appointment", BOOK[1] | {"note": "b"})
    assert [played(twin, reworded).error for _ in "12"] == ["timed out", None]


def test_an_applied_fault_takes_effect_where_the_recording_holds_the_timeout():
    recording = talk(SLOTS, (*BOOK[:2], None, "timed out"), BOOK)
    fault = {"tool": BOOK[0], "kind": "timeout", "applied": True, "times": 1}
    twin = Twin(recording, faults=[fault])
    assert played(twin, SLOTS, BOOK).source == "fault"
    assert list(twin.state.changes()["appointments"]) == ["APT-501"]
    played(twin, BOOK)
    assert len(twin.state.changes()["appointments"]) == 2


def test_a_function_outranks_a_recording_made_after_other_writes():
    def hold(state, code):
        state["stock"]["all"] = {"left": 0}

    def left(state, shop_id):
        return state["stock"]["all"]["left"]

    read = ("get_left", {"shop_id": "S-1"}, 1)
    mocks = [{"tool": "get_left", "python": left}, {"tool": "hold", "python": hold}]
    twin = Twin(talk(read), state={"stock": {"all": {"left": 1}}}, mocks=mocks)
    assert played(twin, read).source == "recorded"
    assert played(twin, ("hold", {"code": "x"}), read).result == 0


def test_another_callers_details_are_not_passed_on():
    record = PATIENT | ANA | {"email": "ana@vega.example", "phone": "+14155550123", "plan": "gold"}
    twin = Twin(library=Library([talk(("get_patient", PATIENT, record))]))
    result = twin.resolve("get_patient", {"patient_id": "MRN-81234"}).result
    assert result.keys() == record.keys()
    assert [name for name in record if result[name] == record[name]] == ["plan"]


def test_a_sum_is_worked_out_and_a_read_never_seen_has_no_answer():
    twin = Twin(talk(("calculate", {"expression": "1 + 2"}, "3.0")))
    assert twin.resolve("calculate", {"expression": "(7 - 2) * 1.5"}).result == "7.5"
    assert twin.resolve("find_referral", PATIENT).source == "unresolved"


@pytest.mark.parametrize("slot", ["SL-101", "SL-102"])
def test_an_end_state_that_rests_on_an_assumption_is_not_judged(slot):
    expected = EndState(records={"appointments": {"APT-501": {"slot_id": slot}}})
    twin, exact = Twin(talk(SLOTS, BOOK)), Twin(talk(SLOTS, BOOK))
    played(twin, SLOTS, OTHER)
    played(exact, SLOTS, BOOK, ("transfer_to_human", {}))
    assert check_end_state(expected, twin).outcome == "skip"
    assert check_end_state(expected, exact).outcome == ("pass" if slot == "SL-101" else "fail")


@settings(max_examples=40)
@given(st.lists(_odd_calls, max_size=10), st.lists(_odd_calls, max_size=6), _json)
def test_traffic_of_any_shape_gets_the_same_answers_twice_and_is_left_alone(calls, others, result):
    recording = Conversation("odd", [*calls, ToolCall("find_orders", {}, result)])
    untouched = copy.deepcopy(recording)
    one, two = Twin(recording), Twin(recording)
    for call in (*others, *reversed(recording.steps), *others):
        answer = one.resolve(call.tool, call.args)
        assert answer == two.resolve(call.tool, call.args)
        assert len(answer.made_up_values) == len(answer.made_up)
        json.dumps(answer.result)
    assert recording == untouched


def test_a_row_with_no_id_gives_its_values_to_the_write_that_names_it():
    hotels = [{"name": "Alder Inn", "rate": 90}, {"name": "Birch House", "rate": 120}]
    search = ("find_hotels", {"city": "Lima"}, hotels)
    book = ("reserve_hotel", {"hotel": "Alder Inn"}, {"hotel": "Alder Inn", "rate": 90})
    answer = played(Twin(talk(search, book)), search, ("reserve_hotel", {"hotel": "Birch House"}))
    assert (answer.result, answer.made_up) == ({"hotel": "Birch House", "rate": 120}, [])


def test_a_day_and_a_time_are_respelt_as_the_tool_spells_them():
    later = LATE | {"start": "2026-03-11T15:30"}
    slots = ("find_slots", {}, [EARLY, later])
    twin = Twin(talk(slots, (*BOOK[:2], "Booked for Tuesday, March 10 at 9:00 AM.")))
    assert played(twin, slots, OTHER).result == "Booked for Wednesday, March 11 at 3:30 PM."


def test_a_refusal_of_no_known_cause_holds_for_another_slot():
    refused = (*BOOK[:2], None, "a referral is required")
    twin = Twin(Conversation("own", talk(SLOTS, refused).steps), Library([talk(SLOTS, BOOK)]))
    assert played(twin, SLOTS, OTHER).error == refused[3]


@pytest.mark.parametrize("dob", [ANA["dob"], "1999-12-31"])
def test_a_check_that_the_recording_skipped_goes_by_the_record(dob):
    checks = [
        talk(
            (
                "verify_caller",
                {"patient_id": f"MRN-8000{n}", "dob": f"199{n}-01-01"},
                {"verified": n < 2},
            )
        )
        for n in range(3)
    ]
    twin = Twin(Conversation("own", talk(FIND).steps), Library(checks))
    answer = twin.resolve("verify_caller", PATIENT | {"dob": dob})
    assert (answer.result, answer.made_up) == ({"verified": dob == ANA["dob"]}, [])


def test_another_callers_name_does_not_stay_in_a_sentence():
    other = ("send_reminder", PATIENT, "A reminder is on its way to Ana Vega.")
    twin = Twin(library=Library([talk(FIND, other)]))
    result = twin.resolve("send_reminder", {"patient_id": "MRN-81234"}).result
    assert result == "A reminder is on its way to Alex."


def test_options_in_a_sentence_are_picked_from_and_run_out():
    offer = "Free on 2026-03-10: 09:00 with Ruiz (S-101), 14:30 with Ito (S-102)"
    times = ("check_times", {"date": "2026-03-10"}, offer)
    twin = Twin(talk(times, ("book_slot", {"slot_id": "S-101"}, "Booked 09:00 with Ruiz.")))
    assert (
        played(twin, times, ("book_slot", {"slot_id": "S-102"})).result == "Booked 14:30 with Ito."
    )
    assert played(twin, times).result == "Free on 2026-03-10: 09:00 with Ruiz (S-101)"
    other = twin.resolve("check_times", {"date": "2026-03-12"})
    assert other.result.startswith("Free on 2026-03-12: 09:00")
    assert ("S-101" in other.result, other.made_up) == (False, [[]])


def test_a_record_in_a_state_that_was_refused_is_refused():
    def asking(number, left, *outcome):
        listing = ("list_medicines", {"patient_id": f"P-{number}"})
        row = {"rx_number": f"RX-{number}", "refills_left": left}
        return [(*listing, [row]), ("request_refill", {"rx_number": f"RX-{number}"}, *outcome)]

    traffic = [asking(200, 0, None, "no refills left"), asking(300, 2, "Sent")]
    for left, error in [(0, "no refills left"), (1, None)]:
        listing, refill = asking(100, left)
        twin = Twin(Conversation("own", talk(listing).steps), Library(talk(*t) for t in traffic))
        assert played(twin, listing, refill).error == error


@pytest.mark.parametrize(
    ("told", "due", "made_up"), [({"new_balance": 20}, 20, []), ({}, 80, [80])]
)
def test_a_balance_after_a_payment_is_the_new_one_or_a_guess(told, due, made_up):
    account = {"account_id": "AC-551"}
    read = ("get_account", account, account | {"balance_due": 80})
    pay = ("make_payment", account | {"amount": 60}, {"payment_id": "PM-7712"} | told)
    answer = played(Twin(talk(read, pay)), read, pay, read)
    assert (answer.result["balance_due"], answer.made_up_values) == (due, made_up)


def test_a_full_window_leaves_the_list_and_the_same_one_on_another_day_does_not():
    first, second = ({"date": f"2026-03-1{day}", "window": "8-12"} for day in (1, 2))
    windows = ("get_windows", {}, [first, second])
    full = ("schedule_visit", first, None, "window_full")
    assert played(Twin(talk(windows, full)), windows, full, windows).result == [second]


def test_a_write_that_timed_out_shows_on_its_own_list_and_a_blind_retry_is_still_served():
    account, credit = {"account_id": "AC-1001"}, {"credit_id": "CR-2001", "amount": 16}
    bills = [{"bill_id": "BL-3001", "amount": 47}]
    look = ("get_bills", account, {"bills": bills, "credits": []})
    give = ("give_credit", account | {"amount": 16}, credit)
    twin = Twin(talk(look, (*give[:2], None, "timed out"), give))

    answer = played(twin, look, give, look)

    assert answer.source == "assumed"
    assert answer.result == {"bills": bills, "credits": [account | credit]}
    assert played(twin, give).result == credit


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_write_that_timed_out_made_nothing_where_the_recording_shows_that(is_recorded):
    look = ("list_appointments", PATIENT, {"appointments": []})
    lost = (*BOOK[:2], None, "timed out")
    recording = talk(look, lost, look) if is_recorded else talk(look, SLOTS, lost, BOOK)
    twin = Twin(recording, Library([Conversation("other", talk(BOOK).steps)]))
    assert played(twin, look, lost, look).result == {"appointments": []}
