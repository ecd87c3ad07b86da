import msgspec
import pytest

from tests.evaluators.build import agent, call, talk, user
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Prompt, Setup, ToolSchema

PEOPLE = ["Linda Patel", "Kevin Brownlee", "Carlos Vega", "Odile Marchand"]
ASKS = "I'd like to see Anita Patel please."


def visit(name, prompt="You book visits.", tools=(), result=None, said=ASKS):
    first, last = name.split()
    return talk(
        agent("Your name?"),
        user(name),
        call("find", {"first_name": first, "last_name": last}, result),
        agent("How can I help?"),
        user(said),
        setup=Setup([Prompt(prompt)], list(tools)),
    )


def exported(calls, written=(), **settings):
    privacy = PrivacySettings(**settings)
    pseudonymiser = Pseudonymiser(b"key", privacy, Business(calls, written, privacy))
    pseudonymiser.learn(msgspec.to_builtins(calls))
    return [pseudonymiser.conversation(each) for each in calls]


def text_of(conversation):
    return msgspec.json.encode(conversation).decode()


@pytest.mark.parametrize(
    ("where", "how"),
    [
        ({"prompt": "Anita Patel sees adults."}, {}),
        ({"tools": [ToolSchema("book", "", {"enum": ["Anita Patel"]})]}, {}),
        ({"result": {"with": "Anita Patel"}}, {}),
        ({"result": {"note": "Last seen by Dr. Anita Patel on 3 May."}}, {}),
        ({}, {"written": [{"require": 'caller_said("anita patel|anyone")'}]}),
        ({}, {"keep_names": ["anita patel"]}),
    ],
)
def test_a_name_of_the_business_stays_even_beside_a_caller_who_shares_half_of_it(where, how):
    for name, new in zip(PEOPLE, exported([visit(n, **where) for n in PEOPLE], **how), strict=True):
        assert new.steps[-1].content == ASKS
        assert not any(
            word in text_of(new.steps[:3]).replace("Anita Patel", "") for word in name.split()
        )


def test_a_name_that_nothing_shows_to_be_the_businesss_goes():
    assert "Anita" not in text_of(exported([visit(name) for name in PEOPLE]))


def test_one_callers_surname_does_not_rename_the_doctor_in_other_calls():
    calls = [visit(name, "Dr. Patel sees adults.", said="with patel please") for name in PEOPLE]
    assert [new.steps[-1].content for new in exported(calls)[1:]] == ["with patel please"] * 3


def test_the_doctors_namesake_can_still_ask_for_the_doctor():
    calls = [visit(name, "Anita Patel sees adults.", said="doctor patel") for name in PEOPLE]
    new, *_ = exported(calls)
    assert new.steps[-1].content == "doctor patel"
    assert "Patel" not in text_of(new.steps)


def test_a_caller_with_a_title_is_no_member_of_staff():
    (new,) = exported([visit("Odile Marchand", said="This is Dr. Marchand.")])
    assert "Marchand" not in text_of(new)


def test_a_single_calls_prompt_keeps_its_staff_and_loses_its_caller():
    prompt = "You are calling Kevin Brownlee.\nAnita Patel sees adults."
    (new,) = exported([visit("Kevin Brownlee", prompt)])
    assert new.steps[-1].content == ASKS
    assert "Brownlee" not in text_of(new)


def test_what_one_callers_many_calls_share_is_theirs():
    prompt, result = "Their husband is Gordon Fairweather.", {"contact": "Gordon Fairweather"}
    calls = [visit("Odile Marchand", prompt, result=result)] * 6 + [visit(n) for n in PEOPLE[:3]]
    assert "Fairweather" not in text_of(exported(calls))


def test_the_businesss_address_and_phone_stay():
    where = "We are at 200 Alder Street, on (415) 555-0100."
    result = {"address": "200 Birchwood Road", "phone": "(415) 555-0187"}
    calls = [visit(name, where, said=where) for name in PEOPLE[1:]]
    new, *_ = exported([visit(PEOPLE[0], where, result=result, said=where), *calls])
    assert new.steps[-1].content == where
    assert not any(part in text_of(new.steps[2]) for part in ("200", "Birchwood", "0187"))


def test_a_secret_or_a_listed_field_goes_however_many_callers_share_it():
    key = "sk-proj-" + "aB3dE5gH7jK9mN1pQ2sT4vW6"
    result = {"employer": "Initech", "password": "swordfish"}
    calls = [visit(name, f"Use the API key {key}.", result=result) for name in PEOPLE]
    text = text_of(exported(calls, personal_fields=["employer"]))
    assert [part for part in (key[8:], "Initech", "swordfish") if part in text] == []
