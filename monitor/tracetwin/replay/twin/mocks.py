"""The authored layer: fixed replies, sequences of them, and functions over the state."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tracetwin.replay.hooks import ToolError
from tracetwin.replay.twin.answer import Answer, failure, unresolved
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.functions import NamedFunction
from tracetwin.replay.twin.settings import Mock, Reply
from tracetwin.replay.twin.state import State
from tracetwin.replay.twin.world import World
from tracetwin_evaluators.values import copied


class Mocks:
    def __init__(self, mocks: Sequence[Mock], world: World) -> None:
        self._mocks, self._world = mocks, world
        self._uses: Counter[int] = Counter()

    def _first_for(self, call: Call) -> tuple[int, Mock | None]:
        fitting = (
            (index, mock)
            for index, mock in enumerate(self._mocks)
            if mock.tool == call.tool and call.has(mock.args)
        )
        return next(fitting, (0, None))

    def is_function(self, call: Call) -> bool:
        mock = self._first_for(call)[1]
        return bool(mock and mock.python)

    def answer(self, call: Call) -> Answer | None:
        """The first mock's answer. What a function changes is kept, and noted in the call."""
        index, mock = self._first_for(call)
        if mock is None:
            return None
        if mock.python:
            return self._run(mock.python, call)
        replies: Sequence[Reply] = mock.sequence or [mock]
        reply = replies[min(self._uses[index], len(replies) - 1)]
        self._uses[index] += 1
        if reply.error is not None:
            return failure(reply.error, "mock")
        return Answer(copied(reply.result), "mock")

    def _run(self, function: Callable[..., Any], call: Call) -> Answer:
        state = State(self._world)
        if not isinstance(call.args, dict):
            return failure("Error: the arguments are not a JSON object", "mock")
        try:
            loaded = function.load() if isinstance(function, NamedFunction) else function
            try:
                bound = inspect.signature(loaded).bind(state, **copied(call.args))
            except TypeError as error:
                return failure(f"Error: {error}", "mock")
            result = copied(loaded(*bound.args, **bound.kwargs))
            call.changed = state.commit()
        except ToolError as error:
            return failure(str(error), "mock")
        except Exception as error:
            return unresolved(f"the tool's function raised {type(error).__name__}: {error}")
        return Answer(result, "mock")
