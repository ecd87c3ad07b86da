"""Runs the daemon's jobs on APScheduler, which is only a timer: all state is in the database."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from apscheduler.events import EVENT_JOB_MAX_INSTANCES
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from tracetwin.services.runtime import Runtime
from tracetwin.store.database import DatabaseUnavailableError
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.values import storable_text
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)

T = TypeVar("T")

EXPECTED_ERRORS = (SourceError, InputError, DatabaseUnavailableError, OSError)
"""Faults of the world around us, which need no stack trace."""

_STOP_WITHIN_SECONDS = 15
_STALLED_AFTER_SECONDS = 600
# Threads start only as needed, and a slow source must never wait for another's.
_MOST_THREADS = 1024


def describe_error(error: Exception) -> str:
    """One line, fit for logs, pages and Slack."""
    if isinstance(error, EXPECTED_ERRORS):
        return storable_text(str(error))
    return f"unexpected {type(error).__name__}; the log shows where"


def attempt(runtime: Runtime, name: str, work: Callable[[], T]) -> T | None:
    """Do some work, and turn its failure into health and metrics. The next turn tries again."""
    try:
        result = work()
    except Exception as error:
        runtime.metrics.job_failures.labels(name.partition(":")[0]).inc()
        problem = describe_error(error)
        if runtime.problems.get(name) != problem:
            unexpected = not isinstance(error, EXPECTED_ERRORS)
            log.error("job failed", extra={"job": name, "error": problem}, exc_info=unexpected)
        runtime.problems[name] = problem
        return None
    if runtime.problems.pop(name, None):
        log.info("job recovered", extra={"job": name})
    return result


class Jobs:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._busy: set[str] = set()
        self._last_started = time.monotonic()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(_MOST_THREADS)},
            # By default a run that starts a second late is dropped.
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1},
        )
        self._scheduler.add_listener(self._count_overrun, EVENT_JOB_MAX_INSTANCES)

    def replace(self, jobs: Mapping[str, tuple[timedelta, Callable[[], object]]]) -> None:
        """Run these, each now and then at its interval, in place of those before."""
        for job in self._scheduler.get_jobs():
            if job.id not in jobs:
                job.remove()
                self._runtime.problems.pop(job.id, None)
        for name, (interval, work) in jobs.items():
            self._scheduler.add_job(
                self._run,
                "interval",
                seconds=interval.total_seconds(),
                args=(name, work),
                id=name,
                next_run_time=datetime.now(UTC),
                replace_existing=True,
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        self._scheduler.start()
        try:
            yield
        finally:
            self._scheduler.shutdown(wait=False)
            deadline = time.monotonic() + _STOP_WITHIN_SECONDS
            while self._busy and time.monotonic() < deadline:
                time.sleep(0.02)

    def check_timer(self) -> None:
        if time.monotonic() - self._last_started > _STALLED_AFTER_SECONDS:
            self._runtime.problems["scheduler"] = "no job has started for ten minutes"
        else:
            self._runtime.problems.pop("scheduler", None)

    def _run(self, name: str, work: Callable[[], object]) -> None:
        self._last_started = time.monotonic()
        self._busy.add(name)
        try:
            attempt(self._runtime, name, work)
        finally:
            self._busy.discard(name)

    def _count_overrun(self, event: Any) -> None:
        self._runtime.metrics.job_overruns.labels(event.job_id.partition(":")[0]).inc()
