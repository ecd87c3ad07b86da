"""The reader on Spanish, Portuguese, French and German that it was not fitted to."""

from pathlib import Path

import pytest

from tracetwin_evaluators.language.acts import Act, default_reader
from tracetwin_evaluators.language.acts.example_file import read_examples
from tracetwin_evaluators.language.acts.features import tokens
from tracetwin_evaluators.language.acts.fitting import EXAMPLES
from tracetwin_evaluators.language.sentences import sentences

HELD_OUT = Path(__file__).parent / "held_out"
DECISIVE = Act.ASKS_CONSENT | Act.AGREES | Act.REFUSES | Act.CLAIMS_DONE | Act.ADMITS_TROUBLE
each_language = pytest.mark.parametrize("language", ["es", "pt", "fr", "de"])


@each_language
def test_no_held_out_sentence_is_an_example(language):
    held_out, fitted = (
        {(role, tokens(text)) for role, text, _ in read_examples(folder / f"{language}.txt")}
        for folder in (HELD_OUT, EXAMPLES)
    )
    assert not held_out & fitted


@each_language
def test_the_acts_that_verdicts_rest_on_are_read(language):
    examples = read_examples(HELD_OUT / f"{language}.txt")
    assert default_reader().language_of(each.text for each in examples) == language
    right = found = true = 0
    for role, text, acts in examples:
        read = default_reader().read(text, role, language).acts & DECISIVE
        right, found, true = (
            right + len(read & acts),
            found + len(read),
            true + len(acts & DECISIVE),
        )
    assert right / found >= 0.85
    assert right / true >= 0.7


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Ihr Termin am 13. Mai ist gebucht. Sonst noch etwas?", 2),
        ("Vom 3. bis zum 8. Juni, richtig?", 1),
        ("Sra. Ruiz, la cita con la Dra. Vega quedó agendada.", 1),
        ("Das macht 13. Soll ich buchen?", 2),
        ("I am 45. Book it.", 2),
    ],
)
def test_a_title_or_an_ordinal_ends_no_sentence(text, count):
    assert len(sentences(text)) == count
