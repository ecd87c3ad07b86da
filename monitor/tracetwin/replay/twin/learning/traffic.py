"""What recorded calls show by themselves, whatever the state: who writes, and who notices."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin_evaluators.writes import effect, is_write

_NEARBY = 20


class Pairing(NamedTuple):
    write: str
    read: str
    shared: frozenset[str]
    """The arguments of the write whose value the read has too."""


def pairing(write: Call, read: Call) -> Pairing:
    shared = (name for name, value in write.fields.items() if str(value) in read.distinctive_values)
    return Pairing(write.tool, read.tool, frozenset(shared))


def _seems_to_write(suspect: Call, before: Sequence[Call], after: Sequence[Call]) -> int:
    """1 if a record that was read before the call differs after it, -1 if not, 0 if unseen."""
    values = list(suspect.fields.values())
    for read in reversed(before):
        if not any(value in values for value in read.fields.values()):
            continue
        if is_write(read.tool):
            break
        if read.tool == suspect.tool or not isinstance(read.result, dict):
            continue
        if isinstance(suspect.result, dict) and suspect.result.keys() >= read.result.keys():
            is_same = suspect.result.items() >= read.result.items()
            return -1 if is_same and not _sets_more(suspect, read) else 1
        later = next((call for call in after if is_write(call.tool) or call.key == read.key), None)
        if later and later.key == read.key:
            return -1 if later.result == read.result else 1
    return 0


def _sets_more(suspect: Call, read: Call) -> bool:
    return bool((suspect.result.keys() - read.result.keys()) & suspect.fields.keys())


class Traffic:
    def __init__(self, episodes: Sequence[Episode], declared: Mapping[str, bool]) -> None:
        self.episodes = episodes
        self._declared = declared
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

    def writes(self, tool: str) -> bool:
        if tool in self._declared:
            return self._declared[tool]
        return is_write(tool) or (effect(tool) is None and tool in self._caught_writing)

    @cached_property
    def _caught_writing(self) -> set[str]:
        """Tools with innocent names, after which a record was different more often than not."""
        votes: dict[str, int] = defaultdict(int)
        for episode in self.episodes:
            calls = [call for call in episode if call.succeeded]
            for index, call in enumerate(calls):
                if effect(call.tool) is None:
                    around = calls[max(0, index - _NEARBY) : index], calls[index + 1 :][:_NEARBY]
                    votes[call.tool] += _seems_to_write(call, *around)
        return {tool for tool, vote in votes.items() if vote > 0}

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
