"""What a tool does, as far as its recorded calls show, and whether that can be relied on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tracetwin.replay.twin.answer import Answer, unresolved
from tracetwin.replay.twin.learning.catalog import Catalog
from tracetwin.replay.twin.learning.examples import CallExample, overlaid
from tracetwin.replay.twin.learning.formulas import (
    AFTER,
    ARGS,
    MISSING,
    RECORD,
    RESULT,
    ROWS,
    UNKNOWN,
    Constant,
    Each,
    Formula,
    Scope,
    ValueAt,
)
from tracetwin.replay.twin.learning.guards import Guard, Refusal, learn_guards
from tracetwin.replay.twin.learning.searches import LearnedSearch, searches_for
from tracetwin.replay.twin.learning.synthesis import Sample, learn
from tracetwin_evaluators.values import key

MIN_ACCURACY = 0.9
"""The share of the recorded calls that a rule must get exactly right, of those it answers."""


@dataclass(frozen=True)
class ToolRule:
    result: Formula = UNKNOWN
    effect: Formula | None = None
    """The record that a write names, afterwards."""
    effect_is_exact: bool = False
    misjudged: frozenset[str] = frozenset()
    """The fields of the record that the effect has been seen to get wrong."""
    creation: Formula | None = None
    """The record that a write makes, as its lookup shows it."""
    search: LearnedSearch | None = None
    guards: Sequence[Guard] = ()
    absence: Refusal | None = None
    """What the tool says when there is no such record."""
    fixed: dict[str, Any] = field(default_factory=dict)
    """Arguments that the rule ignores and that never varied, so that their part is unknown."""
    arguments: frozenset[str] = frozenset()
    required: frozenset[str] = frozenset()
    issued: dict[str, list[Any]] = field(default_factory=dict)
    """The ids that a write has handed out, by field."""
    is_fallible: bool = False
    """It got some of the recorded calls wrong."""
    doubt: str = "no recorded call of the tool succeeded"
    """Why the rule can't be relied on; empty if it can."""

    @property
    def is_blank(self) -> bool:
        return self.doubt == ToolRule.doubt

    @property
    def reads_record(self) -> bool:
        """Whether its answer hangs on the record that the call names."""
        checks = (guard.condition for guard in self.guards if guard.refusal)
        return any(each.roots() & {"record", "after"} for each in (self.result, *checks))

    def parts(self) -> Iterator[Formula]:
        filters = self.search.filters if self.search else ()
        conditions = (guard.condition for guard in self.guards)
        tests = (part for each in filters for part in (each.field, each.wanted))
        for expression in (self.result, self.effect or UNKNOWN, *tests, *conditions):
            yield from expression.parts()

    def refusal(self, scope: Scope) -> Answer | None:
        """The error that the call is known to get."""
        for guard in self.guards:
            if guard.refusal and guard.condition(scope) is False:
                return guard.refusal.answer(scope) or unresolved(_never_succeeded(guard))
        return None

    def forbids(self, scope: Scope) -> bool:
        return any(guard.is_firm and guard.condition(scope) is False for guard in self.guards)

    def compute(self, scope: Scope) -> Answer:
        """The best effort at a result. Its note says why it may be wrong, if it may."""
        scope = Scope(scope, scope.subject)
        if self.search:
            scope = self.search.run(scope)
            if not scope["rows"] and self.absence and (answer := self.absence.answer(scope)):
                return answer
        if self.effect and "after" in self.result.roots():
            scope["after"] = self.effect(scope)
        result = self.result(scope)
        if result is MISSING:
            return Answer(None, "state", note="the result could not be computed")
        return Answer(result, "state", note=self._objection(scope))

    def _objection(self, scope: Scope) -> str:
        if scope.gaps:
            return f"could not compute {', '.join(dict.fromkeys(scope.gaps))}"
        for guard in self.guards:
            if guard.condition(scope) is False:
                return _never_succeeded(guard)
        args = scope["args"]
        if (
            self.search
            and Each in map(type, self.result.parts())
            and self.search.is_new_ground(scope)
        ):
            return "the search finds a kind of record that no recorded one found or left out"
        if odd := args.keys() - self.arguments:
            return f"no recorded call has the argument {min(odd)}"
        if odd := self.required - args.keys():
            return f"every recorded call has the argument {min(odd)}"
        if odd := {name for name, value in self.fixed.items() if args.get(name, value) != value}:
            return f"no recorded call has this {min(odd)}"
        return ""


def _never_succeeded(guard: Guard) -> str:
    return f"the tool was never seen to succeed {guard.breach}"


