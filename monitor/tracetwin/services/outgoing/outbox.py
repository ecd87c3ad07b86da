"""Messages that leave the daemon, each at least once and in order within its channel."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import Any, Protocol

from sqlmodel import Session, col, func, select, update

from tracetwin.store.database import Database
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.incidents import OutboxRow

log = logging.getLogger(__name__)

Payload = dict[str, Any]

_CLAIM = timedelta(minutes=2)  # Longer than any send, after which its sender is taken for dead.
_TURN_SECONDS = 3  # So that a long queue of scores doesn't hold up the next round's alerts.
_LONGEST_BACKOFF_SECONDS = 60
_LONGEST_RETRY_AFTER_SECONDS = 3600
_WAITING = col(OutboxRow.finished_at).is_(None)


class DeliveryError(Exception):
    """The text is fit for the user and holds no secret.

    `permanent` means that this message can never be accepted, so it is given up. Otherwise it is
    tried again, and the rest of its channel waits behind it.
    """

    def __init__(
        self, message: str, *, retry_after: float | None = None, permanent: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after, self.permanent = retry_after, permanent


class Channel(Protocol):
    def send(self, payload: Payload) -> Payload | None:
        """Make one attempt, with a timeout, or raise `DeliveryError`.

        What it returns is the receipt. A message that follows this one finds it under `follows`.
        """


def enqueue(
    session: Session, channel: str, payload: Payload, now: datetime, follows: int | None = None
) -> int:
    row = OutboxRow(
        channel=channel, payload=pack(payload), follows=follows, queued_at=now, due_at=now
    )
    session.add(row)
    session.flush()
    assert row.id is not None
    return row.id


def rewrite(session: Session, message_id: int, payload: Payload) -> bool:
    """Replace a message that is waiting. False if the old one may have gone out all the same."""
    waiting = update(OutboxRow).where(col(OutboxRow.id) == message_id, _WAITING)
    attempts = session.exec(
        waiting.values(payload=pack(payload)).returning(col(OutboxRow.attempts))
    )
    return attempts.scalar() == 0


def backlog(session: Session) -> dict[str, tuple[int, datetime]]:
    """For each channel with messages waiting: how many, and when the oldest was queued."""
    query = select(OutboxRow.channel, func.count(), func.min(OutboxRow.queued_at))
    rows = session.exec(query.where(_WAITING).group_by(col(OutboxRow.channel)))
    return {channel: (count, oldest) for channel, count, oldest in rows}


def channel_for(name: str, channels: Mapping[str, Channel]) -> Channel | None:
    """Who sends a queue. That of a channel `a:b` which is no longer configured goes to `a`."""
    return channels.get(name) or channels.get(name.partition(":")[0])


def deliver(database: Database, channels: Mapping[str, Channel], now: datetime) -> int:
    """Give every channel a turn, side by side, and return how many messages left the queue.

    To empty the outbox, call it until that is 0.
    """
    with database.read() as session:
        names = session.exec(select(OutboxRow.channel).where(_WAITING).distinct()).all()
    with ThreadPoolExecutor(max(1, len(names)), thread_name_prefix="outbox") as pool:
        turns = [
            pool.submit(_take_turn, database, name, channel, now)
            for name in names
            if (channel := channel_for(name, channels))
        ]
    return sum(turn.result() for turn in turns)


def _take_turn(database: Database, name: str, channel: Channel, now: datetime) -> int:
    started, finished = time.monotonic(), 0
    while time.monotonic() - started < _TURN_SECONDS and (claimed := _claim(database, name, now)):
        row, payload = claimed
        changes = _attempt(channel, row, payload, now)
        with database.write() as session:
            session.exec(update(OutboxRow).where(col(OutboxRow.id) == row.id).values(changes))
        if "finished_at" not in changes:
            break
        finished += 1
    return finished


def _claim(database: Database, name: str, now: datetime) -> tuple[OutboxRow, Payload] | None:
    oldest = select(OutboxRow).where(_WAITING, OutboxRow.channel == name)
    with database.write() as session:
        row = session.exec(oldest.order_by(col(OutboxRow.id)).limit(1).with_for_update()).first()
        if row is None:
            return None
        # A longer wait than any we set means that the clock has been put back.
        if 0 < (row.due_at - now).total_seconds() <= _LONGEST_RETRY_AFTER_SECONDS and row.attempts:
            return None
        row.due_at, row.attempts = now + _CLAIM, row.attempts + 1
        payload = unpack(row.payload, Payload)
        if row.follows and (earlier := session.get(OutboxRow, row.follows)) and earlier.receipt:
            payload["follows"] = unpack(earlier.receipt, Payload)
        return row, payload


def _attempt(channel: Channel, row: OutboxRow, payload: Payload, now: datetime) -> dict[str, Any]:
    """Send the message, and return the changes to its row."""
    try:
        receipt = channel.send(payload)
    except DeliveryError as error:
        failure = error
    except Exception as error:
        # Its text could hold a secret address or a part of the payload.
        failure = DeliveryError(f"unexpected {type(error).__name__}")
    else:
        kept = pack(receipt) if receipt else None
        return {"finished_at": now, "error": None, "payload": b"", "receipt": kept}
    if str(failure) != row.error:
        context = {"channel": row.channel, "cause": str(failure), "given_up": failure.permanent}
        log.warning("a message could not be delivered", extra=context)
    if failure.permanent:
        return {"finished_at": now, "error": str(failure)}
    backoff = min(2 ** min(row.attempts - 1, 10), _LONGEST_BACKOFF_SECONDS)
    wait = min(failure.retry_after or backoff, _LONGEST_RETRY_AFTER_SECONDS)
    return {"due_at": now + timedelta(seconds=wait), "error": str(failure)}
