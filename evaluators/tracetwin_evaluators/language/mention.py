"""A value as a text gives it."""

from typing import Any, Literal, NamedTuple

Kind = Literal["date", "time", "amount", "count", "number", "id"]


class Mention(NamedTuple):
    kind: Kind
    start: int
    end: int
    readings: tuple[Any, ...]
    """All that it could mean, the likeliest first: `Day`s, `time`s, floats, or `squashed` ids."""
    sure: bool = True
    """False where it may be no value of this kind at all: "at 7", "the second", "you may first"."""
    counted: tuple[str, ...] = ()
    """What a count counts: its next words, and the English name of a listed thing among them."""
    parts: tuple[tuple[int, int], ...] = ()
    """The places of a date's month and day, where it names the month."""
    rough: bool = False
    """It is an estimate or a bound: "about $50", "after 5 pm"."""
    withdrawn: bool = False
    """The speaker corrected or denied it: "four, no, five", "not on Friday"."""

    def words(self, text: str) -> str:
        return text[self.start : self.end]
