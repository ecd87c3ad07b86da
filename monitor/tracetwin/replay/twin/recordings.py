"""Serves a recorded answer only where the same writes led up to it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.learning.catalog import Catalog, Footprint
from tracetwin.replay.twin.learning.examples import CallExample
from tracetwin.replay.twin.learning.learned_tools import LearnedTools
from tracetwin_evaluators.values import key


def in_step(
    examples: Iterable[CallExample], writes: Sequence[Call], catalog: Catalog
) -> Iterator[CallExample]:
    """Those recordings of one call for which the writes that bear on it are the replay's."""
    replayed: dict[Footprint, tuple[list[Hashable], set[Hashable]]] = {}
    for example in examples:
        if example.bearing is None:
            example.bearing = [w.key for w in example.writes if catalog.affects(w, example.call)]
        footprint = catalog.footprint(example.call)
        if footprint not in replayed:
            bearing = [write.key for write in writes if catalog.affects(write, example.call)]
            # A tool's function can change records that its arguments don't name.
            reaching = {write.key for write in writes if example.subject in write.changed}
            replayed[footprint] = (bearing, reaching.difference(bearing))
        bearing, reaching = replayed[footprint]
        if bearing == example.bearing and not reaching.difference(w.key for w in example.writes):
            yield example


class Recording:
    """The calls of the conversation that is replayed."""

    def __init__(self, examples: Sequence[CallExample], catalog: Catalog) -> None:
        self._examples, self._catalog = examples, catalog
        self._by_call: dict[Hashable, list[CallExample]] = defaultdict(list)
        self._served: set[CallExample] = set()
        for example in examples:
            self._by_call[example.call.key].append(example)

    def holds(self, call: Call) -> bool:
        return call.key in self._by_call

    def answer(self, call: Call, writes: Sequence[Call], outages: bool = True) -> Answer | None:
        """Repeated calls get their answers in order, and then the last one again.

        An outage is not repeated, so that an agent which retries can recover. Without `outages`,
        one is passed over.
        """
        last = None
        for example in self._in_step(call, writes):
            last = example.call
            if example not in self._served:
                self._served.add(example)
                if outages or not last.is_outage:
                    return last.answer("recorded")
        return last.answer("recorded") if last and not last.is_outage else None

    def outages(self, call: Call, writes: Sequence[Call]) -> list[Call]:
        return [each.call for each in self._in_step(call, writes) if each.call.is_outage]

    def outage_due(self, call: Call) -> Call | None:
        """One that the recording met with other arguments, which were no cause of it."""
        for example in self._examples if not self.holds(call) else ():
            was = example.call
            if was.tool == call.tool and example not in self._served:
                if not was.is_outage or self._catalog.subject(call) != example.subject:
                    return None
                self._served.add(example)
                return was
        return None

    def has_seen(self, call: Call, writes: Sequence[Call]) -> bool:
        """Whether the call was recorded after just these writes, related to it or not."""
        keys = [write.key for write in writes]
        recorded = self._by_call.get(call.key, ())
        return any([write.key for write in each.writes] == keys for each in recorded)

    def shows_after(self, write: Call, read: Call) -> bool:
        """Whether the read got this very result after that write."""
        calls = (each.call for each in self._examples)
        later = dropwhile(lambda call: call.key != write.key, calls)
        return any(call.key == read.key and call.result == read.result for call in later)

    def _in_step(self, call: Call, writes: Sequence[Call]) -> Iterator[CallExample]:
        return in_step(self._by_call.get(call.key, ()), writes, self._catalog)


def from_library(
    call: Call, writes: Sequence[Call], record: Any, learned: LearnedTools
) -> Answer | None:
    """What most other conversations got for the same call, on the same record if that is known."""
    calls = [
        example.call
        for example in in_step(learned.same_calls(call), writes, learned.catalog)
        if not example.call.is_outage and (record is None or _agree(example, record))
    ]
    outcomes = [key(each.outcome) for each in calls]
    for outcome, count in Counter(outcomes).most_common(1):
        if 2 * count > len(calls):
            return calls[outcomes.index(outcome)].answer("library")
    return None


def _agree(example: CallExample, record: Any) -> bool:
    if not example.call.succeeded and example.call.found_nothing and "record" not in example.scope:
        return False
    before = example.before
    if not isinstance(before, dict) or not isinstance(record, dict):
        return True
    return all(before[field] == record[field] for field in before.keys() & record.keys())
