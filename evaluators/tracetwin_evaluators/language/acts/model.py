"""A logistic model of each act of one speaker, and its fitting.

A feature's weights for all the acts lie side by side in one Python integer, 32 bits each, so one
addition serves every act. That is fast without NumPy, and sums are the same on every machine.
"""

import math
import struct
import sys
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Self

from tracetwin_evaluators.language.acts.drills import Lesson, drills
from tracetwin_evaluators.language.acts.features import (
    START,
    Tokens,
    pairs,
    stem_and_leads,
    word_features,
)
from tracetwin_evaluators.language.acts.labels import ACTS_OF, Act, Role, with_broader

_ONE = 4096
"""A weight of 1, in fixed point."""
_STORED_STEP = 256
"""A stored weight is one byte, in steps of this size."""
_EPOCHS = 12
_RATE = 0.2
_PRIOR = -3.0
"""The log-odds of an act before any word is read."""
_WORD_BOOST = 4
"""How much faster a word or a pair is learnt than one of a word's many character n-grams."""
_NEGLIGIBLE = 0.01
_SOFTENING = 2
_CAUTION = {int(Act.FRUSTRATED): 0.6}
"""Further log-odds that an act needs, as one sentence fails a call with nothing to bear it out."""


class ActModel:
    def __init__(self, role: Role, weights: dict[str, int]) -> None:
        self.acts = tuple(map(int, ACTS_OF[role]))
        self._role, self._weights = role, weights
        self._lanes = struct.Struct(f"<{len(self.acts)}i")
        self._signs = int.from_bytes(b"\0\0\0\x80" * len(self.acts), "little")
        self._word = lru_cache(maxsize=16384)(self._weigh_word)
        self._pairs_with = lru_cache(maxsize=16384)(self._find_pairs_with)
        self._bar = cache(self._find_bar)
        self._acts_in = lru_cache(maxsize=4096)(self._find_acts_in)

    def evidence(self, words: Tokens) -> int:
        """The sum of a sentence's weights, for all the acts."""
        own, stems, leads = zip(*map(self._word, (START, *words)), strict=True)
        return sum(filter(None, map(dict.get, *pairs(stems, leads))), sum(own[1:]))

    def likelier_than(self, chance: float, evidence: int, length: int) -> Act:
        """The acts that the evidence of so many words makes likelier, and their broader ones."""
        return self._acts_in((evidence + self._bar(chance, length)) & self._signs)

    def learn(self, lessons: Sequence[Lesson]) -> None:
        """Averaged stochastic gradient descent, from the present weights. Repeatable.

        Call it before any sentence is read.
        """
        weights = self._weights = defaultdict(int, self._weights)
        late: defaultdict[str, int] = defaultdict(int)
        for epoch in range(_EPOCHS):
            for grams, whole, length, acts in drills(lessons, epoch):
                if step := self._step(self._total(grams + whole), _unit(length), acts):
                    for features, change in (grams, step), (whole, step * _WORD_BOOST):
                        for feature in features:
                            weights[feature] += change
            if epoch >= _EPOCHS // 2:
                for feature, weight in weights.items():
                    late[feature] += weight
        count = _EPOCHS - _EPOCHS // 2
        self._weights = {
            feature: self._packed(lane // count for lane in self._unpacked(weight))
            for feature, weight in late.items()
        }

    def to_bytes(self) -> bytes:
        rows = {}
        for feature, weight in sorted(self._weights.items()):
            steps = [round(lane / _STORED_STEP) for lane in self._unpacked(weight)]
            if any(steps):
                rows[feature] = bytes(128 + max(-127, min(127, step)) for step in steps)
        return zlib.compress("\n".join(rows).encode() + b"\0" + b"".join(rows.values()), 9)

    @classmethod
    def from_bytes(cls, role: Role, stored: bytes) -> Self:
        names, _, narrow = zlib.decompress(stored).partition(b"\0")
        wide = bytearray(4 * len(narrow))
        wide[1::4] = narrow  # The second byte of a lane counts in stored steps.
        width = 4 * len(ACTS_OF[role])
        zero = int.from_bytes(b"\0\x80\0\0" * len(ACTS_OF[role]), "little")
        rows = struct.iter_unpack(f"{width}s", wide)
        weights = [int.from_bytes(row, "little") - zero for (row,) in rows]
        return cls(role, dict(zip(names.decode().splitlines(), weights, strict=True)))

    def _weigh_word(self, word: str) -> tuple[int, str, tuple[dict[str, int], ...]]:
        stem, leads = stem_and_leads(word)
        own = self._total(word_features(word))
        return own, sys.intern(stem), tuple(map(self._pairs_with, leads))

    def _find_pairs_with(self, lead: str) -> dict[str, int]:
        """By their second stem, so that reading a sentence spells out no pair's name."""
        start, end = (bisect_left(self._names, lead + tail) for tail in ("", chr(sys.maxunicode)))
        names = self._names[start:end]
        return {sys.intern(name[len(lead) :]): self._weights[name] for name in names}

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._weights)

    def _find_bar(self, chance: float, length: int) -> int:
        """Added to evidence, it sets the top bit of each lane that is above the chance."""
        odds = (math.log(chance / (1 - chance)) + _CAUTION.get(act, 0) for act in self.acts)
        least = (math.floor((each - _PRIOR) * _unit(length)) + 1 for each in odds)
        return self._signs - self._packed(least)

    def _find_acts_in(self, top_bits: int) -> Act:
        found = (act for lane, act in enumerate(self.acts, 1) if top_bits >> (32 * lane - 1) & 1)
        return with_broader(Act(sum(found)))

    def _step(self, total: int, unit: float, acts: int) -> int:
        errors = [
            bool(acts & act) - probability(lane, unit)
            for act, lane in zip(self.acts, self._unpacked(total), strict=True)
        ]
        size = _RATE * _ONE * _ONE / unit
        return self._packed(round(size * e) if abs(e) > _NEGLIGIBLE else 0 for e in errors)

    def _total(self, features: Iterable[str]) -> int:
        return sum(filter(None, map(self._weights.get, features)))

    def _packed(self, lanes: Iterable[int]) -> int:
        return (int.from_bytes(self._lanes.pack(*lanes), "little") ^ self._signs) - self._signs

    def _unpacked(self, packed: int) -> tuple[int, ...]:
        stored = (packed + self._signs) ^ self._signs
        return self._lanes.unpack(stored.to_bytes(self._lanes.size, "little"))


def probability(evidence: int, unit: float) -> float:
    return 0.5 + math.tanh((evidence / unit + _PRIOR) / 2) / 2


def _unit(length: int) -> float:
    """The size of a sum that moves the log-odds by 1."""
    # Otherwise a long sentence would be surer than a short one, only for being long.
    return _ONE * math.sqrt(length + _SOFTENING)
