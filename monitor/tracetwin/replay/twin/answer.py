"""What the twin says to a call."""

from functools import reduce
from operator import getitem
from typing import Any, Literal

import msgspec
from msgspec import Struct

AnswerSource = Literal[
    "recorded", "mock", "state", "library", "assumed", "synthetic", "fault", "unresolved"
]


class Answer(Struct, omit_defaults=True):
    result: Any
    source: AnswerSource
    error: str | None = None
    """Set when the call failed, or has no answer. The agent may see it."""
    note: str = ""
    """For people: why there is no answer, or what is uncertain about this one."""
    partial: bool = False
    """The result lacks fields that a write changed in a way that is not known."""
    made_up: list[list[str | int]] = []
    """Of an assumed answer, the places in the result whose values nothing has shown."""

    @property
    def made_up_values(self) -> list[Any]:
        return [reduce(getitem, place, self.result) for place in self.made_up]

    @property
    def text(self) -> str:
        """The answer as a model is given it."""
        value = self.error if self.result is None and self.error else self.result
        return value if isinstance(value, str) else msgspec.json.encode(value).decode()


class Resolution(Answer, kw_only=True):
    """One line of the twin's trace."""

    tool: str
    args: Any
    agent: str | None = None
    seconds: float = 0.0


def failure(message: str, source: AnswerSource) -> Answer:
    return Answer(message, source, message)


def unresolved(note: str) -> Answer:
    # The wording must not tell the agent that it is being tested.
    return Answer(None, "unresolved", "Error: the service did not answer", note)
