"""What falls due with time alone: batches of critical failures, and the upkeep of open alerts."""

from datetime import datetime, timedelta

from tracetwin.alerts.slack import SlackRoute
from tracetwin.config import Config
from tracetwin.services.outgoing.paging import pagings
from tracetwin.services.outgoing.threads import SlackThreads
from tracetwin.store import critical_failures
from tracetwin.store.alerts import alerted_sources, lock_alerts
from tracetwin.store.database import Database, Session
from tracetwin.store.destinations import register_destinations
from tracetwin.store.incidents import open_or_owed, silences

# The wait doubles with each recent batch, so a rare failure goes at once and a flood is paced.
_FIRST_WAIT, _LONGEST_WAIT = timedelta(minutes=1), timedelta(minutes=15)
_RECENT = timedelta(hours=2)


def follow_up_everywhere(
    database: Database, config: Config, now: datetime, is_last: bool = False
) -> None:
    """It needs no poll, so a source that hangs, or has left the config, holds nothing up."""
    with database.read() as session:
        sources = alerted_sources(session) | critical_failures.owing_sources(session)
    for source in sorted(sources):
        with database.write() as session:
            lock_alerts(session, source)
            follow_up(session, config, source, now, is_last)


def follow_up(
    session: Session, config: Config, source: str, now: datetime, is_last: bool = False
) -> None:
    """`is_last` is for a run that is about to end, and so can't wait for a fuller batch."""
    checks = _checks_to_announce(session, config, source, now, is_last)
    if not checks and source not in alerted_sources(session):
        return
    destinations = register_destinations(session, config)
    pagers = pagings(session, destinations, source, config.public_url, now)
    if checks:
        batch = critical_failures.take_batch(session, source, checks, now)
        for channel, route in destinations.items():
            if isinstance(route, SlackRoute) and route.matches(source, "critical"):
                SlackThreads(session, config.public_url, now).report_failures(channel, batch)
        for paging in pagers:
            paging.tell_failures(batch)
    for paging in pagers:
        paging.resolve_what_is_over()
        paging.repeat()


def _checks_to_announce(
    session: Session, config: Config, source: str, now: datetime, is_last: bool
) -> set[str]:
    if not any(destination.matches(source, "critical") for destination in config.destinations):
        return set()
    if not (owed := critical_failures.owed(session, source)):
        return set()
    silenced = silences(session, source, now)
    checks = {check for check in owed if ("critical", check) not in silenced}
    if is_last:
        return checks
    if recent := critical_failures.batch_times(session, source, now - _RECENT, now):
        wait = min(_FIRST_WAIT * 2 ** min(len(recent) - 1, 10), _LONGEST_WAIT)
        if now < max(recent) + wait:
            return set()
    # An incident that is about to be announced tells of its failures, unless its poll drags on.
    opening = {
        incident.subject
        for incident in open_or_owed(session, source)
        if incident.kind == "critical" and incident.owed == "opened"
    }
    return {check for check in checks if check not in opening or now - owed[check] >= _LONGEST_WAIT}
