"""Pairs tool spans with the calls that models asked for, though most carry no call id."""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.assembly.transcript import Transcript, TranscriptEntry
from tracetwin_connectors.assembly.tree import ToolRun, TracedTurn
from tracetwin_connectors.assembly.untyped import NAME_SEPARATORS
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import encode
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.failures import is_provisional

PlacedCall = tuple[TranscriptEntry, ToolCall]

_NEARBY = 50
"""How many calls of its tool, on either side in time, a span is compared with."""


def pair_runs(
    entries: list[TranscriptEntry], runs: list[ToolRun], transcript: Transcript
) -> tuple[dict[TranscriptEntry, ToolRun], list[TranscriptEntry]]:
    """The run that has each call's outcome; and the calls that no model was seen to ask for."""
    contents = transcript.contents
    calls = [(entry, entry.step) for entry in entries if type(entry.step) is ToolCall]
    traced = {contents.items[n].tool for run in runs for n in run.record.input[:1]}
    waiting = _Waiting(calls, traced, transcript.results)
    paired: dict[TranscriptEntry, ToolRun] = {}
    unasked = []
    latest: dict[int, PlacedCall] = {}
    """By the key of a tool and its arguments."""
    for run in runs:
        record = run.record
        if record.kind != "tool":
            if call := waiting.take(run, record.name, None, None):
                paired[call[0]] = run
            continue
        number = record.input[0]
        request, key = contents.items[number], contents.keys[number]
        tool = waiting.tool_meant(run.trace_id, request, contents.values[number])
        if call := latest.get(key):
            earlier = paired[call[0]]
            ids = {contents.items[earlier.record.input[0]].call_id, request.call_id}
            # Unless something shows how often the tool was asked for, each run is a call.
            is_one_request = ids != {None} and len(ids) == 1
            is_one_request |= None in ids and bool(call[0].exchange or call[0].is_echoed)
            is_twin = _is_twin(earlier.record, record, is_one_request)
            is_same = is_twin or _resumes(earlier, run, is_one_request, contents)
            is_proved = is_twin and None not in ids and len(ids) == 1
            if is_proved or (is_same and not waiting.has(run, tool, key, surely=is_twin)):
                if not (is_twin and (earlier.record.output or earlier.record.error)):
                    paired[call[0]] = run
                continue
        call = waiting.take(run, tool, request.call_id, key)
        if call is None and tool == request.tool and _is_a_call_of_its_own(run, tool):
            call = _unasked_call(run, request, contents)
            unasked.append(call[0])
        if call:
            latest[key], paired[call[0]] = call, run
    return paired, unasked


def _is_twin(earlier: SpanRecord, record: SpanRecord, is_one_request: bool) -> bool:
    """Whether a second exporter traced the same run."""
    if (record.started_at, record.end) == (earlier.started_at, earlier.end):
        return is_one_request or record.end > record.started_at
    return is_one_request and record.started_at < earlier.end


def _resumes(earlier: ToolRun, run: ToolRun, is_one_request: bool, contents: Contents) -> bool:
    """Whether a tool is entered again after a pause, which tracers show as an error or nothing."""
    record = earlier.record
    if record.finish == "pause":
        return True
    is_tried_again = record.error and run.trace_id == earlier.trace_id
    is_open = all(is_provisional(contents.values[number]) for number in record.output)
    return is_one_request and is_open and not is_tried_again


class _Waiting:
    """Calls that no tool span has claimed yet, by tool and in order of time."""

    def __init__(
        self, calls: list[PlacedCall], traced: set[str | None], results: dict[int, int]
    ) -> None:
        self._traced, self._results = traced, results
        self._by_tool: dict[str, list[PlacedCall]] = {}
        self._calls = sorted(calls, key=lambda call: _asked_at(call[0]))
        for call in self._calls:
            self._by_tool.setdefault(call[1].tool, []).append(call)

    @cached_property
    def _clues(self) -> dict[tuple[str, object], str]:
        """By trace, the tool that was asked for with a call id, some arguments or a name."""
        return {
            (entry.turn.trace_id, clue): step.tool
            for entry, step in self._calls
            for clue in (step.call_id, step.args and encode(step.args), step.tool.lower())
            if clue
        }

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

    def has(self, execution: ToolRun, tool: str, key: int, surely: bool) -> bool:
        """Whether a call with these arguments has been asked for, and still awaits its run.

        One that is known only from a later history may have been.
        """
        calls, at = self._by_tool.get(tool, []), execution.record.started_at
        middle = bisect_left(calls, at, key=lambda call: _asked_at(call[0]))
        return any(
            entry.key == key
            and (
                _asked_at(entry) < at
                or (
                    not surely
                    and entry.exchange is None
                    and entry.turn.trace_id == execution.trace_id
                )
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
                may_be = index < middle and id(step) not in self._results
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
