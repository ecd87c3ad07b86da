"""Stored incidents, as the pages, the commands, announcing and retention use them."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, func, select, update

from tracetwin.regression.incidents import CHECK_KINDS, FAILURE_KINDS
from tracetwin.store.evidence import failure_groups
from tracetwin.store.tables.incidents import IncidentRow, OutboxRow

IS_OPEN = col(IncidentRow.resolved_at).is_(None)
_INCIDENTS_WITH_EXAMPLES = 200


def list_incidents(
    session: Session,
    source: str | None = None,
    check: str | None = None,
    only_open: bool = False,
    before_id: int | None = None,
    limit: int | None = 50,
) -> Sequence[IncidentRow]:
    """The newest first."""
    query = select(IncidentRow).order_by(col(IncidentRow.id).desc()).limit(limit)
    if source is not None:
        query = query.where(IncidentRow.source == source)
    if check is not None:
        query = query.where(IncidentRow.subject == check, col(IncidentRow.kind).in_(CHECK_KINDS))
    if only_open:
        query = query.where(IS_OPEN)
    if before_id is not None:
        query = query.where(col(IncidentRow.id) < before_id)
    return session.exec(query).all()


def related(session: Session, incident: IncidentRow) -> Sequence[IncidentRow]:
    """The incidents that share its Slack message, itself among them."""
    if incident.message_id is None:
        return [incident]
    query = select(IncidentRow).where(IncidentRow.message_id == incident.message_id)
    return session.exec(query.order_by(col(IncidentRow.id))).all()


def set_silence(session: Session, incident: IncidentRow, until: datetime | None) -> None:
    """It replaces any silence of the same kind and subject, and shows on the one that is open."""
    alike = {"source": incident.source, "kind": incident.kind, "subject": incident.subject}
    session.exec(update(IncidentRow).filter_by(**alike).values(silenced_until=None))
    session.exec(update(IncidentRow).filter_by(**alike).where(IS_OPEN).values(silenced_until=until))
    incident.silenced_until = until


def silences(session: Session, source: str, now: datetime) -> dict[tuple[str, str], datetime]:
    """Until when nothing is to be sent, by kind and subject."""
    query = select(IncidentRow.kind, IncidentRow.subject, IncidentRow.silenced_until).where(
        IncidentRow.source == source, col(IncidentRow.silenced_until) > now
    )
    return {(kind, subject): until for kind, subject, until in session.exec(query) if until}


def open_or_owed(session: Session, source: str) -> Sequence[IncidentRow]:
    """The incidents that there may be news of, oldest first."""
    query = select(IncidentRow).where(
        IncidentRow.source == source, IS_OPEN | col(IncidentRow.owed).is_not(None)
    )
    return session.exec(query.order_by(col(IncidentRow.id))).all()


def posted_since(
    session: Session, source: str, channel: str, since: datetime
) -> Sequence[tuple[IncidentRow, datetime]]:
    """The open incidents whose message was queued on a channel after a time, and when."""
    query = (
        select(IncidentRow, OutboxRow.queued_at)
        .join(OutboxRow, col(OutboxRow.id) == IncidentRow.message_id)
        .where(IncidentRow.source == source, IS_OPEN)
        .where(OutboxRow.channel == channel, OutboxRow.queued_at > since)
    )
    return session.exec(query.order_by(col(IncidentRow.id))).all()


def last_critical_message(
    session: Session, source: str, channel: str, checks: Collection[str]
) -> int | None:
    """The latest message on a channel that announced a critical failure of one of these."""
    query = (
        select(func.max(IncidentRow.message_id))
        .join(OutboxRow, col(OutboxRow.id) == IncidentRow.message_id)
        .where(IncidentRow.source == source, IncidentRow.kind == "critical")
        .where(col(IncidentRow.subject).in_(checks), OutboxRow.channel == channel)
    )
    return session.exec(query).one()


def needed_conversations(session: Session) -> set[int]:
    """The examples of open and recent incidents, which retention should spare."""
    query = (
        select(IncidentRow)
        .where(col(IncidentRow.kind).in_(FAILURE_KINDS))
        .order_by(IS_OPEN.desc(), col(IncidentRow.id).desc())
        .limit(_INCIDENTS_WITH_EXAMPLES)
    )
    return {
        example
        for incident in session.exec(query).all()
        for group in failure_groups(session, incident)
        for example in group.examples
    }


def prune(session: Session, before: datetime) -> None:
    session.exec(delete(IncidentRow).where(~IS_OPEN, col(IncidentRow.updated_at) < before))
