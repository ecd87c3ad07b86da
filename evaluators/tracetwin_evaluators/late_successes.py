"""Writes that timed out, and that a later look-up shows to have gone through."""

from collections.abc import Iterator
from typing import Any

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.failures import may_have_landed
from tracetwin_evaluators.values import decoded, is_scalar, key, same

_MOST_CALLS_LATER = 5


def late_successes(context: Context) -> dict[int, int]:
    """For the step of each such write, that of the look-up. Get it with `context.derived`."""
    calls, effect = context.whole.calls(), context.tools.effect
    lost = [
        position
        for position, (_, call) in enumerate(calls)
        if call.error and may_have_landed(call.error) and effect(call.tool) != "read"
    ]
    first_shown: dict[str, int] = {}
    for step, call in calls if lost else ():
        for record in _records(decoded(call.result)):
            first_shown.setdefault(key(record), step)
    found: dict[int, int] = {}
    for position in lost:
        step, write = calls[position]
        for later, read in calls[position + 1 : position + 1 + _MOST_CALLS_LATER]:
            if effect(read.tool) == "write":
                break  # Whatever shows from here on may be its work.
            new = (each for each in _records(decoded(read.result)) if first_shown[key(each)] > step)
            if read.succeeded and any(_is_made_by(write, record, read) for record in new):
                found.setdefault(step, later)
    return found


def _is_made_by(write: ToolCall, record: dict[str, Any], read: ToolCall) -> bool:
    """Whether it agrees with the write, and in more than what the look-up asked for."""
    if not (isinstance(write.args, dict) and isinstance(read.args, dict)):
        return False
    shown = read.args | record
    shared = write.args.keys() & shown.keys()
    return bool(shared - read.args.keys()) and all(same(write.args[n], shown[n]) for n in shared)


def _records(value: Any) -> Iterator[dict[str, Any]]:
    """The objects at any depth, each with only its own plain fields."""
    if isinstance(value, dict):
        yield {name: item for name, item in value.items() if is_scalar(item)}
    for item in value.values() if isinstance(value, dict) else value if type(value) is list else ():
        yield from _records(item)
