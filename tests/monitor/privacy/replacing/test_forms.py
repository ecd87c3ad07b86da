"""A value that a field gives away is followed into every form in which people give it."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import pytest

from tests.evaluators.build import agent, call, talk, user
from tracetwin.privacy.made_up_names import script_of
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.language.digits import digits_in
from tracetwin_evaluators.language.stance import stance

SETTINGS = PrivacySettings(personal_fields=["policy_number"])


def replaced(record, *turns, key=b"key"):
    """The record and the caller's turns, between which the agent only says to go on."""
    steps = [step for turn in turns for step in (agent("Go on."), user(turn))]
    new = Pseudonymiser(key, SETTINGS).conversation(talk(*steps, call("find", record)))
    return new.steps[-1].args, [message.content for _, message in new.messages("user")]


def test_birth_dates_change_alike_in_speech_and_arguments_and_nothing_else_does():
    for old in read_conversations(Path(__file__).with_name("birth-dates.jsonl")):
        new = Pseudonymiser(b"key").conversation(old)
        args, (opening, name, born) = new.calls()[0][1].args, new.messages("user")
        assert opening == old.messages("user")[0]
        assert new.messages("assistant") == old.messages("assistant")
        assert name[1].content == f"{args['first_name']} {args['last_name']}".lower()
        assert stance(args["date_of_birth"], born[1].content).verdict == "stated"
        assert stance(old.calls()[0][1].args["date_of_birth"], born[1].content).verdict != "stated"


@pytest.mark.parametrize(
    "turns",
    [
        ["june um twenty third uh nineteen sixty three"],
        ["six twenty three sixty three"],
        ["oh six two three one nine six three"],
        ["june twenty third", "nineteen sixty three"],
        ["June.", "The twenty-third.", "1963."],
        ["six", "twenty three", "nineteen sixty three"],
        ["el veintitrés de junio de mil novecientos sesenta y tres"],
        ["vinte e três de junho de mil novecentos e sessenta e três"],
        ["le vingt-trois juin mille neuf cent soixante-trois"],
        ["am dreiundzwanzigsten Juni neunzehnhundertdreiundsechzig"],
        ["23.06.1963"],
        ["двадцать третьего июня тысяча девятьсот шестьдесят третьего года"],
    ],
)
@pytest.mark.parametrize("key", [b"a", b"b", b"c"])
def test_a_birth_date_is_still_the_one_that_the_tool_was_given(turns, key):
    record, said = replaced({"dob": "1963-06-23"}, *turns, key=key)
    joined = " ".join(turn.rstrip(".") for turn in said)
    assert stance(record["dob"], joined).verdict == "stated", said
    assert stance("1963-06-23", joined).verdict != "stated"


def test_an_appointment_on_another_callers_birthday_stays():
    pseudonymiser = Pseudonymiser(b"key")
    pseudonymiser.learn({"dob": "1940-06-11"})
    booking = talk(agent("Which day?"), user("june eleventh"), call("book", {"day": "2027-06-11"}))
    assert pseudonymiser.conversation(booking) == booking


@pytest.mark.parametrize(
    "turns",
    [
        ["four one five um five five five uh oh one eight seven"],
        ["four one five five", "five five oh", "one eight seven"],
        ["it's 415 555, let me look, 0187"],
        ["cuatro uno cinco, cinco cinco cinco", "cero uno ocho siete"],
        ["quatre cent quinze, cinq cent cinquante-cinq, zéro un, quatre-vingt-sept"],
        ["четыреста пятнадцать пятьсот пятьдесят пять ноль один восемьдесят семь"],
        ["vier eins fünf fünf fünf fünf null eins acht sieben"],
        ["whatsapp:+14155550187"],
    ],
)
def test_a_phone_number_is_followed_through_fillers_turns_and_languages(turns):
    record, said = replaced({"phone": "4155550187"}, *turns)
    assert record["phone"] != "4155550187"
    assert stance(record["phone"], " ".join(said)).verdict == "stated" or (
        digits_in(" ".join(said)).endswith(record["phone"])
    ), said


