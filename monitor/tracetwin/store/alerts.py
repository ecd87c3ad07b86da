"""The alerts that pagers hold open."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from tracetwin.store.outbox import REMOVED_CHANNELS
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.alerts import AlertRow
from tracetwin.store.tables.incidents import DetectorRow, IncidentRow


def lock_alerts(session: Session, source: str) -> None:
    """The locks that a poll holds while it announces, in the same order."""
    lock_source(session, source)
    session.exec(select(DetectorRow.source).filter_by(source=source).with_for_update())


def open_alerts(session: Session, source: str, channel: str) -> Sequence[AlertRow]:
    """The oldest first."""
    query = select(AlertRow).filter_by(source=source, channel=channel).order_by(col(AlertRow.id))
    return session.exec(query).all()


def alerted_sources(session: Session) -> set[str]:
    return set(session.exec(select(AlertRow.source).distinct()))


def incidents_by_id(session: Session, ids: Collection[int]) -> list[IncidentRow]:
    """Less those that retention has deleted."""
    query = select(IncidentRow).where(col(IncidentRow.id).in_(ids))
    return list(session.exec(query.order_by(col(IncidentRow.id))))


def prune(session: Session, before: datetime) -> None:
    """Forget the old alerts of pagers that have left the config, which nothing will resolve."""
    is_abandoned = col(AlertRow.channel).in_(REMOVED_CHANNELS)
    session.exec(delete(AlertRow).where(is_abandoned, col(AlertRow.opened_at) < before))
