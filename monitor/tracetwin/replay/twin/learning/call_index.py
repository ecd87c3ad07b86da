"""The recorded calls by tool and arguments, and which reads notice which writes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin_evaluators.tools.effects import ToolEffects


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
    def noticed(self) -> dict[Pairing, bool]:
        """Whether a read was ever different after a write, for the pairs that traffic shows."""
        untouched: dict[Hashable, Call] = {}
        for episode in self.episodes:
            for call in episode:
                if call.succeeded:
                    if self.writes(call.tool):
                        break
                    untouched[call.key] = call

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
