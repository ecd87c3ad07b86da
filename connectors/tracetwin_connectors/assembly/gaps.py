"""Why a conversation is incomplete. Lost telemetry must never pass for what the agent did.

A conversation is complete only if it shows all of this: whole spans, how each reply came about,
what each model call was given and gave, and each tool call's arguments and outcome.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.records import BLANK_ROOT, BLANK_TOOL, NO_ARGUMENTS, SpanRecord
from tracetwin_connectors.assembly.steps import NO_CALL, ONLY_CALLS, ends_the_turn
from tracetwin_connectors.assembly.transcript import Transcript, TranscriptEntry
from tracetwin_connectors.assembly.tree import Exchange, Tree
from tracetwin_connectors.span import HIDDEN_CALLS, NO_OBSERVATIONS
from tracetwin_connectors.values import TRUNCATED, why_missing
from tracetwin_evaluators.conversation import Message, Step, ToolCall
from tracetwin_evaluators.gaps import UNANSWERED

_UNREAD = "a model call's messages were not recorded, or are in an unknown shape"
_UNSHOWN = "a model call's output was not recorded, or only in part"
_LOST_MODEL_CALL = "a model call's span is missing"
_NO_WORK = "no model or tool call was traced, so the trace can't show what the agent did"

Gaps = Iterator[str | None]


def find_gaps(
    trees: list[Tree], entries: list[TranscriptEntry], steps: list[Step], transcript: Transcript
) -> list[str]:
    exchanges = [exchange for tree in trees for exchange in tree.exchanges if exchange.is_main]
    gaps = {
        *_in_steps(steps),
        *_in_spans(trees),
        *_in_turns(trees, entries),
        *_in_inputs(trees, exchanges, transcript.contents),
        *_in_outputs(exchanges, entries, transcript.contents),
        *_in_calls(trees, entries, transcript),
        *_in_calls_not_run(trees, entries, transcript),
        *_around_lost_spans(trees, entries),
    }
    if steps or any(tree.exchanges for tree in trees):
        gaps.discard(BLANK_ROOT)
    if HIDDEN_CALLS in gaps and any(entry.kind == "call" for entry in entries):
        gaps.discard(HIDDEN_CALLS)
    if NO_OBSERVATIONS in gaps:  # It says the same, and why.
        gaps.discard(_NO_WORK)
    return sorted(gap for gap in gaps if gap)


def _in_steps(steps: list[Step]) -> Gaps:
    for step in steps:
        if type(step) is Message:
            yield why_missing(step.content)
        elif type(step) is ToolCall:
            yield why_missing(step.args) or why_missing(step.result)
            yield None if step.answered else UNANSWERED
    if steps and not any(type(step) is Message for step in steps):
        yield ONLY_CALLS


def _in_spans(trees: list[Tree]) -> Gaps:
    any_root = any(tree.has_root for tree in trees)
    for tree in trees:
        for record in tree.records:
            if record.gap and not _is_made_up_for(record, tree):
                yield record.gap
            matters = record.kind in ("llm", "tool") or record.parent_id is None
            if matters and record.ended_at is None and not record.output:
                yield "a span never finished"
        if not tree.has_root and (any_root or not _has_a_remote_parent(tree)):
            yield "a trace's root span is missing"
        elif tree.has_root and tree.orphans:
            yield "a span's parent is missing"


def _is_made_up_for(record: SpanRecord, tree: Tree) -> bool:
    if record.gap == NO_OBSERVATIONS:
        return len(tree.records) > 1
    if record.gap in (BLANK_TOOL, TRUNCATED):  # The models' own messages have it.
        return record.kind != "llm" and bool(tree.exchanges)
    return record.gap == NO_ARGUMENTS  # `_in_calls` knows whether a model asked for them.


def _has_a_remote_parent(tree: Tree) -> bool:
    """Whether one span holds all the rest, as an agent's does when another service calls it."""
    orphans = tree.orphans
    is_inner = not orphans or orphans[0].kind in ("llm", "tool", "guardrail")
    return len(orphans) == 1 and len(tree.records) > 1 and not is_inner


def _in_turns(trees: list[Tree], entries: list[TranscriptEntry]) -> Gaps:
    """What an application took and returned says nothing of the tools that it called between."""
    if not any(tree.exchanges for tree in trees):
        did_work = any(turn.did_work for tree in trees for turn in tree.turns)
        if entries and not (did_work or any(entry.kind == "call" for entry in entries)):
            yield _NO_WORK
        return
    unconfirmed = {e.turn for e in entries if e.kind == "assistant" and not e.is_echoed}
    asked = {entry.turn for entry in entries if entry.kind == "user"}
    for tree in trees:
        turn = tree.turns[0]
        if turn.did_work or any(r.kind == "guardrail" or r.error for r in tree.records):
            continue
        if turn in asked and turn in unconfirmed:
            yield _NO_WORK
        elif not (turn.returned or turn.given) and any(r.kind == "agent" for r in tree.records):
            yield "an agent ran, but nothing of its turn was recorded"


