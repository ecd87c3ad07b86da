"""What recorded calls show by themselves, whatever the state: who writes, and who notices."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin_evaluators.writes import effect, is_write

Pairing = tuple[str, str, bool]
"""A tool that writes, a tool that reads, and whether their calls share an argument's value."""


def pairing(write: Call, read: Call) -> Pairing:
    return write.tool, read.tool, bool(write.telling_values & read.telling_values)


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
            calls = [call for call in episode if call.error is None and call.fields]
            for index, read in enumerate(calls):
                if is_write(read.tool) or not isinstance(read.result, dict):
                    continue
                values = list(read.fields.values())
                related = (c for c in calls[index + 1 :] if values[0] in c.fields.values())
                suspect, reread = next(related, None), next(related, None)
                if suspect is None or suspect.tool == read.tool or is_write(suspect.tool):
                    continue
                if isinstance(suspect.result, dict) and suspect.result.keys() >= read.result.keys():
                    after = {key: suspect.result[key] for key in read.result}
                elif reread and reread.key == read.key:
                    after = reread.result
                else:
                    continue
                votes[suspect.tool] += 1 if after != read.result else -1
        return {tool for tool, vote in votes.items() if vote > 0}

    @cached_property
    def noticed(self) -> dict[Pairing, bool]:
        """Whether a read was ever different after a write, for the pairs that traffic shows."""
        untouched: dict[Hashable, Call] = {}
        for episode in self.episodes:
            for call in episode:
                if call.error is None:
                    if self.writes(call.tool):
                        break
                    untouched[call.key] = call

        noticed: dict[Pairing, bool] = {}
        for episode in self.episodes:
            writes: list[Call] = []
            earlier: dict[Hashable, tuple[Call, int]] = {}
            for call in (call for call in episode if call.error is None):
                if self.writes(call.tool):
                    writes.append(call)
                    continue
                before, since = earlier.get(call.key, (untouched.get(call.key), 0))
                pairings = {pairing(write, call) for write in writes[since:]}
                if before and before.result == call.result:
                    for pair in pairings:
                        noticed.setdefault(pair, False)
                elif call.key in earlier:  # Between conversations, anything may have happened.
                    suspects = {pair for pair in pairings if pair[2]} or pairings
                    noticed.update(dict.fromkeys(suspects, True))
                earlier[call.key] = (call, len(writes))
        return noticed
