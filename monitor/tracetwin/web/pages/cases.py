"""Cases and their replays."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tracetwin.store.rows import Paging
from tracetwin.support.request_fields import Id
from tracetwin.web.api import download_case
from tracetwin.web.dependencies import AttemptNumber, CurrentVisit, ReplayIds
from tracetwin.web.rendering import render
from tracetwin.web.views.cases import CaseFilters, list_cases, local_command, view_case
from tracetwin.web.views.replays import compare_replays, list_replays, view_replay

router = APIRouter()
router.add_api_route("/cases/{id}/download", download_case)


@router.get("/cases")
def cases(
    request: Request, visit: CurrentVisit, filters: Annotated[CaseFilters, Query()]
) -> Response:
    return render(request, "cases.html", page=list_cases(visit, filters), filters=filters)


@router.get("/cases/{id}")
def case(
    request: Request, visit: CurrentVisit, id: Id, paging: Annotated[Paging, Query()]
) -> Response:
    return render(request, "case.html", kept=view_case(visit, id, paging), paging=paging)


@router.get("/replays")
def replays(request: Request, visit: CurrentVisit, paging: Annotated[Paging, Query()]) -> Response:
    return render(request, "replays.html", page=list_replays(visit, paging), paging=paging)


@router.get("/replays/compare")
def comparison(request: Request, visit: CurrentVisit, replay: ReplayIds) -> Response:
    return render(request, "compare.html", view=compare_replays(visit, replay))


@router.get("/replays/{id}")
def replay(
    request: Request, visit: CurrentVisit, id: Id, attempt: AttemptNumber = None
) -> Response:
    view = view_replay(visit, id, attempt)
    command = local_command(view.replay.case_id, view.replay.source, view.replay.agent)
    return render(request, "replay.html", view=view, command=command)
