"""What each span of a trace is to the conversation, going by its place among the others."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tracetwin_connectors.assembly.layers import Layers
from tracetwin_connectors.assembly.records import BLANK_TOOL, NO_ARGUMENTS, SpanRecord
from tracetwin_connectors.dialects.item import SETUP_KINDS, Item

_SIDE_JOB = re.compile(
    r"guard|moderat|classif|rout(e|er|ing)\b|summar|title|judge|eval|intent|safety|sentiment", re.I
)
_AGENT_NAME = re.compile(r"[^\W\d]+([ -][^\W\d]+)*")


class Ancestry(Struct, frozen=True, gc=False):
    """What a span inherits from those above it."""

    agent: str | None = None
    tool: SpanRecord | None = None
    """The nearest tool that it runs inside."""
    model_call: SpanRecord | None = None
    """A model span above it that wraps it: one request traced twice, or a loop and its step."""
    has_asked: bool = False
    """Whether such a span ends in a call. An agent inside it was then handed the conversation."""
    holder: SpanRecord | None = None
    """The outermost span below the root that has an input or output of the application's."""
    in_sub_agent: bool = False
    """Whether an agent lies between it and that tool."""
    in_guardrail: bool = False
    side_named: bool = False
    """Whether a span above it is named like a router, a summariser or another side job."""
    interrupted: bool = False
    is_agent_declared: bool = False
    """Whether an attribute names the agent, which is surer than a span's name."""


class TracedTurn(Struct, eq=False):
    """One run of the application: what it was given and returned, where the trace has that."""

    trace_id: str
    started_at: datetime
    ended_at: datetime
    span_id: str | None = None
    given: Sequence[int] = ()
    returned: Sequence[int] = ()
    did_work: bool = True
    """Whether a model or a tool was called. Without that or a message, it may be any job."""
    exchanges: list["Exchange"] = []
    passed_on: list[SpanRecord] = []
    """Its functions that were given a text, which may be the user's bare words."""
    asides: list["Exchange"] = []
    """Its model calls that don't speak with the user."""


class Exchange(Struct, eq=False):
    """One call of a model."""

    record: SpanRecord
    place: Ancestry
    turn: TracedTurn
    voice: tuple[int, ...]
    """Its prompts and tool schemas."""
    history: list[int]
    output: list[int]
    is_main: bool = False
    """Whether it speaks with the user."""


class ToolRun(Struct, eq=False):
    """One run of a tool."""

    record: SpanRecord
    place: Ancestry
    trace_id: str
    was_replied_to: bool
    """Whether its trace went on to a reply."""


