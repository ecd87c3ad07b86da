"""Each request to a model once, though a framework, an adapter and an SDK all traced it."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import loads

Traces = dict[str, list[SpanRecord]]

_STEPS_COMPARED = 50
_TWINS_SOUGHT = 4


class Layers:
    """The model spans of one trace, or of a conversation's."""

    def __init__(self, items: list[Item], setup: set[int], tool_starts: list[datetime]) -> None:
        self._items, self._setup, self._tool_starts = items, setup, tool_starts

    def requests(
        self, spans: list[SpanRecord], wrapper_of: Mapping[str, str]
    ) -> tuple[list[SpanRecord], list[SpanRecord]]:
        """A record for each request, in order of time; and the spans whose usage counts."""
        billed = spans
        if wrapper_of:
            spans, billed = self._unnested(spans, wrapper_of)
        requests: list[SpanRecord] = []
        repeats = set()
        for span in spans:
            for position in range(len(requests) - 1, max(len(requests) - _TWINS_SOUGHT, 0) - 1, -1):
                if span.started_at <= (twin := requests[position]).end and self._same(twin, span):
                    requests[position] = self._fuller(twin, span)
                    repeats.add(span.id if twin.tokens else twin.id)
                    break
            else:
                requests.append(span)
        return requests, [span for span in billed if span.id not in repeats]

    def with_copies_adopted(self, traces: Traces) -> Traces:
        """An SDK's instrumentation may not see the framework's, and start a trace of each request.

        Such a trace is put under the span that was waiting for the same output.
        """
        lone = {id: only for id, (only, *more) in traces.items() if only.kind == "llm" and not more}
        if not lone or len(lone) == len(traces):
            return traces
        hosts = [(r, id) for id in traces if id not in lone for r in traces[id] if r.kind == "llm"]
        hosts.sort(key=lambda host: host[0].started_at)
        adopted: Traces = {}
        for copy in lone.values():
            latest = bisect_right(hosts, copy.started_at, key=lambda host: host[0].started_at)
            for host, trace_id in hosts[max(latest - _TWINS_SOUGHT, 0) : latest][::-1]:
                if copy.end <= host.end and self._gist(copy.output) == self._gist(host.output):
                    adopted.setdefault(trace_id, []).append(replace(copy, parent_id=host.id))
                    break
        moved = {copy.id for copies in adopted.values() for copy in copies}
        return {
            id: sorted(records + adopted.get(id, []), key=lambda record: record.started_at)
            for id, records in traces.items()
            if id not in lone or lone[id].id not in moved
        }

    def _unnested(
        self, spans: list[SpanRecord], wrapper_of: Mapping[str, str]
    ) -> tuple[list[SpanRecord], list[SpanRecord]]:
        wrappers = set(wrapper_of.values())
        marks = {_mark(span) for span in spans if span.id in wrappers}
        # A second exporter's copy of a wrapper has none of the spans inside it.
        spans = [span for span in spans if span.id in wrappers or _mark(span) not in marks]
        inside: dict[str | None, list[SpanRecord]] = {}
        for span in spans:
            inside.setdefault(wrapper_of.get(span.id), []).append(span)
        outermost = inside.get(None, [])
        downwards = list(outermost)
        for span in downwards:
            downwards += inside.get(span.id, ())
        found: dict[str, list[SpanRecord]] = {}
        with_usage, wrappers_of_usage = set(), set()
        for span in reversed(downwards):
            children = inside.get(span.id, [])
            inner = [request for child in children for request in found.pop(child.id)]
            found[span.id] = self._within(span, inner) if inner else [span]
            if any(child.id in with_usage for child in children):
                wrappers_of_usage.add(span.id)
            if span.tokens or span.cost or span.id in wrappers_of_usage:
                with_usage.add(span.id)
        reached = {span.id for span in downwards}
        in_cycles = [span for span in spans if span.id not in reached]
        requests = [request for span in outermost for request in found[span.id]] + in_cycles
        position = {span.id: index for index, span in enumerate(spans)}
        requests.sort(key=lambda request: (request.started_at, position[request.id]))
        return requests, [span for span in spans if span.id not in wrappers_of_usage]

    def _within(self, outer: SpanRecord, inner: list[SpanRecord]) -> list[SpanRecord]:
        """The requests made inside a span: its own, tries at it, or the steps of a loop."""
        if not any(span.input or span.output for span in inner):
            return [outer]
        results = [at for at, n in enumerate(outer.output) if self._items[n].kind == "result"]
        if results and any(span.output for span in inner):  # It returned all that its steps did.
            outer = replace(outer, output=outer.output[results[-1] + 1 :])
        *earlier, last = inner
        earlier = [span for span in earlier if span.error is None]  # A fallback followed those.
        first = earlier[0] if earlier else last
        if self._follows(first, outer):
            return [outer, *earlier, last]
        recent = [n for span in (*earlier[-_STEPS_COMPARED:], last) for n in span.output]
        said = set(self._gist(recent))
        unsaid = tuple([n for n in outer.output if self._gist([n])[0] not in said])
        is_loop = (outer.parent_id is None or self._history_length(outer)) and not self._calls(
            outer
        )
        if unsaid and is_loop and self._calls(last) and self._ran_tool(last, outer):
            reply = replace(outer, started_at=outer.end, input=self._voice(last), output=unsaid)
            return [*earlier, last, reply]
        if not earlier:
            return [self._fuller(last, outer)]
        if not self._history_length(first):
            earlier[0] = replace(first, input=outer.input)
        if not last.output and last.error is None:
            last = replace(last, output=unsaid, input=last.input or self._voice(earlier[-1]))
        return [*earlier, last]

    def _follows(self, span: SpanRecord, outer: SpanRecord) -> bool:
        """Whether it was shown the calls of the span around it, as in a loop that recurses."""
        return any(n in span.input and n not in outer.input for n in self._calls(outer)) and bool(
            self._history_length(outer)
        )

    def _ran_tool(self, request: SpanRecord, outer: SpanRecord) -> bool:
        starts = self._tool_starts
        position = bisect_left(starts, request.started_at)
        return position < len(starts) and starts[position] <= outer.end

    def _same(self, first: SpanRecord, second: SpanRecord) -> bool:
        """Whether two spans side by side traced one request."""
        if first.output and second.output:
            return self._gist(first.output) == self._gist(second.output) and (
                self._history_length(first) == self._history_length(second)
            )
        shared = min(first.end, second.end) - second.started_at
        whole = max(first.end, second.end) - first.started_at
        return not (first.input and second.input) and shared > whole / 2

    def _fuller(self, first: SpanRecord, second: SpanRecord) -> SpanRecord:
        """The span that says more about a request, with what only the other says."""
        best, other = (
            (second, first) if self._detail(second) > self._detail(first) else (first, second)
        )
        return replace(
            best,
            input=best.input if self._history_length(best) else other.input or best.input,
            tokens=best.tokens or other.tokens,
            finish=best.finish or other.finish,
        )

    def _detail(self, span: SpanRecord) -> tuple[int, bool, int]:
        return len(self._calls(span)), bool(span.output), len(span.input)

    def _calls(self, span: SpanRecord) -> list[int]:
        return [number for number in span.output if self._items[number].kind == "call"]

    def _voice(self, span: SpanRecord) -> tuple[int, ...]:
        return tuple([number for number in span.input if number in self._setup])

    def _history_length(self, span: SpanRecord) -> int:
        return len(span.input) - len(self._voice(span))

    def _gist(self, numbers: tuple[int, ...] | list[int]) -> list[Any]:
        """What items say, without the ids and the spacing in which layers differ."""
        items = [self._items[number] for number in numbers]
        return [(item.tool, str(loads(item.body)).strip()) for item in items]


def _mark(span: SpanRecord) -> tuple[Any, ...]:
    return span.parent_id, span.started_at, span.ended_at, span.input, span.output
