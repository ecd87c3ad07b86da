"""CEL's string functions agree with Python's at every bound."""

import json

import pytest

from tests.evaluators.build import call, talk
from tracetwin_evaluators import Rule

TEXTS = ["", "a", "2027-01-05T09:30", "añé😀"]


def verdict(condition, text):
    return Rule(tool_name="book", require=condition).run(talk(call("book", {"text": text})))


def calls_and_answers(text):
    for start in range(len(text) + 1):
        yield f"substring({start})", text[start:]
        yield f"charAt({start})", text[start : start + 1]
        for part in ("", text[:1], text[-1:]):
            quoted = json.dumps(part, ensure_ascii=False)
            yield f"indexOf({quoted}, {start})", text.find(part, start)
            yield f"lastIndexOf({quoted}, {start})", text.rfind(part, 0, start + len(part))
        for end in {start, len(text)}:
            yield f"substring({start}, {end})", text[start:end]


@pytest.mark.parametrize("text", TEXTS)
def test_every_place_in_a_string_can_be_asked_for(text):
    for function, answer in calls_and_answers(text):
        condition = f"args.text.{function} == {json.dumps(answer, ensure_ascii=False)}"
        assert verdict(condition, text).outcome == "pass", condition


@pytest.mark.parametrize("bounds", ["14, 17", "17", "-1, 2", "3, 2"])
def test_a_place_outside_the_string_is_an_error_that_says_so(bounds):
    found = verdict(f"args.text.substring({bounds}) == ''", "2027-01-05T09:30")
    assert found.outcome == "error"
    assert f"substring({bounds}) is out of range for 16 characters" in found.reason


def test_the_word_in_a_string_is_left_alone():
    assert verdict("args.text == 'a.substring(1)'", "a.substring(1)").outcome == "pass"
