"""Pairs tool spans with the calls that models asked for, though most carry no call id."""

import re
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.steps import answer
from tracetwin_connectors.assembly.transcript import TranscriptEntry
from tracetwin_connectors.assembly.tree import ToolRun, TracedTurn
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import encode, why_missing
from tracetwin_evaluators.conversation import ToolCall

PlacedCall = tuple[TranscriptEntry, ToolCall]

_NEARBY = 50
"""How many calls of its tool, on either side in time, a span is compared with."""
_SEPARATORS = re.compile(r"[.: /]|__")


def settle_calls(
    entries: list[TranscriptEntry],
    executions: list[ToolRun],
    results: dict[int, int],
    contents: Contents,
    is_error: Callable[[Any], bool],
) -> list[TranscriptEntry]:
    """Give each call its outcome and timing. Returns the calls that no model asked for."""
    calls = [(entry, entry.step) for entry in entries if type(entry.step) is ToolCall]
    for _, step in calls:
        if (number := results.get(id(step))) is not None:
            answer(step, contents.values[number], contents.items[number].flagged, is_error)
    waiting = _Waiting(
        calls, {contents.items[n].tool for e in executions for n in e.record.input[:1]}
    )
    unasked = []
    for execution in executions:
        record = execution.record
        if record.kind == "tool":
            request, args = contents.items[record.input[0]], contents.values[record.input[0]]
            tool = waiting.tool_meant(execution.trace_id, request, args)
            call = waiting.take(execution, tool, request.call_id, contents.keys[record.input[0]])
            if call is None and tool == request.tool and _is_a_call_of_its_own(execution, tool):
                call = _unasked_call(execution, request, contents)
                unasked.append(call[0])
        else:
            call = waiting.take(execution, record.name, None, None)
        if call:
            shown = results.get(id(call[1]))
            _apply_execution(
                call,
                execution,
                None if shown is None else contents.items[shown],
                contents,
                is_error,
            )
    return unasked


class _Waiting:
    """Calls that no tool span has claimed yet, by tool and in order of time."""

    def __init__(self, calls: list[PlacedCall], traced: set[str | None]) -> None:
        self._traced = traced
        self._by_tool: dict[str, list[PlacedCall]] = {}
        self._clues: dict[tuple[str, object], str] = {}
        """By trace, the tool that was asked for with a call id, some arguments or a name."""
        for entry, step in sorted(calls, key=lambda call: _asked_at(call[0])):
            self._by_tool.setdefault(step.tool, []).append((entry, step))
            for clue in (step.call_id, step.args and encode(step.args), step.tool.lower()):
                if clue:
                    self._clues[entry.turn.trace_id, clue] = step.tool

    def tool_meant(self, trace_id: str, request: Item, args: Any) -> str:
        """A span may bear its function's name, or one such as `tool.find.start`."""
        name = request.tool or ""
        if name in self._by_tool:
            return name
        words = _SEPARATORS.split(name.lower())
        for clue in (request.call_id, *words):
            if tool := self._clues.get((trace_id, clue)):
                return tool
        # Equal arguments prove little, unless that call still waits and no span has its name.
        tool = self._clues.get((trace_id, encode(args)))
        return tool if tool and self._by_tool[tool] and tool not in self._traced else name

    def take(
        self, execution: ToolRun, tool: str, call_id: str | None, key: int | None
    ) -> PlacedCall | None:
        record = execution.record
        calls = self._by_tool.get(tool, [])
        # A tool that starts in the same instant as a model call belongs to an earlier response.
        middle = bisect_left(calls, record.started_at, key=lambda call: _asked_at(call[0]))
        fits = []
        for index in range(max(middle - _NEARBY, 0), min(middle + _NEARBY, len(calls))):
            entry, step = calls[index]
            same_id = call_id is not None and call_id == step.call_id
            same_trace = entry.turn.trace_id == execution.trace_id
            same_args = entry.key == key
            wait = record.started_at - _asked_at(entry)
            if same_id or same_args:
                may_be = True
            elif same_trace:  # A call that is known only from a history has no true time.
                may_be = wait >= timedelta(0) or entry.exchange is None
            else:
                may_be = index < middle and not step.answered
            if may_be:
                # The strongest evidence comes first.
                fits.append((same_id, same_trace, same_args, index < middle, -abs(wait), -index))
        return calls.pop(-max(fits)[-1]) if fits else None


def _asked_at(entry: TranscriptEntry) -> datetime:
    return entry.exchange.record.started_at if entry.exchange else entry.at


def _is_a_call_of_its_own(execution: ToolRun, tool: str) -> bool:
    place = execution.place
    # Frameworks also type as tools the spans that mark a handoff or gather parallel calls.
    if tool == "handoff" or tool.startswith(("handoff to ", "(merged")) or place.in_guardrail:
        return False
    # What a tool calls inside itself is its own business, unless it is a sub-agent.
    return place.tool is None or place.in_sub_agent


def _unasked_call(execution: ToolRun, request: Item, contents: Contents) -> PlacedCall:
    record = execution.record
    number = record.input[0]
    step = ToolCall(
        tool=request.tool or "",
        args=contents.values[number],
        call_id=request.call_id,
        answered=False,
        agent=record.agent or execution.place.agent,
    )
    turn = TracedTurn(execution.trace_id, record.started_at, record.end)
    return TranscriptEntry(step, "call", contents.keys[number], record.started_at, turn), step


def _apply_execution(
    call: PlacedCall,
    execution: ToolRun,
    shown: Item | None,
    contents: Contents,
    is_error: Callable[[Any], bool],
) -> None:
    (entry, step), record = call, execution.record
    entry.is_run = True
    step.started_at, step.seconds, step.span_id = record.started_at, record.seconds, record.id
    output = record.output[0] if record.output and record.kind == "tool" else None
    if output is not None and step.answered and why_missing(contents.values[output]):
        output = None
    # A result that was paired with its call by order alone is weaker evidence than the span.
    was_flagged = bool(step.error and shown and (shown.flagged or shown.call_id))
    failure = record.error or was_flagged or (output is not None and contents.items[output].flagged)
    if output is not None and not (failure and step.answered):
        answer(step, contents.values[output], failure, is_error)
    elif step.answered or record.error:
        # Of a failure, what the model was told is the result.
        answer(step, step.result, failure, is_error)
    elif record.kind == "tool" and record.ended_at and not record.gap:
        answer(step, None, False, is_error)
