import shlex
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tracetwin.web.api import api
from tracetwin.web.dependencies import CurrentVisit
from tracetwin.web.queries.audit_log import list_audit_log
from tracetwin.web.queries.checks import view_check
from tracetwin.web.queries.overview import overview
from tracetwin.web.queries.paging import Paging
from tracetwin.web.queries.trends import Period
from tracetwin.web.rendering import render

router = APIRouter()


@router.get("/")
def home(request: Request, visit: CurrentVisit, period: Period = "7d") -> Response:
    alerts_go_somewhere = bool(visit.config.slack or visit.config.webhooks)
    view = overview(visit, period)
    return render(
        request, "overview.html", view=view, period=period, alerts_go_somewhere=alerts_go_somewhere
    )


@router.get("/sources/{source}/checks/{name:path}")
def check(
    request: Request, visit: CurrentVisit, source: str, name: str, period: Period = "7d"
) -> Response:
    view = view_check(visit, source, name, period)
    promote = shlex.join(["tracetwin", "promote", name, "--source", source])
    return render(request, "check.html", view=view, period=period, promote_command=promote)


@router.get("/audit")
def audit_log(
    request: Request, visit: CurrentVisit, paging: Annotated[Paging, Query()]
) -> Response:
    return render(request, "audit.html", page=list_audit_log(visit, paging), paging=paging)


@router.get("/api")
def api_reference(request: Request, visit: CurrentVisit) -> Response:
    return render(request, "api.html", document=api.openapi(visit.config))
