"""Pairs tool spans with the calls that models asked for, though most carry no call id."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.assembly.steps import answer, ends_the_turn
from tracetwin_connectors.assembly.transcript import TranscriptEntry
from tracetwin_connectors.assembly.tree import ToolRun, TracedTurn
from tracetwin_connectors.assembly.untyped import NAME_SEPARATORS
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import encode, why_missing
from tracetwin_evaluators.conversation import ToolCall

PlacedCall = tuple[TranscriptEntry, ToolCall]

_NEARBY = 50
"""How many calls of its tool, on either side in time, a span is compared with."""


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
    latest: dict[int, tuple[PlacedCall, ToolRun]] = {}
    """By the key of a tool and its arguments, the last run and its call."""
    for execution in executions:
        record = execution.record
        if record.kind == "tool":
            request, args = contents.items[record.input[0]], contents.values[record.input[0]]
            tool = waiting.tool_meant(execution.trace_id, request, args)
            key = contents.keys[record.input[0]]
            call, earlier = latest.get(key) or (None, None)
            if _is_wrapped(execution, contents) or (
                call
                and earlier
                and _is_twin(record, earlier.record, call, request)
                and not waiting.has(execution, tool, key)
            ):
                continue
            if not (
                call and earlier and _resumes(execution, earlier, call, request)
            ) or waiting.has(execution, tool, key):
                call = waiting.take(execution, tool, request.call_id, key)
            else:
                _forget_outcome(call[1], results.get(id(call[1])), contents, is_error)
            if call is None and tool == request.tool and _is_a_call_of_its_own(execution, tool):
                call = _unasked_call(execution, request, contents)
                unasked.append(call[0])
            if call:
                latest[key] = call, execution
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
    _answer_silent_runs(list(latest.values()), executions)
    _date_responses(entries)
    return unasked


def _is_wrapped(run: ToolRun, contents: Contents) -> bool:
    """Whether it is a second layer's span of the run around it."""
    outer = run.place.tool
    is_same = outer and contents.keys[outer.input[0]] == contents.keys[run.record.input[0]]
    return bool(is_same) and not run.place.in_sub_agent


def _is_twin(record: SpanRecord, earlier: SpanRecord, call: PlacedCall, request: Item) -> bool:
    """Whether a second exporter traced the same run."""
    entry, step = call
    if request.call_id and step.call_id and request.call_id != step.call_id:
        return False
    if (record.started_at, record.end) == (earlier.started_at, earlier.end):
        return True
    return record.started_at < earlier.end and bool(entry.exchange or request.call_id)


def _resumes(run: ToolRun, earlier: ToolRun, call: PlacedCall, request: Item) -> bool:
    """Whether a tool is entered again after a pause, which tracers show as an error or nothing."""
    (entry, step), record = call, earlier.record
    if record.finish == "pause":
        return True
    is_one_request = (
        entry.exchange or entry.is_echoed or step.call_id == request.call_id is not None
    )
    is_tried_again = record.error and run.trace_id == earlier.trace_id
    return bool(is_one_request) and not record.output and not is_tried_again


def _forget_outcome(
    step: ToolCall, shown: int | None, contents: Contents, is_error: Callable[[Any], bool]
) -> None:
    step.result, step.error, step.answered = None, None, False
    if shown is not None:
        answer(step, contents.values[shown], contents.items[shown].flagged, is_error)


def _answer_silent_runs(runs: list[tuple[PlacedCall, ToolRun]], every: list[ToolRun]) -> None:
    """A run that shows no result returned none, if it hung up or the agent went on to reply."""
    records_results = any(run.record.output for run in every)
    for (_, step), run in runs:
        record = run.record
        if not step.answered and record.ended_at and not (record.finish or record.gap):
            step.answered = ends_the_turn(step) or (records_results and run.was_replied_to)


def _date_responses(entries: list[TranscriptEntry]) -> None:
    """A model span may last until its tools end, but its response came before they began."""
    first_runs: dict[object, datetime] = {}
    for entry in entries:
        if entry.is_run and entry.exchange and (at := entry.step.started_at) and at < entry.at:
            first_runs[entry.exchange] = min(at, first_runs.get(entry.exchange, at))
    for entry in entries if first_runs else ():
        entry.at = first_runs.get(entry.exchange, entry.at)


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
        words = NAME_SEPARATORS.split(name.lower())
        for clue in (request.call_id, *words):
            if tool := self._clues.get((trace_id, clue)):
                return tool
        # Equal arguments prove little, unless that call still waits and no span has its name.
        tool = self._clues.get((trace_id, encode(args)))
        return tool if tool and self._by_tool[tool] and tool not in self._traced else name

    def has(self, execution: ToolRun, tool: str, key: int) -> bool:
        """Whether a call with these arguments has been asked for, and still awaits its run."""
        calls, at = self._by_tool.get(tool, []), execution.record.started_at
        middle = bisect_left(calls, at, key=lambda call: _asked_at(call[0]))
        return any(
            entry.key == key
            and (
                _asked_at(entry) < at
                or (entry.exchange is None and entry.turn.trace_id == execution.trace_id)
            )
            for entry, _ in calls[max(middle - _NEARBY, 0) : middle + _NEARBY]
        )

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
