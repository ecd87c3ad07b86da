"""Hashed marks of what was deleted, so that reading it again doesn't bring it back."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlmodel import Session, col, select

from tracetwin.store.database import Database, upsert
from tracetwin.store.tables.conversations import TombstoneRow


class Tombstones:
    def __init__(self, session: Session, database: Database, source: str) -> None:
        self._session, self._database, self._source = session, database, source

    def of_name(self, name: str) -> str:
        """The digest of a conversation's or a trace's id."""
        return self._database.digest("name", self._source, name)

    def find(self, digests: Collection[str | None]) -> dict[str | None, TombstoneRow]:
        query = select(TombstoneRow).where(col(TombstoneRow.digest).in_(set(digests) - {None}))
        return {row.digest: row for row in self._session.exec(query)}

    def add(self, marks: Mapping[str, datetime | None], expires_at: datetime | None = None) -> None:
        """Each digest comes with the trace time up to which it refuses, or None for all time."""
        rows = [
            {"digest": digest, "through": through, "expires_at": expires_at}
            for digest, through in marks.items()
        ]
        upsert(self._session, TombstoneRow, ["digest"], rows)

    def refuse(self, names: Iterable[str]) -> None:
        """These conversations or traces, for good."""
        self.add({self.of_name(name): None for name in names})


def covers(tombstone: TombstoneRow | None, started_at: datetime | None) -> bool:
    if tombstone is None:
        return False
    return tombstone.through is None or started_at is None or started_at <= tombstone.through
