"""Each monitored agent: its checks, and whether its data is flowing."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import Query
from msgspec import Struct

from tracetwin.config import SourceConfig
from tracetwin.store import audit
from tracetwin.store.critical_failures import count_unhandled
from tracetwin.store.database import Session
from tracetwin.store.outbox import backlog
from tracetwin.store.reviews import precisions
from tracetwin.store.rows import Page
from tracetwin.store.source_health import Condition, source_health
from tracetwin.store.sources import source_row
from tracetwin.store.summaries import Intake, intake
from tracetwin.store.trends import ALL_CHECKS, Period, TimeAxis, Trend, tallies
from tracetwin.web.views.checks import CheckSummary, check_summary
from tracetwin.web.views.incidents import IncidentFilters, IncidentSummary, find_incidents
from tracetwin.web.visit import CurrentVisit

_OVERDUE = timedelta(minutes=5)
_OPEN = IncidentFilters(show="open", limit=200)

AuditQuery = Annotated[audit.AuditFilters, Query()]
Health = Condition | Literal["incident"]


class SourceOverview(Struct):
    name: str
    type: str
    health: Health
    cause: str
    """What is wrong with reading it, if anything is."""
    failing_since: datetime | None
    unhandled: int
    """Critical failures that nobody has marked as handled."""
    flow: Intake
    timeline: TimeAxis
    conversations: Trend
    """Those that are incomplete and failed nothing count as skipped."""
    checks: list[CheckSummary]


class Overview(Struct):
    problems: list[str]
    """What is wrong with tracetwin itself."""
    incidents: list[IncidentSummary]
    """Those that are open."""
    sources: list[SourceOverview]


def get_overview(visit: CurrentVisit, period: Period = "7d") -> Overview:
    """Each source's health, flow of data and failure rates, and the open incidents."""
    with visit.read() as session:
        incidents = find_incidents(session, _OPEN, visit.now).items
        incidents.sort(key=lambda incident: incident.shadow)
        paging = {incident.source for incident in incidents if not incident.shadow}
        sources = [
            _source(session, source, period, source.name in paging, visit.now)
            for source in visit.sources
        ]
        undelivered = [
            f"{count:,} for {channel} could not be delivered yet; `tracetwin doctor` says why"
            for channel, (count, oldest) in backlog(session).items()
            if visit.now - oldest > _OVERDUE
        ]
    problems = [f"{job}: {problem}" for job, problem in dict(visit.runtime.problems).items()]
    return Overview([*problems, *(f"messages: {line}" for line in undelivered)], incidents, sources)


def list_audit_log(visit: CurrentVisit, filters: AuditQuery) -> Page[audit.AuditEntry]:
    """Who saw or changed what, newest first."""
    with visit.read() as session:
        return audit.entries(session, filters)


def _source(
    session: Session, source: SourceConfig, period: Period, has_incident: bool, now: datetime
) -> SourceOverview:
    row = source_row(session, source.name)
    counted = tallies(session, source.name, period, now)
    trends, reviewed = counted.trends(), precisions(session, source.name, source.suite.checks)
    health = source_health(row, source.connector.poll, now)
    return SourceOverview(
        name=source.name,
        type=source.connector.type,
        health="incident" if has_incident and health.is_up else health.condition,
        cause=health.cause,
        failing_since=health.failing_since,
        unhandled=sum(
            n for (name, _), n in count_unhandled(session).items() if name == source.name
        ),
        flow=intake(session, row),
        timeline=counted.timeline,
        conversations=trends[ALL_CHECKS],
        checks=[check_summary(c, trends[c.name], reviewed[c.name]) for c in source.suite.checks],
    )
