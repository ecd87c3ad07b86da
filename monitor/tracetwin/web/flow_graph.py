"""Lays the flow graph out as an arc diagram, whose labels stay level and whole on a phone."""

from math import sqrt
from typing import NamedTuple

from tracetwin.regression.rates import Rate
from tracetwin.web.views.flows import EdgeView, FlowsView, FlowView

ROW, SPINE = 44, 110
_MOST_NODES, _MOST_ARCS = 20, 40


class FlowNode(NamedTuple):
    flow: FlowView
    y: int
    radius: float
    tone: str


class Arc(NamedTuple):
    edge: EdgeView
    outline: str
    width: float
    tone: str


def layout(view: FlowsView) -> tuple[list[FlowNode], list[Arc]]:
    """The commonest flows from the top down, and the heaviest edges between them."""
    usual = sum(view.curves[0].levels.values(), Rate()).value if view.curves else 0

    def tone(rate: Rate) -> str:
        return "worse" if rate.hits > 1 and rate.interval()[0] > usual else "usual"

    flows = sorted(view.flows, key=lambda flow: -flow.conversations)[:_MOST_NODES]
    most = max((flow.conversations for flow in flows), default=0) or 1
    nodes = {
        f.name: FlowNode(
            f, row * ROW + ROW // 2, 4 + 8 * sqrt(f.conversations / most), tone(f.failures)
        )
        for row, f in enumerate(flows)
    }
    met = (e for e in view.edges if e.conversations and nodes.keys() >= set(e.between))
    edges = sorted(met, key=lambda edge: edge.conversations)[-_MOST_ARCS:]
    arcs = []
    for edge in edges:
        top, bottom = sorted(nodes[name].y for name in edge.between)
        reach = (SPINE - 6) * ((bottom - top) / ROW / (len(nodes) - 1)) ** 0.7
        outline = f"M{SPINE} {top}A{reach:.0f} {(bottom - top) / 2} 0 0 0 {SPINE} {bottom}"
        width = 1 + 6 * edge.conversations / edges[-1].conversations
        arcs.append(Arc(edge, outline, width, tone(edge.failures)))
    return list(nodes.values()), arcs
