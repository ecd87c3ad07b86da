from datetime import datetime, timedelta
from typing import Annotated, Literal

from fastapi import Query
from msgspec import Struct

from tracetwin.diagnosis.explaining import Diagnosis
from tracetwin.regression import wording
from tracetwin.regression.group_names import group_name
from tracetwin.regression.incidents import FAILURE_KINDS, FailureGroup, Suspect
from tracetwin.regression.rates import Rate
from tracetwin.replay.runs.cost import Cost
from tracetwin.services.incidents.actions import ACCEPTABLE_KINDS
from tracetwin.services.incidents.diagnosing import diagnose_groups
from tracetwin.services.replays.verdicts import IncidentVerdict, incident_verdict
from tracetwin.store import evidence, incidents
from tracetwin.store.cases import guards_to_replay
from tracetwin.store.conversations import load, load_setup
from tracetwin.store.counted import Counted, counted_for
from tracetwin.store.database import Session
from tracetwin.store.replays import latest_for_incident
from tracetwin.store.rows import Page, Paging, fetch, page_of
from tracetwin.store.summaries import ConversationSummary, summaries
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.trends import TimeAxis, Trend, tallies
from tracetwin.store.versions import Versions, versions_around
from tracetwin.support.request_fields import Id, RequestText
from tracetwin.web.views.cases import CaseSummary, cases_of_incident
from tracetwin.web.views.prompt_diff import DiffLine, prompt_diff
from tracetwin.web.views.replays import cost_of_replay
from tracetwin.web.visit import CurrentVisit, Visit


class IncidentFilters(Paging):
    source: RequestText | None = None
    check: RequestText | None = None
    show: Literal["all", "open"] = "all"


IncidentQuery = Annotated[IncidentFilters, Query()]


class RateView(Struct):
    hits: int
    total: int
    rate: float | None
    interval: tuple[float, float]
    """At 95%."""


class IncidentSummary(Struct):
    id: int
    source: str
    kind: str
    check: str | None
    headline: str
    status: str
    severity: str
    shadow: bool
    """Its check is in shadow: it would have paged, and didn't."""
    began_at: datetime
    opened_at: datetime
    resolved_at: datetime | None
    resolution: str | None
    before: RateView
    after: RateView
    acknowledged_by: str | None
    silenced_until: datetime | None


class SuspectChange(Struct):
    """A release, model, prompt or sub-agent that the incident coincides with."""

    dimension: str
    was: str | None
    now: str
    own: RateView
    """Among its own conversations since the incident began."""
    share_of_traffic: float


class GroupView(Struct):
    signature: str
    name: str
    count: int
    share: float
    """Of the incident's stored failures."""
    examples: list[ConversationSummary]
    diagnosis: Diagnosis | None
    cases: list[int]
    """Those that guard against it."""


class IncidentView(Struct, kw_only=True):
    incident: IncidentSummary
    measure: str
    """What `before` and `after` count."""
    detail: str
    acceptable: bool
    related: list[IncidentSummary]
    """Those that were announced with it."""
    changes: list[SuspectChange]
    versions: Versions | None
    """What else changed as it began. It is looked at if the detector suspects nothing."""
    counted: Counted | None
    """The hits of `after`, beside how many of them are stored."""
    prompt_diff: list[DiffLine]
    groups: list[GroupView]
    agents: list[str]
    has_model: bool
    """Whether a fix can be asked for."""
    failures_to_replay: int = 0
    cost: Cost | None = None
    """Of proving a fix, if all passes."""
    cases: list[CaseSummary] = []
    """Those of the failures to replay that are cases already."""
    verdicts: list[IncidentVerdict] = []
    """One for each agent that they were replayed against, the latest first."""
    timeline: TimeAxis | None = None
    trend: Trend | None = None


def list_incidents(visit: CurrentVisit, filters: IncidentQuery) -> Page[IncidentSummary]:
    """Incidents, newest first."""
    with visit.read() as session:
        return find_incidents(session, filters, visit.now)


def find_incidents(
    session: Session, filters: IncidentFilters, now: datetime
) -> Page[IncidentSummary]:
    rows = incidents.list_incidents(
        session,
        source=filters.source,
        check=filters.check,
        only_open=filters.show == "open",
        before_id=filters.before,
        limit=filters.limit + 1,
    )
    return page_of(rows, filters, lambda row: summary(row, now))


