"""Settled conversations and their verdicts, as every other part reads them."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

import msgspec
from sqlmodel import Session, col, delete, select

from tracetwin.store.database import Database
from tracetwin.store.packing import unpack
from tracetwin.store.rows import NotStoredError
from tracetwin.store.tables.conversations import ConversationRow, SetupRow
from tracetwin_evaluators.conversation import Conversation, Setup
from tracetwin_evaluators.verdict import Report

_PAGE = 200


class Judged(msgspec.Struct):
    """A stored conversation with its verdicts."""

    id: int
    source: str
    sequence: int
    ended_at: datetime
    conversation: Conversation
    report: Report
    former: "Judged | None" = None
    """What this replaced, for one that has just settled again."""
    language: str = ""
    """Known only as it settles."""

    @property
    def outcome(self) -> str:
        """Of the whole conversation. One that is incomplete and failed nothing is a skip."""
        return ("pass" if self.conversation.complete else "skip") if self.report.passed else "fail"


def setup_digest(setup: Setup) -> str:
    return hashlib.blake2b(msgspec.json.encode(setup), digest_size=12).hexdigest()


def load(session: Session, ids: Sequence[int | None]) -> list[Judged]:
    """The conversations with these ids, in that order, less any that were deleted."""
    rows = session.exec(select(ConversationRow).where(col(ConversationRow.id).in_(ids))).all()
    by_id = {judged.id: judged for judged in _with_setups(session, rows)}
    return [by_id[id] for id in ids if id in by_id]


def load_one(session: Session, id: int) -> Judged:
    for judged in load(session, [id]):
        return judged
    raise NotStoredError("conversation", id)


def load_named(session: Session, source: str, names: Collection[str]) -> list[Judged]:
    query = select(ConversationRow.id).where(
        ConversationRow.source == source, col(ConversationRow.name).in_(names)
    )
    ids = session.exec(query).all()
    return load(session, ids) if ids else []


def delete_conversations(session: Session, ids: Sequence[int | None]) -> None:
    """Their verdicts, cases, replays and reviews go too, by foreign keys."""
    session.exec(delete(ConversationRow).where(col(ConversationRow.id).in_(ids)))


def page(session: Session, source: str, after: int = 0, limit: int = _PAGE) -> list[Judged]:
    """The conversations that settled next after a `sequence`."""
    query = (
        select(ConversationRow)
        .where(ConversationRow.source == source, ConversationRow.sequence > after)
        .order_by(col(ConversationRow.sequence))
        .limit(limit)
    )
    return _with_setups(session, session.exec(query).all())


def history(database: Database, source: str, after: int = 0) -> Iterator[Judged]:
    """A source's conversations in the order they settled, with no long transaction."""
    while True:
        with database.read() as session:
            judged = page(session, source, after)
        if not judged:
            return
        yield from judged
        after = judged[-1].sequence


def load_setup(session: Session, digest: str) -> Setup:
    return unpack(session.exec(select(SetupRow.body).where(SetupRow.digest == digest)).one(), Setup)


def _with_setups(session: Session, rows: Sequence[ConversationRow]) -> list[Judged]:
    setups = {digest: load_setup(session, digest) for digest in {r.setup_digest for r in rows}}
    judged = []
    for row in rows:
        assert row.id is not None
        conversation = unpack(row.body, Conversation)
        conversation.setup = setups[row.setup_digest]
        report = unpack(row.report, Report)
        judged.append(Judged(row.id, row.source, row.sequence, row.ended_at, conversation, report))
    return judged
