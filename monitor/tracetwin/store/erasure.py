"""Erases a user or a conversation, for good."""

from datetime import datetime

from sqlmodel import Session, col, delete, select

from tracetwin.store.conversations import delete_conversations, load_named
from tracetwin.store.database import Database
from tracetwin.store.drafts import Drafts
from tracetwin.store.model_budget import erase_unowned_responses
from tracetwin.store.retention import reclaim_space
from tracetwin.store.sources import lock_source, stored_sources
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.sources import RejectRow
from tracetwin.store.tombstones import Tombstones
from tracetwin_connectors.assembly import Draft

_PAGE = 200


def erase_everywhere(
    database: Database, sources: list[str], user: str | None, name: str | None, now: datetime
) -> int:
    """Erase from these sources and from any former ones. Returns how many were stored."""
    erased = 0
    with database.write() as session:
        for source in sorted({*sources, *(row.name for row in stored_sources(session))}):
            lock_source(session, source)
            names = _names_of_user(session, database, source, user, now) if user else set()
            if name:
                names |= {name, *Drafts(session, source).names_of_traces([name]).values()}
            ordered = sorted(names)
            for at in range(0, len(ordered), _PAGE):
                erased += _erase(session, database, source, set(ordered[at : at + _PAGE]))
        erase_unowned_responses(session)
    reclaim_space(database)
    return erased


def _names_of_user(
    session: Session, database: Database, source: str, user_id: str, now: datetime
) -> set[str]:
    user_hash = database.user_hash(user_id)
    assert user_hash is not None
    # This also refuses what they did until now that has not been read yet.
    Tombstones(session, database, source).add({user_hash: now})
    names: set[str] = set()
    for table in (ConversationRow, DraftRow):
        of_user = select(table.name).where(table.source == source, table.user_hash == user_hash)
        names.update(session.exec(of_user))
    return names


def _erase(session: Session, database: Database, source: str, names: set[str]) -> int:
    stored = load_named(session, source, names)
    drafts = Drafts(session, source)
    drafted = drafts.load(names)
    # A span that is read again may name only its trace.
    trace_ids = {trace_id for judged in stored for trace_id in judged.conversation.trace_ids}
    for row, body in drafted.values():
        trace_ids.update(() if row.whole else Draft.load(body).trace_ids)
    Tombstones(session, database, source).refuse(names | trace_ids)
    drafts.delete(names)
    delete_conversations(session, [judged.id for judged in stored])
    session.exec(delete(RejectRow).where(col(RejectRow.place).in_(names)))
    return len(drafted.keys() | {judged.conversation.id for judged in stored})
