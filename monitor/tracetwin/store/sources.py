"""A source's row: its lock, its counts, and what it set aside."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from tracetwin.store.database import insert
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin_connectors.span import Reject
from tracetwin_connectors.values import storable_text

KEPT_REJECTS = 200


def lock_source(session: Session, name: str) -> SourceRow:
    """The source's row. All who write its conversations hold this lock until they commit."""
    query = select(SourceRow).where(SourceRow.name == name).with_for_update()
    if row := session.exec(query).first():
        return row
    session.exec(insert(session, SourceRow).values(name=name).on_conflict_do_nothing())
    return session.exec(query).one()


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
