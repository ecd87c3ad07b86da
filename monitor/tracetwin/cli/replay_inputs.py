"""The cases and the setup that the options of `replay` and `gate` describe."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.profile import Persona
from tracetwin.replay.runs.history import History
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.services.replays.setup import choose_agent, dataset_setup, source_setup

PersonaName = Annotated[Persona | None, typer.Option(help="How every caller behaves.")]


def keeping_json_clean(as_json: bool) -> AbstractContextManager[object]:
    """The user's mocks and checks run in this process, and must not print among JSON lines."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def load_cases(
    path: Path, agent: str | None, source: str | None, config_path: Path, history: Path
) -> tuple[list[Case], RunSetup]:
    dataset = load_dataset(path)
    if source is None:
        spec = choose_agent(dataset.settings.agents, agent)
        return dataset.cases, dataset_setup(dataset, spec, History(history))

    from tracetwin.config import load_config
    from tracetwin.store.database import Database

    config = load_config(config_path)
    monitored = config.source(source)
    spec = choose_agent(monitored.agents, agent)
    return dataset.cases, source_setup(config, monitored, spec, Database(config.database))


def with_options(
    setup: RunSetup,
    seed: int,
    noise: float | None,
    persona: Persona | None,
    **limits: int | None,
) -> RunSetup:
    given = {name: value for name, value in limits.items() if value is not None}
    settings = setup.limits.model_copy(update=given)
    return replace(
        setup, limits=settings, seed=seed, noise=noise, persona=persona, show_output=True
    )
