"""Which record a call is about, and so which writes can change its answer."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from tracetwin.replay.twin import names
from tracetwin.replay.twin.balances import balances
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.learning.call_index import CallIndex, pairing
from tracetwin.replay.twin.names import is_distinctive, nouns
from tracetwin.replay.twin.world import Ref, World
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import is_number, is_scalar, scalars

_SAMPLE = 20
_BALANCE = ""
"""Stands for the table in a footprint's reference to a balance."""

Footprint = tuple[Ref | None, frozenset[str | Ref]]
"""A call's subject, and the records that it touches: by key alone where that is distinctive."""


def alike(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two objects have enough fields in common to be the same kind of thing."""
    return 2 * len(one.keys() & other.keys()) > max(len(one), len(other))


class Catalog:
    """The backend's tables, and how each tool's arguments and results refer to their records."""

    def __init__(self, traffic: CallIndex, snapshot: World) -> None:
        self.index = traffic
        self.snapshot = snapshot
        self._tables: dict[tuple[str, str], str | None] = {}
        self._refs: WeakKeyDictionary[Call, dict[Ref, str]] = WeakKeyDictionary()
        self._footprints: WeakKeyDictionary[Call, Footprint] = WeakKeyDictionary()

    def refs(self, call: Call) -> dict[Ref, str]:
        """The records that a call names, each with its argument. Its subject comes first."""
        if (refs := self._refs.get(call)) is None:
            refs = self._refs[call] = self._named_by(call)
        return refs

    def _named_by(self, call: Call) -> dict[Ref, str]:
        refs = {
            Ref(table, str(value)): name
            for name, value in call.fields.items()
            if is_scalar(value) and (table := self.table_of(call.tool, name, value))
        }
        if len(refs) < 2:
            return refs

        def remoteness(ref: Ref) -> tuple[bool, ...]:
            changes = self.index.changes.get((call.tool, refs[ref]))
            return (
                not self.is_named_after(call.tool, ref.table),
                not changes,
                ref.table not in self.snapshot,
            )

        return {ref: refs[ref] for ref in sorted(refs, key=remoteness)}

    def subject(self, call: Call) -> Ref | None:
        return next(iter(self.refs(call)), None)

    @staticmethod
    def is_named_after(tool: str, table: str) -> bool:
        return bool(nouns(table)) and nouns(table) <= nouns(tool)

    def table_of(self, tool: str, field: str, value: Any) -> str | None:
        if (tool, field) not in self._tables:
            seen = [call.fields.get(field) for call in self.index.calls(tool)[:_SAMPLE]]
            self._tables[tool, field] = self._choose(tool, field, list(filter(is_scalar, seen)))
        table = self._tables[tool, field]
        if table is None or table not in self.snapshot or value not in self.snapshot[table]:
            return self._choose(tool, field, [value], must_hold=True) or table
        return table

    def _choose(
        self, tool: str, field: str, keys: list[Any], must_hold: bool = False
    ) -> str | None:
        """The table that an argument refers to. With `must_hold`, its name is not enough."""
        implied = names.kind_named(tool, field)
        ranks = {}
        for name, table in self.snapshot.items():
            named = nouns(name) == nouns(implied)
            # A small number or a plain word is a key of some table by chance.
            holds = any(key in table and (named or is_distinctive(key)) for key in keys)
            if holds or (named and may_name_an_id(field) and not must_hold):
                ranks[name] = (holds, self.is_named_after(tool, name), named)
        if ranks:
            return max(ranks, key=ranks.__getitem__)
        return implied if may_name_an_id(field) and not must_hold else None

    @cached_property
    def lookups(self) -> dict[str, str]:
        """For each table, the tool that returns a whole record of it."""
        ranks: dict[str, dict[str, tuple[bool, int]]] = {}
        for tool in (tool for tool in self.index.places if not self.index.writes(tool)):
            found = {
                ref.table: record
                for call in self.index.calls(tool)[:_SAMPLE]
                if call.found_something
                if (ref := self.subject(call)) and (record := call.record)
            }
            for table, record in found.items():
                if table in self.snapshot and (row := self.snapshot[table].any()):
                    fits = isinstance(row, dict) and alike(row, record)
                else:
                    fits = nouns(tool) - set(names.words(tool)[:1]) <= nouns(table)
                if (promised := names.fetches(tool, table)) or fits:
                    ranks.setdefault(table, {})[tool] = (promised, len(record))
        return {table: max(tools, key=tools.__getitem__) for table, tools in ranks.items()}

    def looks_up(self, call: Call, ref: Ref) -> bool:
        if self.lookups.get(ref.table) == call.tool:
            return True
        if len(call.fields) != 1 or not names.fetches(call.tool, ref.table):
            return False
        return not any(each.found_something for each in self.index.calls(call.tool))

    def affects(self, write: Call, call: Call) -> bool:
        """Whether a write that succeeded can have changed the answer to a later call."""
        write_subject, written = self.footprint(write)
        subject, needed = self.footprint(call)
        if not written.isdisjoint(needed):
            return True
        pair = pairing(write, call)
        noticed = self.index.noticed.get(pair)
        if subject:
            owners = {m.key for m in needed if isinstance(m, Ref) and m.table == _BALANCE}
            if noticed is False:  # Only of its own: the record may have held other cards then.
                owners.discard(subject.key)
            if owners and not owners.isdisjoint(scalars([write.args, write.result])):
                return True
            return bool(noticed or (pair.shared and not self.index.writes(call.tool)))
        if noticed is not None:
            return noticed
        if pair.shared or not call.fields or write.tool == call.tool:
            return True
        if self.index.writes(call.tool):
            return False
        return not write_subject or bool(nouns(write.tool) & nouns(call.tool))

    def footprint(self, call: Call) -> Footprint:
        """The subject of an answered call, and all the records that it names, makes or shows."""
        if footprint := self._footprints.get(call):
            return footprint
        refs = list(self.refs(call))
        subject = next(iter(refs), None)
        known = {*self.snapshot, *self.lookups, *self.listed_only}
        refs[1:] = [ref for ref in refs[1:] if ref.table in known]
        if not self.index.writes(call.tool):
            refs += self.listed(call)
        elif made := self.made(call):
            refs.append(made)
        # The same id may be the key of several tables.
        marks = frozenset(ref.key if is_distinctive(ref.key) else ref for ref in refs)
        if subject and not self.index.writes(call.tool):
            marks |= {Ref(_BALANCE, each.owner) for each in balances(call.record, subject.key)}
        return self._footprints.setdefault(call, (subject, marks))

    def listed(self, read: Call) -> Iterator[Ref]:
        """Records within a result that are not merely referred to."""
        for row in read.rows:
            if (row.is_listed and len(row.at) < 3) or (
                row.record is read.record and not self.subject(read)
            ):
                yield Ref(row.table, row.key)

    def shown(self, read: Call) -> dict[Ref, dict[str, Any] | None]:
        """The records that a read shows whole, looked up or listed. An absent one is None."""
        ref = self.subject(read)
        if ref and self.looks_up(read, ref):
            is_answer = read.succeeded or read.found_nothing
            return {ref: None if read.found_nothing else read.record} if is_answer else {}
        shown: dict[Ref, dict[str, Any] | None] = {}
        for row in read.rows:
            if row.is_listed and len(row.at) < 4 and row.table not in self.snapshot:
                if row.table not in self.lookups:
                    shown[Ref(row.table, row.key)] = row.around | row.record
                elif row.record.keys() == (self.shape(row.table) or {}).keys():
                    shown[Ref(row.table, row.key)] = row.record
        return shown

    @cached_property
    def listed_only(self) -> set[str]:
        """The tables of which nothing is known but the rows of lists."""
        reads = (tool for tool in self.index.places if not self.index.writes(tool))
        calls = (call for tool in reads for call in self.index.calls(tool)[:_SAMPLE])
        return (
            {ref.table for call in calls for ref in self.shown(call)}
            - self.lookups.keys()
            - self.snapshot.keys()
        )

    @cached_property
    def owned(self) -> set[str]:
        """The tables whose records callers make or cancel, unlike slots or products."""
        writes = filter(self.index.writes, self.index.places)
        calls = (call for tool in writes for call in self.index.calls(tool)[:_SAMPLE])
        refs = (
            self.subject(call) if "cancel" in nouns(call.tool) else self.made(call)
            for call in calls
        )
        return {ref.table for ref in refs if ref}

    def made(self, write: Call) -> Ref | None:
        """The record that a write says it has created."""
        subject = self.subject(write)
        given = {str(value) for value in write.fields.values()}
        for field, value in (write.record or {}).items():
            if names.is_issued(field) and is_scalar(value) and str(value) not in given:
                table = self.table_of(write.tool, field, value) or ""
                if subject is None or self.is_named_after(write.tool, table):
                    about_subject = subject and subject.table != table and self._echoes(write)
                    return None if about_subject else Ref(table, str(value))
                if not self.is_named_after(write.tool, subject.table) and not self._echoes(write):
                    return Ref(table, str(value))
        return None

    def is_aside(self, write: Call, record: Any) -> bool:
        """Whether a write only refers to a record, as a claim or a tow refers to a policy."""
        subject, made = self.subject(write), self.made(write)
        if not made:
            moves_an_amount = any(map(is_number, write.fields.values()))
            if not subject or self.is_named_after(write.tool, subject.table) or moves_an_amount:
                return False
            if subject.key not in (write.record or {}).values():
                return False
        topic = nouns(made.table if made else write.tool)
        return not any(
            topic & nouns(text) or (made and text == made.key) for text in scalars(record)
        )

    def _echoes(self, write: Call) -> bool:
        """Whether a write's result is shaped like the record that it names."""
        subject, record = self.subject(write), write.record
        assert subject is not None
        assert record is not None
        return alike(record, self.shape(subject.table) or {}) and len(record) > 3

    def shape(self, table: str) -> dict[str, Any] | None:
        """Any one record of a table."""
        if tool := self.lookups.get(table):
            calls = (c for c in self.index.calls(tool) if c.found_something)
            return next(filter(None, (call.record for call in calls)), None)
        row = self.snapshot[table].any() if table in self.snapshot else None
        return row if isinstance(row, dict) else None
