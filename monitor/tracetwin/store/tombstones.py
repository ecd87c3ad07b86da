"""Hashed marks of what was deleted, so that reading it again doesn't bring it back."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlmodel import Session, col, select

from tracetwin.store.database import Database, upsert
from tracetwin.store.tables.conversations import TombstoneRow

EVERY_SOURCE = ""


class Tombstones:
    """One source's. It also honours the erasures of `former` sources, as it may be one renamed."""

    def __init__(
        self, session: Session, database: Database, source: str, former: Iterable[str] = ()
    ) -> None:
        self._session, self._database, self._source = session, database, source
        self._others = [EVERY_SOURCE, *former]

    def of_names(self, names: Collection[str]) -> dict[str, TombstoneRow]:
        """Those that there are for these conversations' or traces' ids."""
        found = self._find({self._digest(self._source, name): name for name in names})
        for other in self._others:
            marks = self._find({self._digest(other, name): name for name in names})
            found |= {name: mark for name, mark in marks.items() if mark.expires_at is None}
        return found

    def of_users(self, user_ids: Iterable[str | None]) -> dict[str, TombstoneRow]:
        return self._find({self._database.user_hash(id) or "": id for id in set(user_ids) if id})

    def refuse(self, names: Iterable[str], expires_at: datetime | None = None) -> None:
        """These conversations or traces, whatever their time."""
        self.refuse_through(dict.fromkeys(names), expires_at)

    def refuse_through(
        self, names: Mapping[str, datetime | None], expires_at: datetime | None
    ) -> None:
        """Each name comes with the trace time up to which it is refused."""
        self._add({self._digest(self._source, name): at for name, at in names.items()}, expires_at)

    def refuse_user(self, user_hash: str, through: datetime) -> None:
        self._add({user_hash: through}, None)

    def _digest(self, source: str, name: str) -> str:
        return self._database.digest("name", source, name)

    def _find(self, by_digest: dict[str, str]) -> dict[str, TombstoneRow]:
        query = select(TombstoneRow).where(col(TombstoneRow.digest).in_(by_digest))
        return (
            {by_digest[row.digest]: row for row in self._session.exec(query)} if by_digest else {}
        )

    def _add(self, marks: Mapping[str, datetime | None], expires_at: datetime | None) -> None:
        rows = [
            {"digest": digest, "through": through, "expires_at": expires_at}
            for digest, through in marks.items()
        ]
        upsert(self._session, TombstoneRow, ["digest"], rows)


def covers(tombstone: TombstoneRow | None, started_at: datetime | None) -> bool:
    if tombstone is None:
        return False
    return tombstone.through is None or started_at is None or started_at <= tombstone.through
