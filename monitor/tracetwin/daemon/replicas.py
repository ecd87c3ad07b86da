"""Which replica reads which source.

Sources are dealt out among the replicas whose heartbeat is fresh. Two replicas may briefly both
think that a source is theirs, which is harmless: only the one named in its row can commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Session
from tracetwin.store.replicas import live_replicas, stay_alive
from tracetwin.store.sources import lock_source, stored_sources
from tracetwin.store.tables.sources import SourceRow

BEATS_MISSED_BEFORE_TAKEOVER = 5


class TakenOverError(Exception):
    """Another replica now owns the source, and carries on from the last commit."""


def beat(runtime: Runtime) -> None:
    life = runtime.config.heartbeat * BEATS_MISSED_BEFORE_TAKEOVER
    stay_alive(runtime.database, runtime.replica, life)


def leave(runtime: Runtime) -> None:
    stay_alive(runtime.database, runtime.replica, timedelta(0))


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
    known = {source.name for source in runtime.config.sources}
    with runtime.database.read() as session:
        return any(s.owner in others and s.name not in known for s in stored_sources(session))


@contextmanager
def owning(runtime: Runtime, source: str) -> Iterator[tuple[Session, SourceRow]]:
    """A transaction that begins only if this replica still owns the source."""
    with runtime.database.write() as session:
        row = lock_source(session, source)
        if row.owner != runtime.replica:
            raise TakenOverError
        yield session, row
