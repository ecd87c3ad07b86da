from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.config import load_config
from tracetwin.regression.wording import facts, headline, incident_json
from tracetwin.services.incidents import actions
from tracetwin.store.audit import command_user
from tracetwin.store.database import Database
from tracetwin.store.incidents import list_incidents
from tracetwin.support.terminal import console, print_json, printable
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import parse_duration

incidents = typer.Typer()

IncidentId = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**62)]


@incidents.callback(invoke_without_command=True)
def list_them(
    context: typer.Context,
    source: Annotated[str | None, typer.Option(help="Only those of this source.")] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that are open.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most to list.")] = 50,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    if context.invoked_subcommand:
        # So that `incidents -c FILE accept 3` doesn't act on the default config's database.
        context.default_map = {context.invoked_subcommand: {"config_path": config_path}}
        return
    config = load_config(config_path)
    name = config.source(source).name if source else None
    with Database(config.database).read() as session:
        found = list_incidents(session, name, only_open=only_open, limit=limit)
    for incident in (row.plain() for row in found):
        if as_json:
            print_json(incident_json(incident))
            continue
        state = f"{incident.status}, in shadow" if incident.shadow else incident.status
        title = f"#{incident.id} {incident.source}: {headline(incident)} ({state})"
        console().print(printable(title), style="bold" if incident.resolved_at else "bold red")
        for label, text in facts(incident):
            console().print(printable(f"  {label:18}{text}"), soft_wrap=True)
    if not found and not as_json:
        print("No open incidents." if only_open else "No incidents.")


@incidents.command()
def acknowledge(
    incident: IncidentId, config_path: options.ConfigPath = options.DEFAULT_CONFIG
) -> None:
    """Say that you are on it, which ends the reminders."""
    _act(config_path, incident, "acknowledged", actions.acknowledge)


@incidents.command()
def silence(
    incident: IncidentId,
    length: Annotated[str, typer.Option("--for", help="Such as 2h or 7d; 0s lifts it.")] = "4h",
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Send nothing about its check or tool for a while. Detection goes on."""

    try:
        duration = parse_duration(length)
        until = datetime.now(UTC) + duration if duration else None
    except (OverflowError, ValueError) as error:
        raise InputError(f"--for: {error}") from None
    done = f"silenced for {length}" if until else "unsilenced"
    _act(config_path, incident, done, partial(actions.silence, until=until))


@incidents.command()
def accept(incident: IncidentId, config_path: options.ConfigPath = options.DEFAULT_CONFIG) -> None:
    """Resolve it, and take the present rate as the new baseline."""
    _act(config_path, incident, "accepted", actions.accept)


def _act(config_path: Path, incident: int, done: str, action: Callable[..., object]) -> None:
    config, now = load_config(config_path), datetime.now(UTC)
    user = command_user()
    with Database(config.database).write() as session:
        action(session, config, incident, user, now)
    print(f"Incident {incident} is {done}.")
