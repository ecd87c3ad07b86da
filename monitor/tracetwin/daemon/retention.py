"""Deletes what has outlived its use, and gives the space back."""

from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, exists, func, or_, select

from tracetwin.config import Retention
from tracetwin.services.runtime import Runtime
from tracetwin.store import audit, incidents
from tracetwin.store.database import Database
from tracetwin.store.drafts import Drafts
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import (
    TALLY_HOURS,
    ConversationRow,
    DraftRow,
    TallyRow,
    TombstoneRow,
)
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin.store.tombstones import Tombstones
from tracetwin.store.vacuum import drop_unused_setups, give_space_back

_PAGE = 500
_READ_AGAIN_WITHIN = timedelta(days=1)  # Readers look back for late spans for hours.


def apply_retention(runtime: Runtime, now: datetime) -> None:
    database, rule, stopping = runtime.database, runtime.config.retention, runtime.stopping
    with database.read() as session:
        sources = session.exec(select(SourceRow.name)).all()
    for source in sources:
        more = True
        while more and not stopping.is_set():
            with database.write() as session:
                more = _expire_conversations(session, database, source, rule, now)
    with database.write() as session:
        _expire_the_rest(session, rule, now)
    drop_unused_setups(database)
    give_space_back(database)


def _expire_conversations(
    session: Session, database: Database, source: str, rule: Retention, now: datetime
) -> bool:
    """One page, so that pollers never wait long. True if there may be more."""
    lock_source(session, source)
    ingested_at, id = col(ConversationRow.ingested_at), col(ConversationRow.id)
    has_case = exists().where(col(CaseRow.conversation_id) == id, col(CaseRow.retired_at).is_(None))
    needed = or_(has_case, id.in_(incidents.needed_conversations(session)))
    query = select(ConversationRow.id, ConversationRow.name, ConversationRow.ended_at).where(
        ConversationRow.source == source,
        ingested_at < now - rule.conversations,
        or_(ingested_at < now - rule.max_age, ~needed),
    )
    expired = session.exec(query.limit(_PAGE)).all()
    if expired:
        tombstones = Tombstones(session, database, source)
        marks = [(tombstones.of_name(name), ended_at) for _, name, ended_at in expired]
        tombstones.add_all(marks, expires_at=now + max(rule.max_age, _READ_AGAIN_WITHIN))
        Drafts(session, source).delete_settled([name for _, name, _ in expired])
        session.exec(delete(ConversationRow).where(id.in_([row[0] for row in expired])))
    return len(expired) == _PAGE


def _expire_the_rest(session: Session, rule: Retention, now: datetime) -> None:
    old, oldest = now - rule.conversations, now - rule.max_age
    has_conversation = exists().where(
        col(ConversationRow.source) == DraftRow.source, col(ConversationRow.name) == DraftRow.name
    )
    stale = or_(col(DraftRow.due_at).is_(None), col(DraftRow.ingested_at) < oldest)
    session.exec(delete(DraftRow).where(col(DraftRow.ingested_at) < old, stale, ~has_conversation))
    session.exec(delete(RejectRow).where(col(RejectRow.at) < old))
    session.exec(delete(TombstoneRow).where(col(TombstoneRow.expires_at) < now))
    for source in session.exec(select(SourceRow.name)).all():
        # A backfilled hour may be old while its conversations are still kept.
        ends = select(func.min(ConversationRow.ended_at)).where(ConversationRow.source == source)
        before = min(oldest, (session.exec(ends).one() or now) - timedelta(hours=max(TALLY_HOURS)))
        of_source = col(TallyRow.source) == source
        session.exec(delete(TallyRow).where(of_source, col(TallyRow.hour) < before))
    incidents.prune(session, oldest)
    audit.prune(session, oldest)
