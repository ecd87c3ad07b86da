"""The small language in which learned rules are written.

A formula computes a JSON value from a scope: the call's `args`, the `record` that it names,
all `tables`, and so on. Where it can't, it gives MISSING.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tracetwin.replay.twin.world import Ref

MISSING: Any = object()


class Scope(dict[str, Any]):
    def __init__(self, values: Mapping[str, Any], subject: Ref | None = None) -> None:
        super().__init__(values)
        self.subject = subject
        self.gaps: list[str] = []
        """The fields that were left out for want of a value."""

    def plus(self, **values: Any) -> "Scope":
        scope = Scope(self | values, self.subject)
        scope.gaps = self.gaps
        return scope


@dataclass(frozen=True)
class Formula:
    """Also stands, by itself, for a value that could not be learned."""

    def __call__(self, scope: Scope) -> Any:
        return MISSING

    def parts(self) -> Iterator["Formula"]:
        """Itself and every formula within it."""
        yield self
        yield from _parts(tuple(vars(self).values()))

    def roots(self) -> set[object]:
        """The names in the scope that it reads."""
        return {part.steps[0] for part in self.parts() if isinstance(part, ValueAt)}


def _parts(value: object) -> Iterator[Formula]:
    if isinstance(value, Formula):
        yield from value.parts()
    elif isinstance(value, tuple):
        for member in value:
            yield from _parts(member)


UNKNOWN = Formula()


@dataclass(frozen=True)
class Constant(Formula):
    value: Any

    def __call__(self, scope: Scope) -> Any:
        return self.value


@dataclass(frozen=True)
class ValueAt(Formula):
    """A place in the scope. A step may itself be a path, as in `record.dates[args.date]`."""

    steps: tuple["str | int | ValueAt", ...]

    def __call__(self, scope: Scope) -> Any:
        value: Any = scope
        for step in self.steps:
            if isinstance(step, ValueAt):
                step = str(step(scope))
            if isinstance(step, int):
                value = value[step] if isinstance(value, list) and value else MISSING
            elif isinstance(value, dict | Mapping):
                value = value.get(step, MISSING)
            else:
                return MISSING
        return value

    def __truediv__(self, step: "str | int | ValueAt") -> "ValueAt":
        return ValueAt((*self.steps, step))

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.steps) if isinstance(step, str))


ARGS, RECORD, ITEM, TABLES = (
    ValueAt(("args",)),
    ValueAt(("record",)),
    ValueAt(("item",)),
    ValueAt(("tables",)),
)
AFTER, RESULT, ROWS = ValueAt(("after",)), ValueAt(("result",)), ValueAt(("rows",))
FRESH = ValueAt(("fresh",))

Slot = str | ValueAt


def key_of(slot: Slot, scope: Scope) -> str:
    return slot if isinstance(slot, str) else str(slot(scope))


@dataclass(frozen=True)
class ObjectOf(Formula):
    """An object: a copy of `base`, if there is one, with fields set and dropped."""

    base: ValueAt | None
    fields: tuple[tuple[Slot, Formula], ...]
    dropped: tuple[Slot, ...] = ()
    optional: frozenset[Slot] = frozenset()
    """Fields that rightly have no value at times, as when an argument is left out."""
    defaults: frozenset[Slot] = frozenset()
    """Fields that are set only where `base` lacks them."""

    def __call__(self, scope: Scope) -> Any:
        base = self.base(scope) if self.base else {}
        if not isinstance(base, dict):
            return MISSING
        dropped = {key_of(slot, scope) for slot in self.dropped}
        built = {key: value for key, value in base.items() if key not in dropped}
        for slot, expression in self.fields:
            key = key_of(slot, scope)
            if slot in self.defaults and key in base:
                continue
            if (value := expression(scope)) is not MISSING:
                built[key] = value
            elif slot not in self.optional:
                built.pop(key, None)
                scope.gaps.append(key)
        return built


@dataclass(frozen=True)
class Each(Formula):
    """A list with one value for each `item` of another."""

    source: ValueAt
    element: Formula

    def __call__(self, scope: Scope) -> Any:
        items = self.source(scope)
        if not isinstance(items, list):
            return MISSING
        values = [self.element(scope.plus(item=item)) for item in items]
        return MISSING if any(value is MISSING for value in values) else values


@dataclass(frozen=True)
class Apply(Formula):
    function: Callable[..., Any]
    operands: tuple[Formula, ...]

    def __call__(self, scope: Scope) -> Any:
        values = [operand(scope) for operand in self.operands]
        if any(value is MISSING for value in values):
            return MISSING
        try:
            return self.function(*values)
        except (TypeError, OverflowError):
            return MISSING


def listed(*values: Any) -> list[Any]:
    return list(values)


def text(*values: Any) -> str:
    return "".join(map(str, values))


def without(values: list[Any], unwanted: Any) -> list[Any]:
    return [v for v in values if unwanted not in (v.values() if isinstance(v, dict) else [v])]


# Rounding hides the noise of binary fractions, which a real backend does not show.
def plus(left: float, right: float) -> float:
    return round(left + right, 9)


def minus(left: float, right: float) -> float:
    return round(left - right, 9)


def times(left: float, right: float) -> float:
    return round((left + 0) * (right + 0), 9)  # Adding refuses text, which * would repeat.
