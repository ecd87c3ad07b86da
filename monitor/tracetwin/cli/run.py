import logging
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.cli.progress import progress_bars
from tracetwin.config import Config, load_config
from tracetwin.daemon.memory import limit_memory
from tracetwin.daemon.signals import reload_on_hangup, stop_on_signals
from tracetwin.support.logs import configure_logs
from tracetwin.support.terminal import EXIT_BAD_INPUT, print_json, warn


def run(
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    once: Annotated[bool, typer.Option("--once", help="Read what is there, then exit.")] = False,
    since: Annotated[
        str | None, typer.Option(help="Backfill from an age such as 7d, or from a date.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    limit_memory()
    config = load_config(config_path, since)
    configure_logs(logging.WARNING if once else logging.INFO)
    if once:
        _run_once(config, as_json)
    else:
        _run_for_good(config)


def _run_once(config: Config, as_json: bool) -> None:
    from tracetwin.daemon.once import run_once

    with progress_bars() as show_progress:
        totals, errors = run_once(config, show_progress, stop_on_signals(EXIT_BAD_INPUT))
    if as_json:
        print_json(totals)
    else:
        print(
            f"{totals.conversations:,} conversations, {totals.failed:,} failed, "
            f"{totals.cases:,} cases, {totals.incidents:,} incidents"
        )
    if totals.unsettled:
        warn(f"{totals.unsettled:,} more may still be going on; a later run will judge them")
    if totals.rejected and totals.conversations:
        warn(f"{totals.rejected:,} spans or lines were set aside; `tracetwin doctor` says why")
    elif not (totals.conversations or totals.unsettled or errors):
        warn("no conversation was found; `tracetwin doctor` says why")
    for part, error in errors.items():
        warn(f"error: {part}: {error}")
    if errors:
        raise typer.Exit(EXIT_BAD_INPUT)


def _run_for_good(config: Config) -> None:
    from tracetwin.daemon.service import Daemon

    stopping = stop_on_signals()
    with progress_bars() as show_progress:
        daemon = Daemon(config, stopping, show_progress)
        reload_on_hangup(daemon.reload_wanted)
        with daemon.running():
            stopping.wait()
