"""The real calls of a tool that an assumed answer is modelled on."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.facts import RecordFacts, facts_after
from tracetwin.replay.twin.learning.call_index import CallIndex
from tracetwin.replay.twin.names import is_distinctive, is_offer, is_status, nouns
from tracetwin.replay.twin.refusals import blamed, is_prose, says_taken
from tracetwin.replay.twin.rows import mark_in
from tracetwin_evaluators.values import key

_STUDIED = 40
_LATEST = 200
"""So many of a tool's calls in the library are looked at, so that a larger one is no slower."""


State = tuple[str, str, str]
"""An argument, a field of the record that it names, and that field's value."""


def states_of(call: Call, facts: RecordFacts) -> set[State]:
    return {
        (argument, name, key(value))
        for argument, values in call.fields.items()
        for each in (values if isinstance(values, list) else [values])
        for name, value in facts.get(mark_in(call.tool, argument, each), {}).items()
        if is_status(name) or isinstance(value, bool) or value == 0
    }


class Precedent(NamedTuple):
    episode: Episode
    position: int
    is_own: bool
    """It is of this conversation: of its recording, or of the replay so far."""

    @property
    def call(self) -> Call:
        return self.episode[self.position]

    @property
    def earlier(self) -> Episode:
        return self.episode[: self.position]

    def facts(self) -> RecordFacts:
        return facts_after(self.earlier)

    def states(self) -> set[State]:
        return states_of(self.call, self.facts())

    def blamed(self) -> list[str]:
        return blamed(self.call, self.episode[self.position + 1 :])


def precedents_in(episode: Episode, tool: str) -> list[Precedent]:
    return [Precedent(episode, at, True) for at, call in enumerate(episode) if call.tool == tool]


class Precedents:
    """Of one tool: the recording's, and then the library's from the latest on."""

    def __init__(self, tool: str, recording: Episode, index: CallIndex) -> None:
        self._writes, self._is_write = index.writes, index.writes(tool)
        places = index.places.get(tool, [])[-_LATEST:][::-1]
        others = (Precedent(index.episodes[number], at, False) for number, at in places)
        every = (*precedents_in(recording, tool), *others)
        self._at_fault: dict[Call, list[str]] = {}
        self.all = [each for each in every if not each.call.is_outage]
        self.positive = [each for each in self.all if not self.is_negative(each.call)]
        self.negative = [each for each in self.all if self.is_negative(each.call)]

    def is_negative(self, call: Call) -> bool:
        return call.is_refusal or (not self._is_write and call.is_empty)

    def at_fault(self, refusal: Precedent) -> list[str]:
        """The arguments that it was for, as its own words or any like refusal's retry show."""
        if refusal.call not in self._at_fault:
            self._at_fault[refusal.call] = self._blame(refusal)
        return self._at_fault[refusal.call]

    def _blame(self, refusal: Precedent) -> list[str]:
        call = refusal.call
        if call.succeeded and not self._is_write:
            return []
        alike = (each for each in self.negative if each.call.error_text == call.error_text)
        blame = next(filter(None, (each.blamed() for each in (refusal, *alike))), [])
        if not blame and self._is_write and not says_taken(call):
            # Nothing says that another time would do, so it is taken to be about the rest.
            blame = [n for n, v in call.fields.items() if not (is_offer(n) or is_prose(v))]
        return [name for name in blame if name in call.fields]

    @cached_property
    def barred(self) -> dict[State, Precedent]:
        """States of a record that a refusal speaks of, and in which no call went through."""
        barred = {
            state: each
            for each in reversed(self.negative[:_STUDIED])
            for state in each.states()
            if nouns(f"{state[1]} {state[2]}") & nouns(each.call.error_text)
        }
        for each in self.positive[:_STUDIED] if barred else ():
            for state in each.states() & barred.keys():
                del barred[state]
        return barred

    @cached_property
    def accepted(self) -> list[Call]:
        return [each.call for each in self.all if not each.call.is_refusal]

    @property
    def are_mostly_negative(self) -> bool:
        positive, negative = ({e.call.key for e in some} for some in (self.positive, self.negative))
        return len(negative) > max(2, len(positive))

    def closest(self, call: Call, among: Sequence[Precedent]) -> Precedent:
        """The one with the most in common with a call and, of those, the most usual result."""
        usual = Counter(_outline(each.call.result) for each in among)

        def likeness(each: Precedent) -> tuple[Any, ...]:
            args = each.call.fields
            shared = args.keys() & call.fields.keys()
            equal = {name for name in shared if args[name] == call.fields[name]}
            return (
                each.is_own and equal == shared,
                -len(args.keys() ^ call.fields.keys()),
                sum(is_distinctive(args[name]) or name in call.marks for name in equal),
                usual[_outline(each.call.result)],
            )

        def clarity(each: Precedent) -> tuple[Any, ...]:
            """It is best if its records were seen, and no write came before it."""
            seen = {mark for earlier in each.earlier for mark, _ in earlier.shown}
            return (
                len(seen.intersection(each.call.marks.values())),
                not any(self._writes(earlier.tool) for earlier in each.earlier),
                sum(call.fields.get(name) == value for name, value in each.call.fields.items()),
            )

        ranked = [(likeness(each), each) for each in among]
        best = max(rank for rank, _ in ranked)
        return max([each for rank, each in ranked if rank == best][:_STUDIED], key=clarity)


def _outline(result: Any) -> Hashable:
    if not isinstance(result, dict):
        return type(result).__name__
    return frozenset(
        (name, str(value) if is_status(name) or isinstance(value, bool) else None)
        for name, value in result.items()
    )
