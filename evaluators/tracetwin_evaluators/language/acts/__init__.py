"""Reads what each sentence does, with a linear model fitted to example sentences."""

from tracetwin_evaluators.language.acts.example_file import LabelledSentence, parse_examples
from tracetwin_evaluators.language.acts.labels import Act, Role
from tracetwin_evaluators.language.acts.reader import SentenceReader, default_reader
from tracetwin_evaluators.language.acts.reading import Reading, Sentence

__all__ = [
    "Act",
    "LabelledSentence",
    "Reading",
    "Role",
    "Sentence",
    "SentenceReader",
    "default_reader",
    "parse_examples",
]
