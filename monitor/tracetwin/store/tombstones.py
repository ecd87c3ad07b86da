"""Hashed marks of what was deleted, so that reading it again doesn't bring it back."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlmodel import Session, col, select

from tracetwin.store.database import Database, insert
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

    def add(
        self,
        digests: Iterable[str],
        through: datetime | None = None,
        expires_at: datetime | None = None,
    ) -> None:
        self.add_all([(digest, through) for digest in digests], expires_at)

    def add_all(
        self, marks: Iterable[tuple[str, datetime | None]], expires_at: datetime | None
    ) -> None:
        rows = [
            {"digest": digest, "through": through, "expires_at": expires_at}
            for digest, through in dict(marks).items()
        ]
        if not rows:
            return
        statement = insert(self._session, TombstoneRow)
        replace = {name: statement.excluded[name] for name in ("through", "expires_at")}
        upsert = statement.on_conflict_do_update(index_elements=["digest"], set_=replace)
        self._session.connection().execute(upsert, rows)


def covers(tombstone: TombstoneRow | None, started_at: datetime | None) -> bool:
    if tombstone is None:
        return False
    return tombstone.through is None or started_at is None or started_at <= tombstone.through
