"""Answers questions about the steps before a given one, without rereading them each time.

Each index is built once a conversation and searched by bisection, which is what keeps a rule
that runs on every call linear in the conversation's length.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.pauses import exceeds, silences, spoken_waits
from tracetwin_evaluators.values import identity, leaves

Record = dict[str, Any]
Pauses = tuple[list[int], list[int]]
"""The steps at which a pause was too long, and those at which it may have been."""
_Versions = tuple[list[int], list[Record]]


def steps_of(context: Context, tool: str, successful: bool) -> list[int]:
    return [index for index, call in context.calls(tool) if call.succeeded or not successful]


def steps_by_argument(context: Context, tool: str, successful: bool) -> dict[Hashable, list[int]]:
    found: dict[Hashable, list[int]] = {}
    for index, call in context.calls(tool):
        if call.succeeded or not successful:
            for value in {identity(value) for _, value in leaves(call.args)}:
                found.setdefault(value, []).append(index)
    return found


def steps_by_fields(
    context: Context, tool: str, successful: bool, fields: tuple[str, ...]
) -> dict[Hashable, list[int]]:
    found: dict[Hashable, list[int]] = {}
    for index, call in context.calls(tool):
        if (call.succeeded or not successful) and isinstance(call.args, dict):
            values = tuple(identity(call.args.get(field)) for field in fields)
            found.setdefault(values, []).append(index)
    return found


class Saying:
    """The messages of a speaker that match a pattern. None is searched twice, and few once."""

    def __init__(self, context: Context, role: str, pattern: str) -> None:
        self._messages, self._pattern = context.messages(role), pattern
        self._latest: dict[int, list[int]] = {0: []}
        """By a number of messages: the step of the last of them that matches, if any does."""

    def latest_before(self, step: int) -> list[int]:
        count = asked = bisect_left(self._messages, (step,))
        while count not in self._latest:
            index, said = self._messages[count - 1]
            if says(self._pattern, said.content):
                self._latest[count] = [index]
            else:
                count -= 1
        self._latest |= dict.fromkeys(range(count, asked + 1), self._latest[count])
        return self._latest[asked]


def steps_interrupted(context: Context) -> list[int]:
    return [index for index, said in context.messages("assistant") if said.interrupted]


def long_waits(context: Context, limit: float, stage: str | None) -> Pauses:
    waits = spoken_waits(context)
    # A reply whose spans are lost would look like one that never came.
    return _sorted_out(
        (index, exceeds(wait, limit, stage) if answered or not context.why_incomplete else None)
        for index, wait, answered in waits
    )


def long_silences(context: Context, limit: float) -> Pauses:
    is_whole = not context.why_incomplete
    return _sorted_out(
        (index, exceeds(pause, limit) if is_whole else None) for index, pause in silences(context)
    )


def _sorted_out(pauses: Iterable[tuple[int, bool | None]]) -> Pauses:
    found = list(pauses)
    return [i for i, over in found if over], [i for i, over in found if over is None]


def record_before(context: Context, fields: Record, end: int) -> tuple[int, Record] | None:
    """All that tools had said of the record with these fields, and the step that said it last."""
    names = tuple(sorted(fields))
    versions = context.derived(_records, names).get(tuple(identity(fields[n]) for n in names))
    if versions is None or not (count := bisect_left(versions[0], end)):
        return None
    return versions[0][count - 1], versions[1][count - 1]


def _records(context: Context, names: tuple[str, ...]) -> dict[Hashable, _Versions]:
    found: dict[Hashable, _Versions] = {}
    for index, call in context.calls():
        if not call.succeeded:
            continue
        # A result often leaves out what it was asked for, such as the id or the date.
        asked = call.args if isinstance(call.args, dict) else {}
        own = next((name for name in names if name not in asked), None)
        mentions = list(_objects_with(call.result, own or names[0]))
        if own is None and isinstance(call.result, dict) and names[0] not in call.result:
            mentions.append(call.result)
        for record in mentions:
            values = tuple([identity(record.get(name, asked.get(name))) for name in names])
            steps, records = found.setdefault(values, ([], []))
            steps.append(index)
            records.append(records[-1] | record if records else record)
    return found


def _objects_with(value: Any, name: str) -> Iterator[Record]:
    pending = [value]
    for item in pending:
        if type(item) is list:
            pending += item
        elif type(item) is dict:
            if name in item:
                yield item
            else:
                pending += item.values()
