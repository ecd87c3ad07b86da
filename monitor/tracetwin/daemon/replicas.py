"""Which replica reads which source.

Sources are dealt out among the replicas whose heartbeat is fresh. Two replicas may briefly both
think that a source is theirs, which is harmless: only the one named in its row can commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from filelock import FileLock, Timeout
from sqlmodel import Session, col, delete, select, update

from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.sources import ReplicaRow, SourceRow
from tracetwin_evaluators.errors import InputError

BEATS_MISSED_BEFORE_TAKEOVER = 5
_FORGOTTEN_AFTER = timedelta(days=7)


class TakenOverError(Exception):
    """Another replica now owns the source, and carries on from the last commit."""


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


def beat(runtime: Runtime) -> None:
    life = runtime.config.heartbeat * BEATS_MISSED_BEFORE_TAKEOVER
    _stay_alive(runtime, life)


def leave(runtime: Runtime) -> None:
    _stay_alive(runtime, timedelta(0))


def _stay_alive(runtime: Runtime, life: timedelta) -> None:
    with runtime.database.write() as session:
        now = runtime.database.now(session)
        session.merge(ReplicaRow(name=runtime.replica, alive_until=now + life))
        forgotten = col(ReplicaRow.alive_until) < now - _FORGOTTEN_AFTER
        session.exec(delete(ReplicaRow).where(forgotten, col(ReplicaRow.name) != runtime.replica))


def live_replicas(database: Database) -> list[str]:
    with database.read() as session:
        alive = ReplicaRow.alive_until > database.now(session)
        return sorted(session.exec(select(ReplicaRow.name).where(alive)))


def is_assigned(runtime: Runtime, source: str) -> bool:
    if runtime.database.file:
        return True
    replicas = live_replicas(runtime.database)
    sources = sorted(configured.name for configured in runtime.config.sources)
    if not replicas or source not in sources:
        return False
    return replicas[sources.index(source) % len(replicas)] == runtime.replica


def others_read_unknown_sources(runtime: Runtime) -> bool:
    """While a config rolls out, a source that this replica lacks may be new, not removed."""
    others = set(live_replicas(runtime.database)) - {runtime.replica}
    unknown = col(SourceRow.name).not_in([source.name for source in runtime.config.sources])
    with runtime.database.read() as session:
        return not others.isdisjoint(session.exec(select(SourceRow.owner).where(unknown)))


@contextmanager
def owning(runtime: Runtime, source: str) -> Iterator[tuple[Session, SourceRow]]:
    """A transaction that begins only if this replica still owns the source."""
    with runtime.database.write() as session:
        row = lock_source(session, source)
        if row.owner != runtime.replica:
            raise TakenOverError
        yield session, row
