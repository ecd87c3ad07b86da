"""The daemon's handle on the process that runs its replays."""

import json
import logging
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tracetwin_evaluators.user_code import SCRIPTS, Script, load_script

if TYPE_CHECKING:
    from tracetwin.services.runtime import Runtime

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

    def __init__(self, runtime: "Runtime") -> None:
        self._runtime, self._config = runtime, runtime.config
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tracetwin.services.replays.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the daemon, which then stops it in order.
        )
        self._counter = threading.Thread(target=self._count_results, daemon=True)
        self._counter.start()
        self._send(
            config=self._config,
            database=runtime.database.url.render_as_string(hide_password=False),
            replica=runtime.replica,
            log_level=logging.getLogger("tracetwin").getEffectiveLevel(),
        )

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def nudge(self) -> None:
        """Has it look at the queue now, under the config in force, whatever its file holds."""
        config = self._runtime.config
        self._send(config=None if config is self._config else config)
        self._config = config

    def stop(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._process.kill()
        self._process.wait()
        self._counter.join(_STOP_SECONDS)

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # Its exit status tells of that.
            _Pickler(self._process.stdin).dump(message)
            self._process.stdin.flush()

    def _count_results(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._runtime.metrics.count_replay(*json.loads(line))
