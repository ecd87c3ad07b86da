"""Reloads the config and suites. A bad reload leaves the old ones running."""

import logging
import time
from pathlib import Path

from tracetwin.config import Config
from tracetwin.daemon.jobs import describe_error
from tracetwin.services.runtime import Runtime
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 1
_Versions = dict[Path, tuple[int, int, int] | None]


class Reloader:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._files = runtime.config.files
        self._loaded = self._seen = _versions(self._files)
        self._looked_at = time.monotonic()

    def files_changed(self) -> bool:
        """True once a change has stood for two looks, so that half a save is never loaded."""
        if time.monotonic() - self._looked_at < _LOOK_EVERY_SECONDS:
            return False
        self._looked_at = time.monotonic()
        before, self._seen = self._seen, _versions(self._files)
        return self._seen == before != self._loaded

    def reload(self) -> bool:
        runtime = self._runtime
        before = _versions(self._files)
        try:
            config = runtime.config.reloaded()
            _refuse_what_needs_a_restart(runtime.config, config)
        except Exception as error:
            # The fault may be in a file that only the new config names.
            culprit = [Path(error.path)] if isinstance(error, InputError) and error.path else []
            self._watch([*runtime.config.files, *culprit], before)
            runtime.problems["reload"] = problem = describe_error(error)
            runtime.metrics.reload_succeeded.set(False)
            log.error("reload refused; the old config stays", extra={"error": problem})
            return False
        self._watch(config.files, before)
        runtime.config = config
        runtime.problems.pop("reload", None)
        runtime.metrics.configure(config)
        runtime.metrics.reload_succeeded.set(True)
        log.info("reloaded")
        return True

    def _watch(self, files: list[Path], before: _Versions) -> None:
        self._files, self._seen = files, _versions(files)
        # Versions from before the load, so that a save during it is not missed.
        self._loaded = {file: before.get(file, now) for file, now in self._seen.items()}


def _refuse_what_needs_a_restart(old: Config, new: Config) -> None:
    for key in ("database", "listen"):
        if getattr(old, key) != getattr(new, key):
            raise InputError(f"{key} changes only with a restart", new.path)


def _versions(files: list[Path]) -> _Versions:
    versions: _Versions = dict.fromkeys(files)
    for file in files:
        try:
            status = file.stat()
        except OSError:
            continue
        versions[file] = (status.st_ino, status.st_mtime_ns, status.st_size)
    return versions
