"""A source's row: its lock, its counts, and what it set aside."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session, col, delete, func, select

from tracetwin.store.database import lock_row
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin_connectors.span import Reject
from tracetwin_connectors.values import storable_text

KEPT_REJECTS = 200


def lock_source(session: Session, name: str) -> SourceRow:
    """The source's row. All who write its conversations hold this lock until they commit."""
    return lock_row(session, SourceRow, {"name": name})


def source_row(session: Session, name: str) -> SourceRow:
    """A blank one for a source that has never been read."""
    return session.get(SourceRow, name) or SourceRow(name=name)


def stored_sources(session: Session) -> Sequence[SourceRow]:
    """All that were ever read, whether or not the config still has them."""
    return session.exec(select(SourceRow)).all()


def record_rejects(
    session: Session, source: SourceRow, rejects: Sequence[Reject], now: datetime
) -> None:
    """Count them all, and keep the latest."""
    if not rejects:
        return
    source.rejected += len(rejects)
    session.add_all(
        RejectRow(
            source=source.name,
            place=storable_text(reject.place),
            reason=storable_text(reject.reason),
            at=now,
        )
        for reject in rejects[-KEPT_REJECTS:]
    )
    of_source = col(RejectRow.source) == source.name
    latest = select(RejectRow.id).where(of_source).order_by(col(RejectRow.id).desc())
    session.exec(
        delete(RejectRow).where(of_source, col(RejectRow.id).not_in(latest.limit(KEPT_REJECTS)))
    )


class Holdings(NamedTuple):
    source: SourceRow
    conversations: int
    waiting: int
    """Drafts that have yet to settle."""
    last_reject: RejectRow | None


def holdings(session: Session, name: str) -> Holdings | None:
    if (row := session.get(SourceRow, name)) is None:
        return None
    is_open = (DraftRow.source == name, col(DraftRow.due_at).is_not(None))
    rejects = select(RejectRow).where(RejectRow.source == name).order_by(col(RejectRow.id).desc())
    return Holdings(
        row,
        session.exec(select(func.count()).where(ConversationRow.source == name)).one(),
        session.exec(select(func.count()).where(*is_open)).one(),
        session.exec(rejects.limit(1)).first(),
    )
