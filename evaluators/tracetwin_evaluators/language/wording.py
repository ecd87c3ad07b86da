"""The `[words]` section of a language's file: what a caller says, and words that mean the same.

A list is words apart by spaces. `_` joins a phrase, `a(b|c)` is "ab" and "ac", and a last `*`
stands for any ending.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AfterValidator, Field

from tracetwin_evaluators.language.acts.fitting import EXAMPLES
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.yaml_file import YamlFile

_ENTRY = re.compile(r"(?:[\w'’-]|\([\w'’|-]*\))+\*?")
_MOST_FORMS = 200


def forms(words: str) -> Iterator[str]:
    """Each word or phrase of a list."""
    for entry in words.split():
        parts = re.split(r"[()]", entry.replace("_", " "))
        yield from map("".join, product(*(part.split("|") for part in parts)))


def _valid_list(words: str) -> str:
    for entry in words.split():
        if not _ENTRY.fullmatch(entry):
            raise ValueError(f'"{entry}" is not a word, a_phrase, a(b|c) or a_start*')
        if prod(choices.count("|") + 1 for choices in entry.split("(")) > _MOST_FORMS:
            raise ValueError(f'"{entry}" has more than {_MOST_FORMS} forms')
    return words


def _gives_the_value(line: str) -> str:
    if "{value}" not in line:
        raise ValueError("needs {value}, where the fact goes")
    return line


_Words = Annotated[str, AfterValidator(_valid_list)]
_Statement = Annotated[str, AfterValidator(_gives_the_value)]


class Lines(Options):
    """What a simulated caller says where the recording has nothing."""

    yes: str = ""
    no: str = ""
    go_ahead: str = ""
    waits: str = ""
    cannot_answer: str = ""
    declines: str = ""
    does_not_mind: str = ""
    does_not_suit: str = ""
    knows_of_none: str = ""
    """To a new question that takes a yes or a no."""
    picks: _Statement = "{value}."
    corrects: _Statement = "{value}."
    date: str = "{year}-{number}-{day}"
    """How a date is spoken, with its `{month}` by name or its `{number}`."""
    made_up: dict[str, str] = Field(default_factory=dict)
    """Details that everybody has, by their meaning, for a caller whose own are unknown."""
    fact: _Statement = "{value}."
    """Gives a `{value}`, and may use its `{name}`."""
    facts: dict[str, _Statement] = Field(default_factory=dict)
    """The same for a fact whose name has this meaning. The first that fits is used."""
    one_more_thing: list[str] = Field(default_factory=list)
    cross_talk: list[str] = Field(default_factory=list)
    cuts_in: list[str] = Field(default_factory=list)
    symbols: dict[str, str] = Field(default_factory=dict)
    """How the signs in an id are read out."""


class RuleWords(Options):
    """For finding the passage of a prompt that states a check's rule."""

    filler: _Words = ""
    meanings: dict[str, _Words] = Field(default_factory=dict)
    binding: _Words = ""
    """What tells a rule from a description."""
    general: _Words = ""
    """Words that rules on every subject have."""
    implied: dict[str, _Words] = Field(default_factory=dict)
    """What a prompt says where a check's name has one of the key's words."""


class Wording(Options):
    says: Lines = Field(default_factory=Lines)
    filler: _Words = ""
    """Words that don't say what a question is about."""
    meanings: dict[str, _Words] = Field(default_factory=dict)
    """The words for a thing, under its English name, as tools and facts mostly have."""
    vague: _Words = ""
    """Meanings that alone don't tell two questions apart."""
    joins: _Words = ""
    alternatives: _Words = ""
    preambles: _Words = ""
    """They open a clause that gives a reason for asking."""
    asides: _Words = ""
    """They end the words for what is asked."""
    questions: _Words = ""
    """They open a question that has lost its mark."""
    which: _Words = ""
    """They ask for one record of several, which its id answers."""
    preference: _Words = ""
    """They make a question one about what the caller would like, and not about what is so."""
    open_questions: _Words = ""
    """They open a question that a yes or a no doesn't answer."""
    telling: _Words = ""
    """They make "can you …?" a request for a fact."""
    expects_yes: _Words = ""
    """They make a question one to which nearly every caller says yes."""
    points_back: _Words = ""
    """They make a question one about what has been discussed, and about nothing new."""
    kinds: dict[str, _Words] = Field(default_factory=dict)
    """Words that ask for a `date`, and for a `time`."""
    actions: dict[str, _Words] = Field(default_factory=dict)
    """Words for what can be done: `create`, `change`, `cancel`, `refund`, or add an `extra`."""
    leanings: dict[str, _Words] = Field(default_factory=dict)
    """Words of a preference: `cheapest`, `earliest`, `latest`, `before`, `after`, `against`."""
    greetings: _Words = ""
    prepositions_of_place: _Words = ""
    answers: dict[str, _Words] = Field(default_factory=dict)
    """Words that show a sentence to answer `where` or `why`."""
    sound_alike: dict[str, str] = Field(default_factory=dict)
    rules: RuleWords = Field(default_factory=RuleWords)


@lru_cache(maxsize=16)
def own_wording(text: str, path: Path = Path()) -> Wording:
    """A user's, with an `InputError` for any fault."""
    file = YamlFile.parse(text.encode(), path)
    return Wording() if file.data is None else file.validate(Wording)


@cache
def built_in_wording(language: str) -> Wording:
    file = EXAMPLES / f"{language}.txt"
    text = file.read_text("utf-8") if file.is_file() else ""
    section = text.partition("\n[words]\n")[2].partition("\n[values]\n")[0]
    # This loader is many times quicker, and leaves a `no` as a word.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return Wording.model_validate(yaml.load(section, loader) or {})
