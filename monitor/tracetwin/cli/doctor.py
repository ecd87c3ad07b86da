from functools import partial

import typer
from rich.table import Table
from rich.text import Text

from tracetwin.cli import options
from tracetwin.cli.progress import progress_bars
from tracetwin.config import load_config
from tracetwin.services.onboarding.checkup import Checkup, examine
from tracetwin.store.database import Database, is_created
from tracetwin.support.terminal import EXIT_BAD_INPUT, console, print_json, printable, warn
from tracetwin_evaluators.errors import InputError


def doctor(
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    as_json: options.AsJson = False,
) -> None:
    config = load_config(config_path, since)
    database, troubled = None, False
    try:
        database = Database(config.database) if is_created(config.database) else None
    except InputError as error:
        warn(f"error: {error}")
        troubled = True
    for source in config.sources:
        with progress_bars() as show:
            checkup = examine(source, database, partial(show, source.name))
        troubled |= bool(checkup.problems)
        (print_json if as_json else _print_checkup)(checkup)
    if not as_json and not config.destinations:
        console().print("Alerts go nowhere: incidents show only in the pages and metrics.")
    if troubled:
        raise typer.Exit(EXIT_BAD_INPUT)


def _print_checkup(checkup: Checkup) -> None:
    lines = Table.grid(padding=(0, 1), pad_edge=True)
    lines.add_column()
    lines.add_column(overflow="fold")
    sections = (
        (Text("connects", "green"), [checkup.server] if checkup.connects else []),
        (Text("sees", "green"), checkup.sees),
        (Text("problem", "bold red"), checkup.problems),
        (Text("note", "yellow"), checkup.notes),
    )
    for label, texts in sections:
        for text in texts:
            lines.add_row(label, Text(printable(text)))
    console().print(checkup.source, style="bold")
    console().print(lines, "")
