"""The recorded calls by tool and arguments, and which reads notice which writes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.facts import facts_before
from tracetwin.replay.twin.listings import Fate, RowNaming, fates_in
from tracetwin_evaluators.tools.effects import ToolEffects

_ENOUGH_REPEATS = 5


class Pairing(NamedTuple):
    write: str
    read: str
    shared: frozenset[str]
    """The arguments of the write whose value the read has too."""


def pairing(write: Call, read: Call) -> Pairing:
    shared = (name for name, value in write.fields.items() if str(value) in read.distinctive_values)
    return Pairing(write.tool, read.tool, frozenset(shared))


class CallIndex:
    def __init__(self, episodes: Sequence[Episode], tools: ToolEffects) -> None:
        self.tools = tools
        self.episodes = episodes
        self.writes = tools.writes
        self.places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        """Where each tool was called: the episode, and the position in it."""
        for number, episode in enumerate(episodes):
            for position, call in enumerate(episode):
                self.places[call.tool].append((number, position))
        self.places = dict(self.places)
        self._by_call: dict[str, dict[Hashable, list[tuple[int, int]]]] = {}

    def calls(self, tool: str) -> list[Call]:
        return [self.episodes[number][position] for number, position in self.places.get(tool, ())]

    def places_of(self, call: Call) -> list[tuple[int, int]]:
        """Where the same tool was called with the same arguments."""
        if call.tool not in self._by_call:
            by_call = defaultdict(list)
            for place, each in zip(
                self.places.get(call.tool, ()), self.calls(call.tool), strict=True
            ):
                by_call[each.key].append(place)
            self._by_call[call.tool] = by_call
        return self._by_call[call.tool].get(call.key, [])

    @cached_property
    def fates(self) -> dict[RowNaming, Counter[Fate]]:
        return fates_in(self.episodes, self.tools)

    @cached_property
    def facts(self) -> dict[Hashable, dict[str, Any]]:
        """Each record that the traffic showed, as its latest conversation found it."""
        facts: dict[Hashable, dict[str, Any]] = {}
        for episode in self.episodes:
            for mark, fields in facts_before(episode, self.writes).items():
                facts[mark] = facts.get(mark, {}) | fields
        return facts

    def _first_reads(self) -> Iterator[tuple[int, Call]]:
        """Those that no write of their conversation came before."""
        for number, episode in enumerate(self.episodes):
            done = (call for call in episode if call.succeeded)
            yield from ((number, c) for c in takewhile(lambda c: not self.writes(c.tool), done))

    def may_vary(self, tool: str) -> bool:
        """Whether one conversation's answer to a read can't be counted on in another.

        A list, such as of free slots, has to be seen not to change.
        """
        repeats = self._repeats.get(tool, Counter())
        if repeats[False] or repeats[True] >= _ENOUGH_REPEATS or self.writes(tool):
            return bool(repeats[False])
        return any(call.is_list for call in self.calls(tool))

    @cached_property
    def _repeats(self) -> dict[str, Counter[bool]]:
        """By tool, how often a call got the same answer in another conversation, and did not."""
        first: dict[Hashable, tuple[int, Call]] = {}
        repeats: dict[str, Counter[bool]] = defaultdict(Counter)
        for episode, call in self._first_reads():
            seen_in, other = first.setdefault(call.key, (episode, call))
            if seen_in != episode:
                repeats[call.tool][other.result == call.result] += 1
        return dict(repeats)

    @cached_property
    def noticed(self) -> dict[Pairing, bool]:
        """Whether a read was ever different after a write, for the pairs that traffic shows."""
        untouched = {call.key: call for _, call in self._first_reads()}
        noticed: dict[Pairing, bool] = {}
        for episode in self.episodes:
            writes: list[Call] = []
            earlier: dict[Hashable, tuple[Call, int]] = {}
            for call in (call for call in episode if call.succeeded):
                if self.writes(call.tool):
                    writes.append(call)
                    continue
                before, since = earlier.get(call.key, (untouched.get(call.key), 0))
                pairings = {pairing(write, call) for write in writes[since:]}
                if before and before.result == call.result:
                    for pair in pairings:
                        noticed.setdefault(pair, False)
                elif call.key in earlier:  # Between conversations, anything may have happened.
                    suspects = {pair for pair in pairings if pair.shared} or pairings
                    noticed.update(dict.fromkeys(suspects, True))
                earlier[call.key] = (call, len(writes))
        return noticed

    @cached_property
    def changes(self) -> dict[tuple[str, str], bool]:
        """By tool and argument, whether the record so named was ever different afterwards."""
        changes: dict[tuple[str, str], bool] = {}
        for (tool, _, arguments), noticed in self.noticed.items():
            for argument in arguments:
                changes[tool, argument] = noticed or changes.get((tool, argument), False)
        return changes
