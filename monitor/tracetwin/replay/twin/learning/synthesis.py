"""Finds the expression that best explains the values seen in some samples."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tracetwin.replay.twin.learning import formulas as ex
from tracetwin.replay.twin.learning.formulas import (
    ARGS,
    ITEM,
    MISSING,
    UNKNOWN,
    Apply,
    Constant,
    Each,
    Formula,
    ObjectOf,
    Scope,
    Slot,
    ValueAt,
    key_of,
)
from tracetwin.replay.twin.learning.places import Places
from tracetwin.replay.twin.names import is_distinctive, is_status, words
from tracetwin_evaluators.values import is_scalar

_MAJORITY = 0.6
"""The share of samples that a part of a rule must explain to be kept as the best effort."""
_PROBES = 3
_MAX_FIELDS = 80
_MAX_SAMPLES = 120
_MAX_NUMBERS = 20


@dataclass
class Sample:
    scope: Scope
    target: Any
    places: Places

    @classmethod
    def of(cls, scope: Scope, target: Any) -> "Sample":
        return cls(scope, target, Places(scope))

    def with_target(self, target: Any) -> "Sample":
        return Sample(self.scope, target, self.places)


def learn(
    samples: Sequence[Sample], base: ValueAt | None = None, name: str = "", reading: bool = False
) -> Formula:
    """`base` is where the value was before, or most likely comes from; `name` is its field.

    `reading` is for the result of a read, whose own fields never replace those of the record.
    """
    present = [sample for sample in samples if sample.target is not MISSING]
    if not present:
        return UNKNOWN

    def hits(expression: Formula) -> int:
        return sum(_explains(expression, sample, base) for sample in samples)

    simple = max(_simple(present, base, name), key=hits, default=UNKNOWN)
    score = hits(simple)
    if score == len(samples):
        return simple
    if score <= len(samples) * _MAJORITY:
        simple, score = UNKNOWN, 0
    built: Iterable[Formula] = ()
    if _is_majority(present, objects := [s for s in present if isinstance(s.target, dict)]):
        built = [_object(objects, base, reading)]
    elif _is_majority(present, lists := [s for s in present if isinstance(s.target, list)]):
        built = _lists(lists, base, name, reading)
    best = max(built, key=hits, default=simple)
    return best if simple is UNKNOWN or hits(best) > score else simple


def _is_majority(samples: Sequence[Sample], some: Sequence[Sample]) -> bool:
    return len(some) > len(samples) * _MAJORITY


def _explains(expression: Formula, sample: Sample, base: ValueAt | None) -> bool:
    value = expression(sample.scope)
    if value is MISSING and base:
        value = base(sample.scope)
    return bool(value == sample.target)


def _probes(samples: Sequence[Sample]) -> list[Sample]:
    """A few samples with different values, from which candidates are drawn."""
    probes: list[Sample] = []
    for sample in samples:
        if len(probes) < _PROBES and all(sample.target != probe.target for probe in probes):
            probes.append(sample)
    return probes


def _simple(samples: Sequence[Sample], base: ValueAt | None, name: str) -> Iterator[Formula]:
    """Candidates that don't take the value apart, likeliest first, since the first tie wins."""
    probes = _probes(samples)
    found = [path for s in probes for path, value in s.places.all if _same(value, s.target)]
    if len(samples) > 1 and len(probes) == 1:  # A time that never changes is not the time.
        found = [path for path in found if path.steps[0] != "now"]
    paths = sorted(dict.fromkeys(found), key=lambda path: _remoteness(path, name))
    named = [path for path in paths if path.steps[0] == "fresh" or _shares_a_word(path, name)]
    yield from (path for path in named if path == ARGS / name)
    if base:
        yield base
    yield from named
    # One sample of a short, common value can match anything.
    telling = len(probes) > 1 or is_distinctive(probes[0].target)
    if telling or (isinstance(probes[0].target, dict | list) and probes[0].target):
        yield from paths
    for probe in probes:
        if isinstance(probe.target, str):
            yield from _texts(probe)
    for probe in probes:
        if _may_be_constant(probe.target, name, len(samples)):
            yield Constant(probe.target)
    for probe in probes:
        yield from (e for e in _computed(probe, base) if e(probe.scope) == probe.target)


def _same(value: Any, target: Any) -> bool:
    return bool(value == target) and isinstance(value, bool) == isinstance(target, bool)


def _shares_a_word(path: ValueAt, name: str) -> bool:
    return bool(set(words(path.name)) & set(words(name)))


def _remoteness(path: ValueAt, name: str) -> tuple[bool, bool, int]:
    return (path.steps[0] != "item", words(path.name) != words(name), len(path.steps))


def _may_be_constant(value: Any, name: str, samples: int) -> bool:
    if isinstance(value, dict | list):
        return not value
    if samples > 1 or value is None or isinstance(value, bool):
        return True
    return isinstance(value, str) and (is_status(name) or not re.search(r"[\dA-Z]", value[1:]))


def _texts(probe: Sample) -> Iterator[Formula]:
    """The text as a template, with all the arguments that it quotes and with the longer ones."""
    quoted = {
        value: paths[0]
        for value, paths in probe.places.keys.items()
        if value and value in probe.target
    }
    for values in (list(quoted), list(filter(is_distinctive, quoted))):
        choices = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
        pieces = re.split(rf"(?<!\w)({choices})(?!\w)", probe.target) if values else []
        if len(pieces) > 1:
            parts = (quoted[p] if index % 2 else Constant(p) for index, p in enumerate(pieces))
            yield Apply(ex.text, tuple(parts))


