"""What a caller is told before a call, says during it, and reports afterwards."""

from typing import Literal

from msgspec import Struct

CallerEnding = Literal["finished", "gave_up", "could_not_follow", "cut_off"]
"""`cut_off` is a call that the agent or a limit ended."""
Origin = Literal[
    "recorded", "fact", "on_file", "default", "similar", "stock", "chosen", "corrected", "branch",
    "model", "assumed", "unknown",
]  # fmt: skip
GUESSES: tuple[Origin, ...] = ("corrected", "assumed", "unknown")
"""The real caller might have said otherwise, and so have got what they came for."""


class Branch(Struct, frozen=True):
    """The caller keeps to the recording until the question that `turn`, from one, answered."""

    turn: int
    say: str | None = None
    """What they answer instead."""


class Utterance(Struct, omit_defaults=True):
    text: str
    origin: Origin
    """Where the words came from. Of several sources, the least certain."""
    intended: str | None = None
    """What the caller meant to say, where noise changed it."""


class CheckpointResult(Struct):
    name: str
    required: bool
    status: Literal["reached", "missed", "unknown"]


class CallerReport(Struct):
    ending: CallerEnding
    frustration: float
    """From 0, calm, to 1, ready to hang up."""
    utterances: list[Utterance]
    checkpoints: list[CheckpointResult]
    unanswered: list[str]
    """The questions that the agent insisted on, and to which the caller had no answer."""
    guessed: list[str] = []
    """Those that the recording doesn't answer, and the caller did."""

    @property
    def missed(self) -> list[str]:
        """The required checkpoints that were missed. Any one fails the case."""
        return [c.name for c in self.checkpoints if c.required and c.status == "missed"]

    @property
    def undecided(self) -> list[str]:
        """The required checkpoints that only a model could judge."""
        return [c.name for c in self.checkpoints if c.required and c.status == "unknown"]

    @property
    def followed(self) -> bool:
        """False when the replay proves nothing, because the caller fell short of a real one."""
        return not (self.ending == "could_not_follow" or self.unanswered or self.undecided)
