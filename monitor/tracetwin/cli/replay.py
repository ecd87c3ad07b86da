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
from tracetwin.replay.runs.cost import estimate, estimate_pinned, forecast
from tracetwin.replay.runs.history import result_line
from tracetwin.replay.runs.pinning import pin_down, steps_to_try
from tracetwin.replay.runs.proof import is_green
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.support.terminal import EXIT_FAILED, print_json
from tracetwin_evaluators.errors import InputError


def replay(
    case: Annotated[
        str, typer.Argument(help="A case's file, or its number in the daemon's store.")
    ],
    agent: options.AgentName = None,
    from_turn: Annotated[
        int | None, typer.Option(min=1, help="Branch at the question that this turn answered.")
    ] = None,
    say: Annotated[str | None, typer.Option(help="What the caller answers instead.")] = None,
    from_step: Annotated[
        int | None,
        typer.Option(min=0, help="Start from the recording at this step, and sample one turn."),
    ] = None,
    locate: Annotated[
        bool, typer.Option("--locate", help="Find the step that decides the failure.")
    ] = False,
    check: Annotated[
        str | None, typer.Option(help="The one failure of the recording to judge by, or pin down.")
    ] = None,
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
    is_pinned = locate or from_step is not None
    if sum((locate, from_step is not None, bool(from_turn or say))) > 1:
        raise InputError("give only one of --locate, --from-step, and --from-turn with --say")
    with keeping_json_clean(as_json):
        if case.isdecimal() and not Path(case).exists():
            cases, setup = _load_stored(int(case), agent, baseline, config, check)
        else:
            cases, setup = load_cases(Path(case), agent, baseline, source, config, history)
    if check and not is_pinned:
        cases = [each.about(check) for each in cases]
    setup = with_options(
        setup, seed, noise, persona, repeats=repeats, rule_out=rule_out, confidence=confidence
    )
    branch = Branch(from_turn or 1, say) if from_turn or say else None
    setup = replace(setup, branch=branch, focus=check)
    if is_pinned:
        if len(cases) > 1:
            raise InputError("holds several cases; name one to pin down", Path(case))
        cost = estimate_pinned(cases[0], steps_to_try(cases[0], from_step, check), setup)
        sentence = f"To sample every step takes {cost}. A rare fault takes more."
    else:
        cost = estimate(cases if setup.agent else [], setup)
        sentence = forecast(cost, setup)
    if setup.agent or only_estimate:
        print_cost(cost, sentence, only_estimate, as_json)
    if only_estimate:
        return
    with keeping_json_clean(as_json):
        if is_pinned:
            results = [asyncio.run(pin_down(cases[0], setup, from_step))]
        else:
            results = asyncio.run(run_cases(cases, setup))
    for result in results:
        if as_json:
            print_json(result_line(result))
        else:
            print_replay(result)
    if not (is_green(results) if setup.agent else all(result.passes for result in results)):
        raise typer.Exit(EXIT_FAILED)


def _load_stored(
    case_id: int, agent: str | None, baseline: str | None, path: Path, check: str | None
) -> tuple[list[Case], RunSetup]:
    from tracetwin.config import load_config
    from tracetwin.services.replays.setup import choose_agent, stored_case_setup
    from tracetwin.store.cases import case_row, keep_case
    from tracetwin.store.database import Database

    config = load_config(path)
    choose = partial(choose_agent, wanted=agent, baseline=baseline or config.replay.baseline)
    database = Database(config.database)
    case, setup = stored_case_setup(config, database, case_id, choose, baseline, check)
    with database.write() as session:
        keep_case(case_row(session, case_id))
    return [case], setup