def _computed(probe: Sample, base: ValueAt | None) -> Iterator[Formula]:
    near = [(path, value) for path, value in probe.places.all if path.steps[0] != "tables"]
    lists = [path for path, value in near if isinstance(value, list)]
    if isinstance(probe.target, list):
        yield from (Apply(sorted, (path,)) for path in lists)
        if base:
            for paths in probe.places.keys.values():
                yield Apply(ex.without, (base, paths[0]))
    elif is_scalar(probe.target) and not isinstance(probe.target, str):
        numbers = [path for path, value in near if isinstance(value, int | float)]
        numbers = [*([base] if base else []), *numbers[:_MAX_NUMBERS]]
        yield from (Apply(operator.neg, (path,)) for path in numbers)
        yield from (Apply(len, (path,)) for path in lists)
        for given in (path for path in numbers if path.steps[0] == "args"):
            for function in (ex.plus, ex.minus, ex.times):
                yield from (Apply(function, (path, given)) for path in numbers)
        if base:
            yield from (Apply(step, (base, Constant(1))) for step in (ex.plus, ex.minus))


def _object(samples: Sequence[Sample], hint: ValueAt | None, reading: bool) -> Formula:
    hinted = (hint(sample.scope) if hint else None for sample in samples)
    olds = [old if isinstance(old, dict) else {} for old in hinted]
    pairs = list(zip(samples, olds, strict=True))
    kept = [s for s, old in pairs if old and 2 * len(old.keys() & s.target.keys()) >= len(old)]
    base = hint if _is_majority(samples, kept) else None

    def slot(key: str, sample: Sample) -> Slot:
        varies = not all(key in other.target for other in samples)
        sources = sample.places.keys.get(key)
        return sources[0] if sources and (base or varies or is_distinctive(key)) else key

    slots: dict[Slot, None] = {}
    dropped: Counter[Slot] = Counter()
    for sample, old in pairs:
        given = ARGS(sample.scope)
        for key, value in sample.target.items():
            if not base or old.get(key, MISSING) != value:
                slots[slot(key, sample)] = None
            elif key in given or (isinstance(value, dict) and value.keys() & given.keys()):
                slots[key] = None  # It may have been set to the value that it had.
        dropped.update(slot(key, sample) for key in old if base and key not in sample.target)
    if len(slots) > _MAX_FIELDS:
        return UNKNOWN

    fields: list[tuple[Slot, Formula]] = []
    optional, defaults = set(), set()
    for field in slots:
        values = [s.with_target(s.target.get(key_of(field, s.scope), MISSING)) for s in samples]
        was = hint / field if hint else None
        expression = learn(values, was, field if isinstance(field, str) else "", reading)
        if base and expression == was and not isinstance(field, ValueAt):
            continue
        fields.append((field, expression))
        if UNKNOWN not in expression.parts() and any(
            expression(value.scope) is MISSING and _explains(UNKNOWN, value, was if base else None)
            for value in values
        ):
            optional.add(field)
        if (
            (reading or expression == Constant(None))
            and base
            and not any(field in old for old in olds)
        ):
            defaults.add(field)
    gone = [
        field
        for field, count in dropped.items()
        if count > _MAJORITY * sum(key_of(field, s.scope) in old for s, old in pairs)
    ]
    if base == ITEM and all(old.keys() <= dict(fields).keys() for old in olds):
        base = None  # Nothing of it is left.
    return ObjectOf(base, tuple(fields), tuple(gone), frozenset(optional), frozenset(defaults))


def _lists(
    samples: Sequence[Sample], base: ValueAt | None, name: str, reading: bool
) -> Iterator[Formula]:
    if base:
        additions = [
            sample.with_target(sample.target[len(old) :])
            for sample in samples
            if isinstance(old := base(sample.scope), list) and sample.target[: len(old)] == old
        ]
        if _is_majority(samples, additions):
            added = learn(additions, None, name, reading)
            # Half an entry would be worse than none.
            yield UNKNOWN if UNKNOWN in added.parts() else Apply(operator.add, (base, added))
            return

    filled = [sample for sample in samples if sample.target]
    sources = dict.fromkeys(
        path
        for probe in _probes(filled)
        for path, value in probe.places.all
        if isinstance(value, list) and len(value) == len(probe.target) and len(path.steps) <= 2
    )
    for source in sorted(sources, key=lambda path: not _shares_a_word(path, name))[:_PROBES]:
        aligned = [s for s in filled if _length(source(s.scope)) == len(s.target)]
        if _is_majority(filled, aligned):
            elements = [
                Sample.of(sample.scope.plus(item=item), value)
                for sample in aligned
                for item, value in zip(source(sample.scope), sample.target, strict=True)
            ]
            element = learn(elements[:_MAX_SAMPLES], ITEM, name, reading)
            if "item" in element.roots():
                yield Each(source, element)

    length = Counter(len(sample.target) for sample in samples).most_common(1)[0][0]
    if length <= _PROBES and _is_majority(
        samples, alike := [s for s in samples if len(s.target) == length]
    ):
        members = ([s.with_target(s.target[index]) for s in alike] for index in range(length))
        yield Apply(ex.listed, tuple(learn(member, None, name, reading) for member in members))


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, list) else None
