"""What `replay`, `gate` and `compare` share: their options, and the setup that those describe."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case
    from tracetwin.replay.runs.setup import RunSetup

DEFAULT_HISTORY = Path(".tracetwin")

_PersonaChoice = Literal["cooperative", "impatient", "confused", "withholding", "oversharing"]
"""As in `cases.profile`, which is too slow to import for `--help`."""

AgentName = Annotated[
    str | None,
    typer.Option(
        "--agent", "-a", help="A configured agent's name, module:build, a URL or recorded."
    ),
]
SetupSource = Annotated[
    str | None,
    typer.Option(
        "--source", help="Take the agents, suite and twin from this source of the config."
    ),
]
Repeats = Annotated[int | None, typer.Option(min=1, max=100, help="How often to run each case.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same run.")]
NoiseShare = Annotated[
    float | None, typer.Option(min=0, max=1, help="The share of utterances that are misheard.")
]
PersonaName = Annotated[_PersonaChoice | None, typer.Option(help="How every caller behaves.")]
HistoryPath = Annotated[Path, typer.Option(help="The folder in which runs are kept.")]


def keeping_json_clean(as_json: bool) -> AbstractContextManager[object]:
    """The user's mocks and checks run in this process, and must not print among JSON lines."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def load_cases(
    path: Path, agent: str | None, source: str | None, config_path: Path, history: Path
) -> tuple[list["Case"], "RunSetup"]:
    from tracetwin.replay.cases.dataset import load_dataset
    from tracetwin.replay.runs.history import History
    from tracetwin.services.replays.setup import choose_agent, dataset_setup, source_setup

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
    setup: "RunSetup",
    seed: int,
    noise: float | None,
    persona: _PersonaChoice | None,
    **limits: int | None,
) -> "RunSetup":
    given = {name: value for name, value in limits.items() if value is not None}
    settings = setup.limits.model_copy(update=given)
    return replace(
        setup, limits=settings, seed=seed, noise=noise, persona=persona, show_output=True
    )
