"""One turn of each of the daemon's jobs, for cron and for scripts."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from threading import Event

from tracetwin.alerts.sending import Sender
from tracetwin.config import Config
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.jobs import attempt
from tracetwin.daemon.poll import OnProgress, Poller
from tracetwin.services.outgoing import writeback
from tracetwin.services.outgoing.following_up import follow_up_everywhere
from tracetwin.services.outgoing.outbox import alert_channels, deliver, sender_for
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin.store.outbox import causes_of_unsent, waiting_channels
from tracetwin.store.replicas import sole_user
from tracetwin.store.totals import Totals, count_totals

_PATIENCE_SECONDS = 10


def run_once(
    config: Config, on_progress: OnProgress | None = None, stopping: Event | None = None
) -> tuple[Totals, dict[str, str]]:
    """The totals afterwards, and what went wrong, by the source, channel or job."""
    with closing(Database(config.database)) as database, sole_user(database):
        runtime, clock = Runtime(config, database, stopping=stopping or Event()), Clock()
        started_at, pagers = clock.now(), dict(alert_channels(database, config))
        pollers = [Poller(runtime, config, s, clock, True, on_progress) for s in config.sources]
        errors = _poll_all(runtime, pollers, pagers)
        follow_up = partial(follow_up_everywhere, database, config, clock.now(), is_last=True)
        attempt(runtime, "alerts", follow_up)
        channels = pagers | writeback.channels(config, database, runtime.request_budget)
        # Alerts don't wait for replays, which may take minutes and have news of their own.
        attempt(runtime, "outbox", lambda: _empty_outbox(runtime, pagers))
        attempt(runtime, "replays", lambda: _run_replays(runtime, clock))
        attempt(runtime, "outbox", lambda: _empty_outbox(runtime, channels))
        # The next run may be a day away, which is too long to wait for one refused alert.
        attempt(runtime, "outbox", lambda: _empty_outbox(runtime, pagers, _PATIENCE_SECONDS))
        errors |= _undelivered(database, channels, started_at)
        attempt(runtime, "retention", lambda: runtime.apply_retention(clock.now()))
        attempt(runtime, "languages", runtime.fill_languages)
        if runtime.stopping.is_set():
            errors["run"] = "stopped before the end; the next run carries on"
        return count_totals(database), errors | runtime.problems


def _poll_all(runtime: Runtime, pollers: list[Poller], pagers: dict[str, Sender]) -> dict[str, str]:
    def poll(poller: Poller) -> str | None:
        with closing(poller):
            return attempt(runtime, f"poll:{poller.name}", poller.poll)

    with ThreadPoolExecutor(len(pollers)) as threads:
        polls = {poller.name: threads.submit(poll, poller) for poller in pollers}
        while wait(polls.values(), timeout=1).not_done:
            hanging = [attempt(runtime, "hangs", poller.report_hang) for poller in pollers]
            if any(hanging):
                attempt(runtime, "outbox", lambda: _empty_outbox(runtime, pagers))
    return {f"source {name}": error for name, each in polls.items() if (error := each.result())}


def _run_replays(runtime: Runtime, clock: Clock) -> None:
    try:
        runtime.replays.tend(clock.now())
        runtime.replays.drain(runtime.stopping)
    finally:
        runtime.replays.stop()


def _empty_outbox(runtime: Runtime, channels: dict[str, Sender], patience: float = 0) -> None:
    """Send what is due, and for `patience` seconds go on with what was refused."""
    deadline = time.monotonic() + patience
    while not runtime.stopping.is_set():
        if not deliver(runtime.database, channels, datetime.now(UTC)):
            with runtime.database.read() as session:
                if time.monotonic() >= deadline or channels.keys().isdisjoint(
                    waiting_channels(session)
                ):
                    return
            runtime.stopping.wait(0.25)


def _undelivered(
    database: Database, channels: dict[str, Sender], since: datetime
) -> dict[str, str]:
    with database.read() as session:
        causes = causes_of_unsent(session, since)
    return {
        f"channel {name}": f"a message was not sent: {cause or 'the next run will try'}"
        for name, cause in causes.items()
        if sender_for(name, channels)
    }
