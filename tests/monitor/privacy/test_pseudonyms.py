import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.services.cases.export import verified_conversation
from tracetwin.services.cases.masks import Masks
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite
from tracetwin_evaluators.language.digits import digits_in

EXAMPLES = Path(__file__).parents[3] / "examples"


def exchange(asked, said):
    return [{"role": "assistant", "content": asked}, {"role": "user", "content": said}]


def test_a_script_s_question_is_read_before_its_answer():
    turns = [
        {"say": "It is 3 May 2020.", "asked": "What is the child's date of birth?"},
        {"say": "Yes.", "asked": "Fly on 24 May 2024?"},
    ]
    child, flight = Pseudonymiser(b"key").replace(turns)
    assert "3 May 2020" not in child["say"]
    assert flight == turns[1]


@pytest.mark.parametrize(
    ("asked", "said", "gone"),
    [
        ("Hi", "Hi, I'm Zoë Müller-Nguyễn. I was rear-ended.", "Zoë|Müller|Nguyễn"),
        ("Who am I speaking with?", "Thaddeus Okonkwo", "Thaddeus|Okonkwo"),
        ("Your name?", "uh yeah it's quillon vantongeren", "quillon|vantongeren"),
        ("Hi", "hi my name is marisol quezada and i need help", "marisol|quezada"),
        ("Hi", "My name is MARY-ANNE VAN DER BERG.", "MARY|ANNE|BERG"),
        ("Hi", "Please add Jolyon Featherstone to the booking.", "Jolyon|Featherstone"),
        ("Hi", "Ludmila Przybylski was driving.", "Ludmila|Przybylski"),
        ("Hi", "My daughter Wrenna was born 2019-06-02.", "Wrenna|2019-06-02"),
        ("Can you spell your last name?", "O-K-O-N-K-W-O", "K-O-N"),
        ("Hi", "my user id is quillon_vantongeren_4471", "quillon|vantongeren"),
        ("Hi", "i was born on april fifth nineteen ninety", "april|fifth"),
        ("Date of birth?", "the third of March, 1982", "third|March"),
        ("Date of birth?", "oh three one four nineteen eighty five", "three one four"),
        ("Hi", "DOB 3/14/1985, phone (415) 555-0187.", "3/14|555-0187"),
        ("Best number to reach you?", "four one five five five five oh one eight seven", "oh one"),
        ("Hi", "Call +44 7700 900123", "900123"),
        ("Hi", "It's t.okonkwo77@brandtlaw.co.uk", "okonkwo|brandtlaw"),
        ("Hi", "it's thaddeus dot okonkwo at gmail dot com", "thaddeus|okonkwo"),
        ("Your email?", "rose dot wood at gmail dot com", "rose|wood"),
        ("Wohin sollen wir es senden?", "Im Erlengrund 4 in 35037 Marburg", "Erlengrund|35037"),
        ("Which name is the table under?", "It should be under 刘志强", "志强"),
        ("Address?", "forty two wallaby way", "forty two|wallaby"),
        ("Hi", "At 1600 Amphitheatre Parkway, Apt 12, CA 94043.", "1600|Amphi|Apt 12|94043"),
        ("Hi", "We're at 221B Baker Street, NW1 6XE", "221|Baker|NW1"),
        ("Hi", "four two four two " * 4, "four two four two"),
        ("Card number?", "4111 1111 1111 1112", "4111|1112"),
        ("Hi", "My SSN is 078-05-1120 and my password is hunter2.", "078-05|hunter2"),
    ],
)
def test_what_the_caller_only_says_is_replaced(asked, said, gone):
    for value in (exchange(asked, said), [asked, said], f"Agent: {asked}\nCustomer: {said}"):
        assert not re.search(gone, str(Pseudonymiser(b"key").replace(value)))


@pytest.mark.parametrize(
    "said",
    [
        "I'd like to fly from New York to San Francisco on May 20, 2024, in Basic Economy.",
        "I'm Sorry, my Honda Civic was hit. i'm really angry. It cost $1,990.",
        "Exchange item 4385534692 in order #W6390527, and pay with credit_card_4421486.",
        "I wrote to support@example.com and called 1-800-555-0100.",
        "Add 2 bags under my name using the 3 seats on the way back.",
    ],
)
def test_what_is_not_personal_is_kept(said):
    value = exchange("How can I help?", said)
    assert Pseudonymiser(b"key").replace(value) == value


@pytest.mark.parametrize(
    ("record", "gone"),
    [
        ({"medicaid_id": "7KQ2TE9MX41"}, "7KQ2TE9MX41"),
        ({"nome": "Iolanda", "sobrenome": "Peixoto"}, "Iolanda|Peixoto"),
        ({"selector": "#phone", "text": "6175550144"}, "5550144"),
        ({"usr": "tgrindheim"}, "grindheim"),
        ({"fields": [{"key": "mobile", "value": "6175550144"}]}, "5550144"),
        ({"nombre": "Casimiro Olabarria", "telefono": "612 345 678"}, "Casimiro|Olabarria"),
    ],
)
def test_a_field_is_known_however_it_is_named(record, gone):
    assert not re.search(gone, str(Pseudonymiser(b"key").replace(record)))


