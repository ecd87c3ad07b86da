"""The options that `replay` and `gate` share, and the cases and setup that they describe."""

import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from tracetwin.cli import options
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.profile import Persona
from tracetwin.replay.runs.history import History
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.services.replays.setup import (
    choose_agent,
    dataset_setup,
    source_setup,
    stored_cases_setup,
)
from tracetwin_evaluators.errors import InputError


@dataclass(frozen=True)
class RunOptions:
    agent: options.AgentName = None
    baseline: Annotated[
        str | None, typer.Option(help="The agent that has the faults, to measure them on.")
    ] = None
    rule_out: Annotated[
        float | None,
        typer.Option(min=0.01, max=0.99, help="Prove that a fault is rarer than this. (0.2)"),
    ] = None
    confidence: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="How sure a proof must be. (0.95)")
    ] = None
    repeats: Annotated[
        int | None,
        typer.Option(
            min=1, max=100, help="Run each case exactly this often, not as a proof needs."
        ),
    ] = None
    only_estimate: Annotated[
        bool, typer.Option("--estimate", help="Say what it would cost, and stop.")
    ] = False
    seed: options.Seed = 0
    noise: options.NoiseShare = None
    persona: Annotated[Persona | None, typer.Option(help="How every caller behaves.")] = None
    source: options.SetupSource = None
    config: options.ConfigPath = options.DEFAULT_CONFIG
    history: options.HistoryPath = options.DEFAULT_HISTORY
    as_json: options.AsJson = False

    def keeping_json_clean(self) -> AbstractContextManager[object]:
        """The user's mocks and checks run in this process, and must not print among JSON lines."""
        return redirect_stdout(sys.stderr if self.as_json else sys.stdout)

    def load_cases(self, path: Path) -> tuple[list[Case], RunSetup]:
        dataset, baseline = load_dataset(path), self.baseline
        if self.source is None:
            settings = dataset.settings
            spec = choose_agent(settings.agents, self.agent, baseline or settings.replay.baseline)
            setup = dataset_setup(dataset.whole(), spec, History(self.history), baseline)
            return dataset.cases, setup

        from tracetwin.config import load_config
        from tracetwin.store.database import Database

        config = load_config(self.config)
        source = config.source(self.source)
        spec = choose_agent(source.agents, self.agent, baseline or config.replay.baseline)
        return dataset.cases, source_setup(
            config, source, spec, Database(config.database), baseline
        )

    def load_stored(self, case_id: int, check: str | None) -> tuple[list[Case], RunSetup]:
        from tracetwin.config import load_config
        from tracetwin.store.cases import case_row, keep_case
        from tracetwin.store.database import Database

        config = load_config(self.config)
        baseline = self.baseline or config.replay.baseline
        choose = partial(choose_agent, wanted=self.agent, baseline=baseline)
        database = Database(config.database)
        loaded = stored_cases_setup(config, database, [case_id], choose, self.baseline, check)
        with database.write() as session:
            keep_case(case_row(session, case_id))
        return loaded

    def applied_to(self, setup: RunSetup, parallel: int | None = None) -> RunSetup:
        limits = {
            "repeats": self.repeats,
            "rule_out": self.rule_out,
            "confidence": self.confidence,
            "parallel": parallel,
        }
        given: dict[str, float | None] = {name: value for name, value in limits.items() if value}
        if self.rule_out:
            if self.repeats:
                raise InputError("--repeats sets the runs, and so does --rule-out; give only one")
            given["repeats"] = None
        return replace(
            setup,
            limits=setup.limits.model_copy(update=given),
            seed=self.seed,
            noise=self.noise,
            persona=self.persona,
            show_output=True,
        )


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `RunOptions` in place of the command's first parameter."""
    shared = inspect.signature(RunOptions).parameters
    _, argument, *own = inspect.signature(command).parameters.values()
    parameters = [argument, *shared.values(), *own]

    @wraps(command)
    def run(**given: Any) -> None:
        command(RunOptions(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
