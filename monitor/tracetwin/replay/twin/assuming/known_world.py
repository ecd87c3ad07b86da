"""All that an assumed answer must agree with, as it stands at this point of a replay."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.assuming.precedents import Precedent, Precedents, precedents_in
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.effects import Effects
from tracetwin.replay.twin.facts import RecordFacts, facts_after, facts_before
from tracetwin.replay.twin.learning.call_index import CallIndex
from tracetwin.replay.twin.learning.catalog import Catalog
from tracetwin.replay.twin.learning.learned_tools import LearnedTools
from tracetwin.replay.twin.offers import Offers
from tracetwin.replay.twin.refusals import proves_identity
from tracetwin.replay.twin.rows import mark


@dataclass
class KnownWorld:
    learned: LearnedTools
    effects: Effects
    offers: Offers
    recording: Episode
    history: Episode
    today: date | None
    _precedents: dict[str, Precedents] = field(default_factory=dict)

    @property
    def index(self) -> CallIndex:
        return self.learned.index

    @property
    def catalog(self) -> Catalog:
        return self.learned.catalog

    def precedents(self, tool: str) -> Precedents:
        if tool not in self._precedents:
            self._precedents[tool] = Precedents(tool, self.recording, self.index)
        return self._precedents[tool]

    def writes_among(self, calls: Episode) -> Episode:
        """Those that were refused too."""
        return [call for call in calls if self.index.writes(call.tool) and not call.is_outage]

    def bearing_on(self, call: Call, calls: Episode) -> Episode:
        writes = self.writes_among(calls)
        return [
            write for write in writes if write.went_through and self.catalog.affects(write, call)
        ]

    def came_to_nothing(self, write: Call) -> bool:
        """Whether the recording's retry still got what only one call can have, such as a slot."""
        is_scarce = any(self.offers.uses_up(write, argument) for argument in write.fields)
        return is_scarce and any(c.key == write.key and c.went_through for c in self.recording)

    def is_ahead(self, read: Precedent) -> bool:
        """Whether it shows a change that the replay has not made. A new row can be taken out."""
        call, writes = read.call, self.bearing_on(read.call, read.earlier)
        shown = {each.tool for each in writes if not (call.is_list and self.catalog.made(each))}
        return bool(shown and shown - {each.tool for each in self.bearing_on(call, self.history)})

    def same_read(self, call: Call) -> Precedent | None:
        """The latest of the replay's, or else the recording's, or else another caller's."""
        if any(map(self.effects.is_absent, self.catalog.refs(call))):
            return None
        for each in reversed(precedents_in(self.history, call.tool)):
            if each.call.key == call.key and each.call.succeeded:
                return each
        same = (each for each in self.precedents(call.tool).all if each.call.key == call.key)
        return next(
            (each for each in same if each.call.succeeded and not self.is_ahead(each)), None
        )

    @cached_property
    def _recorded_facts(self) -> RecordFacts:
        return facts_before(self.recording, self.index.writes)

    def own_facts(self) -> RecordFacts:
        """What this conversation has shown."""
        return facts_after(self.history, self._recorded_facts)

    def facts_for(self, call: Call) -> RecordFacts:
        """The same, over what other conversations have shown, and under the state."""
        own, others = self.own_facts(), self.index.facts
        facts = others | {at: others.get(at, {}) | own[at] for at in own}
        for ref, argument in self.catalog.refs(call).items():
            if isinstance(record := self.effects.world.read(ref), dict):
                at = call.marks.get(argument, mark(*ref))
                facts[at] = facts.get(at, {}) | record
        return facts

    def proof_matches(self, call: Call) -> bool | None:
        """Whether the personal details that a read gives are its record's, if that is known."""
        records = [self.own_facts().get(mark, {}) for mark in call.marks.values()]
        matches = [
            _agrees(record[name], value)
            for name, value in call.fields.items()
            for record in records
            if proves_identity(name) and name in record and name not in call.marks
        ]
        return (
            all(matches)
            if matches and self.effects.assumed.keys().isdisjoint(self.catalog.refs(call))
            else None
        )

    def is_likely_to_have_one(self, listing: Call) -> bool:
        """Of records that nothing has named. A caller who wrote something came for that."""
        precedents = self.precedents(listing.tool)
        wrote = self.writes_among([*self.recording, *self.history])
        return not wrote and len(precedents.positive) >= len(precedents.negative)

    def keys_of(self, table: str, read: Call, named_only: bool = False) -> list[Any]:
        """The records of a table that this conversation is about, and that a read would find.

        With `named_only`, those that a call was given, and not all that one showed.
        """
        calls = [call for call in (*self.history, *self.recording) if not call.is_refusal]
        made = (self.catalog.made(write) for write in self.writes_among(calls))
        new, facts = {ref.key for ref in made if ref}, self.own_facts()
        keys = [row.record[row.field] for call in calls for row in call.rows if row.table == table]
        keys = [] if named_only else keys
        for call in calls:
            refs = self.catalog.refs(call).items()
            keys += [call.fields[argument] for ref, argument in refs if ref.table == table]
        return [
            key
            for key in dict.fromkeys(keys)
            if str(key) not in new
            if all(
                _agrees(facts.get(mark(table, key), {}).get(n, v), v)
                for n, v in read.fields.items()
            )
        ]


def _agrees(known: Any, wanted: Any) -> bool:
    return str(known).casefold() == str(wanted).casefold()
