"""What the spans show, and yet is no step of the conversation."""

from itertools import pairwise

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.assembly.transcript import TranscriptEntry
from tracetwin_connectors.values import unpacked
from tracetwin_evaluators.conversation import Message, ToolCall


def without_copies(traces: dict[str, list[SpanRecord]]) -> dict[str, list[SpanRecord]]:
    """Two exporters may each give the same spans a trace, with ids of their own."""
    if len({records[0].started_at for records in traces.values()}) == len(traces):
        return traces
    first: dict[object, str] = {}
    for id, records in traces.items():
        spans = frozenset((r.name, r.started_at, r.ended_at, r.input, r.output) for r in records)
        first.setdefault(spans, id)
    return {id: traces[id] for id in first.values()}


def without_dropped(entries: list[TranscriptEntry]) -> list[TranscriptEntry]:
    """A response that a retry replaced is kept if one of its calls was run, or may have been."""
    calls = [entry for entry in entries if entry.kind == "call"]
    # A tracer that leaves calls out of histories makes the next step look like a retry.
    would_show = any(call.is_run or call.is_echoed for call in calls)
    acted_on = {call.exchange for call in calls if call.is_run or not (would_show or call.is_stale)}
    acted_on.discard(None)
    return [
        entry
        for entry in entries
        if entry.kind != "system" and (not entry.is_dropped or entry.exchange in acted_on)
    ]


def never_run(entries: list[TranscriptEntry], contents: Contents) -> set[TranscriptEntry]:
    """The calls that a model only wrote as text, and that nothing ran or answered."""
    return {
        entry
        for entry in entries
        if type(entry.step) is ToolCall and not (entry.step.answered or entry.is_run)
        if contents.items[entry.key].flagged
    }


def relayed_results(entries: list[TranscriptEntry]) -> set[TranscriptEntry]:
    """An application may show its model a tool's result in the user's role, after a label."""
    return {
        entry
        for run, entry in pairwise(entries)
        if run.is_run and entry.kind == "user" and entry.turn.trace_id == run.turn.trace_id
        if type(run.step) is ToolCall and type(entry.step) is Message
        if (shown := entry.step.content.partition(":")[2].strip())
        if unpacked(shown) == run.step.result
    }
