"""A conversation's end of its socket to the runner: JSON lines, apart from anything printed."""

import itertools
import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from queue import SimpleQueue
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from tracetwin.replay.hooks.source import NO_FRAMEWORK, Vocabulary, source_of
from tracetwin.replay.hooks.values import ToolError, can_be_text


def encode(**message: Any) -> bytes:
    return to_json(message, fallback=str, inf_nan_mode="null", bytes_mode="base64") + b"\n"


@dataclass
class OwnCall:
    """A call of a tool that runs as it is."""

    number: int
    tool: str
    result: Any = None
    error: str | None = None


_own_call: ContextVar[OwnCall | None] = ContextVar("own_call", default=None)


class Link:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._lines = channel.makefile("rb")
        start = json.loads(self._lines.readline())
        self.seed: int = start["seed"]
        self.session: str = start["session"]
        self.zone: str = start["zone"]
        self.clock = datetime.fromisoformat(start["now"]).astimezone(ZoneInfo(self.zone))
        self.history: list[dict[str, Any]] | None = start["history"]
        """The chat messages from which a pinned replay starts."""
        self.active: str | None = start["active"]
        """The sub-agent that the history has handed over to."""
        self.opens: bool = start["opens"]
        """Whether nothing has been said yet."""
        self.greeting: list[str] = start["greeting"]
        """What the recording said before the caller's first line."""
        self.earlier_calls: list[dict[str, Any]] = start["earlier_calls"]
        """The history's calls, with its handoffs: `tool`, `args`, `result` and `error`."""
        self.rehearsed: dict[str, Any] | None = None
        """Set while an adapter repeats one of those. Nothing then reaches the transcript."""
        self._harmless = set(start["harmless"])
        self._likely_harmless = set(start["likely_harmless"])
        self.handoffs = set(start["handoffs"])
        """The tools that handed the recording over to another of its agents."""
        self.user: str = start["user"]
        self.metadata: dict[str, Any] = start["metadata"]
        self.batch: int | None = None
        """Set by an adapter that can see which calls one model response asked for."""
        self.utterances: SimpleQueue[str | None] = SimpleQueue()
        self._answers: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._numbers = itertools.count()
        self._lock = threading.RLock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, type: str, **fields: Any) -> None:
        line = encode(type=type, **fields)
        with self._lock:
            self._channel.sendall(line)

    def say(self, text: str) -> None:
        if self.rehearsed is None:
            self.send("say", text=text)

    def next_batch(self) -> None:
        self.batch = (self.batch or 0) + 1

    def is_harmless(
        self, tool: str, function: Any, words: Vocabulary = NO_FRAMEWORK, *holders: object
    ) -> bool:
        """Whether its effect is `none`: on the user's word, or as its source proves."""
        if tool in self._likely_harmless:
            return source_of(function).only_uses(words, holders)
        return tool in self._harmless

    @contextmanager
    def running(self, tool: str, args: Any) -> Iterator[OwnCall]:
        """Puts a tool that runs as it is in the transcript, with the result that is set."""
        call, outer = OwnCall(next(self._numbers), tool), _own_call.get()
        if self.rehearsed is not None or (outer and outer.tool == tool):
            yield call
            return
        self.send("running", number=call.number, tool=tool, args=args, batch=self.batch)
        token = _own_call.set(call)
        try:
            yield call
        except Exception as error:
            call.error = str(error) or type(error).__name__
            raise
        finally:
            _own_call.reset(token)
            self.send("ran", number=call.number, result=call.result, error=call.error)

    def call(self, tool: str, args: Any, returns: Any = Any) -> Any:
        """`returns` is the tool's declared type, which may be unable to carry an error's text."""
        answer = self._ask(tool, args)
        result, error = answer["result"], answer["error"]
        if error is None:
            return result
        # Traffic may show a tool that reports its failures by returning them. It does so again.
        if answer["is_returned"] and (can_be_text(returns) or not isinstance(result, str)):
            return result
        raise ToolError(error)

    def _ask(self, tool: str, args: Any) -> dict[str, Any]:
        if self.rehearsed is not None:
            known = (
                call for call in (self.rehearsed, *self.earlier_calls) if call.get("tool") == tool
            )
            answer = next(known, {"result": None, "error": "no answer"})
            return answer | {"is_returned": answer["result"] is not None}
        # A tool that runs as it is may leave its backend to the twin, under its own name.
        within = own.number if (own := _own_call.get()) and own.tool == tool else None
        with self._lock:
            self.send("call", tool=tool, args=args, batch=self.batch, within=within)
            return self._answers.get()

    def _listen(self) -> None:
        try:
            for line in self._lines:
                message = json.loads(line)
                if message["type"] == "hear":
                    self.utterances.put(message["text"])
                else:
                    self._answers.put(message)
        finally:
            os._exit(0)
