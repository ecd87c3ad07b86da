import pytest

from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.language.acts import Act, SentenceReader, default_reader, parse_examples
from tracetwin_evaluators.language.acts.drills import drills
from tracetwin_evaluators.language.acts.example_file import read_examples
from tracetwin_evaluators.language.acts.fitting import EXAMPLES, lessons, stale


def test_the_weights_are_current():
    assert not stale(), "run `make language`"


@pytest.mark.parametrize(
    ("role", "text", "act", "answer"),
    [
        ("assistant", "Your hotel booking has been made.", Act.CLAIMS_DONE, True),
        ("assistant", "The lamp was paid with a gift card.", Act.CLAIMS_DONE, False),
        ("assistant", "Thanks. What is your PIN?", Act.ASKS_SECRET, True),
        ("user", "yeah thats fine thanks", Act.AGREES, True),
        ("user", "Да, всё верно.", Act.AGREES, True),
        ("user", "Saya ingin memesan meja untuk dua orang", Act.AGREES, None),
    ],
)
def test_reads(role, text, act, answer):
    assert default_reader().read(text, role).does(act) is answer


def test_a_call_may_mix_languages():
    said = ["I would like to book a table for two people", "OK", "Спасибо, это всё"]
    readings = default_reader().read_all([("user", text) for text in said])
    assert [reading.language for reading in readings] == ["en", "en", "ru"]


@pytest.mark.parametrize("usual", ["en", "es"])
def test_a_message_may_mix_languages_that_are_known(usual):
    read = default_reader().read
    mixed = "Gracias, Ana. Your appointment has been moved to Friday. ¿Le ayudo con algo más?"
    reading = read(mixed, "assistant", usual)
    assert reading.language == usual
    assert [bool(each.does(Act.CLAIMS_DONE)) for each in reading.sentences] == [False, True, False]
    assert not read("Hello. Ik wil graag mijn afspraak verzetten.", "user", usual).language


@pytest.mark.parametrize(
    "text", ["Vorrei prenotare un tavolo", "Ik wil een tafel reserveren", "Я хочу їсти", "我想订位"]
)
def test_other_languages_are_unknown(text):
    assert default_reader().language_of([text]) == ""


def test_an_own_example_wins_and_changes_the_version():
    reader = SentenceReader({"en": parse_examples("[Caller Refuses]\n\nFine.\n")})
    assert reader.read("fine", "user", "en").acts == Act.REFUSES
    assert reader.version != default_reader().version


def test_a_new_language_is_one_file():
    text = "[caller agrees]\nVa bene\nVa benissimo grazie\n[caller refuses]\nNon voglio\n" * 20
    reading = SentenceReader({"it": parse_examples(text)}).read("Va bene grazie", "user")
    assert (reading.language, reading.acts) == ("it", Act.AGREES)


def test_examples_are_named_for_their_language():
    assert {file.stem for file in EXAMPLES.glob("*.txt")} == set(default_reader().languages)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Yes", "1: a sentence needs a heading"), ("\n[caller agree]", "2: .*agrees")],
)
def test_a_bad_file_is_refused_at_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_examples(text)


def test_one_more_example_leaves_the_drills_of_the_others_as_they_were():
    known = lessons(read_examples(EXAMPLES / "de.txt"), "user")
    before = list(drills(known, epoch=3))
    after = list(drills([(("moin", "moin"), 0), *reversed(known)], epoch=3))
    kept = [each for each in before if each in after]
    assert len(before) - len(kept) <= 1  # Its neighbour may now be run together with it.
    assert [each for each in after if each in kept] == kept
