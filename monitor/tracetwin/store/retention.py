"""Deletes what has outlived its use, and gives the space back."""

from datetime import datetime, timedelta
from threading import Event

from sqlmodel import Session, col, delete, exists, func, or_, select

from tracetwin.store import alerts, audit, incidents, outbox
from tracetwin.store.conversations import delete_conversations
from tracetwin.store.critical_failures import UNHANDLED_CONVERSATIONS
from tracetwin.store.database import Database
from tracetwin.store.drafts import Drafts
from tracetwin.store.sources import lock_source, stored_sources
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import (
    TALLY_HOURS,
    ConversationRow,
    DraftRow,
    SetupRow,
    TallyRow,
    TombstoneRow,
)
from tracetwin.store.tables.sources import RejectRow
from tracetwin.store.tombstones import Tombstones

_PAGE = 500
_READ_AGAIN_WITHIN = timedelta(days=1)  # Readers look back for late spans for hours.


def apply_retention(
    database: Database, keep_for: timedelta, max_age: timedelta, now: datetime, stopping: Event
) -> None:
    """Conversations are kept for `keep_for`; those that are needed, and the rest, for `max_age`."""
    old, oldest = now - keep_for, now - max_age
    forgotten_at = now + max(max_age, _READ_AGAIN_WITHIN)
    with database.read() as session:
        sources = [source.name for source in stored_sources(session)]
    for source in sources:
        more = True
        while more and not stopping.is_set():
            with database.write() as session:
                more = _expire_conversations(session, database, source, old, oldest, forgotten_at)
    with database.write() as session:
        _expire_the_rest(session, sources, old, oldest, now)
    reclaim_space(database)


def reclaim_space(database: Database) -> None:
    """Delete unused setups, shrink SQLite's files, and empty its log of deleted text."""
    used = exists().where(col(ConversationRow.setup_digest) == SetupRow.digest)
    # A locked setup is about to be used again.
    unused = select(SetupRow.digest).where(~used).with_for_update(skip_locked=True)
    with database.write() as session:
        session.exec(delete(SetupRow).where(col(SetupRow.digest).in_(unused)))
    if database.file:  # PostgreSQL vacuums by itself.
        with database.engine.connect() as connection:
            sqlite = connection.connection.driver_connection
            assert sqlite is not None
            sqlite.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")


def _expire_conversations(
    session: Session,
    database: Database,
    source: str,
    old: datetime,
    oldest: datetime,
    forgotten_at: datetime,
) -> bool:
    """One page, so that pollers never wait long. True if there may be more."""
    lock_source(session, source)
    ingested_at, id = col(ConversationRow.ingested_at), col(ConversationRow.id)
    has_case = exists().where(col(CaseRow.conversation_id) == id, col(CaseRow.retired_at).is_(None))
    is_example = id.in_(incidents.needed_conversations(session))
    needed = or_(has_case, is_example, id.in_(UNHANDLED_CONVERSATIONS))
    query = select(ConversationRow.id, ConversationRow.name, ConversationRow.ended_at).where(
        ConversationRow.source == source,
        ingested_at < old,
        or_(ingested_at < oldest, ~needed),
    )
    expired = session.exec(query.limit(_PAGE)).all()
    if expired:
        ends = {name: ended_at for _, name, ended_at in expired}
        Tombstones(session, database, source).refuse_through(ends, forgotten_at)
        Drafts(session, source).delete_settled([name for _, name, _ in expired])
        delete_conversations(session, [row[0] for row in expired])
    return len(expired) == _PAGE


def _expire_the_rest(
    session: Session, sources: list[str], old: datetime, oldest: datetime, now: datetime
) -> None:
    has_conversation = exists().where(
        col(ConversationRow.source) == DraftRow.source, col(ConversationRow.name) == DraftRow.name
    )
    stale = or_(col(DraftRow.due_at).is_(None), col(DraftRow.ingested_at) < oldest)
    session.exec(delete(DraftRow).where(col(DraftRow.ingested_at) < old, stale, ~has_conversation))
    session.exec(delete(RejectRow).where(col(RejectRow.at) < old))
    session.exec(delete(TombstoneRow).where(col(TombstoneRow.expires_at) < now))
    for source in sources:
        # A backfilled hour may be old while its conversations are still kept.
        ends = select(func.min(ConversationRow.ended_at)).where(ConversationRow.source == source)
        before = min(oldest, (session.exec(ends).one() or now) - timedelta(hours=max(TALLY_HOURS)))
        of_source = col(TallyRow.source) == source
        session.exec(delete(TallyRow).where(of_source, col(TallyRow.hour) < before))
    incidents.prune(session, oldest)
    outbox.prune(session, oldest, now)
    alerts.prune(session, oldest)
    audit.prune(session, oldest)
