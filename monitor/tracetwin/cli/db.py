from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.config import load_config
from tracetwin.services.redacting import redact_store
from tracetwin.store import audit
from tracetwin.store.copying import back_up, copy_database, restore_from
from tracetwin.store.database import open_existing
from tracetwin.store.replicas import sole_user
from tracetwin.support.addresses import database_url
from tracetwin.support.terminal import print_json
from tracetwin_evaluators.errors import InputError

db = typer.Typer(no_args_is_help=True)


@db.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A file that doesn't exist yet.")],
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Write a consistent copy to one file. The daemon may keep running."""
    url = load_config(config_path).database
    rows = back_up(url, file)
    _log_the_copy(url)
    print(f"Backed up {rows:,} rows to {file}")


@db.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Fill the config's database, which must be new or empty, from a backup."""
    rows = restore_from(file, load_config(config_path).database)
    print(f"Restored {rows:,} rows from {file}")


@db.command()
def move(
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://…")],
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Copy everything to another database. Stop the daemon first; the old one is left as it is."""
    try:
        target = database_url(url, Path())
    except ValueError as error:
        raise InputError(str(error)) from None
    origin = load_config(config_path).database
    with sole_user(open_existing(origin)):
        _log_the_copy(origin)
        rows = copy_database(origin, target)
    print(f"Copied {rows:,} rows. Now set `database` in {config_path} to the new address.")


def _log_the_copy(url: str) -> None:
    with closing(open_existing(url)) as database, database.write() as session:
        audit.record(session, audit.command_user(), "export", "the database", datetime.now(UTC))


@db.command()
def redact(
    config_path: options.ConfigPath = options.DEFAULT_CONFIG, as_json: options.AsJson = False
) -> None:
    """Apply today's redaction to all that is stored, for good. The daemon may keep running."""
    config = load_config(config_path)
    done = redact_store(config, open_existing(config.database))
    if as_json:
        print_json(done)
    else:
        print(
            f"Read {done.read:,} conversations. Redacted more of {done.conversations:,} of them, "
            f"{done.drafts:,} drafts, and {done.replays_and_notes:,} replays, fixes and reviews."
        )
