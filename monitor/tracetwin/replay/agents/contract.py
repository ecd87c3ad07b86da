"""What the runner asks of an adapter."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from tracetwin.replay.agents.scene import Scene

OPENING_CUE = "(The call is connected.)"
"""What a model is sent when it speaks first, since providers refuse an empty conversation."""

NUMBER_BYTES = 8
"""The size of a conversation's number, as the runner sends it to the host process."""

SWITCHES_VARIABLE = "TRACETWIN_TRACING_OFF"
"""Tells the host process which variables switch tracing off, as JSON."""

TakeTurn = Callable[[str | None], Awaitable[bool]]
"""Lets the agent hear one utterance and act on the scene. False once it has hung up.

With None it hears nothing, and goes on from where the scene's history ends.
"""


class Agent(Protocol):
    capacity: int | None
    """The most conversations that it should hold at a time, if there is such a limit."""

    def converse(self, scene: "Scene") -> AbstractAsyncContextManager[TakeTurn]:
        """A new conversation.

        Raises `InputError` if a tool could run for real in it, or if the scene has a history that
        the agent can't be handed.
        """


class AgentCrashedError(Exception):
    """The agent broke, which counts against it."""


class AgentUnreachableError(Exception):
    """The agent could not be asked, which says nothing about it."""
