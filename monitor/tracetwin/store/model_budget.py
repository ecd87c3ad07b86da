"""What replicas share about models: the day's spending, and the responses so far."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import Update
from sqlalchemy.exc import IntegrityError
from sqlmodel import Session, col, delete, update

from tracetwin.models import ModelError
from tracetwin.models.provider import Spending
from tracetwin.models.settings import Budget
from tracetwin.store.database import Database, insert_new, lock_row
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.replays import ModelResponseRow, ModelUseRow

RESPONSES_KEPT_FOR = timedelta(days=30)


@dataclass
class ModelRecords:
    """A `ModelStore` on the database."""

    database: Database

    def pseudonym_key(self) -> bytes:
        return self.database.secret("model pseudonyms")

    def response(
        self, request: bytes, conversation_id: int | None, ask: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        digest = self.database.digest(str(conversation_id), request.decode())
        with self.database.read() as session:
            if row := session.get(ModelResponseRow, digest):
                return unpack(row.body, dict[str, Any])
        body = pack(ask())
        # Its conversation may have been erased meanwhile.
        with suppress(IntegrityError), self.database.write() as session:
            now = self.database.now(session)
            made = {"conversation_id": conversation_id, "created_at": now, "body": body}
            # Of two equal requests at once, both take the response that a rerun will get.
            body = lock_row(session, ModelResponseRow, {"digest": digest}, **made).body
        return unpack(body, dict[str, Any])

    def reserve(self, budget: Budget, most: Spending) -> date:
        with self.database.write() as session:
            day = self.database.now(session).date()
            insert_new(session, ModelUseRow, [{"day": day}])
            booking = _add(day, 1, most).where(
                col(ModelUseRow.calls) < budget.calls,
                col(ModelUseRow.tokens) + most.tokens <= budget.tokens,
                col(ModelUseRow.dollars) + most.dollars <= budget.dollars,
            )
            if session.exec(booking).rowcount:
                return day
        raise ModelError(
            f"the day's model budget ({budget.calls:,} calls, {budget.tokens:,} tokens, "
            f"${budget.dollars:g}) has no room for this request"
        )

    def correct(self, day: date, booked: Spending, spent: Spending) -> None:
        difference = Spending(spent.tokens - booked.tokens, spent.dollars - booked.dollars)
        with self.database.write() as session:
            session.exec(_add(day, 0, difference))


def _add(day: date, calls: int, spending: Spending) -> Update:
    return (
        update(ModelUseRow)
        .where(col(ModelUseRow.day) == day)
        .values(
            calls=col(ModelUseRow.calls) + calls,
            tokens=col(ModelUseRow.tokens) + spending.tokens,
            dollars=col(ModelUseRow.dollars) + spending.dollars,
        )
    )


def prune_responses(session: Session, now: datetime) -> None:
    too_old = col(ModelResponseRow.created_at) < now - RESPONSES_KEPT_FOR
    session.exec(delete(ModelResponseRow).where(too_old))


def erase_unowned_responses(session: Session) -> None:
    """For an erasure: a check's request names no conversation, so any might be the one."""
    session.exec(delete(ModelResponseRow).where(col(ModelResponseRow.conversation_id).is_(None)))
