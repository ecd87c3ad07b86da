"""Messages that leave the daemon, each at least once and in order within its channel."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tracetwin.alerts.sending import DeliveryError, Payload, Sender
from tracetwin.config import Config
from tracetwin.store.database import Database
from tracetwin.store.destinations import register_destinations
from tracetwin.store.outbox import claim, mark_failed, mark_sent, waiting_channels

log = logging.getLogger(__name__)

_TURN_SECONDS = 3  # So that a long queue of scores doesn't hold up the next round's alerts.


def alert_channels(database: Database, config: Config) -> Mapping[str, Sender]:
    with database.write() as session:
        return register_destinations(session, config)


def sender_for(name: str, channels: Mapping[str, Sender]) -> Sender | None:
    """Who sends a queue. A channel `a:*` takes each queue `a:b` that has no channel of its own."""
    return channels.get(name) or channels.get(f"{name.partition(':')[0]}:*")


def deliver(database: Database, channels: Mapping[str, Sender], now: datetime) -> int:
    """Give every channel a turn, side by side, and return how many messages left the queue.

    To empty the outbox, call it until that is 0.
    """
    with database.read() as session:
        names = waiting_channels(session)
    with ThreadPoolExecutor(max(1, len(names)), thread_name_prefix="outbox") as pool:
        turns = [
            pool.submit(_take_turn, database, name, sender, now)
            for name in names
            if (sender := sender_for(name, channels))
        ]
    return sum(turn.result() for turn in turns)


def _take_turn(database: Database, name: str, sender: Sender, now: datetime) -> int:
    started, finished = time.monotonic(), 0
    while time.monotonic() - started < _TURN_SECONDS and (claimed := claim(database, name, now)):
        row, payload = claimed
        try:
            mark_sent(database, row, _send(sender, payload), now)
        except DeliveryError as error:
            if str(error) != row.error:
                context = {"channel": name, "cause": str(error), "given_up": error.permanent}
                log.warning("a message could not be delivered", extra=context)
            mark_failed(database, row, error, now)
            if not error.permanent:
                break
        finished += 1
    return finished


def _send(sender: Sender, payload: Payload) -> Payload | None:
    try:
        return sender.send(payload)
    except DeliveryError:
        raise
    except Exception as error:
        # Its text could hold a secret address or a part of the payload.
        raise DeliveryError(f"unexpected {type(error).__name__}") from None
