"""One turn of each of the daemon's jobs, for cron and for scripts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

from tracetwin.alerts.outbox import deliver
from tracetwin.config import Config, SourceConfig
from tracetwin.daemon.channels import all_channels
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.poll import OnProgress, Poller
from tracetwin.daemon.replicas import sole_user
from tracetwin.daemon.retention import apply_retention
from tracetwin.daemon.totals import Totals, count_totals
from tracetwin.runtime import Runtime
from tracetwin.store.database import Database


def run_once(
    config: Config, on_progress: OnProgress | None = None, stopping: Event | None = None
) -> tuple[Totals, dict[str, str]]:
    """The totals afterwards, and what went wrong with each source that could not be read."""
    with closing(Database(config.database)) as database, sole_user(database):
        runtime, clock = Runtime(config, database, stopping=stopping or Event()), Clock()

        def poll(source: SourceConfig) -> str | None:
            with closing(Poller(runtime, config, source, clock, True, on_progress)) as poller:
                return poller.poll()

        with ThreadPoolExecutor(len(config.sources)) as threads:
            errors = list(threads.map(poll, config.sources))
        try:
            runtime.replays.tend(clock.now())
            runtime.replays.drain()
        finally:
            runtime.replays.stop()
        channels = all_channels(runtime)
        while not runtime.stopping.is_set() and deliver(database, channels, clock.now()):
            pass
        apply_retention(runtime, clock.now())
        failed = {s.name: error for s, error in zip(config.sources, errors, strict=True) if error}
        return count_totals(database), failed