def test_a_thing_s_field_holds_no_person():
    record = {"vehicle": "Subaru Impreza"}
    assert Pseudonymiser(b"key").replace(record) == record


def test_every_spelling_of_a_value_gets_the_same_stand_in():
    record = {"firstName": "Mia", "last_name": "Li", "dob": "1990-04-05", "phone": 4155550187}
    said = "mia_li_3668 miali3668 M-I-A from MIA; April 5, 1990; 04/05/1990; 555-0187"
    new, text, keyed = Pseudonymiser(b"key").replace([record, said, {"mia_li_3668": 1}])
    first, last = new["firstName"].lower(), new["last_name"].lower()
    _, month, day = new["dob"].split("-")
    ids, named, numeric, phone = text.split("; ")
    assert ids == f"{first}_{last}_3668 {first}{last}3668 {'-'.join(first.upper())} from MIA"
    assert named.endswith(f" {int(day)}, 1990")
    assert numeric == f"{month}/{day}/1990" != "04/05/1990"
    assert str(new["phone"]) == "415" + digits_in(phone) != "4155550187"
    assert keyed == {f"{first}_{last}_3668": 1}


def test_a_name_that_is_also_a_word_is_replaced_only_as_a_name():
    record = {"first_name": "Will", "last_name": "May", "item": {"name": "Desk Lamp"}}
    said = "Thanks, Will. Will you fly on May 20? It may rain, and Mr May will wait."
    new, text = Pseudonymiser(b"key").replace([record, said])
    assert text == (
        f"Thanks, {new['first_name']}. Will you fly on May 20? "
        f"It may rain, and Mr {new['last_name']} will wait."
    )
    assert new["first_name"] != "Will"
    assert new["item"] == {"name": "Desk Lamp"}


def test_a_card_stays_valid_and_keeps_in_step_with_its_last_four():
    value = [{"card_number": "4539148803436467", "last_four": "6467"}, "ending in 6467, for $6467"]
    new, text = Pseudonymiser(b"key").replace(value)
    assert luhn.is_valid(new["card_number"])
    assert new["card_number"][-4:] == new["last_four"] != "6467"
    assert text == f"ending in {new['last_four']}, for $6467"


def test_json_inside_a_text_is_searched_though_its_letters_are_escaped():
    text = Pseudonymiser(b"key").replace(json.dumps({"customer": {"name": "Zoë Ångström"}}))
    assert not re.search("Zo|ngstr", text)
    assert len(json.loads(text)["customer"]["name"].split()) == 2


def test_configured_fields_are_replaced_wherever_their_values_appear():
    settings = PrivacySettings(personal_fields=["policy number", "employer"])
    value = [{"policyNumber": "AUTO-48213", "employer": "Initech"}, "AUTO-48213, with Initech"]
    new, text = Pseudonymiser(b"key", settings).replace(value)
    assert re.fullmatch(r"[A-Z]{4}-\d{5}", new["policyNumber"])
    assert text == f"{new['policyNumber']}, with {new['employer']}"
    assert not re.search("48213|Initech", text)


def test_a_models_answer_is_mapped_back():
    pseudonymiser = Pseudonymiser(b"key")
    record = {"first_name": "Zoë", "last_name": "McKay", "dob": "1990-04-25", "pin": "4821"}
    new = pseudonymiser.replace(record)
    answer = f"{new['first_name']} {new['last_name']}, born {new['dob']}, has PIN {new['pin']}."
    assert answer != "Zoë McKay, born 1990-04-25, has PIN 4821."
    assert pseudonymiser.restore(answer) == "Zoë McKay, born 1990-04-25, has PIN 4821."
    assert pseudonymiser.restore(f"{new['last_name'].lower()}_12") == "mckay_12"


def test_the_key_decides_the_stand_ins():
    replaced = [Pseudonymiser(key).replace({"surname": "Li"}) for key in (b"a", b"a", b"b")]
    assert replaced[0] == replaced[1] != replaced[2]


people = st.fixed_dictionaries(
    {
        "last_name": st.from_regex(r"\A[XQ][a-z]{3,12}\Z"),
        "dob": st.dates().filter(lambda day: day.year > 999).map(lambda d: f"19{str(d)[2:]}"),
        "zip": st.from_regex(r"\A[0-9]{5}\Z"),
        "phone": st.from_regex(r"\A\+1415[0-9]{7}\Z"),
    }
)


@given(st.lists(people, min_size=1, max_size=8))
def test_records_all_change_and_all_come_back(records):
    pseudonymiser = Pseudonymiser(b"key")
    replaced = pseudonymiser.replace(records)
    assert all(new[k] != old[k] for old, new in zip(records, replaced, strict=True) for k in old)
    assert pseudonymiser.restore(replaced) == records


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("41 -.@²ſ")))
def test_any_text_can_be_pseudonymised(text):
    value = [dict.fromkeys(["surname", "address", "dob", "zip", "pin"], text), {"surname": "Xylo"}]
    pseudonymiser = Pseudonymiser(b"key")
    replaced = pseudonymiser.replace([*value, *exchange("Your name and birthday?", text)])
    assert pseudonymiser.restore(replaced)[1] == {"surname": "Xylo"} != replaced[1]