class Tree:
    """One trace."""

    def __init__(
        self, trace_id: str, records: list[SpanRecord], items: list[Item], setup: set[int]
    ):
        self.records = records
        self.has_root = any(record.parent_id is None for record in records)
        self._trace_id, self._items, self._setup = trace_id, items, setup
        self._by_id = {record.id: record for record in records}
        self._inside: dict[str | None, Ancestry] = {None: Ancestry()}
        known = self._inside.get
        placed = [(r, known(r.parent_id) or self._place_inside(r.parent_id)) for r in records]

        calls, self.billed = self._model_calls(placed)
        self.blank_calls = [
            record
            for record, place in calls
            if not self._shows_talk(record) and record.error is None and not place.in_guardrail
        ]
        """The model calls of which no message was recorded at all."""
        calls = [(record, place) for record, place in calls if self._shows_talk(record)]
        self.turns = self._turns(placed, has_calls=bool(calls))
        self.turns[0].passed_on = [
            record
            for record, place in placed
            if record.kind == "untyped" or (record.kind == "llm" and record.parent_id is None)
            if record.input and items[record.input[-1]].kind == "user" and not place.tool
        ]
        self.exchanges = [self._exchange(record, place) for record, place in calls]
        self.executions = self._executions(placed)

    def _place_inside(self, span_id: str | None) -> Ancestry:
        """The place of a span's children. It tolerates lost parents and cycles."""
        inside = self._inside
        chain = []
        while span_id not in inside and (record := self._by_id.get(span_id or "")):
            inside[span_id] = inside[None]
            chain.append(record)
            span_id = record.parent_id
        place = inside.get(span_id) or inside[None]
        for record in reversed(chain):
            place = inside[record.id] = _place_below(record, place, self._items)
        return place

    def _shows_talk(self, record: SpanRecord) -> bool:
        return bool(record.output) or not self._setup.issuperset(record.input)

    def _model_calls(
        self, placed: list[tuple[SpanRecord, Ancestry]]
    ) -> tuple[list[tuple[SpanRecord, Ancestry]], list[SpanRecord]]:
        """Each request once; and the spans whose usage counts."""
        spans = [record for record, _ in placed if record.kind == "llm"]
        if len(spans) < 2:
            return [pair for pair in placed if pair[0].kind == "llm"], spans
        places = {record.id: place for record, place in placed if record.kind == "llm"}
        wrapper_of = {id: place.model_call.id for id, place in places.items() if place.model_call}
        tool_starts = [record.started_at for record, _ in placed if record.kind == "tool"]
        requests, billed = Layers(self._items, self._setup, tool_starts).requests(spans, wrapper_of)
        return [(record, places[record.id]) for record in requests], billed

    def _turns(
        self, placed: list[tuple[SpanRecord, Ancestry]], has_calls: bool
    ) -> list[TracedTurn]:
        roots = [r for r, _ in placed if r.parent_id is None and _holds_a_turn(r)]
        holders = [
            record
            for record, place in placed
            if record.parent_id and _holds_a_turn(record)
            if not (place.holder or place.tool or place.in_guardrail)
        ]
        # One trace may hold a whole call. Spans with different names are rather stages of a turn.
        if (
            len(holders) > 1
            and not has_calls
            and not (roots and holders[0].name != holders[1].name)
        ):
            return [
                TracedTurn(self._trace_id, r.started_at, r.end, r.id, r.input, r.output)
                for r in holders
            ]
        sources = roots + (holders if len(holders) == 1 else [])
        with_talk = [record for record in sources if not self._setup.issuperset(record.input)]
        turn = TracedTurn(
            self._trace_id,
            self.records[0].started_at,
            max([record.end for record in sources or self.records]),
            sources[0].id if sources else None,
            next((record.input for record in with_talk or sources), ()),
            next((record.output for record in sources if record.output), ()),
            any(record.kind in ("llm", "tool") or record.speech for record in self.records),
        )
        return [turn]

    def _exchange(self, record: SpanRecord, place: Ancestry) -> Exchange:
        setup = self._setup
        return Exchange(
            record,
            _place_below(record, place, self._items) if _changes_place(record) else place,
            self.turns[0],
            tuple([number for number in record.input if number in setup]),
            [number for number in record.input if number not in setup],
            [n for n in record.output if self._items[n].kind in ("assistant", "call", "result")],
        )

    def _executions(self, placed: list[tuple[SpanRecord, Ancestry]]) -> list[ToolRun]:
        tools = self._outermost_runs([pair for pair in placed if pair[0].kind == "tool"])
        if not tools:
            # Older integrations trace a tool as a plain span that bears its name.
            asked = {self._items[n].tool for exchange in self.exchanges for n in exchange.output}
            tools = [(r, place) for r, place in placed if r.kind == "other" and r.name in asked]
        if not tools:
            return []
        replies = [(e.record.started_at, e.output) for e in self.exchanges[-1:]]
        replies += [(turn.ended_at, list(turn.returned)) for turn in self.turns[-1:]]
        ends = [at for at, said in replies if said and self._items[said[-1]].kind == "assistant"]
        return [
            ToolRun(record, place, self._trace_id, any(at >= record.end for at in ends))
            for record, place in tools
        ]

    def _outermost_runs(
        self, tools: list[tuple[SpanRecord, Ancestry]]
    ) -> list[tuple[SpanRecord, Ancestry]]:
        """Each run once, though two layers traced it. The inner fills in what the outer lacks."""
        if not tools or not any(place.tool or record.gap for record, place in tools):
            return tools
        runs = {record.id: (record, place) for record, place in tools}
        merged_into: dict[str, str] = {}
        for inner_id, (_, place) in list(runs.items()):
            outer_id = place.tool.id if place.tool and not place.in_sub_agent else inner_id
            while outer_id in merged_into:
                outer_id = merged_into[outer_id]
            (outer, outer_place), (inner, _) = runs[outer_id], runs[inner_id]
            tool, inner_tool = (self._items[each.input[0]].tool for each in (outer, inner))
            if outer_id != inner_id and (tool == inner_tool or outer.name == inner.name == tool):
                runs[outer_id] = _filled_in(outer, inner), outer_place
                merged_into[inner_id] = outer_id
                del runs[inner_id]
        whole = {(r.name, r.started_at, r.end) for r, _ in runs.values() if r.gap != BLANK_TOOL}
        return [
            (r, place)
            for r, place in runs.values()
            if r.gap != BLANK_TOOL or (r.name, r.started_at, r.end) not in whole
        ]

    @property
    def orphans(self) -> list[SpanRecord]:
        return [r for r in self.records if r.parent_id and r.parent_id not in self._by_id]


def setup_numbers(items: list[Item]) -> set[int]:
    return {number for number, item in enumerate(items) if item.kind in SETUP_KINDS}


def _filled_in(outer: SpanRecord, inner: SpanRecord) -> SpanRecord:
    if outer.gap in (BLANK_TOOL, NO_ARGUMENTS):
        outer = replace(outer, input=inner.input, gap=inner.gap)
    if outer.output or outer.error:
        return outer
    return replace(outer, output=inner.output, error=inner.error, finish=inner.finish)


def _holds_a_turn(record: SpanRecord) -> bool:
    return record.kind in ("agent", "other") and bool(record.input or record.output)


def _changes_place(model_call: SpanRecord) -> bool:
    return bool(model_call.agent or model_call.interrupted or _names_a_side_job(model_call.name))


def _place_below(record: SpanRecord, place: Ancestry, items: list[Item]) -> Ancestry:
    kind, is_root = record.kind, record.parent_id is None
    agent = record.agent
    is_declared = agent is not None or (place.is_agent_declared and kind != "tool")
    if kind == "agent" and not (is_declared or is_root) and _AGENT_NAME.fullmatch(record.name):
        agent = record.name
    model_call, has_asked = place.model_call, place.has_asked
    if kind == "llm":
        model_call = record
        has_asked |= bool(record.output) and items[record.output[-1]].kind == "call"
    elif kind == "tool" or (kind == "agent" and has_asked):
        model_call, has_asked = None, False
    return Ancestry(
        agent or place.agent,
        record if kind == "tool" else place.tool,
        model_call,
        has_asked,
        place.holder or (record if not is_root and _holds_a_turn(record) else None),
        kind != "tool" and (place.in_sub_agent or (kind == "agent" and place.tool is not None)),
        place.in_guardrail or kind == "guardrail",
        place.side_named or _names_a_side_job(record.name),
        place.interrupted or (record.interrupted and not is_root),
        is_declared,
    )


@lru_cache(maxsize=1024)
def _names_a_side_job(name: str) -> bool:
    return _SIDE_JOB.search(name.replace("_", " ")) is not None
