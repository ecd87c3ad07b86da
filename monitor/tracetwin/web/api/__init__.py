"""The JSON API: the pages' own views and actions. Each docstring goes into the OpenAPI file."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from msgspec import Struct

from tracetwin.store import audit
from tracetwin.store.reviews import Review
from tracetwin.store.rows import Page, Paging
from tracetwin.store.search import Filters
from tracetwin.store.trends import Period
from tracetwin.support.request_fields import Id, RequestText
from tracetwin.web import actions
from tracetwin.web.api.endpoints import StructRouter
from tracetwin.web.dependencies import AttemptNumber, CurrentVisit, ReplayIds
from tracetwin.web.views import (
    cases,
    checks,
    conversations,
    flows,
    incidents,
    overview,
    replays,
)

api = StructRouter("/api/v1")


class Created(Struct):
    id: int


@api.get("/overview")
def get_overview(visit: CurrentVisit, period: Period = "7d") -> overview.Overview:
    """Each source's health, flow of data and failure rates, and the open incidents."""
    return overview.overview(visit, period)


@api.get("/sources/{source}/checks/{name:path}")
def get_check(
    visit: CurrentVisit, source: str, name: str, period: Period = "7d"
) -> checks.CheckView:
    """One check: its rate over time and by release, its precision and its latest failures."""
    return checks.view_check(visit, source, name, period)


@api.get("/flows")
def get_flows(visit: CurrentVisit, source: RequestText | None = None) -> flows.FlowsView:
    """A source's flow graph, with failures by flow, by combination and by complexity."""
    return flows.view_flows(visit, source)


@api.get("/incidents")
def list_incidents(
    visit: CurrentVisit, filters: Annotated[incidents.IncidentFilters, Query()]
) -> Page[incidents.IncidentSummary]:
    """Incidents, newest first."""
    return incidents.list_incidents(visit, filters)


@api.get("/incidents/{id}")
def get_incident(visit: CurrentVisit, id: Id) -> incidents.IncidentView:
    """Before and after, what changed, the failure groups with their diagnosis, and the cases."""
    return incidents.view_incident(visit, id)


@api.post("/incidents/{id}/acknowledge")
def acknowledge_incident(visit: CurrentVisit, id: Id) -> incidents.IncidentSummary:
    """Say that somebody is on it, which ends the reminders."""
    return actions.acknowledge(visit, id)


@api.post("/incidents/{id}/silence")
def silence_incident(
    visit: CurrentVisit, id: Id, order: actions.SilenceOrder
) -> incidents.IncidentSummary:
    """Send nothing more about it for a time."""
    return actions.silence(visit, id, order)


@api.post("/incidents/{id}/accept")
def accept_incident(visit: CurrentVisit, id: Id) -> incidents.IncidentSummary:
    """Resolve it, and take the new rate as the baseline."""
    return actions.accept(visit, id)


@api.post("/incidents/{id}/fixes", 202)
def ask_for_fix(visit: CurrentVisit, id: Id, order: actions.FixOrder) -> incidents.IncidentSummary:
    """Have the model write a fix for a failure group, and replay it. It joins the diagnosis."""
    return actions.ask_for_fix(visit, id, order)


@api.post("/incidents/{id}/replays", 202)
def replay_incident(visit: CurrentVisit, id: Id, choice: actions.AgentChoice) -> list[Created]:
    """Start a replay of each case that the incident lists."""
    return [Created(replay) for replay in actions.replay_incident(visit, id, choice)]


@api.get("/conversations")
def list_conversations(
    visit: CurrentVisit, filters: Annotated[Filters, Query()]
) -> conversations.ConversationPage:
    """One source's conversations, newest first. A short page is the last only if `next` is null."""
    return conversations.list_conversations(visit, filters)


@api.get("/conversations/{id}")
def get_conversation(visit: CurrentVisit, id: Id) -> conversations.ConversationView:
    """The transcript with its verdicts and reviews."""
    return conversations.view_conversation(visit, id)


@api.post("/conversations/{id}/reviews")
def review_verdict(visit: CurrentVisit, id: Id, order: actions.ReviewOrder) -> Review:
    """Mark a failing verdict as right or wrong."""
    return actions.review(visit, id, order)


@api.post("/conversations/{id}/case")
def keep_as_case(visit: CurrentVisit, id: Id) -> Created:
    """The conversation's case, made now if it had none."""
    return Created(actions.keep_as_case(visit, id))


@api.get("/cases")
def list_cases(
    visit: CurrentVisit, filters: Annotated[cases.CaseFilters, Query()]
) -> Page[cases.CaseSummary]:
    """Cases, newest first."""
    return cases.list_cases(visit, filters)


@api.get("/cases/{id}")
def get_case(visit: CurrentVisit, id: Id, paging: Annotated[Paging, Query()]) -> cases.CaseView:
    """A case with its recording and a page of its replays."""
    return cases.view_case(visit, id, paging)


@api.router.get(
    "/cases/{id}/download",
    response_class=Response,
    responses={200: {"content": {"application/yaml": {}}}},
)
def download_case(visit: CurrentVisit, id: Id) -> Response:
    """The case as a YAML file, with personal details replaced."""
    headers = {"Content-Disposition": f'attachment; filename="{cases.file_name(id)}"'}
    return Response(cases.download_case(visit, id), headers=headers, media_type="application/yaml")


@api.post("/cases/{id}/replays", 202)
def replay_case(visit: CurrentVisit, id: Id, order: actions.ReplayOrder) -> Created:
    """Start a replay, or a branch from a turn."""
    return Created(actions.replay_case(visit, id, order))


@api.get("/replays")
def list_replays(
    visit: CurrentVisit, paging: Annotated[Paging, Query()]
) -> Page[replays.ReplaySummary]:
    """Replays, newest first."""
    return replays.list_replays(visit, paging)


@api.get("/replays/compare")
def compare_replays(visit: CurrentVisit, replay: ReplayIds) -> replays.ReplayComparison:
    """Two replays of one case, side by side."""
    return replays.compare_replays(visit, replay)


@api.get("/replays/{id}")
def get_replay(visit: CurrentVisit, id: Id, attempt: AttemptNumber = None) -> replays.ReplayView:
    """Its progress or its result, beside the recording."""
    return replays.view_replay(visit, id, attempt)


@api.get("/audit")
def list_audit_log(
    visit: CurrentVisit, paging: Annotated[Paging, Query()]
) -> Page[audit.AuditEntry]:
    """Who saw or changed what, newest first."""
    with visit.read() as session:
        return audit.entries(session, paging)


router = APIRouter()
router.include_router(api.router)


@router.get("/openapi.json")
def openapi(visit: CurrentVisit) -> Response:
    return JSONResponse(api.openapi(visit.config))
