"""The daemons that use a database: their heartbeats, and SQLite's limit of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from filelock import FileLock, Timeout
from sqlmodel import col, delete, select, update

from tracetwin.store.database import Database
from tracetwin.store.tables.sources import ReplicaRow
from tracetwin_evaluators.errors import InputError

_FORGOTTEN_AFTER = timedelta(days=7)


@contextmanager
def only_daemon(database: Database) -> Iterator[None]:
    """Hold a SQLite file for this process. The system frees the lock however the process ends."""
    if database.file is None:
        yield
        return
    lock = FileLock(f"{database.file.resolve()}-lock", mode=0o600)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            "another tracetwin is already running on this database; "
            "stop it, or use PostgreSQL for several replicas",
            database.file,
        ) from None
    try:
        # Whoever held it before is certainly gone, so their work can be taken over at once.
        with database.write() as session:
            session.exec(update(ReplicaRow).values(alive_until=database.now(session)))
        yield
    finally:
        lock.release()


@contextmanager
def sole_user(database: Database) -> Iterator[None]:
    """For work that can't share a database with a daemon, on PostgreSQL either."""
    with only_daemon(database):
        if replicas := live_replicas(database):
            raise InputError(
                f"stop the running daemons first: {', '.join(replicas)}", database.name
            )
        yield


def stay_alive(database: Database, replica: str, life: timedelta) -> None:
    with database.write() as session:
        now = database.now(session)
        session.merge(ReplicaRow(name=replica, alive_until=now + life))
        forgotten = col(ReplicaRow.alive_until) < now - _FORGOTTEN_AFTER
        session.exec(delete(ReplicaRow).where(forgotten, col(ReplicaRow.name) != replica))


def live_replicas(database: Database) -> list[str]:
    with database.read() as session:
        alive = ReplicaRow.alive_until > database.now(session)
        return sorted(session.exec(select(ReplicaRow.name).where(alive)))
