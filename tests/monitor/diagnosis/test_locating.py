import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.diagnosis import accuracy, locate
from tracetwin.diagnosis.locator import Locator, query_for
from tracetwin.diagnosis.passages import passages
from tracetwin_evaluators.registry import parse_check

CLINIC = """\
# Front desk

Each patient has a date of birth, and each appointment has a fee.

## Moving an appointment
- Verify the patient's date of birth first.
- An appointment can be moved only
  twice.

## Cancelling
Fees:
- Verify the patient's date of birth first.
- Never waive the fee for a late cancellation.
"""


def governing(tool="", **check):
    return Locator(passages(CLINIC)).governing(parse_check(check), tool)


def test_passages_are_paragraphs_and_items_with_their_lists():
    found = passages(CLINIC)
    spans = [(passage.line, passage.last_line) for passage in found]
    assert spans == [(3, 3), (6, 6), (7, 8), (11, 13), (12, 12), (13, 13)]
    assert (found[-1].heading, found[-1].lead) == ("Cancelling", "Fees:")


def test_a_prompt_on_one_line_is_cut_into_sentences():
    found = passages("Be kind to all. " * 60 + "Never waive a fee.")
    assert (found[-1].line, found[-1].text) == (1, "Never waive a fee.")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(" \n\r-#*:.a1<>", max_size=80))
def test_a_passage_is_on_the_lines_that_it_names(text):
    for passage in passages(text):
        lines = text.split("\n")[passage.line - 1 : passage.last_line]
        assert passage.text.split() == " ".join(lines).split()


@pytest.mark.parametrize(("tool", "section"), [("move_visit", "Mov"), ("cancel_visit", "Cancel")])
def test_the_failing_tool_picks_the_section(tool, section):
    rule = {"type": "Rule", "tool_name": "*", "require": 'caller_said("birth")'}
    found = governing(tool, name="patient-verified", **rule)
    assert found.heading.startswith(section)
    assert "Verify" in found.text


def test_no_passage_is_named_for_a_check_that_the_prompt_does_not_speak_of():
    assert governing("cancel_visit", type="NoLoops") is None


def test_the_policy_and_description_of_a_check_play_no_part():
    told = parse_check({"type": "NoLoops", "policy": "waive fee", "description": "late"})
    assert query_for(told) == query_for(parse_check({"type": "NoLoops"}))


@pytest.mark.parametrize("name", ["airline-trials", "airline-models"])
def test_nine_in_ten_airline_failures_are_located(shared_data, name):
    right, total, _ = accuracy(locate("airline", name)[0])
    assert total > 100
    assert right / total >= 0.9


@pytest.mark.parametrize(
    "rules",
    [
        "Saluda primero.\nAntes de cambiar una cita, pide su confirmación explícita.\nSé breve.",
        "Поздоровайся.\nПеред изменением записи получи явное подтверждение.\nОтвечай кратко.",
    ],
)
def test_a_check_that_is_named_in_english_finds_its_rule_in_another_language(rules):
    check, lines = parse_check({"type": "WritesConfirmed"}), rules.split("\n")
    assert Locator(passages(rules)).governing(check).text == lines[1]
    assert Locator(passages("\n".join(lines[::2]))).governing(check) is None
