"""From the records of a draft to its conversation."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tracetwin_connectors.assembly.background import with_news_folded
from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.gaps import find_gaps
from tracetwin_connectors.assembly.layers import Layers
from tracetwin_connectors.assembly.outcomes import settle_calls
from tracetwin_connectors.assembly.pruning import (
    never_run,
    relayed_results,
    without_copies,
    without_dropped,
)
from tracetwin_connectors.assembly.records import Labels, SpanRecord
from tracetwin_connectors.assembly.spoken import find_call, speech_usage
from tracetwin_connectors.assembly.steps import (
    ONLY_WRITTEN,
    declares_handoff,
    ending_of,
    ends_the_turn,
    handoff_steps,
    transfer_target,
)
from tracetwin_connectors.assembly.threads import routing, speaking
from tracetwin_connectors.assembly.transcript import Transcript, TranscriptEntry
from tracetwin_connectors.assembly.tree import Exchange, TracedTurn, Tree, setup_numbers
from tracetwin_connectors.assembly.turns import transcribe
from tracetwin_connectors.assembly.untyped import tools_known, with_tools_typed
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.span import NO_OBSERVATIONS
from tracetwin_evaluators.conversation import (
    Conversation,
    Handoff,
    Prompt,
    Setup,
    Step,
    ToolCall,
    ToolSchema,
)


def build_conversation(
    name: str,
    traces: dict[str, list[SpanRecord]],
    items: list[Item],
    labels: dict[int, Labels],
    rules: ReadingRules,
) -> Conversation | None:
    """Traces, their records and the labels are in order of time."""
    setup = setup_numbers(items)
    traces, items = with_news_folded(without_copies(traces), items)
    call, traces = find_call(traces, items)
    if any(record.kind == "untyped" for records in traces.values() for record in records):
        tools, items = tools_known(traces, items), list(items)
        traces = {id: with_tools_typed(records, items, tools) for id, records in traces.items()}
    joined = Layers(items, setup, []).with_copies_adopted(traces)
    trees = [Tree(trace_id, records, items, setup) for trace_id, records in joined.items()]
    exchanges = [exchange for tree in trees for exchange in tree.exchanges]
    executions = [execution for tree in trees for execution in tree.executions]
    turns = [turn for tree in trees for turn in tree.turns]
    contents = Contents(items, (number for exchange in exchanges for number in exchange.output))

    tools_run = {
        (e.trace_id, items[e.record.input[0]].tool) for e in executions if e.record.kind == "tool"
    }
    main = speaking(exchanges, contents, tools_run)
    for exchange in main:
        exchange.is_main = True
    for exchange in exchanges:
        (exchange.turn.exchanges if exchange.is_main else exchange.turn.asides).append(exchange)
    transcript, instructions = transcribe(turns, contents)
    if routers := routing(main, contents):
        transcript.entries = [e for e in transcript.entries if e.exchange not in routers]
        main = [exchange for exchange in main if exchange not in routers]
    delegated = _delegated_calls(exchanges, transcript)
    unasked = settle_calls(
        transcript.entries + delegated,
        executions,
        transcript,
        rules.tool_error_pattern,
    )
    others = [e for e in delegated if type(e.step) is ToolCall and e.step.answered] + unasked
    entries = _merged(without_dropped(transcript.entries), others)
    only_written = never_run(entries, contents)
    if unreal := only_written | relayed_results(entries):
        entries = [entry for entry in entries if entry not in unreal]
    _put_replies_last(entries, turns, contents)
    _number_batches(entries)
    steps = _with_handoffs(entries)
    steps = call.hear(steps) if call else steps
    gaps = find_gaps(trees, entries, steps, transcript)
    gaps += [ONLY_WRITTEN] * bool(only_written)
    about = list(labels.values())
    billed = [record for tree in trees for record in tree.billed]
    reason = _first(each.end_reason for each in reversed(about))
    if call:
        reason = reason or call.end_reason
        gaps += call.gaps
        instructions += call.cues
        billed += speech_usage(traces)
    in_session = [each for each in about if each.session_id == name]
    if not steps and not (gaps and (billed or in_session or NO_OBSERVATIONS in gaps)):
        return None

    models = [labels[r.labels].model for r in billed + [exchange.record for exchange in main]]
    return Conversation(
        id=name,
        steps=steps,
        setup=_setup(main, turns, instructions, contents),
        gaps=gaps,
        error_pattern=rules.tool_error_pattern,
        ending=ending_of(steps, reason),
        end_reason=reason,
        spoken=bool(call and call.is_spoken),
        final_silence=call.final_silence if call else None,
        release=_first(each.release for each in about),
        model=_first(reversed(models)),
        environment=_first(each.environment for each in about),
        user_id=_first(each.user_id for each in about),
        tags=sorted({tag for each in about for tag in each.tags}),
        metadata={key: value for each in about for key, value in each.metadata.items()},
        tokens=sum(record.tokens or 0 for record in billed) or None,
        cost=round(sum(record.cost or 0 for record in billed), 10) or None,
        session_id=name if in_session else None,
        trace_ids=list(traces),
        url=_first(each.url for each in in_session + about),
    )


def _first(values: Iterator[str | None]) -> str | None:
    return next((value for value in values if value), None)


def _delegated_calls(exchanges: list[Exchange], transcript: Transcript) -> list[TranscriptEntry]:
    """The calls that sub-agents asked for. What they are told, and say, the user never hears."""
    contents = transcript.contents
    jobs: dict[Any, list[Exchange]] = {}
    for exchange in exchanges:
        if not exchange.is_main and not exchange.place.in_guardrail:
            tool = exchange.place.tool
            jobs.setdefault((exchange.turn, tool and tool.id, exchange.voice), []).append(exchange)
    calls = []
    for job in jobs.values():
        if any(contents.last(exchange.output, "call") is not None for exchange in job):
            aside = Transcript(contents)
            for exchange in job:
                aside.add_exchange(exchange)
            asked = [entry for entry in aside.entries if entry.kind == "call" and entry.exchange]
            shown = aside.results.keys() & {id(entry.step) for entry in asked}
            transcript.results |= {step: aside.results[step] for step in shown}
            calls += asked
    return calls


def _merged(entries: list[TranscriptEntry], others: list[TranscriptEntry]) -> list[TranscriptEntry]:
    if not others:
        return entries
    waiting = sorted(others, key=lambda entry: entry.at)[::-1]
    merged = []
    for entry in entries:
        # On a coarse clock a tie is a call made for a message, or before a reply.
        while waiting and (
            waiting[-1].at < entry.at or (waiting[-1].at == entry.at and entry.kind == "assistant")
        ):
            merged.append(waiting.pop())
        merged.append(entry)
    return merged + waiting[::-1]


def _put_replies_last(
    entries: list[TranscriptEntry], turns: list[TracedTurn], contents: Contents
) -> None:
    """One span for a whole loop lists its calls after the reply that they led to."""
    loops = {
        exchange
        for turn in turns
        for exchange in turn.exchanges[-1:]
        if len(exchange.output) > 1 and (reply := contents.reply(turn.returned)) is not None
        if contents.keys[reply] == contents.keys[exchange.output[0]]
    }
    for position in range(len(entries) - 1) if loops else ():
        reply_entry, following = entries[position], entries[position + 1]
        exchange, call = reply_entry.exchange, following.step
        if (
            exchange in loops
            and following.exchange is exchange is not None
            and reply_entry.kind == "assistant"
            and type(call) is ToolCall
            and following.is_run
            and (call.started_at or exchange.record.end) < exchange.record.end
            and not ends_the_turn(call)
        ):
            entries[position : position + 2] = following, reply_entry


def _number_batches(entries: list[TranscriptEntry]) -> None:
    calls = [(e.request, e.step) for e in entries if e.request and type(e.step) is ToolCall]
    sizes = Counter(request for request, _ in calls)
    numbers: dict[object, int] = {}
    for request, step in calls:
        if sizes[request] > 1:
            step.batch = numbers.setdefault(request, len(numbers) + 1)


def _with_handoffs(entries: list[TranscriptEntry]) -> list[Step]:
    """A handoff is a transfer call that another agent follows, or a change of agent and prompt."""
    speakers = list(dict.fromkeys(e.exchange for e in entries if e.exchange and e.exchange.is_main))
    successors = dict(pairwise([None, *speakers]))
    steps: list[Step] = []
    agent, speaker = None, None
    for entry in entries:
        step, exchange = entry.step, entry.exchange
        if exchange and exchange is not speaker and exchange.is_main:
            named = exchange.place.agent
            if named and agent and named != agent and speaker and speaker.voice != exchange.voice:
                steps.append(Handoff(from_agent=agent, to_agent=named, started_at=step.started_at))
            agent, speaker = named or agent, exchange
        if type(step) is ToolCall and (
            target := _handed_to(step, speaker, successors.get(speaker))
        ):
            steps += handoff_steps(step, step.agent or agent, target)
            agent = target
        else:
            steps.append(step)
    return steps


def _handed_to(call: ToolCall, speaker: Exchange | None, successor: Exchange | None) -> str | None:
    if (target := transfer_target(call)) is None:
        return None
    if speaker and successor:
        named = successor.place.agent
        if named and named != speaker.place.agent:
            return named
        if not named and not call.args and successor.voice != speaker.voice:
            return target
    return target if declares_handoff(call) else None


def _setup(
    main: list[Exchange], turns: list[TracedTurn], instructions: list[str], contents: Contents
) -> Setup:
    voices = dict.fromkeys((exchange.voice, exchange.place.agent) for exchange in main)
    # Some frameworks record prompts or tools on the agent's span alone.
    shown = {contents.kinds[number] for voice, _ in voices for number in voice}
    for turn in turns:
        voices[tuple([n for n in turn.given if contents.kinds[n] not in shown]), None] = None
    prompts = {text: Prompt(text) for text in instructions}
    tools: dict[str, ToolSchema] = {}
    for voice, agent in voices:
        for number in voice:
            kind, value = contents.kinds[number], contents.values[number]
            if kind == "system":
                prompts.setdefault(str(value), Prompt(str(value), agent))
            elif kind == "schema" and type(value) is dict:
                tools.setdefault(value["name"], ToolSchema(**value))
    return Setup(list(prompts.values()), list(tools.values()))
