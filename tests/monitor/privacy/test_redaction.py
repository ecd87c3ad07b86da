import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from tests.support.dialogue import agent, caller, dialogue, tool
from tracetwin.privacy.redaction import TOKEN, Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.language.digits import digits_in, say_digits

redactor = Redactor(PrivacySettings(redact_fields=["diagnosis", "Member ID"]), b"key")
scrub = redactor.scrub
CARD = "4539148803436467"
cards = st.from_regex(r"\A(4[0-9]{14}|5[1-5][0-9]{13}|3[47][0-9]{12})\Z").map(
    lambda head: head + luhn.calc_check_digit(head)
)


@pytest.mark.parametrize(
    "spelling",
    [
        CARD,
        "4539 1488 0343 6467",
        "4539-1488-0343-6467",
        "4539.1488.0343.6467",
        "4539\xa01488\xa00343\xa06467",
        "4539, 1488, 0343, 6467",
        "4 5 3 9 1 4 8 8 0 3 4 3 6 4 6 7",
        "four five three nine, one four double eight, oh three four three, six four six seven",
        "Forty-five thirty nine, um, fourteen eighty eight, zero three forty three, 6467",
    ],
)
def test_a_card_becomes_the_same_token_however_it_is_given(spelling):
    token = scrub(CARD)
    assert token != CARD
    assert digits_in(scrub(f"It is {spelling}, thanks.")) == token


@given(cards)
def test_a_card_token_passes_for_a_card_and_is_left_alone(card):
    token = scrub(card)
    assert token.startswith("9999")
    assert (len(token), token[-4:], luhn.is_valid(token)) == (len(card), card[-4:], True)
    assert scrub(token) == token
    assert scrub(say_digits(card)) == say_digits(token)
    assert scrub({"n": [int(card)]}) == {"n": [int(token)]}


def test_what_follows_a_card_is_kept():
    assert scrub("4539 1488 0343 6467 12/28").endswith(" 6467 12/28")
    assert "1488" not in scrub("4539 1488 0343 6467 12/28")


@pytest.mark.parametrize(
    "text",
    [
        "credit_card_4421486",
        "items 4385534692 1270145486, 5320792178",
        f"at {'171578400000' + luhn.calc_check_digit('171578400000')} ms",
        f"20240515150000{luhn.calc_check_digit('20240515150000')}",
        f"score 0.{CARD}",
        f"order_{CARD} and a{CARD}bc",
        "4539148803436468",
        "My password is incorrect, and I forgot my PIN.",
        "The shipping: 1234 Main Street. Spin is 400.",
        "Enter your password: then press OK",
    ],
)
def test_what_only_resembles_a_secret_is_kept(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("My password is swordfish.", "swordfish"),
        ('{"apiKey": "abc def"}', "abc def"),
        ("the CVV is 9 1 7", "9 1 7"),
        ("my pin, it's four eight two one", "four eight"),
        ("it is 078-05-1120", "078-05"),
        ("Authorization: Bearer " + "a1" * 12, "a1a1"),
        ("use sk-proj-" + "x7" * 12, "x7x7"),
        ("postgresql://app:s3cret@db/claims", "s3cret"),
    ],
)
def test_a_credential_in_text_becomes_a_token_once(text, secret):
    assert secret not in scrub(text)
    assert TOKEN.search(scrub(text))
    assert scrub(scrub(text)) == scrub(text)


def test_a_field_and_the_speech_that_gave_it_get_one_token():
    fields = scrub({"cardPin": 4821, "otp": "sent", "memberId": "M-1", "diagnosis": ["flu", None]})
    assert scrub("My PIN is four eight two one.") == f"My PIN is {fields['cardPin']}."
    assert fields["otp"] == "sent"
    assert TOKEN.fullmatch(fields["memberId"])
    assert fields["diagnosis"] == [scrub({"diagnosis": "Flu"})["diagnosis"], None]


def test_tokens_depend_on_the_key():
    other = Redactor(PrivacySettings(), b"other")
    assert other.scrub(CARD) != scrub(CARD)
    assert other.scrub({"pin": "1234"}) != scrub({"pin": "1234"})


def test_a_secret_said_bare_is_found_by_the_field_it_went_into():
    call = dialogue(
        agent("And the code?"),
        caller("Sure, four eight two one. It is about my chronic asthma."),
        tool("verify", pin="4821", diagnosis="chronic asthma"),
        metadata={"password": "hunter2"},
        setup=Setup([Prompt(f"The card on file is {CARD}.")]),
    )
    clean = redactor.conversation(call)
    pin, diagnosis = clean.steps[2].args.values()
    assert clean.steps[1].content == f"Sure, {pin}. It is about my {diagnosis}."
    assert "hunter2" not in str(clean)
    assert CARD not in str(clean)
    assert redactor.conversation(clean) == clean
    assert call.steps[2].args["pin"] == "4821"


@given(st.text(st.characters() | st.sampled_from("4 1-\ud800ſı")))
def test_any_text_can_be_scrubbed(text):
    assert CARD not in scrub(f"{CARD} and {text}")


@pytest.mark.parametrize("name", ["airline-trials", "airline-models", "retail"])
def test_real_traffic_with_no_secret_is_untouched(shared_data, name):
    for conversation in read_conversations(shared_data / "conversations" / f"{name}.jsonl"):
        assert redactor.conversation(conversation) == conversation


@pytest.mark.parametrize("pin", ["oh oh oh oh", "one two thirty"])
@pytest.mark.parametrize("after", ["", " second try", " point five", " thousand thanks"])
def test_the_words_after_a_pin_take_none_of_its_digits(pin, after):
    scrub = Redactor(PrivacySettings(), b"k").scrub
    assert scrub(f"my pin is {pin}{after}") == scrub(f"my pin is {digits_in(pin)}") + after


def test_the_reason_for_an_ending_is_redacted():
    call = dialogue(caller("Hi"), end_reason=f"error: card {CARD} was declined")
    assert redactor.conversation(call).end_reason == f"error: card {scrub(CARD)} was declined"
