"""What the voice frameworks share: they run by themselves, so a turn ends when they fall idle."""

import asyncio
from collections.abc import Callable
from typing import Any

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.stopping import fail

# Work passes from task to task through queues and callbacks, and shows nowhere in between.
_QUIET_ROUNDS = 100
_POLL_SECONDS = 0.002


async def until_idle(is_busy: Callable[[], bool]) -> None:
    quiet = 0
    while quiet < _QUIET_ROUNDS:
        quiet = 0 if is_busy() else quiet + 1
        await asyncio.sleep(0 if quiet else _POLL_SECONDS)


def watch(task: "asyncio.Future[Any]") -> None:
    """Reports the task's error, which the framework would only write to its log."""
    task.add_done_callback(lambda _: task.cancelled() or ((e := task.exception()) and fail(e)))


def history() -> list[dict[str, Any]]:
    """The chat messages that come before the first turn of a pinned replay."""
    link = hooks.connected()
    return link.history or [{"role": "assistant", "content": text} for text in link.greeting]


class Speech:
    """Gathers what is said piece by piece into whole messages."""

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def add(self, text: str) -> None:
        self._pieces.append(text)

    def finish(self) -> None:
        text, self._pieces = "".join(self._pieces).strip(), []
        if text:
            hooks.connected().say(text)
