"""A conversation whose spans are still arriving."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple, replace

from tracetwin_connectors.assembly.building import build_conversation
from tracetwin_connectors.assembly.continuation import HistoryLink, links_of
from tracetwin_connectors.assembly.lines import conversation_of_lines
from tracetwin_connectors.assembly.recorder import Recorder
from tracetwin_connectors.assembly.records import (
    SCRUBBED_LABELS,
    ItemTable,
    Labels,
    Scrub,
    SpanRecord,
    is_free_text,
)
from tracetwin_connectors.dialects.item import Item, ItemKind
from tracetwin_connectors.rules import DEFAULT_RULES, ReadingRules
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import encode, loads
from tracetwin_evaluators.conversation import Conversation

MAX_SPANS = 50_000
MAX_BYTES = 64_000_000
"""Of one conversation's distinct messages, prompts and results."""

_NEAR = 8
_OVER_THE_LIMIT = (
    f"the conversation has over {MAX_SPANS:,} spans or {MAX_BYTES // 10**6} MB of text"
)


class _Dump(Struct, array_like=True):
    name: str
    items: list[tuple[ItemKind, Raw, str | None, str | None, bool]]
    traces: dict[str, list[SpanRecord]]
    lost: list[str]
    notes: dict[str, Any] = {}
    former_starts: dict[int, int] = {}


_read_dump = msgspec.json.Decoder(_Dump).decode
_read_labels = msgspec.json.Decoder(Labels).decode


