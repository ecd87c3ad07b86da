"""The latest conversations as sets, so that any slice of them is counted by one `bit_count`."""

from collections import defaultdict
from random import Random
from typing import Any, Self

from tracetwin.regression.mix import Sample
from tracetwin.regression.rates import Rate
from tracetwin.regression.rise import SHORTEST_BASELINE
from tracetwin.regression.traits import ODD_DAY, Trait, is_kind

LENGTH = 16_384
_DROPPED_AT_ONCE = 4_096
_MOST_VALUES = 200
_NEW_FOR = 2000  # Conversations of its own, after which a version is no longer a newcomer.

EVERYONE = -1
"""The set of all conversations: every bit is 1."""

_Sets = defaultdict[str, int]


class TrafficTimeline:
    """A set is an integer whose bit i stands for the conversation with sequence `first + i`."""

    def __init__(self) -> None:
        self.first = 0
        self.traits: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.applied: _Sets = defaultdict(int)
        """By watch: it passed or failed."""
        self.counted: _Sets = defaultdict(int)
        """By watch: it is part of the present baseline, or of the open detection."""
        self.hit: _Sets = defaultdict(int)
        """By watch: it failed the check, or was incomplete."""
        self.usual: _Sets = defaultdict(int)
        """By watch: it shows how kinds of call differ, whatever the baseline was then."""
        self.resting: _Sets = defaultdict(int)
        """By check: it fails unless it goes on."""
        self.retries: _Sets = defaultdict(int)
        """By check: it rests, and its caller had kept failing before it."""
        self.complete = 0
        self.seen = 0
        """Every conversation that was observed, which leaves out history that was read late."""
        self.older: TrafficTimeline | None = None
        """A sample of what was dropped, since in heavy traffic the rest spans only hours."""

    @property
    def by_watch(self) -> tuple[_Sets, ...]:
        return self.applied, self.counted, self.hit, self.usual, self.resting, self.retries

    def advance(self, sequence: int, keep_one_in: int) -> None:
        if not self.first:
            self.first = sequence
        if sequence - self.first >= LENGTH:
            self._keep_sample(keep_one_in)
            self._drop(sequence - self.first - LENGTH + _DROPPED_AT_ONCE)

    def bit(self, sequence: int) -> int:
        return 1 << (sequence - self.first) if sequence >= self.first else 0

    def since(self, sequence: int) -> int:
        return EVERYONE << max(0, sequence - self.first)

    def earliest(self, members: int) -> int:
        return self.first + (members & -members).bit_length() - 1

    def add_trait(self, trait: Trait, members: int) -> None:
        values = self.traits[trait[0]]
        # Taken out and put back, so that the first key is the one longest unseen.
        values[trait[1]] = values.pop(trait[1], 0) | members
        if len(values) > _MOST_VALUES:
            del values[next(iter(values))]

    def having(self, trait: Trait) -> int:
        return self.traits.get(trait[0], {}).get(trait[1], 0)

    def is_new(self, members: int) -> bool:
        """Whether a trait was absent at first, for far longer than its later share explains."""
        earlier = (members & -members) - 1
        absent = (self.seen & earlier).bit_count()
        present = (self.seen & ~earlier & ~(EVERYONE << members.bit_length())).bit_count()
        return absent >= SHORTEST_BASELINE and absent * members.bit_count() >= 5 * present > 0

    def is_newcomer(self, members: int) -> bool:
        return members.bit_count() < _NEW_FOR and self.is_new(members)

    def is_gone(self, members: int, share: float) -> bool:
        """Whether a trait has been absent for far longer than its share explains."""
        return (self.seen >> members.bit_length()).bit_count() > max(50, 12 / share)

    def rate(self, watch: str, among: int) -> Rate:
        """As it is tested, which leaves out a caller's retries."""
        return self._rate(watch, self.counted.get(watch, 0) & among)

    def shown_rate(self, watch: str, among: int) -> Rate:
        """As it is shown, which leaves nobody out."""
        return self._rate(watch, self.applied.get(watch, 0) & among)

    def _rate(self, watch: str, among: int) -> Rate:
        return Rate((self.hit.get(watch, 0) & among).bit_count(), among.bit_count())

    def sample(self, watch: str, among: int) -> tuple[Sample, int]:
        """The older sample, then these conversations, and how many places they have moved up."""
        older = self.older or TrafficTimeline()
        shift = older.seen.bit_length()

        def having(trait: Trait) -> int:
            return older.having(trait) | self.having(trait) << shift

        kinds = {
            dimension: {
                value: having((dimension, value))
                for value in sorted({*values, *older.traits.get(dimension, ())})
            }
            for dimension, values in self.traits.items()
            if is_kind(dimension)
        }
        usual = older.usual.get(watch, 0) | (self.usual.get(watch, 0) & among) << shift
        hit = older.hit.get(watch, 0) | self.hit.get(watch, 0) << shift
        return Sample(usual, hit, kinds, having(ODD_DAY)), shift

    def withdraw(self, sequence: int) -> None:
        others = ~self.bit(sequence)
        self.complete &= others
        self.seen &= others
        for sets in (*self.by_watch, *self.traits.values()):
            for key in sets:
                sets[key] &= others

    def restate_usual(self, watch: str, before: int, odds_ratio: float | None) -> None:
        """Leave out earlier hits or misses until their odds have changed so, or all with None."""
        chance = Random(before)
        tables = [(self, ~self.since(before)), *([(self.older, EVERYONE)] if self.older else [])]
        for timeline, earlier in tables:
            if odds_ratio:
                hits, kept = timeline.hit.get(watch, 0), min(odds_ratio, 1 / odds_ratio)
                digits = chance.choices("01", (kept, 1 - kept), k=LENGTH)
                earlier &= int("".join(digits), 2) & (hits if odds_ratio < 1 else ~hits)
            timeline.usual[watch] &= ~earlier

    def rename_watch(self, watch: str, name: str | None) -> None:
        """With no new name, it is forgotten."""
        for sets in (*self.by_watch, *(self.older.by_watch if self.older else ())):
            if (members := sets.pop(watch, 0)) and name:
                sets[name] = members

    def _keep_sample(self, one_in: int) -> None:
        self.older = older = self.older or TrafficTimeline()
        shift = older.seen.bit_length()

        def thinned(members: int) -> int:
            dropped = members & ~(EVERYONE << _DROPPED_AT_ONCE)
            return int(f"{dropped:0{_DROPPED_AT_ONCE}b}"[::one_in], 2) << shift

        older.seen |= thinned(EVERYONE)
        for sets, kept in ((self.usual, older.usual), (self.hit, older.hit)):
            for watch, members in sets.items():
                kept[watch] |= thinned(members)
        for dimension, values in self.traits.items():
            for value in values if is_kind(dimension) or dimension == ODD_DAY[0] else ():
                older.add_trait((dimension, value), thinned(values[value]))
        older._drop(max(0, older.seen.bit_length() - LENGTH))

    def _drop(self, count: int) -> None:
        self.first += count
        self.complete >>= count
        self.seen >>= count
        for sets in (*self.by_watch, *self.traits.values()):
            for key in list(sets):
                sets[key] >>= count
                if not sets[key]:
                    del sets[key]

    def dump(self) -> object:
        def spelt(sets: dict[str, int]) -> dict[str, str]:
            return {key: f"{members:x}" for key, members in sets.items()}

        traits = {dimension: spelt(values) for dimension, values in self.traits.items()}
        tables = [spelt(sets) for sets in self.by_watch]
        older = self.older and self.older.dump()
        return self.first, f"{self.complete:x}", tables, traits, f"{self.seen:x}", older

    @classmethod
    def load(cls, dumped: list[Any]) -> Self:
        timeline = cls()
        # As 0.1.0 stored it, it ends after the traits and has the first three tables.
        timeline.first, complete, tables, traits, *rest = dumped
        seen, older = rest or (complete, None)
        timeline.complete, timeline.seen = int(complete, 16), int(seen, 16)
        timeline.older = older and cls.load(older)
        pairs = [*zip(timeline.by_watch, tables, strict=False)]
        for sets, spelt in [*pairs, *((timeline.traits[d], traits[d]) for d in traits)]:
            sets.update({key: int(members, 16) for key, members in spelt.items()})
        return timeline
