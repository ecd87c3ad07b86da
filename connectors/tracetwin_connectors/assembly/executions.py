"""Pairs tool spans with the calls that models asked for, though most carry no call id."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.steps import answer
from tracetwin_connectors.assembly.transcript import Entry
from tracetwin_connectors.assembly.tree import Execution, Turn
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import why_missing
from tracetwin_evaluators.conversation import ToolCall

Call = tuple[Entry, ToolCall]

_NEARBY = 50


def settle_calls(
    entries: list[Entry],
    executions: list[Execution],
    results: dict[int, int],
    contents: Contents,
    is_error: Callable[[Any], bool],
) -> list[Entry]:
    """Give each call its outcome and timing. Returns the calls that no model asked for."""
    calls = [(entry, entry.step) for entry in entries if type(entry.step) is ToolCall]
    for _, step in calls:
        if (number := results.get(id(step))) is not None:
            answer(step, contents.values[number], contents.items[number].flagged, is_error)
    waiting = _Waiting(calls)
    unasked = []
    for execution in executions:
        record = execution.record
        request = contents.items[record.input[0]] if record.kind == "tool" else None
        tool = (request and request.tool) or record.name
        key = contents.keys[record.input[0]] if request else None
        call = waiting.take(execution, tool, request.call_id if request else None, key)
        if call is None and request and _is_a_call_of_its_own(execution, tool, waiting):
            call = _unasked_call(execution, request, contents)
            unasked.append(call[0])
        if call:
            shown = results.get(id(call[1]))
            _run(
                call,
                execution,
                None if shown is None else contents.items[shown],
                contents,
                is_error,
            )
    return unasked


class _Waiting:
    """Calls that no tool span has claimed yet, by tool and in order of time."""

    def __init__(self, calls: list[Call]) -> None:
        self._by_tool: dict[str, list[Call]] = {}
        self.asked: dict[str, set[str]] = {}
        """The tools that models asked for, by trace."""
        for call in sorted(calls, key=lambda call: _asked_at(call[0])):
            self._by_tool.setdefault(call[1].tool, []).append(call)
            self.asked.setdefault(call[0].turn.trace_id, set()).add(call[1].tool)

    def take(
        self, execution: Execution, tool: str, call_id: str | None, key: int | None
    ) -> Call | None:
        record = execution.record
        calls = self._by_tool.get(self.named(execution.trace_id, tool) or tool, [])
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
                fits.append((same_id, same_trace, same_args, index < middle, -abs(wait), -index))
        return calls.pop(-max(fits)[-1]) if fits else None

    def named(self, trace_id: str, span_name: str) -> str | None:
        """The tool that a span's name, such as `tool.find.start` or `mcp__crm__find`, is for."""
        if span_name in self._by_tool:
            return span_name
        name = f".{span_name.lower().replace('__', '.').replace(':', '.').replace(' ', '.')}."
        asked = sorted(self.asked.get(trace_id, ()))
        return next((tool for tool in asked if f".{tool.lower()}." in name), None)


def _asked_at(entry: Entry) -> datetime:
    return entry.exchange.record.started_at if entry.exchange else entry.at


def _is_a_call_of_its_own(execution: Execution, tool: str, waiting: _Waiting) -> bool:
    place = execution.place
    # Frameworks also type as tools the spans that mark a handoff or gather parallel calls.
    if tool == "handoff" or tool.startswith(("handoff to ", "(merged")) or place.in_guardrail:
        return False
    # What a tool calls inside itself is its own business, unless it is a sub-agent.
    if place.tool is not None and not place.in_sub_agent:
        return False
    return waiting.named(execution.trace_id, tool) in (None, tool)


def _unasked_call(execution: Execution, request: Item, contents: Contents) -> Call:
    record = execution.record
    number = record.input[0]
    step = ToolCall(
        tool=request.tool or "",
        args=contents.values[number],
        call_id=request.call_id,
        answered=False,
        agent=record.agent or execution.place.agent,
    )
    turn = Turn(execution.trace_id, record.started_at, record.end)
    return Entry(step, "call", contents.keys[number], record.started_at, turn), step


def _run(
    call: Call,
    execution: Execution,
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
