from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracetwin.cli.arguments import DEFAULT_CONFIG, AsJson, ConfigPath
from tracetwin.cli.replay_options import (
    DEFAULT_HISTORY,
    AgentName,
    HistoryPath,
    NoiseShare,
    PersonaName,
    Repeats,
    Seed,
    SetupSource,
    keeping_json_clean,
    load_cases,
    with_options,
)
from tracetwin.support.terminal import EXIT_FAILED, print_json

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case
    from tracetwin.replay.runs.setup import RunSetup


def replay(
    case: Annotated[
        str, typer.Argument(help="A case's file, or its number in the daemon's store.")
    ],
    agent: AgentName = None,
    from_turn: Annotated[
        int | None, typer.Option(min=1, help="Repeat the caller word for word before this turn.")
    ] = None,
    say: Annotated[str | None, typer.Option(help="What the caller says at that turn.")] = None,
    repeats: Repeats = None,
    seed: Seed = 0,
    noise: NoiseShare = None,
    persona: PersonaName = None,
    source: SetupSource = None,
    config: ConfigPath = DEFAULT_CONFIG,
    history: HistoryPath = DEFAULT_HISTORY,
    as_json: AsJson = False,
) -> None:
    """Replay a case and show the conversation. Exits with 1 unless it is fixed or passed."""
    import asyncio

    from tracetwin.cli.replay_report import print_replay
    from tracetwin.replay.callers.caller import Branch
    from tracetwin.replay.runs.history import result_line
    from tracetwin.replay.runs.runner import run_cases

    with keeping_json_clean(as_json):
        if case.isdecimal() and not Path(case).exists():
            cases, setup = _load_stored(int(case), agent, config)
        else:
            cases, setup = load_cases(Path(case), agent, source, config, history)
        branch = Branch(from_turn or 1, say) if from_turn or say else None
        setup = replace(with_options(setup, seed, noise, persona, repeats=repeats), branch=branch)
        results = asyncio.run(run_cases(cases, setup))
    for result in results:
        if as_json:
            print_json(result_line(result))
        else:
            print_replay(result)
    if any(result.worst_attempt.outcome != "passed" for result in results):
        raise typer.Exit(EXIT_FAILED)


def _load_stored(case_id: int, agent: str | None, path: Path) -> tuple[list["Case"], "RunSetup"]:
    from tracetwin.config import load_config
    from tracetwin.services.replays.setup import choose_agent, stored_case_setup
    from tracetwin.store.database import Database

    config, choose = load_config(path), partial(choose_agent, wanted=agent)
    case, setup = stored_case_setup(config, Database(config.database), case_id, choose)
    return [case], setup