@pytest.mark.parametrize(
    ("name", "turns"),
    [
        ("Quillon", ["Q, U, I, um, double L, O, N"]),
        ("Quillon", ["q as in queen u i l l o n as in nancy"]),
        ("Quillon", ["quebec uniform india lima lima oscar november"]),
        ("Quillon", ["q u i", "l l o n"]),
        ("Zamora", ["zeta a eme o erre a"]),
        ("Zamora", ["Z wie Zacharias, A, M, O, R, A"]),
        ("Громов", ["Г-Р-О-М-О-В"]),
        ("Громов", ["гэ эр о эм о вэ"]),
    ],
)
def test_a_name_that_is_spelt_out_spells_its_pseudonym(name, turns):
    record, said = replaced({"last_name": name}, *turns)
    assert re.sub(r"\W", "", "".join(said)).lower() == record["last_name"].lower() != name.lower()


def test_an_id_keeps_its_prefix_and_is_followed_into_speech():
    record, said = replaced({"policy_number": "AUTO-48213"}, "auto four eight two one three")
    assert re.fullmatch(r"AUTO-\d{5}", record["policy_number"])
    assert digits_in(said[0]) == record["policy_number"][5:] != "48213"
    record, said = replaced({"policy_number": "X7K9P2"}, "x seven k nine p two")
    assert said[0].replace(" ", "").upper() == record["policy_number"] != "X7K9P2"


def test_values_in_a_url_change_as_they_do_outside_it():
    record = {"full_name": "Zoë Quillon", "email": "zoe.q@gmail.com", "phone": "+1 415 555 0187"}
    new, (url,) = replaced(record, f"https://x.example/find?{urlencode(record)}")
    assert {name: value for name, (value,) in parse_qs(url.partition("?")[2]).items()} == new
    assert all(new[name] != record[name] for name in record)


def test_a_russian_name_keeps_its_endings():
    record, (said,) = replaced({"last_name": "Иванова"}, "запишите иванову, это для ивановой")
    stem = record["last_name"].lower().removesuffix("а")
    assert said == f"запишите {stem}у, это для {stem}ой"
    assert stem != "иванов"


@pytest.mark.parametrize("name", ["王小明", "김민수", "فاطمة", "Ελένη", "Наталья", "אברהם"])
def test_a_name_gets_one_in_its_own_script(name):
    record, (said,) = replaced({"first_name": name}, f"{name}.")
    assert said == f"{record['first_name']}."
    assert record["first_name"] != name
    assert script_of(record["first_name"]) == script_of(name)


def test_a_pseudonym_is_a_real_name_of_the_same_language_and_gender():
    from faker.providers.person import en_US, es_ES

    record, _ = replaced({"first_name": "Kimberly", "last_name": "Zamorano"})
    assert record["first_name"] in en_US.Provider.first_names_female
    assert stance(record["last_name"], ", ".join(es_ES.Provider.last_names)).verdict == "stated"


def test_a_place_that_starts_like_a_name_is_no_leftover():
    pseudonymiser = Pseudonymiser(b"key")
    new = pseudonymiser.replace({"last_name": "Jackson", "city": "Jacksonville"})
    assert (new["city"], pseudonymiser.leftover(new)) == ("Jacksonville", None)


def test_what_replacing_missed_is_found_and_its_value_is_not_named():
    pseudonymiser = Pseudonymiser(b"key")
    record = {"last_name": "Vantongeren", "dob": "1963-06-23", "phone": "4155550187"}
    assert pseudonymiser.leftover(pseudonymiser.replace(record)) is None
    for text in (
        "thevantongerenfamily",
        "23 de junio de 1963",
        "555%2D0187",
        "v a n t o n g e r e n",
    ):
        left = pseudonymiser.leftover({"notes": [text]})
        assert left.at == ("notes", 0)
