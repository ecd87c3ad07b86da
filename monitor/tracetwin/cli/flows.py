from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli.arguments import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    Files,
    Since,
    SourceName,
    SuitePath,
)
from tracetwin.cli.flow_inputs import FlowInputs, MapPath, Outcomes, Stored
from tracetwin.cli.replay_options import DEFAULT_HISTORY, HistoryPath
from tracetwin.support.terminal import warn


def flows(
    files: Files = None,
    map_path: MapPath = None,
    suite: SuitePath = None,
    outcomes: Outcomes = None,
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
    source: SourceName = None,
    stored: Stored = False,
    config: ConfigPath = DEFAULT_CONFIG,
    since: Since = None,
    history: HistoryPath = DEFAULT_HISTORY,
    as_json: AsJson = False,
) -> None:
    """Map an agent's flows from its traffic, and show where it fails."""
    from tracetwin.cli.flows_report import print_lines, print_report
    from tracetwin.flows.building import build_map, with_failures
    from tracetwin.flows.discovery import Discovery
    from tracetwin.flows.documents import draw_flows, read_documents
    from tracetwin.flows.map_file import save_map
    from tracetwin.flows.rollup import Rollup, uncovered
    from tracetwin.flows.survey import case_route, survey_run
    from tracetwin.replay.runs.history import History
    from tracetwin_evaluators.conversation import Prompt, Setup
    from tracetwin_evaluators.errors import InputError

    traffic = FlowInputs(files, source, config, since, stored, suite, map_path)
    if not (traffic.inputs or traffic.reviewed or run or document):
        raise InputError("give files to read, a --source, a --run or a --document")
    texts, tools = read_documents(document or [])
    judged = survey_run(History(history).find(run)) if run else None
    survey = traffic.survey(outcomes)
    if judged and not (survey.outlines or traffic.reviewed):
        survey = judged
    given = Setup([Prompt(text) for text in texts.values()], tools)
    privacy = traffic.config.privacy if traffic.config else None
    discovery, drawn = Discovery(survey, traffic.suite.checks, given, privacy), None
    if document:
        from tracetwin.cli.inputs import configured_model
        from tracetwin.models import ModelError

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
    (print_lines if as_json else print_report)(flow_map, rollup, gaps)
    traffic.finish()
