"""What a person can do about an incident. Each act goes in the audit log."""

from datetime import datetime

from tracetwin.alerts.critical_failures import CriticalFailure
from tracetwin.config import Config
from tracetwin.regression.wording import moment
from tracetwin.services.outgoing.announcing import announce
from tracetwin.services.outgoing.threads import SlackThreads
from tracetwin.store import audit
from tracetwin.store.critical_failures import mark_handled
from tracetwin.store.database import Session
from tracetwin.store.incident_state import IncidentState, lock_incident
from tracetwin.store.incidents import set_silence
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.errors import InputError

ACCEPTABLE_KINDS = ("failure_rate", "not_applying", "tool_unused", "incomplete")
"""The kinds that are measured against a baseline."""


def acknowledge(
    session: Session, config: Config, incident_id: int, user: str, now: datetime
) -> IncidentRow:
    """Say that somebody is on it, which ends the reminders."""
    _, incident = _lock_open(session, incident_id, now)
    if incident.acknowledged_by != user:
        incident.acknowledged_by = user
        SlackThreads(session, config.public_url, now).report_action(incident, "acknowledged", user)
    audit.record(session, user, "acknowledge", f"incident {incident_id}", now)
    return incident


def silence(
    session: Session,
    config: Config,
    incident_id: int,
    user: str,
    now: datetime,
    until: datetime | None,
) -> IncidentRow:
    """Send nothing more about its check or tool until then. None lifts the silence."""
    _, incident = lock_incident(session, incident_id, now)
    set_silence(session, incident, until)
    action = f"silenced until {moment(until)}" if until else "unsilenced"
    SlackThreads(session, config.public_url, now).report_action(incident, action, user)
    audit.record(session, user, "silence" if until else "unsilence", f"incident {incident_id}", now)
    return incident


def accept(
    session: Session, config: Config, incident_id: int, user: str, now: datetime
) -> IncidentRow:
    """Resolve it, and take what has happened since it began as the baseline."""
    state, incident = _lock_open(session, incident_id, now)
    if incident.kind not in ACCEPTABLE_KINDS:
        raise InputError(f"incident {incident_id} has no baseline to replace; silence it instead")
    detector = state.detector
    for watch in detector.watches():
        if (watch.kind, watch.subject) == (incident.kind, incident.subject):
            state.record(watch.accept(detector.sequence, detector.timeline))
    incident.acknowledged_by = user
    state.save()
    announce(session, config, incident.source, now, only=lambda other: other is incident)
    audit.record(session, user, "accept", f"incident {incident_id}", now)
    return incident


def handle_failure(
    session: Session, failure_id: int, with_earlier: bool, user: str, now: datetime
) -> list[CriticalFailure]:
    """Take a critical failure off the list, and return those that were still on it."""
    handled = mark_handled(session, failure_id, with_earlier, user, now)
    for failure in handled:
        audit.record(session, user, "handle", f"conversation {failure.conversation_id}", now)
    return handled


def _lock_open(
    session: Session, incident_id: int, now: datetime
) -> tuple[IncidentState, IncidentRow]:
    state, incident = lock_incident(session, incident_id, now)
    if incident.resolved_at:
        raise InputError(f"incident {incident_id} is already {incident.status}")
    return state, incident
