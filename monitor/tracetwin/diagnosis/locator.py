"""Finds the passage that governs a check, by BM25 on what the check is made of."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tracetwin.diagnosis.passages import Passage
from tracetwin.diagnosis.vocabulary import (
    general_terms,
    implied_by,
    in_english,
    is_binding,
    language_of_rules,
    terms,
)
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.expressions.expression import used_definitions
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.values import leaves

Query = Mapping[str, float]

_SATURATION, _LENGTH_EFFECT = 0.6, 0.4  # BM25's k1 and b.
# A word's weight by where the check has it, and the share of that for a pair of words.
_NAME, _KIND, _OPTION, _BACKGROUND, _PAIR = 2.0, 1.5, 1.0, 0.5, 0.5
_CONTEXT = 0.5  # What a word of a passage's heading or lead counts for.
# Factors for a passage under the failing tool's heading, and for one that commands nothing.
_OWN_SECTION, _DESCRIPTIVE = 1.4, 0.75
# In all and on the check's subject alone, in units of a word that only one passage has.
_ENOUGH, _ENOUGH_ON_SUBJECT = 1.8, 1.0
_SCOPE = ("when", "where")
_NOT_THE_RULE = {
    *("name", "type", "description", "policy", "severity", "shadow", "timeout", "release"),
    *(*_SCOPE, "let", "excused_by", "tool_name"),
}


def query_for(check: Check, tool: str = "") -> Query:
    """From the check's name, type and options, and the tool at which it failed."""
    options = check.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_THE_RULE)
    texts = [value for _, value in leaves(options) if isinstance(value, str)]
    sources = {name: source for name, (source, _) in check.conditions().items()}
    definitions = used_definitions(list(sources.values()), check.let)
    # What a check excludes is not what it is about.
    scope = [sources.get(name, "").partition("!")[0] for name in _SCOPE]
    fields = [
        (_NAME, [check.name]),
        (_KIND, [check.prompt_words, implied_by(check.name)]),
        (_OPTION, texts),
        (_BACKGROUND, [*definitions.values(), *scope]),
        (_BACKGROUND, [tool] if tool else check.tools),
    ]
    query: dict[str, float] = defaultdict(float)
    for weight, field in fields:
        for term in {term for text in field for term in terms(text)}:
            query[term] += weight * (_PAIR if " " in term else 1)
    # Every passage about the tool has its verb, which therefore tells none of them apart.
    return query | dict.fromkeys(
        terms(tool)[:1] if ToolEffects(check.declared).writes(tool) else (), _OPTION
    )


def _subject(check: Check, tool: str, query: Query) -> Query:
    """The words for what a check demands, without those that only say on what occasion."""
    occasion = {term for name in check.tools for term in terms(name)[1:]} - set(terms(check.name))
    occasion |= set(terms(tool)) - set(terms(check.prompt_words))
    occasion |= set(general_terms())
    return {term: query[term] for term in query if " " not in term and term not in occasion}


class Locator:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        self._language = language_of_rules(" ".join(passage.text for passage in passages))
        self._binding = [is_binding(f"{p.lead} {p.text}", self._language) for p in passages]
        own = [Counter(self._terms(passage.text)) for passage in passages]
        usual = sum(counts.total() for counts in own) / max(len(own), 1) or 1
        self._spread = Counter(term for counts in own for term in counts)
        for index, (passage, counts) in enumerate(zip(passages, own, strict=True)):
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * counts.total() / usual)
            strength = {t: n * (1 + _SATURATION) / (n + damping) for t, n in counts.items()}
            for term in {*self._terms(passage.heading), *self._terms(passage.lead)}:
                strength[term] = strength.get(term, 0) + _CONTEXT
            for term, value in strength.items():
                self._postings[term][index] = value

    def governing(self, check: Check, tool: str = "") -> Passage | None:
        """The closest passage, unless it shares only the check's occasion and not its subject."""
        closest = next(self.ranked(query_for(check, tool), tool), None)
        return closest[1] if closest and closest == next(self.about(check, tool), None) else None

    def about(self, check: Check, tool: str = "") -> Iterator[tuple[float, Passage]]:
        """The passages on the check's subject, the closest first."""
        query = query_for(check, tool)
        subject = _subject(check, tool, query)
        for score, passage in self.ranked(query, tool):
            shared = sorted(subject.keys() & self._terms(passage.text))
            if sum(subject[term] * self._rarity(term) for term in shared) > _ENOUGH_ON_SUBJECT:
                yield score, passage

    def ranked(self, query: Query, tool: str = "") -> Iterator[tuple[float, Passage]]:
        """The passages that have enough in common with a query, the closest first."""
        scores: dict[int, float] = defaultdict(float)
        for term, weight in sorted(query.items()):
            rarity = self._rarity(term)
            for index, strength in self._postings.get(term, {}).items():
                scores[index] += weight * rarity * strength
        verb = set(terms(tool)[:1])
        for index in scores:
            passage = self.passages[index]
            scores[index] *= _OWN_SECTION if verb.intersection(self._terms(passage.heading)) else 1
            scores[index] *= 1 if self._binding[index] else _DESCRIPTIVE
        for index in sorted(scores, key=lambda index: (-scores[index], index)):
            if scores[index] >= _ENOUGH:
                yield scores[index], self.passages[index]

    def _terms(self, text: str) -> tuple[str, ...]:
        """Those of its own words too, for a check that is named in the prompt's language."""
        own, translated = terms(text), terms(in_english(text, self._language))
        return own if own == translated else (*translated, *(t for t in own if t not in translated))

    def _rarity(self, term: str) -> float:
        """1 for a term that only one passage has."""
        count = len(self.passages) + 2
        return math.log(count / max(self._spread[term], 1)) / math.log(count)
