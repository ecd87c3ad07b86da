"""The terms by which a check, which is named in English, and a passage are compared."""

import re
from functools import cache, lru_cache
from itertools import pairwise

from tracetwin_evaluators.language.glossary import WORD, Phrases
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, languages
from tracetwin_evaluators.language.wording import built_in_wording
from tracetwin_evaluators.language.words import name_words, stem

_STEM_LENGTH = 5  # Snowball alone keeps "modify" and "modification" apart.
_SAMPLE = 1500  # In characters.
_NEGATED = re.compile(r"^un(?=\w{3,}(ed|wn)$)")
_ESCAPE = re.compile(r"\\\w")
_CODE_WORDS = """
    all args bind called cel double duration error exists false filter greatest known latest least
    lists map math null orvalue range result seen size starts succeeded sum tool_name true value
"""


@lru_cache(maxsize=8192)
def terms(text: str) -> tuple[str, ...]:
    """The stems of a text's words, and each pair of neighbours. Code and patterns will do."""
    ignored, synonyms = _ignored(), _first_synonyms()
    stems = [_stem(word) for word in name_words(_ESCAPE.sub(" ", text)) if word not in ignored]
    stems = [synonyms.get(each, each) for each in stems if len(each) > 1]
    return (*stems, *map(" ".join, pairwise(stems)))


@lru_cache(maxsize=8192)
def in_english(text: str, language: str) -> str:
    """Word for word, as far as the language's file gives meanings, and without its filler."""
    if language in ("", FIRST_LANGUAGE):
        return text
    return " ".join(_meanings(language).replace(text, str))


def language_of_rules(text: str) -> str:
    """The one that lists most of its words. The reader knows talk, and not how rules read."""
    words = WORD.findall(text[:_SAMPLE])

    def listed(language: str) -> int:
        return sum(
            len(word) for at, word in enumerate(words) if _meanings(language).at(words, at)[0]
        )

    return max(languages(), key=listed)


def is_binding(text: str, language: str) -> bool:
    """Whether it states a rule, and is no description."""
    return _binding(language).occur_in(text)


def general_terms() -> tuple[str, ...]:
    return terms(built_in_wording(FIRST_LANGUAGE).rules.general)


def implied_by(name: str) -> str:
    own, implied = set(name_words(name)), built_in_wording(FIRST_LANGUAGE).rules.implied
    return " ".join(meaning for cues, meaning in implied.items() if own & set(cues.split()))


def _stem(word: str) -> str:
    return stem(_NEGATED.sub("", word))[:_STEM_LENGTH]


@cache
def _ignored() -> set[str]:
    return {*_CODE_WORDS.split(), *built_in_wording(FIRST_LANGUAGE).rules.filler.split()}


@cache
def _first_synonyms() -> dict[str, str]:
    meanings = built_in_wording(FIRST_LANGUAGE).rules.meanings
    return {_stem(word): _stem(first) for first in meanings for word in meanings[first].split()}


@cache
def _meanings(language: str) -> Phrases:
    words = built_in_wording(language)
    return Phrases([*words.rules.meanings.items(), *words.meanings.items(), ("", words.filler)])


@cache
def _binding(language: str) -> Phrases:
    return Phrases([("", built_in_wording(language).rules.binding)])
