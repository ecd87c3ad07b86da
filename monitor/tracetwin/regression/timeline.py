"""The latest conversations as sets, so that any slice of them is counted by one `bit_count`."""

from collections import defaultdict
from typing import Self

from tracetwin.regression.rates import Rate
from tracetwin.regression.rise import SHORTEST_BASELINE

_LENGTH = 16_384
_DROPPED_AT_ONCE = 4_096
_MOST_VALUES = 200

EVERYONE = -1
"""The set of all conversations: every bit is 1."""

Trait = tuple[str, str]
"""A dimension and a value, such as ("release", "2.1")."""


class TrafficTimeline:
    """A set is an integer whose bit i stands for the conversation with sequence `first + i`."""

    def __init__(self) -> None:
        self.first = 0
        self.traits: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.applied: defaultdict[str, int] = defaultdict(int)
        """By check: it passed or failed."""
        self.counted: defaultdict[str, int] = defaultdict(int)
        """By watch: it entered the rate."""
        self.hit: defaultdict[str, int] = defaultdict(int)
        """By watch: it failed the check, or was incomplete."""
        self.complete = 0

    def advance(self, sequence: int) -> None:
        if not self.first:
            self.first = sequence
        if sequence - self.first < _LENGTH:
            return
        dropped = sequence - self.first - _LENGTH + _DROPPED_AT_ONCE
        self.first += dropped
        self.complete >>= dropped
        for sets in (self.applied, self.counted, self.hit, *self.traits.values()):
            for key in list(sets):
                sets[key] >>= dropped
                if not sets[key]:
                    del sets[key]

    def bit(self, sequence: int) -> int:
        return 1 << (sequence - self.first) if sequence >= self.first else 0

    def since(self, sequence: int) -> int:
        return EVERYONE << max(0, sequence - self.first)

    def earliest(self, members: int) -> int:
        return self.first + (members & -members).bit_length() - 1

    def add_trait(self, trait: Trait, bit: int) -> None:
        values = self.traits[trait[0]]
        # Taken out and put back, so that the first key is the one longest unseen.
        values[trait[1]] = values.pop(trait[1], 0) | bit
        if len(values) > _MOST_VALUES:
            del values[next(iter(values))]

    def having(self, trait: Trait) -> int:
        return self.traits.get(trait[0], {}).get(trait[1], 0)

    def is_new(self, members: int) -> bool:
        """Whether a trait was absent at first, for far longer than its later share explains."""
        absent = self.earliest(members) - self.first
        share = members.bit_count() / (members.bit_length() - absent)
        return absent >= SHORTEST_BASELINE and absent * share >= 5

    def is_gone(self, members: int, share: float, sequence: int) -> bool:
        """Whether a trait has been absent for far longer than its share explains."""
        return sequence - self.first - members.bit_length() > max(50, 12 / share)

    def rate(self, watch: str, among: int) -> Rate:
        counted = self.counted.get(watch, 0) & among
        return Rate((self.hit.get(watch, 0) & counted).bit_count(), counted.bit_count())

    def dump(self) -> object:
        def spelt(sets: dict[str, int]) -> dict[str, str]:
            return {key: f"{members:x}" for key, members in sets.items()}

        traits = {dimension: spelt(values) for dimension, values in self.traits.items()}
        tables = [spelt(sets) for sets in (self.applied, self.counted, self.hit)]
        return self.first, f"{self.complete:x}", tables, traits

    @classmethod
    def load(cls, dumped: tuple[int, str, list[dict[str, str]], dict[str, dict[str, str]]]) -> Self:
        timeline = cls()
        timeline.first, complete, tables, traits = dumped
        timeline.complete = int(complete, 16)
        targets: list[dict[str, int]] = [timeline.applied, timeline.counted, timeline.hit]
        targets += [timeline.traits[dimension] for dimension in traits]
        for sets, spelt in zip(targets, [*tables, *traits.values()], strict=True):
            sets.update({key: int(members, 16) for key, members in spelt.items()})
        return timeline
