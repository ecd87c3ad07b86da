"""What held whenever a tool succeeded, and what it said when that did not hold."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.learning.examples import CallExample
from tracetwin.replay.twin.learning.formulas import (
    ARGS,
    MISSING,
    RECORD,
    TABLES,
    Apply,
    Constant,
    Formula,
    Scope,
    ValueAt,
)
from tracetwin.replay.twin.learning.places import Places
from tracetwin.replay.twin.learning.synthesis import Sample, learn
from tracetwin.replay.twin.names import is_distinctive, is_status, nouns
from tracetwin_evaluators.failures import error_text
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import scalars


@dataclass(frozen=True)
class Refusal:
    """How a tool says no."""

    result: Formula
    error: Formula | None
    """None where the result is the error."""

    @classmethod
    def learn(cls, examples: Sequence[CallExample]) -> "Refusal":
        def part(index: int) -> Formula:
            samples = [Sample.of(each.scope, each.call.outcome[index]) for each in examples]
            # Doubling lets one example give a constant: a message is no record's own data.
            return learn(samples * 2)

        is_echo = all(each.call.error == error_text(each.call.result) for each in examples)
        return cls(part(0), None if is_echo else part(1))

    def answer(self, scope: Scope) -> Answer | None:
        result = self.result(scope)
        error = error_text(result) if self.error is None else self.error(scope)
        if result is MISSING or error is MISSING:
            return None
        return Answer(result, "state", error)


@dataclass(frozen=True)
class Guard:
    condition: Formula
    """True or False, or MISSING where what it looks at isn't known."""
    breach: str
    topic: frozenset[str] = frozenset()
    """Words of which an error about it has one, if that can be said."""
    refusal: Refusal | None = None
    is_firm: bool = False
    """It is of the record's status, and held often enough that a breach must be taken to fail."""

    def could_explain(self, error: str) -> bool:
        return not self.topic or bool(self.topic & nouns(error))


def learn_guards(successes: Sequence[CallExample], failures: Sequence[CallExample]) -> list[Guard]:
    alike: dict[str, list[CallExample]] = defaultdict(list)
    for failure in failures:
        alike[re.sub(r"\S*\d\S*", "", failure.call.error_text)].append(failure)
    guards = []
    for guard in _candidates(successes[0]):
        if any(guard.condition(success.scope) is False for success in successes):
            continue
        for wording, group in alike.items():
            outcomes = [guard.condition(failure.scope) for failure in group]
            if False in outcomes and True not in outcomes and guard.could_explain(wording):
                guard = replace(guard, refusal=Refusal.learn(alike.pop(wording)))
                break
        is_of_status = isinstance(guard.condition, Apply) and guard.condition.function is _has
        guards.append(replace(guard, is_firm=is_of_status and len(successes) > 2))
    return sorted(guards, key=lambda guard: guard.refusal is None)


def _candidates(example: CallExample) -> Iterator[Guard]:
    args, record = example.call.fields, example.before
    if isinstance(record, dict):
        after = example.after if isinstance(example.after, dict) else {}
        for field in filter(is_status, record | after):
            expected = (Constant(field), Constant(record.get(field)))
            yield Guard(Apply(_has, (RECORD, *expected)), f"on a record with this {field}")

    lists = [name for name, value in args.items() if isinstance(value, list)]
    for one, other in combinations(lists, 2):
        if nouns(one) & nouns(other):
            lengths = Apply(_same_length, (ARGS / one, ARGS / other))
            yield Guard(lengths, f"with {one} and {other} of different lengths")

    subject = example.subject.key if example.subject else None
    linked = [
        path
        for path, _ in Places(example.scope).all
        if path.steps[0] == "tables" and len(path.steps) == 3
    ]
    for name, value in args.items():
        members = value if isinstance(value, list) else [value]
        if str(value) == subject or not members or not all(map(is_distinctive, members)):
            continue
        for holder in (RECORD, *linked):
            is_own = holder != RECORD and holder.steps[2] == ARGS / name
            if not is_own and (may_name_an_id(name) or example.after is MISSING):
                mention = Apply(_mentions, (holder, ARGS / name))
                if mention(example.scope) is True:
                    yield Guard(
                        mention, f"with a {name} that {_describe(holder)} lacks", nouns(name)
                    )


def _describe(holder: ValueAt) -> str:
    return f"its record of {holder.steps[1]}" if holder.steps[0] == TABLES.name else "the record"


def _has(record: Any, field: str, value: Any) -> bool:
    return isinstance(record, dict) and record.get(field) == value


def _same_length(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other)


def _mentions(holder: Any, value: Any) -> bool:
    return set(scalars(value)) <= set(scalars(holder))
