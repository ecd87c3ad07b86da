import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracetwin_evaluators.language.calendar import Day, date_mentions
from tracetwin_evaluators.language.digits import digits_in, numerals, say_digits
from tracetwin_evaluators.language.sentences import is_question, sentences
from tracetwin_evaluators.language.words import name_words


@pytest.mark.parametrize(
    "expected",
    [
        ["It costs $3.50.", "Write to a.b@example.com!", "Shall I?"],
        ["Dr. Li comes at 3 p.m. on May 2.", "Bring an id (e.g. A123)."],
        ["It is at 3 p.m.", "Is that right?"],
        ["1. Say hello.", "2. Ask who calls."],
        ["**Shall I book it?**", 'Say "yes."', "Thanks"],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == sentences("\r\n\r\n".join(expected)) == expected


@given(st.text(alphabet='aA1.!?"*) \n'))
def test_sentences_lose_only_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_a_question_may_be_quoted_or_bold():
    assert [*map(is_question, ["**Ready?**", '"Ready?"', "Ready."])] == [True, True, False]


def test_numbers_are_found_with_their_places():
    text = "Oh, it's 41 Double Five oh two, two hundred and six, on the twenty-third at one o'clock"
    assert [(text[n.start : n.end], n.digits) for n in numerals(text)] == [
        *[("41", "41"), ("Double Five", "55"), ("oh", "0"), ("two", "2")],
        *[("two hundred and six", "206"), ("twenty-third", "23"), ("one", "1")],
    ]


@given(st.text(alphabet="0123456789", min_size=1, max_size=100))
def test_digits_that_are_read_out_are_heard(digits):
    assert digits_in(say_digits(digits)) == digits


@pytest.mark.parametrize(
    "said",
    [
        *("1963-03-12", "3/12/1963", "03.12.63", "19630312", "12-Mar-1963", "March 12th, '63"),
        *("12 March nineteen sixty three", "the twelfth of the third, 1963"),
        *("three twelve nineteen sixty three", "oh three one two one nine six three"),
    ],
)
def test_a_date_is_found_with_its_place(said):
    text = f"It was {said}, I think"
    (mention,) = date_mentions(text)
    assert text[mention.start : mention.end] == said.removeprefix("the ")
    assert mention.readings[0] == Day(1963, 3, 12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You may first march two miles.\n1. May I help?", set()),
        ("On May 15, 10 guests come", {Day(0, 5, 15)}),
        ("Gate 2 May 3rd", {Day(0, 5, 3)}),
        ("On the 3rd May, or the fifth of June", {Day(0, 5, 3), Day(0, 6, 5)}),
        ("May 13-15, 2024", {Day(2024, 5, 13), Day(2024, 5, 15)}),
    ],
)
def test_written_dates_are_those_beyond_doubt(text, expected):
    assert {found.readings[-1] for found in date_mentions(text) if found.sure} == expected


def test_the_words_of_a_name():
    assert name_words("shop.getHTTPStatus_2-año") == ["shop", "get", "http", "status", "año"]
