"""What the reader makes of a sentence and of a message."""

from msgspec import Struct

from tracetwin_evaluators.language.acts.labels import Act


class Sentence(Struct, frozen=True, gc=False):
    text: str
    acts: Act
    """What it surely does."""
    possible: Act
    """What it may do, which includes `acts`."""

    def does(self, acts: Act) -> bool | None:
        """Whether it does any of these. None means unsure."""
        return _answer(self.acts, self.possible, acts)


class Reading(Struct, frozen=True):
    """A message. In an unknown language it surely does nothing, and may do anything."""

    language: str
    sentences: tuple[Sentence, ...]
    acts: Act
    possible: Act

    def does(self, acts: Act) -> bool | None:
        """Whether any sentence does any of these. None means unsure."""
        return _answer(self.acts, self.possible, acts)

    @property
    def opening(self) -> tuple[Sentence, ...]:
        """Where a speaker gives their news, after a word of thanks or an answer."""
        return self.sentences[:3]

    def that(self, acts: Act) -> list[Sentence]:
        """The sentences that surely do any of these."""
        return [sentence for sentence in self.sentences if sentence.does(acts)]


def _answer(sure: int, possible: int, asked: int) -> bool | None:
    # The operators of a flag are ten times slower than those of a plain integer.
    return True if int.__and__(sure, asked) else None if int.__and__(possible, asked) else False
