"""Whether a call that nothing answers is taken to succeed. It is, unless something says not."""

import re
from collections.abc import Iterable
from functools import cached_property

from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.assuming.precedents import Precedent, Precedents, precedents_in
from tracetwin.replay.twin.assuming.refusals import (
    is_misspelt,
    misses,
    repeats,
    says_taken,
    values_of,
)
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.names import is_distinctive, nouns, removes
from tracetwin_evaluators.values import scalars

_ENOUGH_CALLS = 3


class OutcomeChooser:
    """`said` is what the recording's caller said."""

    def __init__(self, known: KnownWorld, said: str) -> None:
        self._known, self._said = known, said

    def is_malformed(self, call: Call) -> bool:
        """It is unlike all calls that were accepted, in a way that no refusal shows the end of."""
        accepted = self._of(call).accepted
        if len(accepted) < _ENOUGH_CALLS or self._refused_before(call):
            return False
        required = set(accepted[0].fields).intersection(*(each.fields for each in accepted))
        # Of a search, an agent may leave out what its earlier releases always gave.
        lacking = required - call.fields.keys() if self._known.index.writes(call.tool) else set()
        lacking |= {name for name in required if name in accepted[0].marks} - call.fields.keys()
        is_unnamed = any(call.fields.get(name, 0) in (None, "", []) for name in accepted[0].marks)
        return (bool(lacking) and call.fields.keys() <= required) or is_unnamed

    def taught(self, call: Call) -> Precedent | None:
        """A refusal of this conversation's that holds for the write too."""
        if not self._known.index.writes(call.tool):
            return None
        for each in (*precedents_in(self._known.history, call.tool), *self._of(call).negative):
            if each.is_own and each.call.is_refusal and self._holds(each, call):
                return each
        taken = (each for each in self._of(call).negative if says_taken(each.call))
        return next(taken, None) if self._is_used_up(call) else None

    def is_negative(self, call: Call) -> bool:
        if self._refused_before(call) or self._names_nothing(call):
            return True
        if self._known.index.writes(call.tool):
            return self._known.learned.rule(call.tool).forbids(self._known.effects.scope(call))
        is_a_list = any(each.call.is_list for each in self._of(call).positive[:1])
        is_known = not self._real.isdisjoint(_lower(filter(is_distinctive, call.fields.values())))
        return (
            self._of(call).are_mostly_negative
            and not is_a_list
            and not (is_known and not call.marks)
        )

    def wording(self, call: Call) -> Precedent | None:
        """A real call whose words fit one that `is_negative`."""
        if refused := self._refused_before(call):
            return refused
        fitting = self._of(call).negative
        if self._known.index.writes(call.tool):
            if not self._names_nothing(call):
                return None
            fitting = [each for each in fitting if each.call.found_nothing]
        return self._of(call).closest(call, fitting) if fitting else None

    def _of(self, call: Call) -> Precedents:
        return self._known.precedents(call.tool)

    def _refused_before(self, call: Call) -> Precedent | None:
        return next((e for e in self._of(call).negative if self._holds(e, call)), None)

    def _holds(self, precedent: Precedent, call: Call) -> bool:
        refusal = precedent.call
        is_searching = not self._known.index.writes(call.tool)
        at_fault = [] if refusal.succeeded and is_searching else precedent.blamed()
        if not repeats(call, refusal, at_fault, self._of(call).accepted):
            return False
        if not precedent.is_own:
            # Another caller's tells only of values that no one gets through with.
            allowed = (repeats(each, refusal, at_fault, ()) for each in self._of(call).accepted)
            return not (says_taken(refusal) or any(allowed)) and not self._causes(
                refusal, precedent.earlier
            )
        if not says_taken(refusal) and any(
            call.marks.get(name) != mark and name not in at_fault
            for name, mark in list(refusal.marks.items())[:1]
        ):
            return False  # It was about another record.
        now = self._causes(call, self._known.history)
        return says_taken(refusal) or now == self._causes(refusal, precedent.earlier)

    def _causes(self, call: Call, earlier: Episode) -> set[str]:
        """The tools whose writes led up to a call, and may be why it is refused."""
        return {write.tool for write in self._known.bearing_on(call, earlier)}

    def _is_used_up(self, call: Call) -> bool:
        """Whether an earlier write of the replay has taken the slot that this one asks for."""
        for write in reversed(self._known.effects.writes):
            if removes(write.tool):
                return False
            wanted = [name for name in write.fields if self._known.offers.uses_up(write, name)]
            days = [name for name in write.fields if nouns(name) & {"date", "day"}]
            if wanted and all(write.fields[n] in call.fields.values() for n in (*wanted, *days)):
                return True
        return False

    def _names_nothing(self, call: Call) -> bool:
        """Whether it asks for a record that a complete table lacks, or gets its id wrong."""
        if any(map(self._known.effects.is_absent, self._known.catalog.refs(call))):
            return True
        real = self._real | _lower(
            scalars([each.result for each in self._known.history if not each.is_refusal])
        )
        real |= {text for text in _lower(call.fields.values()) if _bare(text) in self._heard}
        for name in call.marks:
            value, accepted = call.fields[name], values_of(name, self._of(call).accepted)
            is_shown = str(value) in scalars(
                [each.result for each in self._known.history if not each.is_refusal]
            )
            if len(accepted) >= _ENOUGH_CALLS and not is_shown and is_misspelt(value, accepted):
                return True
        found = (
            each.call for each in self._of(call).positive if each.is_own and not each.call.is_list
        )
        return not self._known.index.writes(call.tool) and any(
            misses(call, each, real) for each in found
        )

    @cached_property
    def _real(self) -> set[str]:
        """The values that the recording's calls went through with, or showed."""
        return _lower(
            scalars([[c.args, c.result] for c in self._known.recording if not c.is_refusal])
        )

    @cached_property
    def _heard(self) -> set[str]:
        return set(map(_bare, self._said.lower().split()))


def _lower(values: Iterable[object]) -> set[str]:
    return {str(value).lower() for value in values}


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text)
