"""The recorded turns: which are still unsaid, and which answered the like of a new message."""

from collections.abc import Sequence
from functools import cached_property

from tracetwin.replay.callers.caller import Utterance
from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.requests import Request
from tracetwin_evaluators.language.glossary import Glossary, Weights
from tracetwin_evaluators.language.spelling import as_heard

ALIKE = 0.35
NEARLY_THE_SAME = 0.6
_ON_TOPIC = 0.2


class Script:
    def __init__(self, exchanges: Sequence[Exchange], glossary: Glossary) -> None:
        self.exchanges, self._glossary = exchanges, glossary
        self.unused = list(range(len(exchanges)))
        self.latest = -1

    def use(self, index: int) -> Utterance:
        self.drop(index)
        return Utterance(self.exchanges[index].turn.say, "recorded")

    def drop(self, index: int) -> None:
        """For a turn that has been said, in its own words or in others."""
        if index in self.unused:
            self.unused.remove(index)
            self.latest = index

    def answering(self, heard: str) -> int | None:
        """The unused turn that answered these very words."""
        for index in self._upcoming():
            is_same = as_heard(self.exchanges[index].turn.asked) == as_heard(heard)
            if is_same and (heard or index == self.latest + 1):
                return index
        return None

    def closest(self, request: Request, least: float = ALIKE) -> int | None:
        """The unused turn that answered the most alike message, the earliest among equals."""
        scores = {index: self.likeness(request, index) for index in self._upcoming()}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best is not None and scores[best] >= least else None

    def likeness(self, request: Request, index: int) -> float:
        asked, similarity = self.exchanges[index].request, self._weights.similarity
        same_kind = asked.kind == request.kind or (asked.seeks_consent and request.seeks_consent)
        return (
            0.45 * similarity(request.terms, asked.terms)
            + 0.4 * similarity(request.context, asked.context)
            + 0.15 * same_kind
        )

    def most_about(self, request: Request) -> int | None:
        """The turn, said already or not, that says most about what the agent has laid out."""
        # Saying it again answers "what would you like?", but not an offer of something new.
        weight_of_a_repeat = 0.5 if request.kind == "information" else 0

        def bearing(index: int) -> float:
            said = self._glossary.terms(self.exchanges[index].turn.say)
            overlap = sum(
                self._weights.similarity(said, t) for t in (request.terms, request.context)
            )
            return overlap * (1 if index in self.unused else weight_of_a_repeat)

        index = max(range(len(self.exchanges)), key=bearing, default=None)
        return index if index is not None and bearing(index) >= _ON_TOPIC else None

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._glossary.terms(each.turn.asked) for each in self.exchanges)

    def _upcoming(self) -> list[int]:
        return sorted(self.unused, key=lambda index: index < self.latest)
