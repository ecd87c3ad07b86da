"""Erases a user or a conversation, for good."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from tracetwin.store import audit
from tracetwin.store.conversations import delete_conversations, load_named
from tracetwin.store.database import Database
from tracetwin.store.drafts import Drafts
from tracetwin.store.model_budget import erase_unowned_responses
from tracetwin.store.retention import reclaim_space
from tracetwin.store.sources import lock_source, stored_sources
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.sources import RejectRow
from tracetwin.store.tombstones import EVERY_SOURCE, Tombstones
from tracetwin_connectors.assembly import Draft

_PAGE = 200


def erase_everywhere(
    database: Database,
    sources: Sequence[str],
    user: str | None,
    name: str | None,
    now: datetime,
    unread: Mapping[str, Collection[str]] | None = None,
) -> int:
    """Erase from these sources and from any former ones. Returns how many were stored.

    `unread` names, by source, more conversations to refuse.
    """
    erased = 0
    with database.write() as session:
        everywhere = Tombstones(session, database, EVERY_SOURCE)
        everywhere.refuse([name] if name else [])
        if user_hash := database.user_hash(user):
            everywhere.refuse_user(user_hash, through=now)
        for source in sorted({*sources, *(row.name for row in stored_sources(session))}):
            lock_source(session, source)
            names = set((unread or {}).get(source, ()))
            for table in (ConversationRow, DraftRow) if user_hash else ():
                of_user = select(table.name).filter_by(source=source, user_hash=user_hash)
                names.update(session.exec(of_user))
            if name:
                sessions = Drafts(session, source).names_of_traces([name]).values()
                everywhere.refuse(sessions)
                names |= {name, *sessions}
            ordered = sorted(names)
            for at in range(0, len(ordered), _PAGE):
                erased += _erase(session, database, source, set(ordered[at : at + _PAGE]), now)
        what = "a user" if user else "an id"
        audit.record(session, audit.command_user(), "erase", what, now)
        erase_unowned_responses(session)
    reclaim_space(database)
    return erased


def name_of_number(database: Database, number: int) -> str | None:
    """The id of the conversation whose page has this number, unless the number is an id itself."""
    with database.read() as session:
        for table in (ConversationRow, DraftRow):
            if session.exec(select(table.id).filter_by(name=str(number)).limit(1)).first():
                return None
        return session.exec(select(ConversationRow.name).filter_by(id=number)).first()


def stored_users(database: Database, ids: Collection[str]) -> set[str]:
    """Those of these users that have a conversation or a draft."""
    by_hash = {database.user_hash(id): id for id in ids}
    with database.read() as session:
        return {
            by_hash[found]
            for table in (ConversationRow, DraftRow)
            for found in session.exec(
                select(table.user_hash).where(col(table.user_hash).in_(by_hash))
            )
        }


def _erase(
    session: Session, database: Database, source: str, names: set[str], now: datetime
) -> int:
    stored = load_named(session, source, names)
    drafts = Drafts(session, source)
    drafted = drafts.load(names)
    # A span that is read again may name only its trace.
    trace_ids = {trace_id for judged in stored for trace_id in judged.conversation.trace_ids}
    for row, body in drafted.values():
        trace_ids.update(() if row.whole else Draft.load(body).trace_ids)
    Tombstones(session, database, source).refuse(names | trace_ids)
    for judged in stored:
        audit.record(session, audit.command_user(), "erase", f"conversation {judged.id}", now)
    drafts.delete(names)
    delete_conversations(session, [judged.id for judged in stored])
    session.exec(delete(RejectRow).where(col(RejectRow.place).in_(names)))
    return len(drafted.keys() | {judged.conversation.id for judged in stored})
