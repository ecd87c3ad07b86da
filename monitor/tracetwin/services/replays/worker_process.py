"""The daemon's handle on the process that runs its replays."""

import json
import logging
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from tracetwin.config import Config
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.user_code import SCRIPTS, Script, load_script

_STOP_SECONDS = 15


def _scripted_class(script: Script, name: str) -> Any:
    return getattr(load_script(script), name)


class _Pickler(pickle.Pickler):
    """A user's own check travels with its source, as its file may have changed since."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in SCRIPTS:
            return _scripted_class, (SCRIPTS[value], value.__name__)
        return NotImplemented


class WorkerProcess:
    """DBOS, litellm and the twins live there, so that an idle daemon holds none of their memory."""

    def __init__(
        self, url: str, replica: str, on_finished: Callable[[str, str], None], config: Config
    ) -> None:
        self._config, self._on_finished = config, on_finished
        self._awaited: deque[Future[Any]] = deque()
        self._has_exited = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracetwin.services.replays.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the daemon, which then stops it in order.
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        log_level = logging.getLogger("tracetwin").getEffectiveLevel()
        self._write((log_level, config, url, replica))

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def follow(self, config: Config) -> None:
        """The config in force, whatever its file holds."""
        if config is not self._config:
            self._config = config
            self.send("configure", config)

    def send(self, method: str, *arguments: object) -> Future[Any]:
        """Calls a method of the `Worker`."""
        self._awaited.append(reply := Future[Any]())
        self._write((method, arguments))
        if self._has_exited:
            self._abandon_replies()
        return reply

    def stop(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._process.kill()
        self._process.wait()
        self._reader.join(_STOP_SECONDS)

    def _write(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # Its exit status tells of that.
            _Pickler(self._process.stdin).dump(message)
            self._process.stdin.flush()

    def _read(self) -> None:
        """Replies come in the order of the calls, with news of finished replays in between."""
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                match json.loads(line):
                    case {"finished": {"source": source, "status": status}}:
                        self._on_finished(source, status)
                    case {"refused": cause}:
                        self._awaited.popleft().set_exception(InputError(cause))
                    case {"value": value}:
                        self._awaited.popleft().set_result(value)
        self._process.wait()
        self._has_exited = True
        self._abandon_replies()

    def _abandon_replies(self) -> None:
        with suppress(IndexError):  # Either thread may take the last one.
            while reply := self._awaited.popleft():
                reply.set_exception(ChildProcessError("the replay worker exited"))
