from fastapi import APIRouter, Request, Response

from tracetwin.flows.rollup import MOST_COMPLEX
from tracetwin.support.request_fields import Text
from tracetwin.web import flow_graph
from tracetwin.web.dependencies import CurrentVisit
from tracetwin.web.rendering import render
from tracetwin.web.views.flows import view_flows

router = APIRouter()


@router.get("/flows")
def flows(request: Request, visit: CurrentVisit, source: Text | None = None) -> Response:
    view = view_flows(visit, source)
    return render(request, "flows.html", view=view, graph=flow_graph, most_complex=MOST_COMPLEX)
