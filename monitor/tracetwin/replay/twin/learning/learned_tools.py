"""Everything learned from some traffic about some tables, worked out as it is asked for."""

import threading
from dataclasses import replace
from typing import NamedTuple

from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.learning.call_index import CallIndex
from tracetwin.replay.twin.learning.catalog import Catalog
from tracetwin.replay.twin.learning.examples import CallExample, examples_of
from tracetwin.replay.twin.learning.formulas import ValueAt
from tracetwin.replay.twin.learning.rules import ToolRule, learn_rule
from tracetwin.replay.twin.world import World

MAX_EXAMPLES = 120
"""Calls of one tool that are learned from, so that a larger library is no slower."""


class Access(NamedTuple):
    """The kinds of record, by the name of their table, that a tool deals with."""

    reads: frozenset[str]
    writes: frozenset[str]


class LearnedTools:
    def __init__(self, index: CallIndex, snapshot: World) -> None:
        self.index = index
        self.catalog = Catalog(index, snapshot)
        self._examples: dict[int, list[CallExample]] = {}
        self._rules: dict[str, ToolRule] = {}
        self._learning = threading.RLock()

    def examples(self, episode: int) -> list[CallExample]:
        if episode not in self._examples:
            self._examples[episode] = examples_of(self.index.episodes[episode], self.catalog)
        return self._examples[episode]

    def same_calls(self, call: Call) -> list[CallExample]:
        places = self.index.places_of(call)[-MAX_EXAMPLES:]
        return [self.examples(episode)[position] for episode, position in places]

    def rule(self, tool: str) -> ToolRule:
        if tool not in self.index.places:
            return ToolRule()
        with self._learning:
            if tool not in self._rules:
                self._rules[tool] = self._learn(tool)
            return self._rules[tool]

    def _learn(self, tool: str) -> ToolRule:
        examples = self._sample(tool)
        rule = learn_rule(tool, examples, self.catalog)
        subject = examples[0].subject
        lookup = self.catalog.lookups.get(subject.table) if subject else None
        if rule.absence is None and lookup and self.index.writes(tool):
            # A backend has one way to say that a record is missing.
            return replace(rule, absence=self.rule(lookup).absence)
        return rule

    def _sample(self, tool: str) -> list[CallExample]:
        """Calls from all through the traffic. Failures are rarer, and are drawn apart."""
        places = self.index.places[tool]
        step = -(-len(places) // MAX_EXAMPLES)
        calls = self.index.calls(tool)
        absent = [place for place, call in zip(places, calls, strict=True) if call.found_nothing]
        chosen = dict.fromkeys([*places[::step], *absent[:10]])
        return [self.examples(episode)[position] for episode, position in chosen]

    def access(self, tool: str) -> Access:
        examples = self._sample(tool)
        rule = self.rule(tool)
        subjects = {each.subject.table for each in examples if each.subject}
        reads = subjects | {rule.search.table} if rule.search else set(subjects)
        for part in rule.parts():
            if isinstance(part, ValueAt) and part.steps[0] == "tables" and len(part.steps) > 2:
                reads.add(str(part.steps[1]))
        if not self.index.writes(tool):
            listed = (ref for each in examples for ref in self.catalog.listed(each.call))
            known = {*self.catalog.snapshot, *self.catalog.lookups}
            reads |= {ref.table for ref in listed if not subjects or ref.table in known}
            return Access(frozenset(reads), frozenset())
        made = {each.made.table for each in examples if each.made}
        return Access(frozenset(reads), frozenset(made or subjects))
