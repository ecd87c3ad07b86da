"""What each span of a trace is to the conversation, going by its place among the others."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tracetwin_connectors.assembly.records import SpanRecord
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
    """A model span above it, with no tool or agent between: a wrapper of the same request."""
    holder: SpanRecord | None = None
    """The outermost span below the root that has an input or output of the application's."""
    in_sub_agent: bool = False
    """Whether an agent lies between it and that tool."""
    in_guardrail: bool = False
    side_named: bool = False
    """Whether a span above it is named like a router, a summariser or another side job."""
    interrupted: bool = False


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
        placed = [(record, self._place_inside(record.parent_id)) for record in records]

        calls, self.billed = self._model_calls([p for p in placed if p[0].kind == "llm"])
        self.blank_calls = [r for r, _ in calls if not r.output and r.error is None]
        calls = [(r, place) for r, place in calls if r.output or not setup.issuperset(r.input)]
        self.turns = self._turns(placed, has_calls=bool(calls))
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
            place = inside[record.id] = _place_below(record, place)
        return place

    def _model_calls(
        self, calls: list[tuple[SpanRecord, Ancestry]]
    ) -> tuple[list[tuple[SpanRecord, Ancestry]], list[SpanRecord]]:
        """Each request once, though two layers traced it; and the spans whose usage counts."""
        inner: dict[str, list[SpanRecord]] = {}
        for record, place in calls:
            if place.model_call:
                inner.setdefault(place.model_call.id, []).append(record)
        billed = [r for r, _ in calls if not any(i.tokens or i.cost for i in inner.get(r.id, ()))]
        repeated = set()
        for outer_id, records in inner.items():
            outer = self._by_id[outer_id]
            readable = [record for record in records if record.input or record.output]
            if len(readable) > 1 or any(self._detail(r) >= self._detail(outer) for r in readable):
                repeated.add(outer_id)
            else:
                repeated.update(record.id for record in records)
        return [call for call in calls if call[0].id not in repeated], billed

    def _detail(self, record: SpanRecord) -> tuple[Any, ...]:
        """Greater for the span that says more about a request."""
        calls = sum(self._items[number].kind == "call" for number in record.output)
        return calls, bool(record.output), len(record.input)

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
            any(record.kind in ("llm", "tool") for record in self.records),
        )
        return [turn]

    def _exchange(self, record: SpanRecord, place: Ancestry) -> Exchange:
        setup = self._setup
        return Exchange(
            record,
            _place_below(record, place),
            self.turns[0],
            tuple([number for number in record.input if number in setup]),
            [number for number in record.input if number not in setup],
            [n for n in record.output if self._items[n].kind in ("assistant", "call", "result")],
        )

    def _executions(self, placed: list[tuple[SpanRecord, Ancestry]]) -> list[ToolRun]:
        tools = [(record, place) for record, place in placed if record.kind == "tool"]
        if not tools:
            # Older integrations trace a tool as a plain span that bears its name.
            asked = {self._items[n].tool for exchange in self.exchanges for n in exchange.output}
            tools = [(r, place) for r, place in placed if r.kind == "other" and r.name in asked]
        return [ToolRun(record, place, self._trace_id) for record, place in tools]

    @property
    def orphans(self) -> list[SpanRecord]:
        return [r for r in self.records if r.parent_id and r.parent_id not in self._by_id]


def setup_numbers(items: list[Item]) -> set[int]:
    return {number for number, item in enumerate(items) if item.kind in SETUP_KINDS}


def _holds_a_turn(record: SpanRecord) -> bool:
    return record.kind in ("agent", "other") and bool(record.input or record.output)


def _place_below(record: SpanRecord, place: Ancestry) -> Ancestry:
    kind, is_root = record.kind, record.parent_id is None
    agent = record.agent
    if agent is None and kind == "agent" and not is_root and _AGENT_NAME.fullmatch(record.name):
        agent = record.name
    return Ancestry(
        agent or place.agent,
        record if kind == "tool" else place.tool,
        record if kind == "llm" else None if kind in ("tool", "agent") else place.model_call,
        place.holder or (record if not is_root and _holds_a_turn(record) else None),
        kind != "tool" and (place.in_sub_agent or (kind == "agent" and place.tool is not None)),
        place.in_guardrail or kind == "guardrail",
        place.side_named or _names_a_side_job(record.name),
        place.interrupted or (record.interrupted and not is_root),
    )


@lru_cache(maxsize=1024)
def _names_a_side_job(name: str) -> bool:
    return _SIDE_JOB.search(name.replace("_", " ")) is not None
