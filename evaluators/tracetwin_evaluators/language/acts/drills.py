"""The order and the damage with which examples are shown to a model that is learning.

All chance comes from an example's own words. So one more example changes no other's drills, and a
refit moves only the readings that the example bears on.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
from random import Random
from typing import NamedTuple

from tracetwin_evaluators.language.acts.features import Tokens, order_features, word_features
from tracetwin_evaluators.language.acts.labels import Act

Lesson = tuple[Tokens, int]
"""A sentence, and its acts."""

_DROPOUT = 0.25
_JOINED = 0.2
"""The share of sentences that are also run together with another, in an epoch."""
_STANCES = int(Act.AGREES | Act.REFUSES | Act.AMENDS)


class Drill(NamedTuple):
    grams: list[str]
    whole: list[str]
    """Words, and pairs of them."""
    length: int
    acts: int


def drills(lessons: Sequence[Lesson], epoch: int) -> Iterator[Drill]:
    """One of each lesson, shuffled."""
    shuffled = sorted(lessons, key=lambda lesson: sha256(f"{epoch} {lesson}".encode()).digest())
    for (words, acts), (following, more) in pairwise(shuffled + shuffled[:1]):
        chance = Random(f"{words} {epoch}")
        yield _damaged(words, acts, chance)
        # People run sentences together, and speech recognition always does. Each keeps its acts,
        # unless a second stance would undo the first.
        can_join = "?" not in words and not (acts & _STANCES and more & _STANCES)
        if chance.random() < _JOINED and can_join:
            yield _damaged(words + following, acts | more, chance)


def _damaged(words: Tokens, acts: int, chance: Random) -> Drill:
    if chance.random() < _DROPOUT:  # As speech recognition gives it.
        words = tuple(word for word in words if word not in "?:") or words
    spelt = [word_features(word) for word in words if chance.random() > _DROPOUT]
    pairs = [pair for pair in order_features(words) if chance.random() > _DROPOUT]
    grams = [gram for features in spelt for gram in features[1:]]
    return Drill(grams, [features[0] for features in spelt] + pairs, len(words), acts)
