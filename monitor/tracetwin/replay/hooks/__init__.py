"""What an agent's own code imports. Outside a replay, none of it changes anything."""

import functools
import inspect
import os
from collections.abc import Callable, Collection
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any, TypeVar, overload

from tracetwin.replay.hooks.values import ToolError as ToolError
from tracetwin.replay.hooks.values import arguments_of, as_type, return_type

if TYPE_CHECKING:  # Only a replay needs it, and production agents import this module.
    from tracetwin.replay.hooks.link import Link

Function = TypeVar("Function", bound=Callable[..., Any])

REPLAY_VARIABLE = "TRACETWIN_REPLAY"
"""Inherited by any process that the agent starts, where a tool must not run for real either."""

current_link: "Link | None" = None
"""The way to the twin. A process holds one conversation, so every thread and task shares it."""
routed: set[str] = set()
"""The names of the tools that have been decorated."""


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *, name: str | None = None, ignore: Collection[str] = ()
) -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None, /, *, name: str | None = None, ignore: Collection[str] = ()
) -> Any:
    """Sends a function's calls to the twin in a replay, and leaves it as it is otherwise.

    `name` is the tool's name in traces, if not the function's. `ignore` lists parameters that
    are not the tool's arguments, such as a connection.
    """

    def route(function: Function) -> Any:
        if REPLAY_VARIABLE not in os.environ:
            return function
        tool_name = name or function.__name__
        routed.add(tool_name)

        def ask_twin(arguments: dict[str, Any]) -> Any:
            declared = return_type(function)
            return as_type(declared, connected().call(tool_name, arguments, declared))

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            arguments = arguments_of(function, args, kwargs, ignore)
            if not connected().is_harmless(tool_name, function):
                return ask_twin(arguments)
            with connected().running(tool_name, arguments) as own:
                own.result = function(*args, **kwargs)
            return own.result

        # It blocks the agent's loop for the twin's answer, which keeps gathered calls in order.
        @functools.wraps(function)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            arguments = arguments_of(function, args, kwargs, ignore)
            if not connected().is_harmless(tool_name, function):
                return ask_twin(arguments)
            with connected().running(tool_name, arguments) as own:
                own.result = await function(*args, **kwargs)
            return own.result

        return call_async if inspect.iscoroutinefunction(function) else call

    return route(function) if function else route


def now(tz: tzinfo | None = None) -> datetime:
    """The current time with its zone or, in a replay, the time at which the case is set."""
    if current_link:
        return current_link.clock.astimezone(tz) if tz else current_link.clock
    return datetime.now(UTC).astimezone(tz)


def connected() -> "Link":
    if current_link is None:
        raise ToolError("a tool was called on import or in another process, away from the twin")
    return current_link
