"""The queues of messages that leave the daemon, one for each channel."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, func, select, update

from tracetwin.alerts.sending import DeliveryError, Payload
from tracetwin.store.database import Database
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.incidents import DestinationRow, IncidentRow, OutboxRow

_CLAIM = timedelta(minutes=2)  # Longer than any send, after which its sender is taken for dead.
_LONGEST_BACKOFF_SECONDS = 60
_LONGEST_RETRY_AFTER_SECONDS = 3600
_WAITING = col(OutboxRow.finished_at).is_(None)
_GIVEN_UP = ~_WAITING & col(OutboxRow.error).is_not(None)
REMOVED_CHANNELS = select(DestinationRow.channel).where(col(DestinationRow.position).is_(None))
_GRACE_FOR_UNSENT = timedelta(days=7)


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


def enqueue_after(session: Session, message_id: int, payload: Payload, now: datetime) -> None:
    """Queue a message on an earlier one's channel, to be sent with that one's receipt."""
    earlier = session.get(OutboxRow, message_id)
    if earlier and earlier.channel not in session.exec(REMOVED_CHANNELS).all():
        enqueue(session, earlier.channel, payload, now, message_id)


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


def waiting_channels(session: Session) -> Sequence[str]:
    return session.exec(select(OutboxRow.channel).where(_WAITING).distinct()).all()


def is_waiting(session: Session, channel: str, before: datetime) -> bool:
    """Whether a message that was queued before a time has yet to go."""
    query = select(OutboxRow.id).where(_WAITING, OutboxRow.channel == channel)
    return session.exec(query.where(OutboxRow.queued_at < before).limit(1)).first() is not None


def count_given_up(session: Session) -> int:
    return session.exec(select(func.count()).where(_GIVEN_UP)).one()


def causes_of_unsent(session: Session, since: datetime) -> dict[str, str | None]:
    """The error of each channel that has a message waiting, or gave one up since a time."""
    unsent = _WAITING | (_GIVEN_UP & (col(OutboxRow.finished_at) >= since))
    query = select(OutboxRow.channel, OutboxRow.error).where(unsent)
    # The oldest message of a channel comes last: it holds up the rest, and knows why.
    return dict(session.exec(query.order_by(col(OutboxRow.id).desc())).all())


def claim(database: Database, channel: str, now: datetime) -> tuple[OutboxRow, Payload] | None:
    """The channel's oldest message, if it is due. No other sender gets it for a while."""
    oldest = select(OutboxRow).where(_WAITING, OutboxRow.channel == channel)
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


def mark_sent(database: Database, row: OutboxRow, receipt: Payload | None, now: datetime) -> None:
    kept = pack(receipt) if receipt else None
    _update(database, row, finished_at=now, error=None, payload=b"", receipt=kept)


def mark_failed(database: Database, row: OutboxRow, error: DeliveryError, now: datetime) -> None:
    """Give the message up, or set the time of its next attempt."""
    if error.permanent:
        _update(database, row, finished_at=now, error=str(error))
    else:
        backoff = min(2 ** min(row.attempts - 1, 10), _LONGEST_BACKOFF_SECONDS)
        wait = min(error.retry_after or backoff, _LONGEST_RETRY_AFTER_SECONDS)
        _update(database, row, due_at=now + timedelta(seconds=wait), error=str(error))


def prune(session: Session, before: datetime, now: datetime) -> None:
    """Give up on removed destinations, and delete sent or stale messages that no thread needs."""
    queued_at = col(OutboxRow.queued_at)
    abandoned = (
        _WAITING,
        col(OutboxRow.channel).in_(REMOVED_CHANNELS),
        queued_at < now - _GRACE_FOR_UNSENT,
    )
    given_up = {"finished_at": now, "error": "the destination is no longer configured"}
    session.exec(update(OutboxRow).where(*abandoned).values(given_up))
    threads = select(IncidentRow.message_id).where(col(IncidentRow.message_id).is_not(None))
    # With the grace, a short retention doesn't turn an outage into a loss.
    is_spent = ~(_WAITING | _GIVEN_UP) | (queued_at < before - _GRACE_FOR_UNSENT)
    session.exec(delete(OutboxRow).where(is_spent, col(OutboxRow.id).not_in(threads)))


def _update(database: Database, row: OutboxRow, **changes: object) -> None:
    with database.write() as session:
        session.exec(update(OutboxRow).filter_by(id=row.id).values(changes))
