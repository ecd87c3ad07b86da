"""Shows a voice call's records to `voice`, and the rest of assembly those that concern it."""

from msgspec.structs import replace

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item, ItemKind
from tracetwin_connectors.values import loads
from tracetwin_connectors.voice.call import SpokenCall
from tracetwin_connectors.voice.speech import NO_SPEECH, CallSpan

RecordedTraces = dict[str, list[SpanRecord]]


def find_call(
    traces: RecordedTraces, items: list[Item]
) -> tuple[SpokenCall | None, RecordedTraces]:
    """The call, if it is one, and the traces without the model calls that nobody heard."""
    if not any(r.kind == "speech" for records in traces.values() for r in records):
        return None, traces
    traces = {
        trace_id: _with_prompts(_with_results(records, items), items)
        for trace_id, records in traces.items()
    }
    spans = {
        (trace_id, record.id): _call_span(record, items)
        for trace_id, records in traces.items()
        for record in records
    }
    call = SpokenCall(sorted(spans.values(), key=lambda span: span.start))
    return call, {
        trace_id: [_as_heard(record, spans[trace_id, record.id], call) for record in records]
        for trace_id, records in traces.items()
    }


def speech_usage(traces: RecordedTraces) -> list[SpanRecord]:
    """The realtime and unheard generations, each once though two layers have its usage."""
    billed = [
        record
        for records in traces.values()
        for record in records
        if record.kind == "speech" and (record.tokens or record.cost)
    ]
    wrappers = {record.parent_id for record in billed}
    distinct = {(r.started_at, r.end, r.tokens): r for r in billed if r.id not in wrappers}
    return list(distinct.values())


def _with_results(records: list[SpanRecord], items: list[Item]) -> list[SpanRecord]:
    """Makes one tool run of a call's span and its result's."""
    joined: list[SpanRecord] = []
    waiting: dict[str | None, int] = {}
    for record in records:
        part = record.speech.part if record.speech and record.input else None
        call_id = items[record.input[0]].call_id if part else None
        if part == "tool_result" and call_id in waiting:
            at = waiting.pop(call_id)
            joined[at] = replace(joined[at], output=record.output, ended_at=record.end, finish=None)
            continue
        if part == "tool_call":
            waiting[call_id] = len(joined)
        joined.append(record)
    return joined


def _with_prompts(records: list[SpanRecord], items: list[Item]) -> list[SpanRecord]:
    """A model call that leaves out its unchanged prompt would pass for another agent's."""
    if not any(record.speech and record.speech.is_delta for record in records):
        return records
    prompted, latest = [], {}
    for record in records:
        if record.kind == "llm":
            if prompt := tuple(n for n in record.input if items[n].kind == "system"):
                latest[record.name] = prompt
            elif record.speech and record.speech.is_delta:
                record = replace(record, input=latest.get(record.name, ()) + record.input)
        prompted.append(record)
    return prompted


def _call_span(record: SpanRecord, items: list[Item]) -> CallSpan:
    def text(numbers: tuple[int, ...], kind: ItemKind) -> str:
        return " ".join(str(loads(items[n].body)) for n in numbers if items[n].kind == kind)

    is_read = record.speech is not None
    kinds = {items[number].kind for number in record.input} if is_read else set()
    return CallSpan(
        id=record.id,
        parent_id=record.parent_id,
        name=record.name,
        kind=record.kind,
        start=record.started_at,
        end=record.end,
        speech=record.speech or NO_SPEECH,
        heard=text(record.input[-1:], "user") if is_read else "",
        said=text(record.output, "assistant") if is_read else "",
        follows_a_tool=any(items[n].kind == "result" for n in record.input[-1:]),
        has_output=bool(record.output),
        may_have_tools="schema" in kinds or "system" not in kinds,
        agent=record.agent,
    )


def _as_heard(record: SpanRecord, span: CallSpan, call: SpokenCall) -> SpanRecord:
    part = record.speech.part if record.speech else None
    if record.kind == "speech" and part == "detail" and call.tree.is_orphan(span):
        # Langfuse's SDK drops its parent, which says as little.
        return replace(record, parent_id=record.id)
    if span in call.unheard:
        return replace(record, kind="speech", input=(), output=(), gap=None)
    if record.kind == "llm" and (part == "request" or span in call.cancelled):
        return replace(record, finish="silence")
    return record
