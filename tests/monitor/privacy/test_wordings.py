"""The wordings of `benchmarks.leaks`."""

from functools import cache

import pytest

from benchmarks.leaks import WORDINGS, conversation, holds, planted
from tests.monitor.privacy.test_secrets import redactor
from tests.support.sample_calls import append_lines
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.replacing.romanising import romanised
from tracetwin_connectors import read_conversations

MISSED = {"okafor", "bkeller", "Marguerite", "May 9th", "Nether Lane", "llegar", "Northwind Energy"}
"""Values that nothing marks, a verb after the Spanish for "the key is", and a firm's name."""
KEPT_ON_PURPOSE = {"47.60621", "-122.33207", "two one two", "HP-2204-88107"}
"""A place, an area code and a policy's number."""


def text_of(call):
    steps = [getattr(step, "content", None) or (step.args, step.result) for step in call.steps]
    return str([call.metadata, steps])


@pytest.mark.parametrize("name", ["development", "sealed"])
def test_what_was_found_once_is_still_found(tmp_path, name):
    lines = (WORDINGS / f"{name}.txt").read_text().splitlines()
    append_lines(tmp_path / "calls.jsonl", [conversation(*each) for each in enumerate(lines)])
    stored = [redactor.conversation(call) for call in read_conversations(tmp_path / "calls.jsonl")]
    exported = cache(lambda number: Pseudonymiser(b"key").conversation(stored[number]))
    wrong = set()
    for number, kind, pieces in planted(lines):
        text = text_of(stored[number] if kind == "secret" else exported(number))
        if any(holds(text, piece) for piece in pieces) != (kind == "harmless"):
            wrong.add(pieces[0])
    assert wrong <= MISSED | KEPT_ON_PURPOSE


def test_a_name_in_two_scripts_is_still_one_name():
    record = {"имя": "Иван", "фамилия": "Щукина", "first_name": "Ivan", "note": "for Schukina"}
    new = Pseudonymiser(b"key").replace(record)
    assert not set(new.values()) & set(record.values())
    assert new["first_name"].lower() == romanised(new["имя"])
    assert new["note"].lower() == f"for {romanised(new['фамилия'])}"


def test_a_made_up_id_is_never_another_callers_real_one():
    ids = [f"HW-{number}" for number in range(40000, 40600)]
    assert set(ids).isdisjoint(Pseudonymiser(b"key").replace({"account_id": ids})["account_id"])
