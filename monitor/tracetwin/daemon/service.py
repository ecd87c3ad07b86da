"""The daemon: a timer for its jobs, a web server, and a main loop that watches both."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cache
from threading import Event, Thread

import uvicorn

from tracetwin.config import Config
from tracetwin.daemon import replicas
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.jobs import Jobs, attempt
from tracetwin.daemon.memory import release_free_memory
from tracetwin.daemon.poll import OnProgress, Poller
from tracetwin.daemon.reloading import Reloader
from tracetwin.services.incidents.monitor import close_removed_sources
from tracetwin.services.outgoing import writeback
from tracetwin.services.outgoing.following_up import follow_up_everywhere
from tracetwin.services.outgoing.outbox import alert_channels, deliver
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin.store.replicas import only_daemon
from tracetwin.web.app import create_app
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_SECOND = timedelta(seconds=1)


class Daemon:
    def __init__(
        self, config: Config, stopping: Event | None = None, on_progress: OnProgress | None = None
    ) -> None:
        self.runtime = Runtime(config, Database(config.database), stopping=stopping or Event())
        self.reload_wanted = Event()
        self._clock, self._on_progress = Clock(), on_progress
        self._jobs = Jobs(self.runtime)
        self._reloader = Reloader(self.runtime)
        self._pollers: list[Poller] = []

    @contextmanager
    def running(self) -> Iterator[Runtime]:
        """Work in the background until the block ends, and then stop cleanly."""
        runtime = self.runtime
        with ExitStack() as stack:
            stack.callback(runtime.database.close)
            stack.enter_context(only_daemon(runtime.database))
            stack.enter_context(serving(runtime))
            replicas.beat(runtime)
            stack.callback(attempt, runtime, "heartbeat", lambda: replicas.leave(runtime))
            stack.callback(runtime.replays.stop)
            self._schedule()
            stack.callback(self._close_pollers)
            stack.enter_context(self._jobs.running())
            watcher = Thread(target=self._watch, name="watcher")
            watcher.start()
            stack.callback(watcher.join)
            stack.callback(runtime.stopping.set)
            log.info("started", extra={"url": runtime.config.public_url, "as": runtime.replica})
            yield runtime
            log.info("stopping")

    def _schedule(self) -> None:
        runtime, clock, config = self.runtime, self._clock, self.runtime.config
        # Not before the job runs, since the database may be down now.
        pagers = cache(lambda: alert_channels(runtime.database, config))
        vendors = writeback.channels(config, runtime.database, runtime.request_budget)
        tidy_every = min(max(config.retention.conversations / 10, _SECOND), timedelta(minutes=10))
        jobs: dict[str, tuple[timedelta, Callable[[], object]]] = {
            "heartbeat": (config.heartbeat, lambda: replicas.beat(runtime)),
            "alerts": (
                10 * _SECOND,
                lambda: follow_up_everywhere(runtime.database, config, clock.now()),
            ),
            "outbox": (_SECOND, lambda: deliver(runtime.database, pagers(), clock.now())),
            # Apart from alerts: a vendor that hangs must not delay the news that it does.
            "writeback": (_SECOND, lambda: deliver(runtime.database, vendors, clock.now())),
            "replays": (5 * _SECOND, lambda: runtime.replays.tend(clock.now())),
            "memory": (5 * _SECOND, release_free_memory),
            "retention": (tidy_every, self._tidy),
            "languages": (timedelta(hours=1), runtime.fill_languages),
        }
        pollers = []
        for source in config.sources:
            pollers.append(Poller(runtime, config, source, clock, on_progress=self._on_progress))
            jobs[f"poll:{source.name}"] = (source.connector.poll, pollers[-1].poll)
        self._close_pollers()
        # One that hangs outlives its config, and keeps the next poll of its source waiting.
        names = {source.name for source in config.sources}
        self._pollers = pollers + [p for p in self._pollers if p.is_polling and p.name in names]
        jobs["hangs"] = (_SECOND, self._report_hangs)
        self._jobs.replace(jobs)

    def _report_hangs(self) -> None:
        for poller in self._pollers:
            poller.report_hang()

    def _tidy(self) -> None:
        runtime = self.runtime
        if not replicas.others_read_unknown_sources(runtime):
            with runtime.database.write() as session:
                close_removed_sources(session, runtime.config, self._clock.now())
        runtime.apply_retention(self._clock.cautious_now())

    def _close_pollers(self) -> None:
        for poller in self._pollers:
            poller.close()

    def _watch(self) -> None:
        # Not a job of the timer's, which stalls when the clock is set back.
        while not self.runtime.stopping.wait(_TICK_SECONDS):
            attempt(self.runtime, "watcher", self._tick)

    def _tick(self) -> None:
        if jump := self._clock.jump():
            log.warning("the clock jumped", extra={"seconds": round(jump.total_seconds())})
            self.runtime.metrics.job_failures.labels("clock").inc()
            self._schedule()
        if self.reload_wanted.is_set() or self._reloader.files_changed():
            self.reload_wanted.clear()
            if self._reloader.reload():
                self._schedule()
        self._jobs.check_timer()


@contextmanager
def serving(runtime: Runtime) -> Iterator[None]:
    """The web server, on a thread beside the jobs."""
    config = runtime.config
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise InputError(
            f"can't listen on {config.listen}: {error.strerror}", config.path
        ) from None
    # Connections inherit this. Without it, each page waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(runtime),
            log_config=None,
            access_log=False,
            proxy_headers=False,  # A proxy is trusted by its real address, never by a header.
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=3,
        )
    )
    thread = Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
        listener.close()
