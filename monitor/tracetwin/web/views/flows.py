"""The flow graph of a source, and where its latest conversations fail."""

from fastapi import HTTPException
from msgspec import Struct

from tracetwin.flows.building import build_map
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import Edge
from tracetwin.flows.map_file import load_map
from tracetwin.flows.rollup import Curve, Rollup, uncovered
from tracetwin.flows.survey import Survey, failed_by
from tracetwin.regression.rates import Rate
from tracetwin.store.conversations import page
from tracetwin.store.sources import source_row
from tracetwin.store.summaries import tools_of_cases
from tracetwin.support.request_fields import RequestText
from tracetwin.web.visit import CurrentVisit
from tracetwin_evaluators.errors import InputError

LATEST = 1000
_ROWS = 10


class FlowView(Struct):
    name: str
    tools: list[str]
    conversations: int
    impact: float
    failures: Rate
    trigger: str
    preconditions: list[str]
    knowledge: list[str]
    end_state: str
    checks: list[str]
    policy: list[str]
    refused_when: dict[str, list[bool | str]]


class EdgeView(Struct):
    between: tuple[str, str]
    conversations: int
    weight: float | None
    shares: list[str]
    failures: Rate


class Combination(Struct):
    flows: tuple[str, ...]
    failures: Rate


class FlowsView(Struct):
    source: str
    conversations: int
    flows: list[FlowView]
    edges: list[EdgeView]
    combinations: list[Combination]
    """Those with the most failures."""
    uncovered: list[EdgeView]
    """The riskiest pairs that no stored case holds."""
    curves: list[Curve]


def get_flows(visit: CurrentVisit, source: RequestText | None = None) -> FlowsView:
    """A source's flow graph, with failures by flow, by combination and by complexity."""
    monitored = visit.source(source)
    try:
        reviewed = (
            load_map(monitored.flows) if monitored.flows and monitored.flows.exists() else None
        )
    except InputError as error:
        raise HTTPException(409, f"The flows file can't be used: {error}") from None
    with visit.read() as session:
        settled = source_row(session, monitored.name).settled
        latest = page(session, monitored.name, settled - LATEST, LATEST)
        routes = tools_of_cases(session, monitored.name)
    survey = Survey(
        ((each.conversation, failed_by(each.conversation, each.report)) for each in latest),
        monitored.suite.tools,
    )
    flow_map = build_map(
        Discovery(survey, monitored.suite.checks, privacy=visit.config.privacy), reviewed
    )
    rollup = Rollup(flow_map, survey)

    def edge_view(edge: Edge) -> EdgeView:
        failures = rollup.pairs[frozenset(edge.between)]
        return EdgeView(edge.between, edge.conversations, edge.weight, edge.shares, failures)

    shown = set(FlowView.__struct_fields__)
    return FlowsView(
        monitored.name,
        len(latest),
        [
            FlowView(**f.model_dump(include=shown), failures=rollup.flows[f.name])
            for f in flow_map.flows
        ],
        [edge_view(edge) for edge in flow_map.edges],
        [Combination(*worst) for worst in rollup.worst_combinations()[:_ROWS]],
        [edge_view(edge) for edge in uncovered(flow_map, rollup, routes)[:_ROWS]],
        rollup.curves,
    )