class Draft:
    """Gives the same conversation whatever the order, split and repetition of its spans."""

    def __init__(self, name: str, rules: ReadingRules | None = None) -> None:
        self.name = name
        self.changed = False
        """Whether anything new has come since the draft was made or loaded."""
        self.notes: dict[str, Any] = {}
        """What the scrubbing keeps from one batch of spans to the next."""
        self.former_starts: dict[int, int] = {}
        """The ranks, by digest, of where it took up the talk before its history was scrubbed."""
        self._items_loaded = 0
        self._rules = rules or DEFAULT_RULES
        self._table = ItemTable([])
        self._traces: dict[str, dict[str, SpanRecord]] = {}
        self._span_count = 0
        self._lost: set[str] = set()

    def add(self, spans: Iterable[Span], scrub: Scrub | None = None) -> list[Reject]:
        """Take spans in, and return those set aside. `scrub` sees each distinct value once."""
        recorder = Recorder(self._table, self._rules, scrub)
        rejects = []
        for span in spans:
            is_full = self._span_count >= MAX_SPANS or self._table.size >= MAX_BYTES
            if is_full and span.id not in self._traces.get(span.trace_id, ()):
                rejects.append(self._set_aside(span, _OVER_THE_LIMIT))
                continue
            try:
                self._put(span.trace_id, recorder.record(span))
            except RecursionError:
                rejects.append(self._set_aside(span, "a span is nested too deeply to read"))
            except Exception as error:  # Else it would be met again, and stop its source for good.
                reason = f"a span can't be read: {type(error).__name__}"
                rejects.append(self._set_aside(span, reason))
        return rejects

    def merge(self, other: "Draft") -> None:
        numbers = [self._table.number(item) for item in other._table.items]
        for trace_id, records in other._traces.items():
            for record in records.values():
                renumbered = replace(
                    record,
                    labels=numbers[record.labels],
                    input=tuple([numbers[number] for number in record.input]),
                    output=tuple([numbers[number] for number in record.output]),
                )
                self._put(trace_id, renumbered)
        self.changed |= not other._lost <= self._lost
        self._lost |= other._lost
        self.notes = other.notes | self.notes

    def rewrite(self, scrub: Scrub) -> None:
        """Scrubs it again, for what only a later span has shown to be secret."""

        def again(item: Item) -> Item:
            if item.kind == "labels":
                labels = _read_labels(item.body)
                texts = {name: scrub(getattr(labels, name)) for name in SCRUBBED_LABELS}
                return replace(item, body=encode(replace(labels, **texts)))
            is_kept = item.kind == "schema"
            return item if is_kept else replace(item, body=encode(scrub(loads(item.body))))

        old = Draft(self.name, self._rules)
        old._table, old._traces = ItemTable([again(i) for i in self._table.items]), self._traces
        for records in old._traces.values():
            for record in records.values():
                record.error = record.error and scrub(record.error)
                record.name = scrub(record.name) if is_free_text(record.name) else record.name
        self._table, self._traces, self._span_count = ItemTable([]), {}, 0
        self.merge(old)  # Items that have become equal are one again.

    def items_near(self, spans: Iterable[Span]) -> list[Item]:
        """What was said in these spans, and in those just before and after them."""
        ids = {span.id for span in spans}
        records = sorted(self._records(), key=_start_order)
        places = [at for at, record in enumerate(records) if record.id in ids] or [0]
        near = records[max(places[0] - _NEAR, 0) : places[-1] + _NEAR]
        numbers = {n for record in near for n in (*record.input[-_NEAR:], *record.output)}
        items = self._table.items
        return [items[n] for n in numbers.union(range(self._items_loaded, len(items)))]

    def _set_aside(self, span: Span, reason: str) -> Reject:
        self.changed |= reason not in self._lost
        self._lost.add(reason)
        return Reject(span.id, reason)

    def _put(self, trace_id: str, record: SpanRecord) -> None:
        records = self._traces.setdefault(trace_id, {})
        known = records.get(record.id)
        if known is None or (known != record and self._rank(record) > self._rank(known)):
            records[record.id] = record
            self._span_count += known is None
            self.changed = True
            vars(self).pop("_live", None)

    def _rank(self, record: SpanRecord) -> tuple[Any, ...]:
        """Of two versions of a span, the finished or fuller wins, and never the later to come."""
        items = self._table.items
        content = [astuple(items[n]) for n in (record.labels, *record.input, *record.output)]
        whole = repr((replace(record, labels=0, input=(), output=()), content))
        finished = record.ended_at is not None
        return finished, bool(record.output), record.end, len(whole), whole

    def dump(self) -> bytes:
        items = [(i.kind, Raw(i.body), i.tool, i.call_id, i.flagged) for i in self._table.items]
        traces = {trace_id: list(records.values()) for trace_id, records in self._traces.items()}
        lost = sorted(self._lost)
        return encode(_Dump(self.name, items, traces, lost, self.notes, self.former_starts))

    @classmethod
    def load(cls, data: bytes, rules: ReadingRules | None = None) -> Self:
        dump = _read_dump(data)
        draft = cls(dump.name, rules)
        draft._table = ItemTable([Item(i[0], bytes(i[1]), *i[2:]) for i in dump.items])
        for trace_id, records in dump.traces.items():
            draft._traces[trace_id] = {record.id: record for record in records}
            draft._span_count += len(records)
        draft._lost, draft.notes = set(dump.lost), dump.notes
        draft.former_starts, draft._items_loaded = dump.former_starts, len(dump.items)
        return draft

    def assemble(self) -> Conversation | None:
        """None if nothing in it is conversational, or all of it is a replay."""
        traces, labels = self._live
        items, rules = self._table.items, self._rules
        # A log of the same conversation adds nothing to its traces.
        traced = {id: records for id, records in traces.items() if records[0].kind != "message"}
        if traces and not traced:
            conversation = conversation_of_lines(self.name, self._records(), items, labels, rules)
        elif conversation := build_conversation(self.name, traced, items, labels, rules):
            conversation.started_at, conversation.ended_at = self.started_at, self.ended_at
        if conversation:
            conversation.gaps = sorted({*conversation.gaps, *self._lost})
            if conversation.ending is None and self.has_end_marker:
                conversation.ending = "completed"
        return conversation

    @cached_property
    def _live(self) -> tuple[dict[str, list[SpanRecord]], dict[int, Labels]]:
        """The traces that are no replay's, and their spans' labels, all in order of time."""
        items = self._table.items
        every = {
            n: _read_labels(item.body) for n, item in enumerate(items) if item.kind == "labels"
        }
        traces = [
            (trace_id, sorted(records.values(), key=_start_order))
            for trace_id, records in self._traces.items()
            if not any(every[record.labels].is_replay for record in records.values())
        ]
        traces.sort(key=lambda trace: (trace[1][0].started_at, _longest_input(trace[1]), trace[0]))
        return dict(traces), {r.labels: every[r.labels] for _, records in traces for r in records}

    def _records(self) -> Iterable[SpanRecord]:
        traces = self._live[0].values() or (trace.values() for trace in self._traces.values())
        return (record for records in traces for record in records)

    def links(self) -> list[HistoryLink]:
        """Where others may continue it, or it them. A session says that by itself."""
        traces, labels = self._live
        if not traces or any(about.session_id for about in labels.values()):
            return []
        links = links_of(self.name, list(traces.values()), self._table.items, self.user_id)
        starts = [link for link in links if link.rank]
        known = {link.digest for link in starts}
        return links + [
            replace(starts[0], digest=digest, rank=rank)
            for digest, rank in self.former_starts.items()
            if starts and digest not in known
        ]

    @property
    def has_roots(self) -> bool:
        """A root is sent last, and may be the only span to name its session."""
        traces = self._traces.values()
        return all(any(record.parent_id is None for record in trace.values()) for trace in traces)

    @property
    def started_at(self) -> datetime | None:
        return min([record.started_at for record in self._records()], default=None)

    @property
    def ended_at(self) -> datetime | None:
        return max([record.end for record in self._records()], default=None)

    @property
    def trace_ids(self) -> list[str]:
        return sorted(self._traces)

    @property
    def user_id(self) -> str | None:
        return next((about.user_id for about in self._live[1].values() if about.user_id), None)

    @property
    def has_end_marker(self) -> bool:
        marker = self._rules.end_marker
        return marker is not None and (
            any(about.is_end for about in self._live[1].values())
            or any(item.kind == "call" and item.tool == marker for item in self._table.items)
        )

    @property
    def is_kept(self) -> bool:
        """Whether it is sampled, and passes the rules' filters."""
        if not self._rules.is_filtering:
            return True
        labels = self._live[1].values()
        roots = {record.name for record in self._records() if record.parent_id is None}
        return self._rules.keeps(
            self.name,
            environments={about.environment for about in labels},
            tags={tag for about in labels for tag in about.tags},
            names=roots | {about.trace_name for about in labels},
        )


def _start_order(record: SpanRecord) -> tuple[Any, ...]:
    # Coarse clocks give ties, in which the call with the shorter history came first.
    return record.started_at, len(record.input), record.end, record.id


def _longest_input(records: list[SpanRecord]) -> int:
    return max([len(record.input) for record in records])
