from fastapi import APIRouter, Request, Response

from tracetwin.flows.rollup import MOST_COMPLEX
from tracetwin.web import flow_graph
from tracetwin.web.dependencies import CurrentVisit, Text
from tracetwin.web.queries.flows import view_flows
from tracetwin.web.rendering import render

router = APIRouter()


@router.get("/flows")
def flows(request: Request, visit: CurrentVisit, source: Text | None = None) -> Response:
    view = view_flows(visit, source)
    return render(request, "flows.html", view=view, graph=flow_graph, most_complex=MOST_COMPLEX)
