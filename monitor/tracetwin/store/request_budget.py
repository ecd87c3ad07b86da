"""Paces vendor requests through the database, so that a limit holds across replicas."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Event

from tracetwin.store.database import Database, lock_row
from tracetwin.store.tables.sources import RequestBudgetRow
from tracetwin_connectors.http import BURST_SECONDS
from tracetwin_connectors.source import SourceError

_SAVED_UP = timedelta(seconds=BURST_SECONDS)
_LONGEST_WAIT = timedelta(minutes=2)
_LONGEST_PAUSE = timedelta(hours=1)


class SharedBudget:
    def __init__(self, database: Database, stopping: Event) -> None:
        self._database, self._stopping = database, stopping

    def take(self, account: str, per_minute: float) -> None:
        with self._account(account) as (row, now):
            wait = row.next_at - now
            if wait > _LONGEST_WAIT:
                seconds = wait.total_seconds()
                raise SourceError(f"rate limited; the next request is due in {seconds:.0f} s")
            row.next_at += timedelta(minutes=1 / per_minute)
        if self._stopping.wait(wait.total_seconds()):
            raise SourceError("stopping")

    def pause(self, account: str, seconds: float) -> None:
        with self._account(account) as (row, now):
            row.next_at = max(row.next_at, now + min(timedelta(seconds=seconds), _LONGEST_PAUSE))

    @contextmanager
    def _account(self, account: str) -> Iterator[tuple[RequestBudgetRow, datetime]]:
        with self._database.write() as session:
            now = self._database.now(session)
            unused = {"next_at": now - _SAVED_UP, "changed_at": now}
            row = lock_row(session, RequestBudgetRow, {"account": account}, **unused)
            now = self._database.now(session)  # The lock may have been long in coming.
            # If the clock was set back, what remained of the wait is all that is owed.
            set_back = max(row.changed_at - now, timedelta(0))
            row.next_at, row.changed_at = max(row.next_at - set_back, now - _SAVED_UP), now
            yield row, now
