from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tracetwin.cli import options
from tracetwin.config import load_config
from tracetwin.regression.wording import facts, headline, incident_json, moment
from tracetwin.services.incidents import actions
from tracetwin.store import critical_failures
from tracetwin.store.audit import command_user
from tracetwin.store.database import Database, Session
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
        unhandled = _count_unhandled(session, name)
    now = datetime.now(UTC)
    for row in found:
        incident, until = row.plain(), row.silenced_until if row.is_silenced(now) else None
        if as_json:
            print_json(incident_json(incident) | {"silenced_until": until and until.isoformat()})
            continue
        state = f"{incident.status}, in shadow" if incident.shadow else incident.status
        state += f", silenced until {moment(until)}" if until else ""
        title = f"#{incident.id} {incident.source}: {headline(incident)} ({state})"
        console().print(printable(title), style="bold" if incident.resolved_at else "bold red")
        for label, text in facts(incident):
            console().print(printable(f"  {label:18}{text}"), soft_wrap=True)
    if not found and not as_json:
        print("No open incidents." if only_open else "No incidents.")
    if unhandled and not as_json:
        print(f"Unhandled critical failures: {unhandled:,}. See `tracetwin incidents failures`.")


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


@incidents.command()
def failures(
    source: Annotated[str | None, typer.Option(help="Only those of this source.")] = None,
    with_handled: Annotated[bool, typer.Option("--all", help="Handled ones too.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most to list.")] = 50,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    """List the failures of critical checks that nobody has marked as handled."""
    config = load_config(config_path)
    name = config.source(source).name if source else None
    # Not validated, since only a request's limit has to be small.
    filters = critical_failures.FailureFilters.model_construct(
        source=name, show="all" if with_handled else "unhandled", limit=limit
    )
    with Database(config.database).read() as session:
        found = critical_failures.listed(session, filters).items
        unhandled = _count_unhandled(session, name)
    for failure in found:
        link = failure.link(config.public_url)
        if as_json:
            print_json(msgspec.to_builtins(failure) | {"link": link})
            continue
        state = f", handled by {failure.handled_by}" if failure.handled_at else ""
        line = f"{failure.id}  {failure.source}: {failure.line}{state}  {link}"
        console().print(printable(line), soft_wrap=True)
    if not as_json:
        print(f"Unhandled critical failures: {unhandled:,}.")


@incidents.command()
def handle(
    ids: Annotated[list[int], typer.Argument(metavar="FAILURE...", min=1, max=2**62)],
    earlier: Annotated[
        bool, typer.Option("--earlier", help="Also all earlier ones of its source and check.")
    ] = False,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Take critical failures off the list, by the numbers that `failures` gives."""
    config, user, now = load_config(config_path), command_user(), datetime.now(UTC)
    with Database(config.database).write() as session:
        count = sum(len(actions.handle_failure(session, id, earlier, user, now)) for id in ids)
    print(f"Marked as handled: {count:,}." if count else "Handled already.")


def _count_unhandled(session: Session, source: str | None) -> int:
    counts = critical_failures.count_unhandled(session)
    return sum(count for (name, _), count in counts.items() if source in (None, name))


def _act(config_path: Path, incident: int, done: str, action: Callable[..., object]) -> None:
    config, now = load_config(config_path), datetime.now(UTC)
    user = command_user()
    with Database(config.database).write() as session:
        action(session, config, incident, user, now)
    print(f"Incident {incident} is {done}.")