def get_incident(visit: CurrentVisit, id: Id) -> IncidentView:
    """Before and after, what changed, the failure groups with their diagnosis, and the cases."""
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
        groups = evidence.failure_groups(session, row)
        digests = evidence.prompt_change(session, row, groups[0].examples[0] if groups else None)
        view = IncidentView(
            incident=summary(row, visit.now),
            measure=wording.measure(row.kind),
            detail=row.detail,
            acceptable=row.kind in ACCEPTABLE_KINDS,
            related=[summary(r, visit.now) for r in incidents.related(session, row) if r.id != id],
            changes=[_change(session, row, suspect) for suspect in row.suspects],
            versions=versions_around(session, row)
            if row.after_total and not row.suspects
            else None,
            counted=counted_for(session, row),
            prompt_diff=prompt_diff(*(load_setup(session, d) for d in digests)) if digests else [],
            groups=_explained(visit, session, row, groups),
            agents=visit.agents_of(row.source),
            has_model=visit.config.model is not None,
        )
        if row.kind in FAILURE_KINDS:
            failures = evidence.failures_to_replay(session, row)
            view.failures_to_replay = len(failures)
            view.cost = _cost_of_proof(visit, session, row, failures[: len(groups)])
            view.cases = cases_of_incident(session, failures, row.subject)
            started = latest_for_incident(session, id)
            view.verdicts = [incident_verdict(rows, visit.config) for rows in started]
            until = min(visit.now, (row.resolved_at or visit.now) + timedelta(hours=12))
            period: Literal["7d", "30d"] = "7d" if (until - row.began_at).days < 6 else "30d"
            counted = tallies(session, row.source, period, until)
            view.timeline, view.trend = counted.timeline, counted.trends(row.subject)[row.subject]
    return view


def _cost_of_proof(
    visit: Visit, session: Session, row: IncidentRow, kinds: list[int]
) -> Cost | None:
    """`kinds` has a failing conversation for each kind, whose cases share their runs."""
    guards = [each.conversation_id for each in guards_to_replay(session, row.source, row.subject)]
    total = Cost()
    for call in load(session, [*kinds, *guards]):
        total.add(cost_of_replay(visit, call.conversation, call.id in kinds))
    return total if kinds else None


def best_example(visit: Visit, id: int) -> tuple[IncidentSummary, int | None]:
    """The incident, and the conversation that its replay link opens, if one is left."""
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
        example = evidence.best_example(session, row)
    return summary(row, visit.now), example[0] if example else None


def summary(row: IncidentRow, now: datetime) -> IncidentSummary:
    assert row.id is not None
    is_silenced = row.silenced_until is not None and row.silenced_until > now
    return IncidentSummary(
        id=row.id,
        source=row.source,
        kind=row.kind,
        check=row.check,
        headline=wording.headline(row.plain()),
        status=row.status,
        severity=row.severity,
        shadow=row.shadow,
        began_at=row.began_at,
        opened_at=row.opened_at,
        resolved_at=row.resolved_at,
        resolution=wording.RESOLUTIONS.get(row.resolution or ""),
        before=_rate_view(row.before),
        after=_rate_view(row.after),
        acknowledged_by=row.acknowledged_by,
        silenced_until=row.silenced_until if is_silenced else None,
    )


def _rate_view(rate: Rate) -> RateView:
    return RateView(rate.hits, rate.total, rate.value if rate.total else None, rate.interval())


def _explained(
    visit: Visit, session: Session, incident: IncidentRow, groups: list[FailureGroup]
) -> list[GroupView]:
    ids = [id for group in groups for id in group.examples]
    found = {example.id: example for example in summaries(session, ids, incident.check)}
    diagnoses = diagnose_groups(session, visit.config, incident, groups, visit.now)
    counts = evidence.failure_counts(session, incident) if groups else {}
    total = sum(counts.values()) or 1
    return [
        GroupView(
            group.signature,
            group_name(incident.subject, group.signature),
            counts.get(group.signature, 0),
            counts.get(group.signature, 0) / total,
            [found[i] for i in group.examples if i in found],
            diagnoses.get(group.signature),
            [case.id for case in evidence.guarding_cases(session, incident, group) if case.id],
        )
        for group in sorted(groups, key=lambda group: -counts.get(group.signature, 0))
    ]


def _change(session: Session, incident: IncidentRow, suspect: Suspect) -> SuspectChange:
    was = evidence.value_before(session, incident, suspect)
    own = _rate_view(suspect.rate)
    return SuspectChange(suspect.dimension, was, suspect.value, own, suspect.share)
