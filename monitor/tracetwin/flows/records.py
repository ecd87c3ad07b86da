"""The records that conversations looked up, and what they reveal of when a flow is allowed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tracetwin.flows.survey import Survey
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.tools.effects import ToolEffects

Found = dict[Ref, dict[str, Any]]

# A field sorts records into kinds if it has this few values, with this many records to each.
_MOST_VALUES, _RECORDS_A_VALUE = 6, 4
_BY_CHANCE = 0.001


def scalars(value: Any) -> dict[str, str]:
    """The fields of a record, or the arguments of a call, that could be keys."""
    fields = value.items() if isinstance(value, dict) else ()
    return {name: str(item) for name, item in fields if type(item) in (str, int)}


class Records:
    def __init__(self, sample: Sequence[Conversation], tools: ToolEffects) -> None:
        library, self.writes = Library(sample, tools.declared), tools.writes
        self.access, self._tables = library.access(), library.tables()
        self._lookups = {
            (call.tool, argument): table
            for conversation in sample
            for _, call in conversation.calls()
            if call.tool in self.access and not self.writes(call.tool)
            for table in sorted(self.access[call.tool].reads)
            for argument, value in scalars(call.args).items()
            if isinstance(call.result, dict) and call.result == self._known(Ref(table, value))
        }
        self.lookup_tools = sorted({tool for tool, _ in self._lookups})
        self.owners = max(sorted(self._tables), key=self._dependants, default=None)
        """The table of customers: the one to which most others point."""

    def looked_up(self, call: ToolCall) -> Ref | None:
        if isinstance(call.result, dict) and call.succeeded:
            for argument, value in scalars(call.args).items():
                if table := self._lookups.get((call.tool, argument)):
                    return Ref(table, value)
        return None

    def found_in(self, conversation: Conversation) -> Found:
        """The records as they were before it changed them, with the customer's own."""
        found: Found = {}
        written: set[str] = set()
        for _, call in conversation.calls():
            if self.writes(call.tool):
                written.update(scalars(call.args).values(), scalars(call.result).values())
            elif (ref := self.looked_up(call)) and ref.key not in written:
                found.setdefault(ref, call.result)
        if self.owners and not self.owner(found):
            named = (Ref(self.owners, key) for r in found.values() for key in scalars(r).values())
            found |= {ref: record for ref in list(named) if (record := self._known(ref))}
        return found

    def owner(self, found: Found) -> Ref | None:
        return next((ref for ref in found if ref.table == self.owners), None)

    def subjects(self, call: ToolCall, found: Found) -> list[Ref]:
        """The records that a call is about: the customer's, and those that it names."""
        keys = scalars(call.args).values()
        return [ref for ref in found if ref.key in keys or (keys and ref.table == self.owners)]

    def _known(self, ref: Ref) -> Any:
        return self._tables.get(ref.table, {}).get(ref.key)

    def _dependants(self, table: str) -> tuple[int, int]:
        keys = self._tables[table].keys()
        others = (records.values() for name, records in self._tables.items() if name != table)
        pointing = sum(any(keys & scalars(r).values() for r in records) for records in others)
        return pointing, len(keys)


class Conditions:
    """The fields that sort records into a few kinds, and the kinds that each tool was used on."""

    def __init__(self, records: Records, survey: Survey) -> None:
        # How common a value is must not be judged by conversations kept for what they got done.
        typical = {id(each) for each in survey.examples(tools=records.lookup_tools)}
        everything: dict[str, set[tuple[str, bool | str]]] = defaultdict(set)
        self._used: dict[tuple[str, str], set[tuple[str, bool | str]]] = defaultdict(set)
        for example in survey.examples():
            conversation = example.conversation
            found = records.found_in(conversation)
            for ref, record in found.items() if id(example) in typical else ():
                for field, value in _labels(ref, record):
                    everything[field].add((ref.key, value))
            for _, call in conversation.calls():
                for ref in records.subjects(call, found) if call.succeeded else ():
                    for field, value in _labels(ref, found[ref]):
                        self._used[call.tool, field].add((ref.key, value))
        counted = {field: Counter(v for _, v in pairs) for field, pairs in everything.items()}
        self.kinds = {
            field: counts
            for field, counts in sorted(counted.items())
            if len(counts) <= min(_MOST_VALUES, counts.total() / _RECORDS_A_VALUE)
        }

    def seen(self, tools: Iterable[str], field: str) -> list[bool | str]:
        """The field's value in each record on which one of the tools succeeded."""
        return [value for tool in tools for _, value in self._used.get((tool, field), ())]

    def refusals(self, tools: Sequence[str]) -> dict[str, list[bool | str]]:
        """The values that are too common for the tools to have missed them by chance."""
        refusals = {}
        for field, counts in self.kinds.items():
            seen = self.seen(tools, field)
            chances = {v: (1 - n / counts.total()) ** len(seen) for v, n in counts.items()}
            if missed := [v for v in counts if v not in seen and chances[v] < _BY_CHANCE]:
                refusals[field] = sorted(missed, key=str)
        return refusals


def _labels(ref: Ref, record: dict[str, Any]) -> Iterator[tuple[str, bool | str]]:
    return ((f"{ref.table}.{name}", v) for name, v in record.items() if isinstance(v, bool | str))
