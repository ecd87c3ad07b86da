"""A conversation's end of its socket to the runner: JSON lines, apart from anything printed."""

import json
import os
import socket
import threading
from datetime import datetime
from queue import SimpleQueue
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from tracetwin.replay.hooks.values import ToolError


def encode(**message: Any) -> bytes:
    return to_json(message, fallback=str, inf_nan_mode="null", bytes_mode="base64") + b"\n"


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
        self.batch: int | None = None
        """Set by an adapter that can see which calls one model response asked for."""
        self.utterances: SimpleQueue[str | None] = SimpleQueue()
        self._answers: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._lock = threading.RLock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, type: str, **fields: Any) -> None:
        line = encode(type=type, **fields)
        with self._lock:
            self._channel.sendall(line)

    def call(self, tool: str, args: Any, may_return_text: bool = True) -> Any:
        """`may_return_text` is false where the tool's declared type can't carry an error's text."""
        with self._lock:
            self.send("call", tool=tool, args=args, batch=self.batch)
            answer = self._answers.get()
        result, error = answer["result"], answer["error"]
        if error is None:
            return result
        # Traffic may show a tool that reports its failures by returning them. It does so again.
        returned = result is not None and answer["source"] not in ("fault", "mock")
        if returned and (may_return_text or not isinstance(result, str)):
            return result
        raise ToolError(error)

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
