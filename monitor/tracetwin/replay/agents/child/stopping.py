"""Ends a conversation that can't go on, from wherever in the framework that is found out."""

import os
import traceback
from typing import NoReturn

from tracetwin.replay import hooks
from tracetwin.replay.hooks.source import is_users

# The providers' clients share no base class, but do share these names.
_NO_CONNECTION = {"APIConnectionError", "APITimeoutError", "ConnectError", "ConnectTimeout"}
_NOT_THE_REQUESTS_FAULT = {401, 402, 403, 408, 429, *range(500, 600)}


class UnfitAgentError(BaseException):
    """The agent must not be run. Not an `Exception`, which frameworks would hand to the model."""


def refuse(reason: str) -> NoReturn:
    """In a conversation nothing is raised, as some frameworks catch even a `BaseException`."""
    if hooks.current_link is None:
        raise UnfitAgentError(reason)
    _stop("unfit", reason)


def refuse_history(why: str) -> NoReturn:
    refuse(f"it can't be started from a step of the recording, as {why}")


def crash(error: BaseException) -> NoReturn:
    _stop("crashed", describe(error))


def fail(error: BaseException) -> NoReturn:
    """A crash, unless the agent's model was out of reach, which says nothing about the agent."""
    cause: BaseException | None = error
    while cause:
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        is_refused = isinstance(status, int) and status in _NOT_THE_REQUESTS_FAULT
        if is_refused or type(cause).__name__ in _NO_CONNECTION:
            _stop("unreachable", f"the agent's model could not be reached: {describe(error)}")
        cause = cause.__cause__
    crash(error)


def _stop(outcome: str, reason: str) -> NoReturn:
    hooks.connected().send(outcome, reason=reason)
    os._exit(0)


def describe(error: BaseException) -> str:
    """The error, and the last line that it came through outside any library."""
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_users(f.filename)]
    if not frames:
        return text
    return f"{text} ({os.path.relpath(frames[-1].filename)}:{frames[-1].lineno})"
