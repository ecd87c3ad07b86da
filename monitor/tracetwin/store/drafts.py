"""Drafts: conversations that are still being read, and settled ones that may reopen.

A settled draft says little that its conversation doesn't, so it is compressed with that
conversation's stored bytes as the dictionary, which leaves little more than the span ids.
"""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import zstandard
from sqlmodel import Session, and_, col, delete, or_, select, update

from tracetwin.store.database import insert, insert_new, upsert
from tracetwin.store.tables.conversations import (
    ConversationRow,
    DraftBodyRow,
    DraftLinkRow,
    DraftRow,
    SetupRow,
    TraceRow,
)
from tracetwin_connectors.assembly.continuation import LONGEST_PAUSE, HistoryLink

_DIGESTS_A_QUERY = 5000


class Drafts:
    """One source's drafts, within one transaction."""

    def __init__(self, session: Session, source: str) -> None:
        self._session, self._source = session, source
        self._of_source = col(DraftRow.source) == source

    def existing(self, names: Collection[str]) -> set[str]:
        query = select(DraftRow.name).where(self._of_source, col(DraftRow.name).in_(names))
        return set(self._session.exec(query))

    def unchanged(self, rows: Sequence[DraftRow]) -> set[str]:
        """The names of those that were neither erased nor rewritten since they were read."""
        read = {row.name: row.ingested_at for row in rows}
        query = select(DraftRow.name, DraftRow.ingested_at).where(col(DraftRow.name).in_(read))
        now = self._session.exec(query.where(self._of_source))
        return {name for name, at in now if at == read[name]}

    def names_of_traces(self, trace_ids: Collection[str]) -> dict[str, str]:
        by_key = {self._trace_key(trace_id): trace_id for trace_id in trace_ids}
        query = select(TraceRow.key, DraftRow.name).join(DraftRow)
        found = self._session.exec(query.where(col(TraceRow.key).in_(by_key)))
        return {by_key[key]: name for key, name in found}

    def load(self, names: Collection[str]) -> dict[str, tuple[DraftRow, bytes]]:
        """Each draft's row and its JSON."""
        query = select(DraftRow, DraftBodyRow.body).join(DraftBodyRow)
        rows = self._session.exec(query.where(self._of_source, col(DraftRow.name).in_(names))).all()
        dictionaries = self._dictionaries([row.name for row, _ in rows if row.due_at is None])
        return {
            row.name: (row, _decompress(body, dictionaries.get(row.name))) for row, body in rows
        }

    def due(
        self, watermark: datetime, now: datetime, grace: timedelta, limit: int
    ) -> list[tuple[DraftRow, bytes]]:
        """The open drafts whose time has come, in order of their end.

        One that is due only by being idle must also have had no new span for `grace`.
        """
        due_at, ended_at = col(DraftRow.due_at), col(DraftRow.ended_at)
        just_changed = and_(col(DraftRow.ingested_at) > now - grace, DraftRow.ingested_at <= now)
        query = (
            select(DraftRow, DraftBodyRow.body)
            .join(DraftBodyRow)
            .where(self._of_source, due_at.is_not(None), due_at <= watermark)
            .where(or_(due_at <= ended_at, ~just_changed))
            .order_by(ended_at, col(DraftRow.id))
            .limit(limit)
        )
        return [(row, _decompress(body, None)) for row, body in self._session.exec(query)]

    def open(self, drafts: Sequence[tuple[dict[str, Any], bytes]]) -> None:
        """Add or replace drafts, each given as the columns of its row and its JSON."""
        if not drafts:
            return
        rows = [row | {"source": self._source} for row, _ in drafts]
        upsert(self._session, DraftRow, ["source", "name"], rows)
        ids = self._ids([row["name"] for row, _ in drafts])
        self._write_bodies({ids[row["name"]]: _compress(body, None) for row, body in drafts})

    def link(self, names_by_trace: dict[str, str]) -> None:
        ids = self._ids(set(names_by_trace.values()))
        rows = [
            {"key": self._trace_key(trace_id), "draft_id": ids[name]}
            for trace_id, name in names_by_trace.items()
            if name in ids
        ]
        insert_new(self._session, TraceRow, rows)

    def set_links(self, links: dict[str, list[HistoryLink]]) -> None:
        """Replace the links of these drafts."""
        ids = self._ids(links)
        self._session.exec(delete(DraftLinkRow).where(col(DraftLinkRow.draft_id).in_(ids.values())))
        rows = [
            {"draft_id": id, "digest": link.digest, "rank": link.rank, "at": link.at}
            for name, id in ids.items()
            for link in links[name]
        ]
        if rows:
            self._session.connection().execute(insert(self._session, DraftLinkRow), rows)

    def links_like(self, links: Sequence[HistoryLink]) -> list[HistoryLink]:
        """The stored links that may fit these. Each has the hash of its user."""
        times, digests = [link.at for link in links], sorted({link.digest for link in links})
        query = (
            select(DraftLinkRow, DraftRow.name, DraftRow.user_hash)
            .join(DraftRow)
            .where(self._of_source)
            .where(
                col(DraftLinkRow.at).between(min(times) - LONGEST_PAUSE, max(times) + LONGEST_PAUSE)
            )
        )
        return [
            HistoryLink(name, row.digest, row.rank, row.at, user_hash)
            for at in range(0, len(digests), _DIGESTS_A_QUERY)
            for row, name, user_hash in self._session.exec(
                query.where(col(DraftLinkRow.digest).in_(digests[at : at + _DIGESTS_A_QUERY]))
            )
        ]

    def close(self, drafts: Sequence[tuple[DraftRow, bytes]], now: datetime) -> None:
        """Mark drafts as settled, once their conversations are stored."""
        if not drafts:
            return
        dictionaries = self._dictionaries([row.name for row, _ in drafts])
        bodies = {row.id: _compress(body, dictionaries.get(row.name)) for row, body in drafts}
        self._write_bodies(bodies)
        closed = update(DraftRow).values(due_at=None, ingested_at=now)
        self._session.exec(closed.where(col(DraftRow.id).in_(bodies)))

    def postpone(self, row: DraftRow, until: datetime) -> None:
        """Keep it open, to be judged once more if no span has come by then."""
        changes = {"due_at": until, "opened_at": row.ended_at}
        self._session.exec(update(DraftRow).where(col(DraftRow.id) == row.id).values(changes))

    def rewrite(self, drafts: Sequence[tuple[DraftRow, bytes]]) -> None:
        """Replace their JSON, and leave them as open or as settled as they are."""
        if drafts:
            settled = self._dictionaries([row.name for row, _ in drafts if row.due_at is None])
            bodies = {row.id: _compress(body, settled.get(row.name)) for row, body in drafts}
            self._write_bodies(bodies)
        for row in (row for row, _ in drafts if row.due_at):  # One may be being judged just now.
            later = update(DraftRow).values(ingested_at=row.ingested_at + timedelta(milliseconds=1))
            self._session.exec(later.where(col(DraftRow.id) == row.id))

    def delete(self, names: Collection[str]) -> None:
        if names:
            statement = delete(DraftRow).where(self._of_source, col(DraftRow.name).in_(names))
            self._session.exec(statement)

    def delete_settled(self, names: Collection[str]) -> None:
        """One that has reopened stays, to be judged again."""
        settled = col(DraftRow.name).in_(names), col(DraftRow.due_at).is_(None)
        self._session.exec(delete(DraftRow).where(self._of_source, *settled))

    def _ids(self, names: Collection[str]) -> dict[str, int | None]:
        query = select(DraftRow.name, DraftRow.id).where(col(DraftRow.name).in_(names))
        return dict(self._session.exec(query.where(self._of_source)).all())

    def _write_bodies(self, bodies: dict[int | None, bytes]) -> None:
        self._session.exec(delete(DraftBodyRow).where(col(DraftBodyRow.draft_id).in_(bodies)))
        rows = [{"draft_id": id, "body": body} for id, body in bodies.items()]
        self._session.connection().execute(insert(self._session, DraftBodyRow), rows)

    def _trace_key(self, trace_id: str) -> int:
        digest = hashlib.blake2b(f"{self._source}\0{trace_id}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)

    def _dictionaries(self, names: Collection[str]) -> dict[str, bytes]:
        if not names:
            return {}
        query = (
            select(ConversationRow.name, SetupRow.body, ConversationRow.body)
            .join(SetupRow)
            .where(ConversationRow.source == self._source, col(ConversationRow.name).in_(names))
        )
        return {
            name: zstandard.decompress(setup) + zstandard.decompress(conversation)
            for name, setup, conversation in self._session.exec(query)
        }


def _as_dictionary(content: bytes | None) -> zstandard.ZstdCompressionDict | None:
    if content is None:
        return None
    return zstandard.ZstdCompressionDict(content, zstandard.DICT_TYPE_RAWCONTENT)


def _compress(body: bytes, dictionary: bytes | None) -> bytes:
    compressor = zstandard.ZstdCompressor(dict_data=_as_dictionary(dictionary), write_checksum=True)
    return compressor.compress(body)


def _decompress(packed: bytes, dictionary: bytes | None) -> bytes:
    return zstandard.ZstdDecompressor(_as_dictionary(dictionary)).decompress(packed)
