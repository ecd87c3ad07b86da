"""A calculator's answer. A made-up sum would have the agent quote a wrong total."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tracetwin.replay.twin.calls import Call
from tracetwin_evaluators.values import is_number, key

_LONGEST = 1000
_ENOUGH = 5
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}


def calculated(call: Call, seen: Sequence[Call]) -> float | str | None:
    """What the tool would say, if the real calls that were `seen` show it to be a calculator."""
    if (total := _worked_out(call)) is None:
        return None
    if not seen:
        return total
    for each in seen[:_ENOUGH]:
        right = _worked_out(each)
        if right is not None and each.result in (right, str(right), key(right)):
            return total if is_number(each.result) else str(total)
    return None


def _worked_out(call: Call) -> float | None:
    """The value of a call's only argument, if that is arithmetic."""
    match list(call.fields.values()):
        case [str(text)] if len(text) <= _LONGEST and not text.isdecimal():
            try:
                return round(_value(ast.parse(text.strip(), mode="eval").body), 2)
            except (SyntaxError, ValueError, KeyError, ArithmeticError, RecursionError):
                return None
    return None


def _value(node: Any) -> float:
    match node:
        case ast.Constant(value=int() | float() as number) if is_number(number):
            return float(number)
        case ast.BinOp(left, operation, right):
            return _OPERATORS[type(operation)](_value(left), _value(right))
        case ast.UnaryOp(operation, operand):
            return _OPERATORS[type(operation)](_value(operand))
    raise ValueError("not arithmetic")
