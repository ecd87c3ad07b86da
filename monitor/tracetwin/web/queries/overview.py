"""Each monitored agent: its checks, and whether its data is flowing."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from sqlmodel import Session, col, func, select

from tracetwin.config import SourceConfig
from tracetwin.services.outgoing.outbox import backlog
from tracetwin.store.tables.conversations import DraftRow
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin.web.queries.checks import CheckSummary, check_summary
from tracetwin.web.queries.incidents import IncidentFilters, IncidentSummary, find_incidents
from tracetwin.web.queries.reviews import precisions
from tracetwin.web.queries.trends import ALL_CHECKS, Period, Timeline, Trend, tallies
from tracetwin.web.visit import Visit

MOST_IN_PROGRESS = 1000
_LATEST_REJECTS = 5
_OVERDUE = timedelta(minutes=5)
_OPEN = IncidentFilters(show="open", limit=200)

Health = Literal["unreadable", "incident", "stalled", "backfilling", "waiting", "healthy"]


class Reject(Struct):
    at: datetime
    place: str
    reason: str


class Intake(Struct):
    """Whether traces are arriving."""

    last_read_at: datetime | None
    last_data_at: datetime | None
    error: str | None
    failing_since: datetime | None
    backfill: float | None
    """The share of a running backfill that is done."""
    in_progress: int
    """Conversations that have not ended yet, counted up to 1,000."""
    set_aside: int
    latest_set_aside: list[Reject]


class SourceOverview(Struct):
    name: str
    type: str
    health: Health
    flow: Intake
    timeline: Timeline
    conversations: Trend
    """Those that are incomplete and failed nothing count as skipped."""
    checks: list[CheckSummary]


class Overview(Struct):
    problems: list[str]
    """What is wrong with tracetwin itself."""
    incidents: list[IncidentSummary]
    """Those that are open."""
    sources: list[SourceOverview]


def overview(visit: Visit, period: Period) -> Overview:
    with visit.read() as session:
        incidents = find_incidents(session, _OPEN, visit.now).items
        incidents.sort(key=lambda incident: incident.shadow)
        paging = {incident.source for incident in incidents if not incident.shadow}
        sources = [
            _source(session, source, period, source.name in paging, visit.now)
            for source in visit.config.sources
        ]
        undelivered = [
            f"{count:,} for {channel} could not be delivered yet; `tracetwin doctor` says why"
            for channel, (count, oldest) in backlog(session).items()
            if visit.now - oldest > _OVERDUE
        ]
    problems = [f"{job}: {problem}" for job, problem in dict(visit.runtime.problems).items()]
    return Overview([*problems, *(f"messages: {line}" for line in undelivered)], incidents, sources)


def _source(
    session: Session, source: SourceConfig, period: Period, has_incident: bool, now: datetime
) -> SourceOverview:
    row = session.get(SourceRow, source.name) or SourceRow(name=source.name)
    counted = tallies(session, source.name, period, now)
    trends, reviewed = counted.trends(), precisions(session, source.name, source.suite.checks)
    return SourceOverview(
        name=source.name,
        type=source.connector.type,
        health=_health(source, row, has_incident, now),
        flow=_intake(session, row),
        timeline=counted.timeline,
        conversations=trends[ALL_CHECKS],
        checks=[check_summary(c, trends[c.name], reviewed[c.name]) for c in source.suite.checks],
    )


def _health(source: SourceConfig, row: SourceRow, has_incident: bool, now: datetime) -> Health:
    if row.error:
        return "unreadable"
    if has_incident:
        return "incident"
    if row.progress is not None:
        return "backfilling"
    if row.last_success_at and now - row.last_success_at > 3 * source.connector.poll + _OVERDUE:
        return "stalled"
    return "healthy" if row.settled else "waiting"


def _intake(session: Session, row: SourceRow) -> Intake:
    unsettled = select(DraftRow.id).where(
        DraftRow.source == row.name, col(DraftRow.due_at).is_not(None)
    )
    in_progress = select(func.count()).select_from(unsettled.limit(MOST_IN_PROGRESS).subquery())
    latest = select(RejectRow).filter_by(source=row.name).order_by(col(RejectRow.id).desc())
    rejects = session.exec(latest.limit(_LATEST_REJECTS)).all() if row.rejected else []
    return Intake(
        last_read_at=row.last_success_at,
        last_data_at=row.last_data_at,
        error=row.error,
        failing_since=row.failing_since,
        backfill=row.progress,
        in_progress=session.exec(in_progress).one(),
        set_aside=row.rejected,
        latest_set_aside=[Reject(reject.at, reject.place, reject.reason) for reject in rejects],
    )
