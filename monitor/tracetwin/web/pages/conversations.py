from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from tracetwin.store.search import Filters
from tracetwin.support.request_fields import Id, RequestText
from tracetwin.web import actions
from tracetwin.web.dependencies import CurrentVisit
from tracetwin.web.rendering import redirect, render
from tracetwin.web.views.conversations import (
    filter_choices,
    list_conversations,
    view_conversation,
)

router = APIRouter(prefix="/conversations")


@router.get("")
def conversations(
    request: Request, visit: CurrentVisit, filters: Annotated[Filters, Query()]
) -> Response:
    page = list_conversations(visit, filters)
    choices = filter_choices(visit, page.source)
    return render(request, "conversations.html", page=page, filters=filters, choices=choices)


@router.get("/{id}")
def conversation(
    request: Request, visit: CurrentVisit, id: Id, check: RequestText | None = None
) -> Response:
    view = view_conversation(visit, id)
    return render(request, "conversation.html", view=view, check=check, incident=None)


@router.post("/{id}/reviews")
def review(
    request: Request, visit: CurrentVisit, id: Id, order: Annotated[actions.ReviewOrder, Form()]
) -> Response:
    actions.review(visit, id, order)
    return redirect(request, "conversations", id, check=order.check)


@router.post("/{id}/case")
def keep_as_case(request: Request, visit: CurrentVisit, id: Id) -> Response:
    return redirect(request, "cases", actions.keep_as_case(visit, id))


@router.post("/{id}/replays")
def replay(
    request: Request, visit: CurrentVisit, id: Id, order: Annotated[actions.ReplayOrder, Form()]
) -> Response:
    case_id = actions.keep_as_case(visit, id)
    return redirect(request, "replays", actions.replay_case(visit, case_id, order))
