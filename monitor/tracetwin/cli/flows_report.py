"""What `flows` prints."""

from collections.abc import Iterable, Sequence

from tracetwin.flows.graph import Edge, FlowMap
from tracetwin.flows.rollup import MOST_COMPLEX, Curve, Rollup
from tracetwin.regression.rates import Rate, percent
from tracetwin.support.terminal import console, print_json, printable

_ROWS = 12


def print_lines(flow_map: FlowMap, rollup: Rollup, gaps: list[Edge] | None) -> None:
    for flow in flow_map.flows:
        failures = rollup.flows[flow.name].to_json()
        print_json({"type": "flow", **flow.model_dump(exclude={"built"}), "failures": failures})
    in_no_case = None if gaps is None else {edge.between for edge in gaps}
    for edge in flow_map.edges:
        print_json(
            {
                "type": "edge",
                **edge.model_dump(exclude={"built"}),
                "weight": edge.conversations if edge.weight is None else edge.weight,
                "failures": rollup.pairs[frozenset(edge.between)].to_json(),
                "uncovered": None if in_no_case is None else edge.between in in_no_case,
            }
        )


def print_report(flow_map: FlowMap, rollup: Rollup, gaps: list[Edge] | None) -> None:
    if not flow_map.flows:
        print("No flows: the conversations call no tool that acts, or that answers by itself.")
    _table(
        ("flow", "conversations", "impact", "failed"),
        [
            (
                flow.name,
                f"{flow.conversations:,}",
                f"{flow.impact:g}",
                _rate(rollup.flows[flow.name]),
            )
            for flow in flow_map.flows
        ],
    )
    met = sorted(flow_map.edges, key=lambda edge: -edge.conversations)[:_ROWS]
    _table(("flows that meet", "conversations", "failed"), _pairs(met, rollup, only_met=True))
    worst = rollup.worst_combinations()[:_ROWS]
    _table(("exact combination", "failed"), [(" + ".join(names), _rate(r)) for names, r in worst])
    if gaps is not None:
        _table(("risky, and in no case", "conversations", "failed"), _pairs(gaps[:_ROWS], rollup))
    for curve in rollup.curves:
        _print_curve(curve)
    if flow_map.flows and not rollup.curves:
        print("For failure rates, give a --suite, --outcomes or a --run.")


def _print_curve(curve: Curve) -> None:
    print(printable(f"{curve.group or 'All conversations'}\n{curve.verdict}."))
    rows = [
        (f"{level}{'+' * (level == MOST_COMPLEX)}", _rate(rate), "█" * round(20 * rate.value))
        for level, rate in curve.levels.items()
    ]
    _table(("complexity", "failed", ""), rows)


def _pairs(edges: Iterable[Edge], rollup: Rollup, only_met: bool = False) -> list[tuple[str, ...]]:
    return [
        (" + ".join(e.between), f"{e.conversations:,}", _rate(rollup.pairs[frozenset(e.between)]))
        for e in edges
        if e.conversations or not only_met
    ]


def _rate(rate: Rate) -> str:
    if not rate.total:
        return ""
    low, high = map(percent, rate.interval())
    return f"{rate.hits:,}/{rate.total:,} {percent(rate.value)} ({low} to {high})"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for at, head in enumerate(heads):
        is_number = bool(at and head)
        table.add_column(
            head, justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
        )
    for row in rows:
        table.add_row(*map(printable, row))
    if rows:
        console().print(table, "")
