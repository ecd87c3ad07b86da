from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from tracetwin.cli import options
from tracetwin.cli.flow_inputs import FlowInputs
from tracetwin.cli.inputs import configured_model
from tracetwin.flows.building import build_map, with_failures
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.documents import draw_flows, read_documents
from tracetwin.flows.graph import Edge, FlowMap
from tracetwin.flows.map_file import save_map
from tracetwin.flows.rollup import MOST_COMPLEX, Curve, Rollup, uncovered
from tracetwin.flows.survey import case_route, survey_run
from tracetwin.models import ModelError
from tracetwin.regression.rates import Rate, percent
from tracetwin.replay.runs.history import History
from tracetwin.support.terminal import console, print_json, printable, warn
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.errors import InputError

_ROWS = 12


def flows(
    files: options.Files = None,
    map_path: options.MapPath = None,
    suite: options.SuitePath = None,
    outcomes: options.Outcomes = None,
    run: Annotated[
        str | None, typer.Option(help="Roll up this gate run: a number, latest or a file.")
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(help="List the risky pairs that this dataset does not cover.")
    ] = None,
    document: Annotated[
        list[Path] | None,
        typer.Option(help="A prompt, JSON tool definitions or knowledge, for the config's model."),
    ] = None,
    source: options.SourceName = None,
    stored: options.Stored = False,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    history: options.HistoryPath = options.DEFAULT_HISTORY,
    as_json: options.AsJson = False,
) -> None:
    traffic = FlowInputs(files, source, config, since, stored, suite, map_path)
    if not (traffic.inputs or traffic.reviewed or run or document):
        raise InputError("give files to read, a --source, a --run or a --document")
    texts, tools = read_documents(document or [])
    judged = survey_run(History(history).find(run), traffic.suite.tools) if run else None
    survey = traffic.survey(outcomes)
    if judged and not (survey.outlines or traffic.reviewed):
        survey = judged
    given = Setup([Prompt(text) for text in texts.values()], tools)
    privacy = traffic.config.privacy if traffic.config else None
    discovery, drawn = Discovery(survey, traffic.suite.checks, given, privacy), None
    if document:
        try:
            if model := configured_model(config):
                drawn = draw_flows(model, texts or {"prompt": discovery.prompt}, discovery.tools)
        except ModelError as error:
            raise InputError(f"the model could not be asked: {error}") from None
    flow_map = with_failures(build_map(discovery, traffic.reviewed, drawn), judged or survey)
    rollup, gaps = Rollup(flow_map, judged or survey), None
    if cases:
        from tracetwin.replay.cases.dataset import load_dataset

        gaps = uncovered(flow_map, rollup, map(case_route, load_dataset(cases).cases))
    if traffic.map_path:
        save_map(flow_map, traffic.map_path)
        warn(f"Wrote {len(flow_map.flows)} flows to {traffic.map_path}.")
    (_print_lines if as_json else _print_report)(flow_map, rollup, gaps)
    traffic.finish()


def _print_lines(flow_map: FlowMap, rollup: Rollup, gaps: list[Edge] | None) -> None:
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


def _print_report(flow_map: FlowMap, rollup: Rollup, gaps: list[Edge] | None) -> None:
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