def learn_rule(tool: str, examples: Sequence[CallExample], catalog: Catalog) -> ToolRule:
    examples = [each for each in examples if not each.call.is_outage]
    writes = catalog.index.writes(tool)
    absent = [e for e in examples if e.call.found_nothing and e.before is MISSING]
    absent = [e for e in absent if not (writes and (e.call.succeeded or e.writes))]
    present = _distinct([each for each in examples if each not in absent])
    present = [each for each in present if each.before is not MISSING] or present
    successes = [each for each in present if each.call.succeeded]
    rule = ToolRule(absence=Refusal.learn(absent) if absent else None)
    if not successes:
        return rule

    calls = [each.call.fields for each in successes]
    rule = replace(
        rule,
        guards=learn_guards(successes, [each for each in present if not each.call.succeeded]),
        arguments=frozenset().union(*calls),
        required=frozenset(calls[0]).intersection(*calls),
    )
    if writes:
        return _tested(_learn_write(rule, successes, examples), present, least=2)
    # A read works on a record in any state, unless it was seen to fail.
    rule = replace(rule, guards=[g for g in rule.guards if g.refusal or g.topic])
    if catalog.lookups.get(successes[0].subject.table if successes[0].subject else "") == tool:
        return _learn_lookup(rule, successes)

    best = _tested(replace(rule, result=_learn_read(successes, RECORD)), present)
    for search in searches_for(successes, catalog.snapshot) if best.doubt else ():
        samples = [Sample.of(search.run(each.scope), each.call.result) for each in successes]
        result = learn(samples, ROWS / 0, reading=True)
        searching = _tested(replace(rule, search=search, result=result), [*present, *absent])
        if not searching.doubt:
            return searching
    return best


def _distinct(examples: Sequence[CallExample]) -> list[CallExample]:
    """The same call on the same record is no further evidence."""
    unique: dict[Hashable, CallExample] = {}
    for each in examples:
        same = (each.call.key, each.before is MISSING or key(each.before))
        if same not in unique or (unique[same].after is MISSING and each.after is not MISSING):
            unique[same] = each
    return list(unique.values())


def _learn_read(examples: Sequence[CallExample], base: ValueAt) -> Formula:
    return learn([Sample.of(e.scope, e.call.result) for e in examples], base, reading=True)


def _learn_lookup(rule: ToolRule, examples: Sequence[CallExample]) -> ToolRule:
    learned = _tested(replace(rule, result=_learn_read(examples, RECORD)), examples, least=1)
    if not (learned.doubt or learned.is_fallible):
        return learned
    # The snapshot and the traffic are of different days, so that values differ.
    current = [
        replace(each, scope=each.scope.plus(record=overlaid(each.before, record)))
        for each in examples
        if (record := each.call.record)
    ]
    relearned = _tested(replace(rule, result=_learn_read(current, RECORD)), current, least=1)
    return learned if relearned.doubt and not learned.doubt else relearned


def _learn_write(
    rule: ToolRule, successes: Sequence[CallExample], every: Sequence[CallExample]
) -> ToolRule:
    changed = [e for e in successes if e.after is not MISSING and e.before is not MISSING]
    if changed:
        effect = learn([Sample.of(each.scope, each.after) for each in changed], RECORD)
        wrong = [(got, e.after) for e in changed if (got := effect(e.scope)) != e.after]
        rule = replace(
            rule,
            effect=effect,
            effect_is_exact=len(changed) - len(wrong) >= MIN_ACCURACY * len(changed),
            misjudged=frozenset(
                name
                for got, real in wrong
                if isinstance(got, dict) and isinstance(real, dict)
                for name in got
                if got[name] != real.get(name)
            ),
        )
    if made := [each for each in successes if each.made_record is not MISSING]:
        samples = [Sample.of(e.scope.plus(result=e.call.result), e.made_record) for e in made]
        rule = replace(rule, creation=learn(samples, RESULT))

    results = []
    for each in successes:
        scope = each.scope
        if rule.effect:
            scope = scope.plus(after=rule.effect(scope) if each.after is MISSING else each.after)
        results.append(Sample.of(scope, each.call.result))
    issued: dict[str, list[Any]] = defaultdict(list)
    for each in every:
        for name, value in each.scope.get("fresh", {}).items():
            issued[name].append(value)
    base = AFTER if rule.effect and not successes[0].made else None
    return replace(rule, result=learn(results, base), issued=dict(issued))


def _tested(rule: ToolRule, examples: Sequence[CallExample], least: int | None = None) -> ToolRule:
    """The rule with its doubt. `least` is how many successful calls it must rest on."""
    parts = {part for part in rule.parts() if isinstance(part, ValueAt)}
    successes = [each.call.fields for each in examples if each.call.succeeded]
    fixed = {
        name: values[0]
        for name in rule.arguments
        if ARGS / name not in parts and not any(_names_subject(e, name) for e in examples)
        if (values := [args[name] for args in successes if name in args])
        and all(value == values[0] for value in values)
    }
    rule = replace(rule, fixed=fixed)
    right = 0
    for each in examples:
        answer = rule.refusal(each.scope) or rule.compute(each.scope)
        right += not answer.note and (answer.result, answer.error) == each.call.outcome

    least = least or _examples_needed(rule.result)
    if right < MIN_ACCURACY * len(examples):
        return replace(rule, doubt=f"the best rule fits {right} of {len(examples)} recorded calls")
    if len(successes) < least:
        return replace(rule, doubt="too few recorded calls to test a rule on")
    return replace(rule, doubt="", is_fallible=right < len(examples))


def _examples_needed(read: Formula) -> int:
    """A result that is all found in the state is no accident. A constant one easily is."""
    if read.roots() <= {"args"}:
        return 5
    return 3 if any(isinstance(part, Constant) for part in read.parts()) else 1


def _names_subject(example: CallExample, argument: str) -> bool:
    return bool(example.subject and example.subject.key == str(example.call.fields.get(argument)))
