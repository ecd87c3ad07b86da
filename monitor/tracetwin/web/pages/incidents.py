from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from tracetwin.support.request_fields import Id
from tracetwin.web import actions
from tracetwin.web.dependencies import CurrentVisit
from tracetwin.web.rendering import redirect, render
from tracetwin.web.views.conversations import view_conversation
from tracetwin.web.views.incidents import (
    IncidentFilters,
    best_example,
    list_incidents,
    view_incident,
)

router = APIRouter(prefix="/incidents")


@router.get("")
def incidents(
    request: Request, visit: CurrentVisit, filters: Annotated[IncidentFilters, Query()]
) -> Response:
    return render(request, "incidents.html", page=list_incidents(visit, filters), filters=filters)


@router.get("/{id}")
def incident(request: Request, visit: CurrentVisit, id: Id) -> Response:
    return render(request, "incident.html", view=view_incident(visit, id))


@router.get("/{id}/replay")
def replay_link(request: Request, visit: CurrentVisit, id: Id) -> Response:
    """Where Slack leads. It shows the failure and the button; only the button starts anything."""
    incident, example = best_example(visit, id)
    if example is None:
        return redirect(request, "incidents", id)
    view = view_conversation(visit, example)
    return render(request, "conversation.html", view=view, check=incident.check, incident=incident)


@router.post("/{id}/acknowledge")
def acknowledge(request: Request, visit: CurrentVisit, id: Id) -> Response:
    actions.acknowledge(visit, id)
    return redirect(request, "incidents", id)


@router.post("/{id}/silence")
def silence(
    request: Request, visit: CurrentVisit, id: Id, order: Annotated[actions.SilenceOrder, Form()]
) -> Response:
    actions.silence(visit, id, order)
    return redirect(request, "incidents", id)


@router.post("/{id}/accept")
def accept(request: Request, visit: CurrentVisit, id: Id) -> Response:
    actions.accept(visit, id)
    return redirect(request, "incidents", id)


@router.post("/{id}/fixes")
def ask_for_fix(
    request: Request, visit: CurrentVisit, id: Id, order: Annotated[actions.FixOrder, Form()]
) -> Response:
    actions.ask_for_fix(visit, id, order)
    return redirect(request, "incidents", id)


@router.post("/{id}/replays")
def replay_cases(
    request: Request, visit: CurrentVisit, id: Id, choice: Annotated[actions.AgentChoice, Form()]
) -> Response:
    actions.replay_incident(visit, id, choice)
    return redirect(request, "incidents", id)
