"""Decides which news of incidents is due, and queues it in the caller's transaction."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from tracetwin.alerts.slack import SlackRoute
from tracetwin.alerts.slack_messages import note, replay_note
from tracetwin.config import Config
from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.services.outgoing.following_up import follow_up
from tracetwin.services.outgoing.paging import pagings
from tracetwin.services.outgoing.threads import SlackThreads
from tracetwin.store.critical_failures import take_batch
from tracetwin.store.database import Session
from tracetwin.store.destinations import register_destinations
from tracetwin.store.incidents import list_incidents, open_or_owed, silences
from tracetwin.store.tables.incidents import IncidentRow

_REMINDS_EVERY = timedelta(hours=4)


def announce(
    session: Session,
    config: Config,
    source: str,
    now: datetime,
    only: Callable[[IncidentRow], bool] | None = None,
) -> None:
    """Queue whatever is owed about a source's incidents."""
    incidents = filter(only, _audible(session, config, source, now))
    due = [incident for incident in incidents if incident.owed or _needs_reminder(incident, now)]
    if due:
        _tell(session, config, source, due, now)
    follow_up(session, config, source, now)


def _tell(
    session: Session, config: Config, source: str, due: Sequence[IncidentRow], now: datetime
) -> None:
    destinations = register_destinations(session, config)
    threads = SlackThreads(session, config.public_url, now)
    pagers = pagings(session, destinations, source, config.public_url, now)

    opened = [incident for incident in due if incident.owed == "opened"]
    for incident in opened:
        incident.announced_at = incident.reminded_at = now
        incident.owed = "resolved" if incident.resolved_at else None
    joined = [incident for paging in pagers for incident in paging.start(opened)]
    for channel, route in destinations.items():
        if isinstance(route, SlackRoute):
            taken = [incident for incident in opened if route.matches(source, incident.severity)]
            joined += threads.start(channel, taken)
    # A page that is new and stays open reaches a person, so its failures need no batch.
    paged = [each for each in opened if each not in joined and not each.resolved_at]
    if checks := {incident.subject for incident in paged if incident.kind == "critical"}:
        take_batch(session, source, checks, now)

    worsened = [incident for incident in due if incident.owed == "worsened"]
    for incident in worsened:
        # Whoever acknowledged it took on something milder.
        incident.owed, incident.acknowledged_by, incident.reminded_at = None, None, now
    for paging in pagers:
        paging.worsen(worsened)
    threads.report("broadcast", "Much worse", worsened)

    resolved = [incident for incident in due if incident.owed == "resolved"]
    for incident in resolved:
        incident.owed = None
    for paging in pagers:
        paging.adopt(resolved)  # Following up resolves each alert that has no open incident left.
    threads.report_resolutions(resolved)

    unattended = [incident for incident in due if _needs_reminder(incident, now)]
    for incident in unattended:
        incident.reminded_at = now
    threads.report("reply", "Still open", unattended)


def post_replay_result(
    session: Session,
    config: Config,
    source: str,
    check: str,
    replay_id: int,
    agent: str | None,
    status: str,
    now: datetime,
    evidence: str = "",
) -> None:
    """Tell the thread of the check's open incident, if there is one."""
    threads = {
        incident.message_id: incident
        for incident in list_incidents(session, source, check, only_open=True)
        if incident.kind in FAILURE_KINDS and not incident.is_silenced(now)
    }
    url = f"{config.public_url}/replays/{replay_id}"
    message = replay_note(check, agent, f"{status} ({evidence})" if evidence else status, url)
    for incident in threads.values():
        SlackThreads(session, config.public_url, now).follow(incident, "reply", message)


def post_incident_verdict(
    session: Session, config: Config, incident_id: int, agent: str, verdict: str, now: datetime
) -> None:
    """Tell an incident's thread what the replays of its failures add up to."""
    incident = session.get(IncidentRow, incident_id)
    if incident and (incident.kind, incident.subject) not in silences(
        session, incident.source, now
    ):
        line = (
            f"Replays of #{incident_id}'s failures of {incident.check} against {agent}: {verdict}."
        )
        links = {"Evidence": f"{config.public_url}/incidents/{incident_id}#proof"}
        threads = SlackThreads(session, config.public_url, now)
        threads.follow(incident, "reply", note(line, [line], links))


def _audible(session: Session, config: Config, source: str, now: datetime) -> list[IncidentRow]:
    """Those that may be announced. One that ends while it is muted is owed nothing any more."""
    incidents, audible = open_or_owed(session, source), []
    silenced = silences(session, source, now) if incidents else {}
    for incident in incidents:
        if until := silenced.get((incident.kind, incident.subject)):
            incident.silenced_until = until  # So that a later one shows what holds it back.
        is_muted = (
            incident.shadow
            or incident.is_silenced(now)
            or not any(each.matches(source, incident.severity) for each in config.destinations)
        )
        if incident.owed == "resolved" or not is_muted:
            audible.append(incident)
        elif incident.resolved_at:
            incident.owed = None
    return audible


def _needs_reminder(incident: IncidentRow, now: datetime) -> bool:
    is_unattended = incident.status == "open" and incident.message_id is not None
    return is_unattended and now - (incident.reminded_at or now) >= _REMINDS_EVERY