def _in_inputs(trees: list[Tree], exchanges: list[Exchange], contents: Contents) -> Gaps:
    if exchanges and exchanges[0].record.continues:
        yield "it continues a model's response that was not traced"
    # Calls before this time are made up for by a later call's history.
    recalled_at = max(
        (e.record.started_at for e in exchanges if len(e.history) > 1 and e.output), default=None
    )
    with_talk = {
        e.turn for e in exchanges if e.history or contents.utterance(e.turn.given) is not None
    }
    for exchange in exchanges:
        is_greeting = exchange is exchanges[0] and exchange.voice
        is_recalled = recalled_at is not None and recalled_at > exchange.record.started_at
        if not (exchange.history or is_greeting or is_recalled or exchange.turn in with_talk):
            yield _UNREAD
    for tree in trees:
        is_answered = tree.exchanges and contents.reply(tree.turns[-1].returned) is not None
        for record in () if is_answered else tree.blank_calls:
            if recalled_at is None or recalled_at < record.started_at:
                yield _UNREAD


def _in_outputs(
    exchanges: list[Exchange], entries: list[TranscriptEntry], contents: Contents
) -> Gaps:
    """A model call that shows less than it gave must be made up for by what is seen next."""
    seen_later: dict[str, list[datetime]] = {}
    for position, exchange in enumerate(exchanges):
        record = exchange.record
        lacks_calls = record.finish == "calls" and contents.last(exchange.output, "call") is None
        if record.error or not (lacks_calls or not (exchange.output or record.finish)):
            continue
        following = exchanges[position + 1] if position + 1 < len(exchanges) else None
        was_cancelled = (following or exchange.place.interrupted) and not record.tokens
        if was_cancelled and not lacks_calls:
            continue
        seen_later = seen_later or {
            kind: sorted(e.at for e in entries if e.kind == kind and e.exchange is None)
            for kind in ("call", "assistant")
        }
        until = following.record.started_at if following else None
        if following and following.turn is not exchange.turn:
            until = max(following.record.started_at, exchange.turn.ended_at)
        kinds = ["call"] if lacks_calls else ["call", "assistant"]
        if not any(_any_between(seen_later[kind], record.started_at, until) for kind in kinds):
            yield _UNSHOWN


def _any_between(times: list[datetime], after: datetime, until: datetime | None) -> bool:
    position = bisect_right(times, after)
    return position < len(times) and (until is None or times[position] <= until)


def _in_calls(trees: list[Tree], entries: list[TranscriptEntry], transcript: Transcript) -> Gaps:
    calls = [(entry, entry.step) for entry in entries if type(entry.step) is ToolCall]
    only_run = {step.span_id for entry, step in calls if not (entry.exchange or entry.is_echoed)}
    for tree in trees if only_run else ():
        for run in tree.executions:
            if run.record.id in only_run and run.record.gap in (BLANK_TOOL, NO_ARGUMENTS):
                yield run.record.gap
    if not transcript.unpaired:
        return
    items = transcript.contents.items
    known = {step.call_id for _, step in calls}
    known |= {items[number].call_id for number in transcript.results.values()}
    known |= {item.call_id for item in items if item.kind == "call"}
    strays = {items[number].call_id for number in transcript.unpaired} - known - {None}
    if len(strays) > sum(step.call_id is None for _, step in calls):
        yield NO_CALL


def _in_calls_not_run(
    trees: list[Tree], entries: list[TranscriptEntry], transcript: Transcript
) -> Gaps:
    if not any(tree.executions for tree in trees):
        kept = {entry.key for entry in entries}
        asked = (e for e in transcript.entries if e.kind == "call" and not e.is_stale)
        if any(entry.key not in kept for entry in asked):
            yield "a model asked for a tool and was asked again, and nothing shows whether it ran"
    # A refusal in the approver's own words looks like any other result.
    held = {
        tree.exchanges[-1]
        for tree in trees
        if tree.exchanges and any(r.finish == "pause" and r.kind != "tool" for r in tree.records)
    }
    for entry in entries if held else ():
        is_answered = type(entry.step) is ToolCall and entry.step.succeeded
        if is_answered and entry.exchange in held and not entry.is_run:
            yield "a tool call awaited approval, and nothing shows that it then ran"


def _around_lost_spans(trees: list[Tree], entries: list[TranscriptEntry]) -> Gaps:
    """A later history makes up for most of a lost span, but not for what only that span knew."""
    calls = {entry: entry.step for entry in entries if type(entry.step) is ToolCall}
    traced = {step.tool for entry, step in calls.items() if entry.is_run}
    silent = {
        tree.turns[0].trace_id
        for tree in trees
        if not (tree.exchanges or tree.turns[0].given or tree.turns[0].returned)
    }
    speaker, has_spoken, is_unattributed = None, False, False
    for entry in entries:
        if entry.exchange and entry.exchange.is_main:
            agent = entry.exchange.place.agent
            if is_unattributed and agent and speaker and agent != speaker:
                yield _LOST_MODEL_CALL  # It would show where the next agent took over.
            speaker, has_spoken, is_unattributed = agent, True, False
        if (step := calls.get(entry)) is None:
            continue
        is_unattributed |= entry.exchange is None and entry.is_echoed and not ends_the_turn(step)
        if (
            step.tool in traced
            and (entry.exchange or has_spoken)
            and step.succeeded
            and not entry.is_run
        ):
            yield "a tool call's span is missing"  # It may have held the only sign of a failure.
        is_unasked = not (entry.exchange or entry.is_echoed)
        if is_unasked and entry.turn.trace_id in silent and len(silent) < len(trees):
            yield _LOST_MODEL_CALL
