"""Whether a call that nothing answers is taken to succeed. It is, unless something says not."""

import re
from functools import cached_property

from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.assuming.precedents import Precedent, precedents_in, states_of
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.names import is_distinctive, nouns, removes
from tracetwin.replay.twin.refusals import is_misspelt, misses, repeats, says_taken, values_of
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.values import scalars

_ENOUGH_CALLS = 3


class OutcomeChooser:
    def __init__(self, known: KnownWorld, recording: Conversation | None) -> None:
        self._known, self._conversation = known, recording
        self._of, self._writes = known.precedents, known.index.writes

    def is_malformed(self, call: Call) -> bool:
        """It lacks what all accepted calls had, and no refusal shows what comes of that."""
        accepted = self._of(call.tool).accepted
        if len(accepted) < _ENOUGH_CALLS or self._refused_before(call):
            return False
        usual = set(accepted[0].fields).intersection(*(each.fields for each in accepted))
        # A search may leave out a condition that earlier releases always gave, but not an id.
        needed = usual if self._writes(call.tool) else usual.intersection(accepted[0].marks)
        is_blank = any(call.fields.get(name, 0) in (None, "", []) for name in accepted[0].marks)
        return is_blank or (call.fields.keys() <= usual and not needed <= call.fields.keys())

    def taught(self, call: Call) -> Precedent | None:
        """A refusal that holds for a write, by this conversation or the state of its records."""
        if not self._writes(call.tool):
            return None
        refusals = self._of(call.tool).negative
        for each in (*precedents_in(self._known.history, call.tool), *refusals):
            if each.is_own and each.call.is_refusal and self._holds(each, call):
                return each
        if barred := self._of(call.tool).barred:
            states = states_of(call, self._known.own_facts())
            if found := next((each for state, each in barred.items() if state in states), None):
                return found
        taken = (each for each in refusals if says_taken(each.call))
        return next(taken, None) if self._is_used_up(call) else None

    def is_negative(self, call: Call) -> bool:
        known, precedents = self._known, self._of(call.tool)
        if self._refused_before(call) or self._names_nothing(call):
            return True
        if self._writes(call.tool):
            return known.learned.rule(call.tool).forbids(known.effects.scope(call))
        if (matches := known.proof_matches(call)) is not None:
            return not matches
        if not precedents.are_mostly_negative or any(e.call.is_list for e in precedents.positive):
            return False
        details = (v for n, v in call.fields.items() if is_distinctive(v) and n not in call.marks)
        return self._shown().isdisjoint(map(str, details))

    def wording(self, call: Call) -> Precedent | None:
        """A real call whose words fit one that `is_negative`."""
        if refused := self._refused_before(call):
            return refused
        precedents = self._of(call.tool)
        fitting = precedents.negative
        if self._writes(call.tool):
            is_absent = self._names_nothing(call)
            fitting = [each for each in fitting if is_absent and each.call.found_nothing]
        return precedents.closest(call, fitting) if fitting else None

    def _refused_before(self, call: Call) -> Precedent | None:
        return next((e for e in self._of(call.tool).negative if self._holds(e, call)), None)

    def _holds(self, precedent: Precedent, call: Call) -> bool:
        refusal, precedents = precedent.call, self._of(call.tool)
        at_fault = precedents.at_fault(precedent)
        if not repeats(call, refusal, at_fault, precedents.accepted):
            return False
        if says_taken(refusal):
            return precedent.is_own
        causes = self._causes(refusal, precedent.earlier)
        if not precedent.is_own:
            # Another caller's refusal tells only of values that no one gets through with.
            allowed = (repeats(each, refusal, at_fault, ()) for each in precedents.accepted)
            return not causes and not any(allowed)
        for name, mark in list(refusal.marks.items())[:1]:
            if name not in at_fault and call.marks.get(name) != mark:
                return False  # It was about another record.
        return causes == self._causes(call, self._known.history)

    def _causes(self, call: Call, earlier: Episode) -> set[str]:
        """The tools whose writes led up to a call, and may be why it is refused or is not."""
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
        known, precedents, shown = self._known, self._of(call.tool), self._shown()
        if any(map(known.effects.is_absent, known.catalog.refs(call))):
            return True
        for name in call.marks:
            value, accepted = call.fields[name], values_of(name, precedents.accepted)
            is_telling = len(accepted) >= _ENOUGH_CALLS or " " in str(value)
            if is_telling and str(value) not in shown and is_misspelt(value, accepted):
                return True
        if self._writes(call.tool):
            return False
        real = {text.lower() for text in shown}
        real |= {str(v).lower() for v in call.fields.values() if _bare(str(v)) in self._heard}
        found = (each.call for each in precedents.positive if each.is_own)
        return any(misses(call, each, real) for each in found if not each.is_list)

    def _shown(self) -> set[str]:
        """The values that this conversation's calls went through with, or got back."""
        calls = (*self._known.recording, *self._known.history)
        return set(scalars([[call.args, call.result] for call in calls if not call.is_refusal]))

    @cached_property
    def _heard(self) -> set[str]:
        """The words of the recording's caller. The replay's may be misheard on purpose."""
        turns = self._conversation.messages() if self._conversation else ()
        said = (message.content for _, message in turns if message.role == "user")
        return {_bare(word) for text in said for word in text.split()}


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text.lower())
