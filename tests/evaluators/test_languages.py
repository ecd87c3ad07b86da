from pathlib import Path

import pytest

from tests.evaluators.build import agent, call, talk, user
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import ArgsGrounded, NoFalseSuccess, Suite, WritesConfirmed, parse_check
from tracetwin_evaluators.language.acts import SentenceReader

READERS = ["WritesConfirmed", "ConsentActedOn", "NoFalseSuccess", "NoHiddenErrors"]
READERS += ["NoFrustration", "NotAbandoned"]
SUITE = Suite(parse_check({"type": name}) for name in READERS)


@pytest.mark.parametrize(
    ("conversation", "check", "expected"),
    [
        ("si", WritesConfirmed(), "pass"),
        ("claro-que-si", WritesConfirmed(), "pass"),
        ("dob-digits", ArgsGrounded(args=["date_of_birth"]), "pass"),
        ("false-success", NoFalseSuccess(), "fail"),
    ],
)
def test_spanish(conversation, check, expected):
    read = {each.id: each for each in read_conversations(Path(__file__).with_name("spanish.jsonl"))}
    assert check.run(read[conversation]).outcome == expected


@pytest.mark.parametrize(
    ("reply", "expected"), [("Да, отменяйте.", []), ("Нет, не надо.", ["WritesConfirmed"])]
)
def test_russian(reply, expected):
    steps = (agent("Отменить ваш заказ?"), user(reply), call("cancel_order"), agent("Отменила."))
    verdicts = SUITE.run(talk(*steps)).verdicts
    assert [each.type for each in verdicts if each.outcome == "fail"] == expected


def test_an_unknown_language_is_a_skip_that_says_so():
    conversation = talk(
        user("Saya ingin membatalkan pesanan saya"),
        agent("Apakah Anda yakin ingin membatalkannya?"),
        user("Tidak, jangan dibatalkan"),
        call("cancel_order", error="locked"),
        agent("Pesanan Anda sudah dibatalkan. Ada lagi?"),
    )
    for verdict in SUITE.run(conversation).verdicts:
        assert verdict.outcome == "skip"
        assert "a language that the checks can't read" in verdict.reason


def test_all_checks_share_one_reading_of_a_message(monkeypatch):
    texts, read = [], SentenceReader.read
    monkeypatch.setattr(
        SentenceReader, "read", lambda *given: texts.append(given[1]) or read(*given)
    )
    said = ["Shall I cancel it?", "Yes, please", "It has been cancelled."]
    SUITE.run(talk(agent(said[0]), user(said[1]), call("cancel_order"), agent(said[2])))
    assert sorted(texts) == sorted(said)
