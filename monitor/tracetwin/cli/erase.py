from datetime import UTC, datetime
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.config import load_config
from tracetwin.store.database import Database
from tracetwin.store.erasure import erase_everywhere
from tracetwin.support.terminal import print_json
from tracetwin_evaluators.errors import InputError


def erase(
    user: Annotated[str | None, typer.Option(help="The user's id, as the traces give it.")] = None,
    conversation: Annotated[str | None, typer.Option(help="A session's or trace's id.")] = None,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    if not user and not conversation:
        raise InputError("say what to erase, with --user or --conversation")
    config = load_config(config_path)
    sources = [source.name for source in config.sources]
    database = Database(config.database)
    erased = erase_everywhere(database, sources, user, conversation, datetime.now(UTC))
    if as_json:
        print_json({"erased": erased})
    elif erased:
        print(f"Conversations erased, with their cases, replays and reviews: {erased:,}")
    else:
        print("Nothing stored has that id. If it is read later, it will be refused.")
