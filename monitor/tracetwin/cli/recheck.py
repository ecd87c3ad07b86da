from functools import partial
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.cli.progress import progress_bars
from tracetwin.config import load_config
from tracetwin.daemon.recheck import recheck_history
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import open_existing
from tracetwin.support.terminal import print_json


def recheck(
    source: Annotated[str | None, typer.Option(help="Only this source.")] = None,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    config = load_config(config_path)
    runtime = Runtime(config, open_existing(config.database))
    for each in [config.source(source)] if source else config.sources:
        with progress_bars() as show:
            result = recheck_history(runtime, each, partial(show, each.name))
        if as_json:
            print_json(result)
        else:
            print(
                f"{each.name}: {result.rechecked:,} conversations rechecked, "
                f"{result.newly_failing:,} newly failing, {result.newly_passing:,} newly passing"
            )
