import re
import shlex
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.config import SourceConfig, load_config
from tracetwin.services.onboarding.source_scan import SourceScan
from tracetwin.services.redacting import store_redactor
from tracetwin.store.database import Database
from tracetwin.store.erasure import erase_everywhere, name_of_number, stored_users
from tracetwin.support.terminal import EXIT_FAILED, print_json, warn
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.values import label
from tracetwin_evaluators.errors import InputError


def erase(
    user: Annotated[str | None, typer.Option(help="The user's id, as the traces give it.")] = None,
    conversation: Annotated[str | None, typer.Option(help="A session's or trace's id.")] = None,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    users, names = _spellings(user), _spellings(conversation)
    if not users and not names:
        raise InputError("say what to erase, with --user or --conversation")
    config = load_config(config_path)
    database = Database(config.database)
    for name in names:
        _refuse_a_pages_number(database, name)
    # An id that holds a secret, such as a bank account's number, is stored with its token.
    redactor = store_redactor(config, database)
    forms = {form for id in users for form in redactor.redacted_forms(id)}
    users = sorted({*users, *map(redactor.scrub, users), *stored_users(database, forms)})
    unread = {source.name: _undated_calls(source, users) for source in config.sources if users}
    sources, now = [source.name for source in config.sources], datetime.now(UTC)
    erased = sum(
        erase_everywhere(database, sources, user_id, name, now, unread)
        for user_id, name in zip_longest(users, names)
    )
    if as_json:
        print_json({"erased": erased})
    elif erased:
        print(f"Conversations erased, with their cases, replays and reviews: {erased:,}")
    if not erased:
        warn(
            "NOTHING WAS ERASED: no stored conversation has that id. Check it against the id in "
            "the traces, letter for letter. Should that exact id be read later, it is refused."
        )
        raise typer.Exit(EXIT_FAILED)


def _spellings(given: str | None) -> list[str]:
    """Space around an id may be part of it, or may have been copied along with it."""
    if not (given and given.strip()):
        return []
    return [id for spelling in dict.fromkeys([given, given.strip()]) if (id := label(spelling))]


def _refuse_a_pages_number(database: Database, given: str) -> None:
    number = re.fullmatch(r"(?:.*/conversations/|#)?([0-9]{1,18})(?:[?#].*)?", given)
    if number and (name := name_of_number(database, int(number[1]))):
        raise InputError(
            f"nothing was erased: {number[1]} is the number of a page, and no id from the traces. "
            f"For that page's conversation, pass --conversation {shlex.quote(name)}"
        )


def _undated_calls(source: SourceConfig, users: list[str]) -> set[str]:
    """Those that the user has made by now. Once read, nothing would tell them from later ones."""
    if source.connector.type != "file":  # Only a file of messages can lack times.
        return set()
    try:
        found = SourceScan(source.connector, lambda _: None, lambda _: None).conversations()
        return {c.id for c in found if c.user_id in users and not (c.started_at or c.ended_at)}
    except (SourceError, InputError) as error:
        warn(f"warning: erase again once {source.name} can be read: {error}")
        return set()
