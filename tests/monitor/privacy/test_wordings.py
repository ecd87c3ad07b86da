"""The wordings of `benchmarks.leaks` that the rules were developed on."""

from benchmarks.leaks import WORDINGS, conversation, holds, planted
from tests.monitor.privacy.test_secrets import redactor
from tests.support.sample_calls import append_lines
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.replacing.romanising import romanised
from tracetwin_connectors import read_conversations

MISSED = {"okafor", "bkeller", "Marguerite", "Nether Lane", "47.60621", "-122.33207", "llegar"}
"""Bare words that nothing marks, places, and a verb after the Spanish for "the key is"."""


def text_of(call):
    steps = [getattr(step, "content", None) or (step.args, step.result) for step in call.steps]
    return str([call.metadata, steps])


def test_what_was_found_once_is_still_found(tmp_path):
    lines = [
        line
        for n in ("second", "third")
        for line in (WORDINGS / f"{n}.txt").read_text().splitlines()
    ]
    append_lines(tmp_path / "calls.jsonl", [conversation(*each) for each in enumerate(lines)])
    stored = [redactor.conversation(call) for call in read_conversations(tmp_path / "calls.jsonl")]
    exported = [Pseudonymiser(b"key").conversation(call) for call in stored]
    wrong = set()
    for number, kind, pieces in planted(lines):
        text = text_of((stored if kind == "secret" else exported)[number])
        if any(holds(text, piece) for piece in pieces) != (kind == "harmless"):
            wrong.add(pieces[0])
    assert wrong <= MISSED


def test_a_name_in_two_scripts_is_still_one_name():
    record = {"имя": "Иван", "фамилия": "Щукина", "first_name": "Ivan", "note": "for Schukina"}
    new = Pseudonymiser(b"key").replace(record)
    assert not set(new.values()) & set(record.values())
    assert new["first_name"].lower() == romanised(new["имя"])
    assert new["note"].lower() == f"for {romanised(new['фамилия'])}"