@pytest.mark.parametrize("name", ["airline-trials", "airline-models", "retail"])
def test_real_conversations_lose_their_people_and_keep_their_verdicts(shared_data, name):
    domain = name.partition("-")[0]
    suite = load_suite(EXAMPLES / domain / "suite.yaml")
    users = json.loads((shared_data / "domains" / domain / "users.json").read_text())
    details = {key: [u["email"], u["address"]["address1"], key] for key, u in users.items()}
    for before in read_conversations(shared_data / "conversations" / f"{name}.jsonl"):
        after, new = verified_conversation(before, old := suite.run(before), suite, Masks(b"key"))
        verdicts = [[(v.outcome, v.step) for v in report.verdicts] for report in (old, new)]
        assert verdicts[0] == verdicts[1], before.id
        text = msgspec.json.encode(after.steps).decode()
        for user in users.keys() & {call.args.get("user_id") for _, call in before.calls()}:
            whole_name = " ".join(users[user]["name"].values())
            for detail in [*details[user], whole_name, users[user].get("dob", user)]:
                assert detail not in text, before.id


@pytest.mark.parametrize("said", ["Twelfth of the first, twenty fifteen", "12th of the 1st 2015"])
def test_a_birth_date_whose_month_is_an_ordinal_is_replaced(said):
    other = "the twelfth of the first batch"
    safe = Pseudonymiser(b"key").replace([f"He was born on the {said}.", other])
    assert said not in safe[0]
    assert (" of the " in safe[0], safe[1]) == (True, other)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("born 1990-04-25T00:00", "born 1990-08-28T00:00"),
        ("born April - 25 - 1990", "born August - 28 - 1990"),
        ("my birthday is april twenty five", "my birthday is march fourteenth"),
    ],
)
def test_a_key_gives_the_birth_dates_that_it_gave_in_earlier_exports(said, expected):
    assert Pseudonymiser(b"k").replace({"role": "user", "content": said})["content"] == expected


@pytest.mark.parametrize(
    "said",
    [
        "The trip via SEA on May 17, or on 2024-05-22 via MIA.",
        "It was $100, I think. I need three.",
        "I'm pretty sure I'm Gold.",
    ],
)
def test_what_only_looks_like_an_address_an_id_or_a_name_stays(said):
    call = {"tool": "find_member", "args": {"user_id": "Your user ID"}, "result": {"tier": "gold"}}
    turns = [("assistant", "Your user ID, please?"), ("user", said), ("user", "Take 2 bags, at 9.")]
    data = [*({"role": role, "content": text} for role, text in turns), call]
    assert Pseudonymiser(b"key").replace(data) == data


def test_the_prompts_own_date_is_no_birth_date():
    data = {"steps": [{"dob": "2024-05-15"}, {"dob": "1990-04-02"}], "text": "Today is 2024-05-15."}
    safe = Pseudonymiser(b"key").replace(data)
    assert (safe["text"], safe["steps"][1] == data["steps"][1]) == (data["text"], False)


def test_an_opening_line_answers_no_prompt_and_no_other_conversation():
    asked = "Please give your account number."
    opening = {"role": "user", "content": "Hello, this is Joel Tanaka. what do i owe this month"}
    for before in (
        {"role": "system", "content": asked},
        {"steps": [], "setup": {"prompts": [{"text": asked}]}},
        {"steps": [{"role": "assistant", "content": "What is your account number?"}]},
    ):
        said = Pseudonymiser(b"key").replace([before, opening])[1]["content"]
        assert said.endswith("what do i owe this month")
        assert "Joel" not in said


def test_the_name_of_a_case_s_last_fact_is_no_question_to_its_opening_line():
    opening = {"role": "user", "content": "Hello, this is Joel Tanaka. My internet is down."}
    case = {"caller": {"facts": {"zip code": "68265"}}, "conversation": {"steps": [opening]}}
    said = Pseudonymiser(b"key").replace(case)["conversation"]["steps"][0]["content"]
    assert said.endswith("My internet is down.")


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("It is qk7731x, for the 07:00–11:00 slot.", ["07:00–11:00"]),
        (
            "My user id is qk7731x. I fly HAT176, HAT097, HAT212 and HAT330, in booking ZFA04Y.",
            ["HAT176", "HAT330", "ZFA04Y"],
        ),
    ],
)
def test_only_the_id_is_replaced_in_a_reply_that_says_more(reply, kept):
    asked = {"role": "assistant", "content": "What is your user id?"}
    _, safe = Pseudonymiser(b"key").replace([asked, {"role": "user", "content": reply}])
    assert "qk7731x" not in safe["content"]
    assert [each for each in kept if each in safe["content"]] == kept
