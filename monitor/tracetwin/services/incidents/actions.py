"""What a person can do about an incident."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from sqlmodel import Session, col, update

from tracetwin.regression.wording import moment
from tracetwin.services.incidents.state import Ledger
from tracetwin.services.outgoing.announcing import announce_action, announce_resolutions
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.errors import InputError

if TYPE_CHECKING:
    from tracetwin.config import Config

ACCEPTABLE_KINDS = ("failure_rate", "not_applying", "tool_unused", "incomplete")
"""The kinds that are measured against a baseline."""


def acknowledge(
    session: Session, config: Config, incident_id: int, user: str, now: datetime
) -> None:
    """Say that somebody is on it, which ends the reminders."""
    _, incident = _lock(session, incident_id, now)
    if incident.acknowledged_by != user:
        incident.acknowledged_by = user
        announce_action(session, config, incident, f"acknowledged by {user}", now)


def silence(
    session: Session,
    config: Config,
    incident_id: int,
    user: str,
    now: datetime,
    until: datetime | None,
) -> None:
    """Send nothing more about its check or tool until then. None lifts the silence."""
    _, incident = _lock(session, incident_id, now, may_be_resolved=True)
    alike = update(IncidentRow).where(
        col(IncidentRow.source) == incident.source,
        col(IncidentRow.kind) == incident.kind,
        col(IncidentRow.subject) == incident.subject,
    )
    session.exec(alike.values(silenced_until=None))
    incident.silenced_until = until
    action = f"silenced until {moment(until)}" if until else "unsilenced"
    announce_action(session, config, incident, f"{action} by {user}", now)


def accept(session: Session, config: Config, incident_id: int, user: str, now: datetime) -> None:
    """Resolve it, and take what has happened since it began as the baseline."""
    ledger, incident = _lock(session, incident_id, now)
    if incident.kind not in ACCEPTABLE_KINDS:
        raise InputError(f"incident {incident_id} has no baseline to replace; silence it instead")
    detector = ledger.detector
    for watch in detector.watches():
        if (watch.kind, watch.subject) == (incident.kind, incident.subject):
            ledger.record(watch.accept(detector.sequence, detector.timeline))
    incident.acknowledged_by = user
    ledger.save()
    announce_resolutions(session, config, [incident] if incident.owed else [], now)


def _lock(
    session: Session, incident_id: int, now: datetime, may_be_resolved: bool = False
) -> tuple[Ledger, IncidentRow]:
    if (incident := session.get(IncidentRow, incident_id)) is None:
        raise InputError(f"there is no incident {incident_id}")
    ledger = Ledger(session, incident.source, now)
    session.refresh(incident)
    if incident.resolved_at and not may_be_resolved:
        raise InputError(f"incident {incident_id} is already {incident.status}")
    return ledger, incident
