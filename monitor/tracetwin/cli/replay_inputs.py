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
from tracetwin_evaluators.errors import InputError

PersonaName = Annotated[Persona | None, typer.Option(help="How every caller behaves.")]
Repeats = Annotated[
    int | None,
    typer.Option(min=1, max=100, help="Run each case exactly this often, not as a proof needs."),
]
RuleOut = Annotated[
    float | None,
    typer.Option(min=0.01, max=0.99, help="Prove that a fault is rarer than this. (0.2)"),
]
Confidence = Annotated[
    float | None, typer.Option(min=0.5, max=0.999, help="How sure a proof must be. (0.95)")
]
Baseline = Annotated[
    str | None, typer.Option(help="The agent that has the faults, to measure them on.")
]
Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and stop.")]


def keeping_json_clean(as_json: bool) -> AbstractContextManager[object]:
    """The user's mocks and checks run in this process, and must not print among JSON lines."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def load_cases(
    path: Path,
    agent: str | None,
    baseline: str | None,
    source: str | None,
    config_path: Path,
    history: Path,
) -> tuple[list[Case], RunSetup]:
    dataset = load_dataset(path)
    if source is None:
        settings = dataset.settings
        spec = choose_agent(settings.agents, agent, baseline or settings.replay.baseline)
        return dataset.cases, dataset_setup(dataset, spec, History(history), baseline)

    from tracetwin.config import load_config
    from tracetwin.store.database import Database

    config = load_config(config_path)
    monitored = config.source(source)
    spec = choose_agent(monitored.agents, agent, baseline or config.replay.baseline)
    return dataset.cases, source_setup(config, monitored, spec, Database(config.database), baseline)


def with_options(
    setup: RunSetup,
    seed: int,
    noise: float | None,
    persona: Persona | None,
    **limits: float | None,
) -> RunSetup:
    given: dict[str, float | None] = {
        name: value for name, value in limits.items() if value is not None
    }
    if "rule_out" in given:
        if "repeats" in given:
            raise InputError("--repeats sets the runs, and so does --rule-out; give only one")
        given["repeats"] = None
    settings = setup.limits.model_copy(update=given)
    return replace(
        setup, limits=settings, seed=seed, noise=noise, persona=persona, show_output=True
    )
