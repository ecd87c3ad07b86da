"""Records the language of conversations that are stored already, for the list's filter."""

from collections.abc import Mapping
from threading import Event

from sqlmodel import Session, col, select, update

from tracetwin.store.conversations import load
from tracetwin.store.database import Database
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin_evaluators import Suite

_PAGE = 32  # More saves no time, and leaves the heap fragmented.


def fill_languages(database: Database, source: str, suite: Suite, stopping: Event) -> None:
    """Of those that an earlier release stored, the newest first. Pollers never wait long."""
    unread = select(ConversationRow.id).filter_by(source=source, language=None)
    unread = unread.order_by(col(ConversationRow.ended_at).desc()).limit(_PAGE)
    while not stopping.is_set():
        with database.read() as session:
            if not (ids := session.exec(unread).all()):
                return
            page = load(session, ids)
        languages = {judged.id: suite.language_of(judged.conversation) for judged in page}
        with database.write() as session:
            lock_source(session, source)
            store_languages(session, languages)


def store_languages(session: Session, languages: Mapping[int, str]) -> None:
    column = col(ConversationRow.language)
    for language in set(languages.values()):
        ids = [id for id, each in languages.items() if each == language]
        changed = col(ConversationRow.id).in_(ids) & column.is_distinct_from(language)
        session.exec(update(ConversationRow).where(changed).values(language=language))
