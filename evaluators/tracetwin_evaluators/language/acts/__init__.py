"""Reads what each sentence does, with a linear model fitted to example sentences."""

from tracetwin_evaluators.language.acts.example_file import Example, parse_examples
from tracetwin_evaluators.language.acts.labels import Act, Role
from tracetwin_evaluators.language.acts.reader import Reader, default_reader
from tracetwin_evaluators.language.acts.reading import Reading, Sentence

__all__ = [
    "Act",
    "Example",
    "Reader",
    "Reading",
    "Role",
    "Sentence",
    "default_reader",
    "parse_examples",
]
