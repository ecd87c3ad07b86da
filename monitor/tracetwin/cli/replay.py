import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options, replay_inputs
from tracetwin.cli.replay_inputs import PersonaName, keeping_json_clean, load_cases, with_options
from tracetwin.cli.replay_report import print_cost, print_replay
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.cost import estimate
from tracetwin.replay.runs.history import result_line
from tracetwin.replay.runs.proof import is_green
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.support.terminal import EXIT_FAILED, print_json


def replay(
    case: Annotated[
        str, typer.Argument(help="A case's file, or its number in the daemon's store.")
    ],
    agent: options.AgentName = None,
    from_turn: Annotated[
        int | None, typer.Option(min=1, help="Repeat the caller word for word before this turn.")
    ] = None,
    say: Annotated[str | None, typer.Option(help="What the caller says at that turn.")] = None,
    baseline: replay_inputs.Baseline = None,
    rule_out: replay_inputs.RuleOut = None,
    confidence: replay_inputs.Confidence = None,
    repeats: replay_inputs.Repeats = None,
    only_estimate: replay_inputs.Estimate = False,
    seed: options.Seed = 0,
    noise: options.NoiseShare = None,
    persona: PersonaName = None,
    source: options.SetupSource = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    history: options.HistoryPath = options.DEFAULT_HISTORY,
    as_json: options.AsJson = False,
) -> None:
    with keeping_json_clean(as_json):
        if case.isdecimal() and not Path(case).exists():
            cases, setup = _load_stored(int(case), agent, baseline, config)
        else:
            cases, setup = load_cases(Path(case), agent, baseline, source, config, history)
        branch = Branch(from_turn or 1, say) if from_turn or say else None
        setup = replace(
            with_options(
                setup,
                seed,
                noise,
                persona,
                repeats=repeats,
                rule_out=rule_out,
                confidence=confidence,
            ),
            branch=branch,
        )
    if setup.agent or only_estimate:
        print_cost(estimate(cases if setup.agent else [], setup), setup, only_estimate, as_json)
    if only_estimate:
        return
    with keeping_json_clean(as_json):
        results = asyncio.run(run_cases(cases, setup))
    for result in results:
        if as_json:
            print_json(result_line(result))
        else:
            print_replay(result)
    if not (is_green(results) if setup.agent else all(result.passes for result in results)):
        raise typer.Exit(EXIT_FAILED)


def _load_stored(
    case_id: int, agent: str | None, baseline: str | None, path: Path
) -> tuple[list[Case], RunSetup]:
    from tracetwin.config import load_config
    from tracetwin.services.replays.setup import choose_agent, stored_case_setup
    from tracetwin.store.database import Database

    config = load_config(path)
    choose = partial(choose_agent, wanted=agent, baseline=baseline or config.replay.baseline)
    case, setup = stored_case_setup(config, Database(config.database), case_id, choose, baseline)
    return [case], setup
