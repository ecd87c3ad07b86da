"""Builds the map over the one that the team has reviewed, keeping whatever they changed."""

import re
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, TypeVar

from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import LONGEST_NAME, NOT_IN_A_NAME, Edge, Flow, FlowMap
from tracetwin.flows.survey import Survey
from tracetwin_evaluators.values import key

Part = TypeVar("Part", Flow, Edge)

_NOT_COMPARED = {"name", "tools", "between", "conversations", "weight", "built"}


def build_map(
    discovery: Discovery,
    reviewed: FlowMap | None = None,
    drawn: Mapping[str, Mapping[str, Any]] | None = None,
) -> FlowMap:
    """`drawn` is what a model made of the documents, by tool."""
    old, drawn = reviewed or FlowMap(), drawn or {}
    offered = list(dict.fromkeys([*discovery.job_tools(), *drawn]))
    taken = {*old.named, *old.reviewed_tools}
    groups = {flow.name: flow.tools for flow in old.flows}
    groups |= {_name_for(tool): [tool] for tool in offered if tool not in taken}
    fresh = discovery.measure(groups, drawn)
    has_traffic = bool(discovery.survey.outlines)

    flows = [_merged(old.named.get(flow.name), flow, has_traffic) for flow in fresh.flows]
    before = {frozenset(old.path(edge.between)): edge for edge in old.edges}
    edges = [_merged(before.pop(frozenset(e.between), None), e, has_traffic) for e in fresh.edges]
    for edge in before.values():
        if len(pair := old.path(edge.between)) == 2:
            edges.append(_merged(edge, Edge(between=(pair[0], pair[1])), has_traffic))
    built = FlowMap(
        flows=flows,
        edges=edges,
        failed=old.failed,
        reviewed_tools=sorted({*old.reviewed_tools, *offered}),
    )
    return with_failures(built, discovery.survey)


def _name_for(tool: str) -> str:
    return re.sub(f"[{NOT_IN_A_NAME}]", "_", tool)[-LONGEST_NAME:]


def with_failures(flow_map: FlowMap, survey: Survey) -> FlowMap:
    now = (outline.tools for outline in survey.outlines if outline.failed)
    paths = {flow_map.path(names) for names in (*flow_map.failed, *now)} - {()}
    return flow_map.model_copy(update={"failed": sorted(paths, key=lambda p: (len(p), p))})


def _merged(old: Part | None, new: Part, has_traffic: bool) -> Part:
    """A value that differs from what the last build wrote is the team's, and stays."""
    measured = _compared(new, type(new).model_fields)
    if old is None:
        return new.model_copy(update={"built": _digests(measured)})
    written = _compared(old, old.model_fields_set)
    edited = {
        name: v for name, v in written.items() if _digests({name: v}) not in old.built.split()
    }
    # What this build had no way to see stays as it was, but a rule must hold in today's traffic.
    for name, value in written.items():
        is_measured = new.conversations and (measured[name] or name == "refused_when")
        if name not in edited and not is_measured:
            measured[name] = value or measured[name]
    kept: dict[str, Any] = {"weight": old.weight} if isinstance(old, Edge) else {}
    kept |= {} if has_traffic else {"conversations": old.conversations}
    built = _digests({name: value for name, value in measured.items() if name not in edited})
    return new.model_copy(update=measured | edited | kept | {"built": built})


def _compared(part: Flow | Edge, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name, value in part if name in names and name not in _NOT_COMPARED}


def _digests(values: Mapping[str, Any]) -> str:
    encoded = (key([name, value]).encode() for name, value in values.items() if value)
    return " ".join("x" + blake2b(each, digest_size=3).hexdigest() for each in encoded)
