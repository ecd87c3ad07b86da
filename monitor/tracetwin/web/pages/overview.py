"""The pages about whole sources, and about tracetwin itself."""

import shlex
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tracetwin.flows.rollup import MOST_COMPLEX
from tracetwin.store import audit
from tracetwin.store.rows import Paging
from tracetwin.store.trends import Period
from tracetwin.support.request_fields import RequestText
from tracetwin.web import flow_graph
from tracetwin.web.api import api
from tracetwin.web.dependencies import CurrentVisit
from tracetwin.web.rendering import render
from tracetwin.web.views.checks import view_check
from tracetwin.web.views.flows import view_flows
from tracetwin.web.views.overview import overview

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


@router.get("/flows")
def flows(request: Request, visit: CurrentVisit, source: RequestText | None = None) -> Response:
    view = view_flows(visit, source)
    return render(request, "flows.html", view=view, graph=flow_graph, most_complex=MOST_COMPLEX)


@router.get("/audit")
def audit_log(
    request: Request, visit: CurrentVisit, paging: Annotated[Paging, Query()]
) -> Response:
    with visit.read() as session:
        page = audit.entries(session, paging)
    return render(request, "audit.html", page=page, paging=paging)


@router.get("/api")
def api_reference(request: Request, visit: CurrentVisit) -> Response:
    return render(request, "api.html", document=api.openapi(visit.config))
