"""Reduces text to terms, so that two ways of asking one thing compare as equal."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache

from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act, Reading, Role
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.wording import (
    Lines,
    Wording,
    built_in_wording,
    forms,
    own_wording,
)
from tracetwin_evaluators.language.words import folded, stem

Terms = frozenset[str]
WORD = re.compile(r"[^\W_]+")

_LINES_BY_ACT = {
    "yes": Act.AGREES,
    "no": Act.REFUSES,
    "go_ahead": Act.AGREES,
    "waits": Act.AGREES,
    "cannot_answer": Act.DOES_NOT_KNOW,
    "declines": Act.REFUSES,
    "does_not_mind": Act.DOES_NOT_MIND,
    "does_not_suit": Act.REFUSES,
    "knows_of_none": Act.REFUSES,
}


class Phrases:
    """Finds listed words and phrases, whatever the case and accents. The longest wins."""

    def __init__(self, lists: Iterable[tuple[str, str]]) -> None:
        """Each list comes after the value that its phrases have. An earlier one has precedence."""
        self._values: dict[str, str] = {}
        for value, words in lists:
            for form in forms(words):
                key = " ".join(map(folded, WORD.findall(form))) + "*" * form.endswith("*")
                self._values.setdefault(key, value)
        self._openings = {key.partition(" ")[0] for key in self._values if " " in key}
        self._longest = max((key.count(" ") + 1 for key in self._values), default=0)
        self._value = lru_cache(maxsize=8192)(self._value_of)

    def at(self, words: Sequence[str], start: int) -> tuple[int, str]:
        """How many words the phrase that starts there has, which may be none, and its value."""
        if start < len(words):
            most = self._longest if folded(words[start]) in self._openings else 1
            for count in range(min(most, len(words) - start), 0, -1):
                if (value := self._value(" ".join(words[start : start + count]))) is not None:
                    return count, value
        return 0, ""

    def find(self, words: Sequence[str]) -> int | None:
        return next((at for at in range(len(words)) if self.at(words, at)[0]), None)

    def occur_in(self, text: str) -> bool:
        return self.find(WORD.findall(text)) is not None

    def replace(self, text: str, otherwise: Callable[[str], str]) -> list[str]:
        """The words of each phrase's value, and what becomes of every other word."""
        words, found, at = WORD.findall(text), list[str](), 0
        while at < len(words):
            count, value = self.at(words, at)
            found += value.split() if count else [otherwise(words[at])]
            at += count or 1
        return found

    def _value_of(self, phrase: str) -> str | None:
        phrase = folded(phrase)
        last_word = phrase.rfind(" ") + 1
        keys = [phrase, *(f"{phrase[:end]}*" for end in range(len(phrase), last_word, -1))]
        return next((self._values[key] for key in keys if key in self._values), None)


class Glossary:
    """The reader and the words of one conversation's languages."""

    def __init__(self, languages: tuple[str, ...], examples: OwnExamples) -> None:
        self.language = languages[0] if languages else ""
        """The main one, or empty if it is unknown."""
        self._examples = examples
        self.wordings = [
            wording
            for language in dict.fromkeys([*languages, FIRST_LANGUAGE])
            for wording in self._wordings(language)
        ]
        """With English last, in which tools and their arguments are mostly named."""
        self.meanings = Phrases(
            entry
            for wording in self.wordings
            for entry in [*_with_names(wording.meanings), ("", wording.filler)]
        )
        self.terms = lru_cache(maxsize=8192)(self._terms)
        self.listed = cache(self._listed)
        self.says = cache(self._says)
        self.vague = self.terms(" ".join(wording.vague for wording in self.wordings))

    def read(self, text: str, role: Role) -> Reading:
        return self._examples.reader.read(plain(text), role, self.language or None)

    def lines_after(self, said: str) -> Lines:
        """The stock lines in the language that the caller last spoke."""
        return self.says(self.read(said, "user").language or self.language)

    def without_greeting(self, text: str) -> str:
        words = list(WORD.finditer(text))
        count, _ = self.listed("greetings").at([word[0] for word in words], 0)
        return text[words[count].start() :].strip() if 0 < count < len(words) else text

    def wording(self, language: str) -> Wording:
        """The suite's own for a language, or else the built-in one."""
        return self._wordings(language or FIRST_LANGUAGE)[0]

    def _wordings(self, language: str) -> list[Wording]:
        own = (text for code, text in self._examples.words if code == language)
        return [*(own_wording(text) for text in own), built_in_wording(language)]

    def _terms(self, text: str) -> Terms:
        language = self.language or FIRST_LANGUAGE
        words = self.meanings.replace(plain(text), lambda w: folded(stem(w.lower(), language)))
        return frozenset(words)

    def _listed(self, name: str, key: str = "") -> Phrases:
        """One of the lists of a `Wording`, or that under a key of one of its tables."""
        lists = (getattr(wording, name) for wording in self.wordings)
        return Phrases(("", each.get(key, "") if key else each) for each in lists)

    def _says(self, language: str) -> Lines:
        """A language whose file gives no lines lends the caller its shortest examples."""
        lines = {}
        for name, act in _LINES_BY_ACT.items():
            own = (each.text for each in self._examples.of(language) if each.acts == act)
            lines[name] = min(own, key=len, default=getattr(self.wording("").says, name))
        for wording in reversed(self._wordings(language or FIRST_LANGUAGE)):
            lines |= wording.says.model_dump(exclude_unset=True)
        return Lines.model_validate(lines)


def glossary_for(texts: Sequence[str], examples: OwnExamples = NO_EXAMPLES) -> Glossary:
    """For the messages of one conversation."""
    reader = examples.reader
    usual = reader.language_of(texts)
    others = {reader.language_of_message(text, usual) for text in texts} - {"", usual}
    return _glossary((usual, *sorted(others)) if usual else (), examples)


def glossary_of(conversation: Conversation, examples: OwnExamples = NO_EXAMPLES) -> Glossary:
    return glossary_for([message.content for _, message in conversation.messages()], examples)


_glossary = lru_cache(maxsize=32)(Glossary)


def _with_names(meanings: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, f"{words} {name * (' ' not in name)}") for name, words in meanings.items()]


class Weights:
    """Compares sets of terms. A term counts for less the more of some texts hold it."""

    def __init__(self, texts: Iterable[Terms]) -> None:
        self._counts = Counter(term for text in texts for term in text)

    def similarity(self, one: Terms, other: Terms) -> float:
        shared = self._mass(one & other)
        return shared and shared / math.sqrt(self._mass(one) * self._mass(other))

    def _mass(self, found: Terms) -> float:
        # An exact sum, or ties would turn on the order of a set, which differs between runs.
        return math.fsum(1 / math.sqrt(max(self._counts[term], 1)) for term in found)
