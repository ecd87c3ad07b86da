"""What came of each tool call, from what a model was shown and from the tool's own span."""

from datetime import datetime

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.executions import pair_runs
from tracetwin_connectors.assembly.steps import answer, answer_as_shown, ends_the_turn
from tracetwin_connectors.assembly.transcript import Transcript, TranscriptEntry
from tracetwin_connectors.assembly.tree import ToolRun
from tracetwin_connectors.values import why_missing
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.failures import is_provisional

_REPLYING = ("final_result", "final_answer")


def settle_calls(
    entries: list[TranscriptEntry],
    runs: list[ToolRun],
    transcript: Transcript,
    error_pattern: str | None,
) -> list[TranscriptEntry]:
    """Give each call its outcome and timing. Returns the calls that no model asked for."""
    contents = transcript.contents
    paired, unasked = pair_runs(entries, runs, transcript)
    records_results = any(run.record.output for run in runs)
    short = {
        e.request for e in entries if e.kind == "call" and id(e.step) not in transcript.results
    }
    """The responses for whose calls a model was shown too few results."""
    for entry in entries + unasked:
        if type(step := entry.step) is not ToolCall:
            continue
        shown = transcript.results.get(id(step))
        if shown is not None and entry.request in short and entry not in paired:
            item = contents.items[shown]
            shown = shown if item.call_id or item.tool else None  # It may be another call's.
        if shown is not None:
            answer_as_shown(
                step, contents.values[shown], contents.items[shown].flagged, error_pattern
            )
        if (run := paired.get(entry)) is None:
            # A model gives a structured reply by such a call, which nothing runs.
            is_reply = step.tool.startswith(_REPLYING) and entry.exchange and entry.exchange.is_main
            step.answered |= bool(is_reply) and shown is None
            continue
        record, entry.is_run = run.record, True
        step.started_at, step.seconds, step.span_id = record.started_at, record.seconds, record.id
        _apply_run(step, run, shown, contents, error_pattern)
        is_silent = record.kind == "tool" and record.ended_at and not (record.finish or record.gap)
        if is_silent and shown is None and not step.answered:
            # It returned nothing, or its result was lost: only what follows can tell.
            step.answered = ends_the_turn(step) or (records_results and run.was_replied_to)
    _date_responses(entries, paired)
    return unasked


def _apply_run(
    step: ToolCall,
    run: ToolRun,
    shown: int | None,
    contents: Contents,
    error_pattern: str | None,
) -> None:
    record = run.record
    output = record.output[0] if record.output and record.kind == "tool" else None
    if output is not None and step.answered:
        value = contents.values[output]
        if is_provisional(value) and not is_provisional(step.result):
            return
        output = None if why_missing(value) else output
    # A result that was paired with its call by order alone is weaker evidence than the span.
    item = None if shown is None else contents.items[shown]
    was_flagged = bool(step.error and item and (item.flagged or item.call_id))
    failure = record.error or was_flagged or (output is not None and contents.items[output].flagged)
    # It raised and returned nothing, so what the model was shown is the error, in any words.
    failure = failure or (record.finish == "exception" and step.answered)
    if output is not None and not (failure and step.answered):
        answer(step, contents.values[output], failure, error_pattern)
    elif step.answered or record.error:
        # Of a failure, what the model was told is the result.
        answer(step, step.result, failure, error_pattern)


def _date_responses(entries: list[TranscriptEntry], paired: dict[TranscriptEntry, ToolRun]) -> None:
    """A model span may last until its tools end, but its response came before they began."""
    first_runs: dict[object, datetime] = {}
    for entry, run in paired.items():
        if entry.exchange and (at := run.record.started_at) < entry.at:
            first_runs[entry.exchange] = min(at, first_runs.get(entry.exchange, at))
    for entry in entries if first_runs else ():
        entry.at = first_runs.get(entry.exchange, entry.at)
