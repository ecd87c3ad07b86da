"""The HTML pages. To add one: a route here, a template, and a line in `NAVIGATION`."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Form, Response

from tracetwin.flows.rollup import MOST_COMPLEX
from tracetwin.store.trends import Period
from tracetwin.support.request_fields import Id, RequestText
from tracetwin.web import actions, flow_graph
from tracetwin.web.actions import AgentChoice, FixOrder, ReplayOrder, ReviewOrder, SilenceOrder
from tracetwin.web.api import describe_api
from tracetwin.web.rendering import redirect, render
from tracetwin.web.views import (
    cases,
    checks,
    conversations,
    critical_failures,
    flows,
    incidents,
    overview,
    replays,
)
from tracetwin.web.visit import CurrentVisit, PagingQuery
from tracetwin_evaluators.errors import InputError

router = APIRouter(include_in_schema=False)
router.include_router(critical_failures.router)
router.add_api_route("/cases/{id}/download", cases.download_case)


@router.get("/")
def home(visit: CurrentVisit, period: Period = "7d") -> Response:
    alerts_go_somewhere = bool(visit.config.destinations)
    view = overview.get_overview(visit, period)
    return render(
        visit.request,
        "overview.html",
        view=view,
        period=period,
        alerts_go_somewhere=alerts_go_somewhere,
    )


@router.get("/sources/{source}/checks/{name:path}")
def check(visit: CurrentVisit, source: str, name: str, period: Period = "7d") -> Response:
    view = checks.get_check(visit, source, name, period)
    promote = shlex.join(["tracetwin", "promote", name, "--source", source])
    return render(visit.request, "check.html", view=view, period=period, promote_command=promote)


@router.get("/flows")
def flow_map(visit: CurrentVisit, source: RequestText | None = None) -> Response:
    view = flows.get_flows(visit, source)
    return render(
        visit.request, "flows.html", view=view, graph=flow_graph, most_complex=MOST_COMPLEX
    )


@router.get("/audit")
def audit_log(visit: CurrentVisit, filters: overview.AuditQuery) -> Response:
    page = overview.list_audit_log(visit, filters)
    return render(visit.request, "audit.html", page=page, filters=filters)


@router.get("/api")
def api_reference(visit: CurrentVisit) -> Response:
    return render(visit.request, "api.html", document=describe_api(visit.config))


@router.get("/incidents")
def incident_list(visit: CurrentVisit, filters: incidents.IncidentQuery) -> Response:
    return render(
        visit.request,
        "incidents.html",
        page=incidents.list_incidents(visit, filters),
        filters=filters,
    )


@router.get("/incidents/{id}")
def incident(visit: CurrentVisit, id: Id) -> Response:
    return render(visit.request, "incident.html", view=incidents.get_incident(visit, id))


@router.get("/incidents/{id}/replay")
def replay_link(visit: CurrentVisit, id: Id) -> Response:
    """Where Slack leads. It shows the failure and the button; only the button starts anything."""
    incident, example = incidents.best_example(visit, id)
    if example is None:
        return redirect(visit.request, "incidents", id)
    view = conversations.get_conversation(visit, example)
    return render(
        visit.request, "conversation.html", view=view, check=incident.check, incident=incident
    )


@router.post("/incidents/{id}/acknowledge")
def acknowledge(visit: CurrentVisit, id: Id) -> Response:
    actions.acknowledge_incident(visit, id)
    return redirect(visit.request, "incidents", id)


@router.post("/incidents/{id}/silence")
def silence(visit: CurrentVisit, id: Id, order: Annotated[SilenceOrder, Form()]) -> Response:
    actions.silence_incident(visit, id, order)
    return redirect(visit.request, "incidents", id)


@router.post("/incidents/{id}/accept")
def accept(visit: CurrentVisit, id: Id) -> Response:
    actions.accept_incident(visit, id)
    return redirect(visit.request, "incidents", id)


@router.post("/incidents/{id}/fixes")
def ask_for_fix(visit: CurrentVisit, id: Id, order: Annotated[FixOrder, Form()]) -> Response:
    actions.ask_for_fix(visit, id, order)
    return redirect(visit.request, "incidents", id)


@router.post("/incidents/{id}/replays")
def replay_cases(visit: CurrentVisit, id: Id, choice: Annotated[AgentChoice, Form()]) -> Response:
    actions.replay_incident(visit, id, choice)
    return redirect(visit.request, "incidents", id)


@router.get("/conversations")
def conversation_list(visit: CurrentVisit, filters: conversations.SearchQuery) -> Response:
    page = conversations.list_conversations(visit, filters)
    choices = conversations.filter_choices(visit, page.source)
    return render(visit.request, "conversations.html", page=page, filters=filters, choices=choices)


@router.get("/conversations/{id}")
def conversation(visit: CurrentVisit, id: Id, check: RequestText | None = None) -> Response:
    view = conversations.get_conversation(visit, id)
    return render(visit.request, "conversation.html", view=view, check=check, incident=None)


@router.post("/conversations/{id}/reviews")
def review(visit: CurrentVisit, id: Id, order: Annotated[ReviewOrder, Form()]) -> Response:
    actions.review_verdict(visit, id, order)
    return redirect(visit.request, "conversations", id, check=order.check)


@router.post("/conversations/{id}/case")
def keep_as_case(visit: CurrentVisit, id: Id) -> Response:
    return redirect(visit.request, "cases", actions.keep_as_case(visit, id).id)


@router.post("/conversations/{id}/replays")
def replay_conversation(
    visit: CurrentVisit, id: Id, order: Annotated[ReplayOrder, Form()]
) -> Response:
    case_id = actions.keep_as_case(visit, id).id
    try:
        return redirect(visit.request, "replays", actions.replay_case(visit, case_id, order).id)
    except InputError as error:  # The form comes back as it was filled in.
        view, refused = conversations.get_conversation(visit, id), (order, error.cause)
        shown = {"view": view, "check": order.check, "incident": None, "refused": refused}
        return render(visit.request, "conversation.html", 409, **shown)


@router.get("/cases")
def case_list(visit: CurrentVisit, filters: cases.CaseQuery) -> Response:
    return render(
        visit.request, "cases.html", page=cases.list_cases(visit, filters), filters=filters
    )


@router.get("/cases/{id}")
def case(visit: CurrentVisit, id: Id, paging: PagingQuery) -> Response:
    return render(visit.request, "case.html", kept=cases.get_case(visit, id, paging), paging=paging)


@router.post("/cases/{id}/restore")
def restore(visit: CurrentVisit, id: Id) -> Response:
    actions.restore_retired_case(visit, id)
    return redirect(visit.request, "cases", id)


@router.get("/replays")
def replay_list(visit: CurrentVisit, paging: PagingQuery) -> Response:
    return render(
        visit.request, "replays.html", page=replays.list_replays(visit, paging), paging=paging
    )


@router.get("/replays/compare")
def comparison(visit: CurrentVisit, replay: replays.ReplayIds) -> Response:
    return render(visit.request, "compare.html", view=replays.compare_replays(visit, replay))


@router.get("/replays/{id}")
def replay(visit: CurrentVisit, id: Id, attempt: replays.AttemptNumber = None) -> Response:
    view = replays.get_replay(visit, id, attempt)
    asked = view.replay
    where = (visit.config, asked.case_id, asked.source)
    command = cases.local_command(*where, asked.agent, asked.from_turn, view.utterance, asked.check)
    if asked.is_pinned:
        command += " --locate" if asked.locate else f" --from-step {asked.from_step}"
    return render(visit.request, "replay.html", view=view, command=command)
