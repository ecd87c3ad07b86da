"""Compares arguments with what a check expects of them, and says where they differ."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

from msgspec import UNSET, Struct
from msgspec.json import encode
from pydantic import AfterValidator

from tracetwin_evaluators import paths
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.finding import Finding, failed, safe_name, skipped
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.patterns import compile_pattern, search
from tracetwin_evaluators.secret_tokens import is_token
from tracetwin_evaluators.values import decoded, is_mask, is_number, key, same, shown

# What each operator takes, in words and as a test.
_OPERATORS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "$pattern": ("a pattern", lambda given: isinstance(given, str) and compile_pattern(given)),
    "$near": ("a number", is_number),
    "$within": ("a number of 0 or more", lambda given: is_number(given) and given >= 0),
    "$one_of": ("a list", lambda given: isinstance(given, list)),
    "$any_order": ("a list", lambda given: isinstance(given, list)),
    "$includes": ("a list", lambda given: isinstance(given, list)),
    "$present": ("true or false", lambda given: isinstance(given, bool)),
}
_ROUNDING = 1e-9


class Mismatch(Struct):
    expected: Any
    actual: Any
    path: str = ""

    def under(self, name: str) -> "Mismatch":
        self.path = name + ("." if self.path[:1] not in ("", "[") else "") + self.path
        return self

    @property
    def _kind(self) -> str:
        """The difference by the name of its argument alone, for a signature."""
        if not self.path:
            return "wrong arguments"
        name = safe_name(self.path.partition(".")[0].partition("[")[0])
        if self.expected is UNSET:
            return f"unexpected argument in {name}"
        return f"{'missing' if self.actual is UNSET else 'wrong'} {name}"

    @property
    def _is_compared_with_a_value(self) -> bool:
        return self.expected is not UNSET and not is_token(self.expected)

    def finding(self, context: Context, step: int, tool: str) -> Finding:
        if is_mask(self.actual) or (is_token(self.actual) and self._is_compared_with_a_value):
            return skipped(f"{tool}: {self.path or 'the arguments'} was masked")
        # A gap in the trace may be why a value is missing, but not why it is another value.
        report = context.absent if self.actual is UNSET or not self.path else failed
        return report(f"{tool}: {self}", step, f"{safe_name(tool)}: {self._kind}")

    def __str__(self) -> str:
        subject = self.path or "the arguments"
        if self.expected is UNSET:
            return f"{subject} is {shown(self.actual)}, and was not expected"
        found = "missing" if self.actual is UNSET else shown(self.actual)
        return f"{subject} {'is' if self.path else 'are'} {found}, expected {shown(self.expected)}"


def mismatch(expected: Any, actual: Any, exact: bool = False) -> Mismatch | None:
    """The first difference. Unless `exact`, objects may hold more, and a key may be a path."""
    if type(expected) is str:
        if expected == actual:
            return None
        if "{" not in expected and "[" not in expected:
            return Mismatch(expected, actual)
        # JSON in text is one value, so nothing in it is an operator, a path or optional.
        return (
            None if actual is not UNSET and same(expected, actual) else Mismatch(expected, actual)
        )
    if isinstance(expected, dict):
        if expected and next(iter(expected)) in _OPERATORS:
            return None if _satisfies(expected, actual, exact) else Mismatch(expected, actual)
        # Python's own comparison is far quicker, but takes true for 1; the JSON tells them apart.
        if expected == actual and encode(expected) == encode(actual):
            return None
        return _object_mismatch(expected, decoded(actual), exact)
    if isinstance(expected, list):
        actual = decoded(actual)
        if not isinstance(actual, list) or len(actual) != len(expected):
            return Mismatch(expected, actual)
        for index, item in enumerate(expected):
            if found := mismatch(item, actual[index], exact):
                return found.under(f"[{index}]")
        return None
    if expected == actual and isinstance(expected, bool) == isinstance(actual, bool):
        return None
    return Mismatch(expected, actual)


def _object_mismatch(expected: dict[str, Any], actual: Any, exact: bool) -> Mismatch | None:
    if not isinstance(actual, dict):
        return Mismatch(expected, actual)
    for name, wanted in expected.items():
        if name in actual:
            if type(wanted) is str and wanted == actual[name]:
                continue
            values = [actual[name]]
        else:
            values = [] if exact else paths.find(actual, name)
        for value in values or [UNSET]:
            if found := mismatch(wanted, value, exact):
                return found.under(name)
    if exact:
        for name in actual:
            if name not in expected:
                return Mismatch(UNSET, actual[name], name)
    return None


def _satisfies(operators: dict[str, Any], actual: Any, exact: bool) -> bool:
    if actual is UNSET or operators.get("$present") is False:
        return actual is UNSET and operators.get("$present") is False
    for name, given in operators.items():
        if name == "$pattern":
            text = actual if isinstance(actual, str) else key(actual)
            holds = actual is not None and search(given, text) is not None
        elif name == "$near":
            holds = is_number(actual) and abs(actual - given) <= operators["$within"] + _ROUNDING
        elif name == "$one_of":
            holds = any(mismatch(option, actual, exact) is None for option in given)
        elif name in ("$any_order", "$includes"):
            holds = _holds_items(given, decoded(actual), exact, name == "$includes")
        else:
            holds = True
        if not holds:
            return False
    return True


def _holds_items(wanted: list[Any], items: Any, exact: bool, allow_more: bool) -> bool:
    if not isinstance(items, list) or not (allow_more or len(items) == len(wanted)):
        return False
    pairs = pair_up(wanted, items, lambda want, item: mismatch(want, item, exact) is None)
    return len(pairs) == len(wanted)


def pair_up(
    wanted: Sequence[Any], offered: Sequence[Any], fits: Callable[[Any, Any], bool]
) -> dict[int, int]:
    """As many pairs as can be made, as {index in `offered`: index in `wanted`}.

    Taking the first fit isn't enough: a loose expectation could use up the only item that a
    stricter one accepts. So one that finds nothing free asks the others to move.
    """
    taken: dict[int, int] = {}
    free = deque(range(len(offered)))
    for newcomer in range(len(wanted)):
        # For each expectation asked to move: the item that it would give up, and to whom.
        asked: dict[int, tuple[int, int] | None] = {newcomer: None}
        waiting = [newcomer]
        for seeker in waiting:
            if (item := _first_fit(wanted[seeker], offered, free, fits)) is not None:
                free.remove(item)
                taken[item] = seeker
                while move := asked[seeker]:
                    item, seeker = move
                    taken[item] = seeker
                break
            for at, holder in taken.items() if free else ():
                if holder not in asked and fits(wanted[seeker], offered[at]):
                    asked[holder] = (at, seeker)
                    waiting.append(holder)
    return taken


def _first_fit(
    wanted: Any, offered: Sequence[Any], free: Iterable[int], fits: Callable[[Any, Any], bool]
) -> int | None:
    for at in free:
        if fits(wanted, offered[at]):
            return at
    return None


def _validated(expected: Any) -> Any:
    if isinstance(expected, list | tuple):
        return [_validated(item) for item in expected]
    if not isinstance(expected, dict):
        if expected is None or isinstance(expected, str | int | float):
            return expected
        raise ValueError(f"{expected!r} is not a JSON value")
    if any(str(name).startswith("$") for name in expected):
        for name, given in expected.items():
            if name not in _OPERATORS:
                raise ValueError(f'unknown operator "{name}"; {suggest(name, _OPERATORS)}')
            if not _OPERATORS[name][1](given):
                raise ValueError(f"{name} takes {_OPERATORS[name][0]}")
        if ("$near" in expected) != ("$within" in expected):
            raise ValueError("$near and $within go together")
    return {str(name): _validated(item) for name, item in expected.items()}


ExpectedArguments = Annotated[dict[str, Any], AfterValidator(_validated)]
