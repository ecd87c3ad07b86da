"""Which queue of the outbox is whose, however the config has been edited since it was filled."""

import logging
from collections.abc import Callable, Sequence
from hashlib import sha256
from itertools import chain, count

from sqlalchemy import text
from sqlmodel import Session, col, select, update

from tracetwin.alerts.destination import Destination
from tracetwin.alerts.settings import AlertSettings
from tracetwin.store.outbox import waiting_channels
from tracetwin.store.tables.alerts import AlertRow
from tracetwin.store.tables.incidents import DestinationRow, OutboxRow

log = logging.getLogger(__name__)

_Pair = tuple[DestinationRow | None, DestinationRow]
"""A destination as it is stored, if it is, and as the config now has it."""


def register_destinations(session: Session, settings: AlertSettings) -> dict[str, Destination]:
    """Record that these are now the destinations, and return them by their channels."""
    if session.get_bind().dialect.name == "postgresql":
        # Replicas start together, and must agree on the channel of a new destination.
        session.connection().execute(text("LOCK TABLE destination IN EXCLUSIVE MODE"))
    stored = _load(session)
    pairs = _pair_up(stored, settings)
    for old, new in pairs:
        if old and old.channel != new.channel:
            for table in (OutboxRow, AlertRow):
                moved = update(table).filter_by(channel=old.channel)
                session.exec(moved.values(channel=new.channel))
        session.add(old.sqlmodel_update(new) if old else new)
    channels = [new.channel for _, new in pairs]
    for row in stored:
        if row.channel not in channels and row.position is not None:
            row.position = None
            if row.channel in waiting_channels(session):
                log.warning("alerts wait for a removed destination", extra={"channel": row.channel})
    return dict(zip(channels, settings.destinations, strict=True))


def destination_channels(session: Session, settings: AlertSettings) -> list[str]:
    """The channels that registering would give, with nothing written."""
    return [new.channel for _, new in _pair_up(_load(session), settings)]


def _load(session: Session) -> Sequence[DestinationRow]:
    order = col(DestinationRow.position).nulls_last(), col(DestinationRow.channel)
    return session.exec(select(DestinationRow).order_by(*order)).all()


def _pair_up(stored: Sequence[DestinationRow], settings: AlertSettings) -> list[_Pair]:
    """Recognise each destination by the surest sign that it has, and settle its channel."""
    numbered = list(settings.numbered_destinations())
    configured = [_row(position, *entry) for position, entry in enumerate(numbered)]
    named = {each.label(number) for number, each in numbered if each.name}
    # A queue from before addresses were stored is known only by its default label.
    unseen = {row.channel for row in stored if row.address is None and row.position is not None}
    heirs = {(each.default_label(n), position) for position, (n, each) in enumerate(numbered)}
    signs: list[Callable[[DestinationRow, DestinationRow], bool]] = [
        lambda old, new: old.channel in unseen and (old.channel, new.position) in heirs,
        lambda old, new: old.channel == new.channel in named,
        lambda old, new: (old.address, old.role) == (new.address, new.role),
        lambda old, new: old.address == new.address,
        lambda old, new: _edits(stored, configured, new.role) == [(old, new)],
    ]
    found: dict[int, DestinationRow] = {}
    for is_same in signs:
        for position, new in enumerate(configured):
            for old in stored:
                if position not in found and is_same(old, new) and old not in found.values():
                    found[position] = old

    taken = {row.channel for row in stored}
    for position, new in enumerate(configured):
        if new.channel not in named:
            names = chain([new.channel], (f"{new.channel}-{n}" for n in count(2)))
            free = next(name for name in names if name not in taken)
            new.channel = found[position].channel if position in found else free
            taken.add(new.channel)
    return [(found.get(position), new) for position, new in enumerate(configured)]


def _row(position: int, number: int, destination: Destination) -> DestinationRow:
    kind, sources, severities = destination.kind, destination.sources, destination.severities
    address = sha256("\0".join([kind, *destination.address]).encode()).hexdigest()
    role = repr((kind, destination.name, sorted(sources), sorted(severities)))
    return DestinationRow(
        channel=destination.label(number), address=address, role=role, position=position
    )


def _edits(
    stored: Sequence[DestinationRow], configured: list[DestinationRow], role: str
) -> list[_Pair]:
    """The entries with this role whose address changed in place. Only a lone one is a correction.

    If such entries were also added or removed, a new address might be another team's.
    """
    before = [row for row in stored if row.role == role and row.position is not None]
    after = [row for row in configured if row.role == role]
    pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
    return [(old, new) for old, new in pairs if old.address != new.address]
