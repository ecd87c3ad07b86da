"""What replicas share about models: the day's spending, and the responses so far."""

from datetime import date, datetime, timedelta

from sqlalchemy import Update
from sqlmodel import Session, col, delete, update

from tracetwin.models import ModelError
from tracetwin.models.provider import Spending
from tracetwin.models.settings import Budget
from tracetwin.store.database import Database, insert
from tracetwin.store.tables.replays import ModelResponseRow, ModelUseRow

RESPONSES_KEPT_FOR = timedelta(days=30)


def reserve(database: Database, budget: Budget, most: Spending) -> date:
    """Books the most that a request could cost, so that requests under way can't overspend."""
    with database.write() as session:
        day = database.now(session).date()
        session.exec(insert(session, ModelUseRow).values(day=day).on_conflict_do_nothing())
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


def correct(session: Session, day: date, booked: Spending, spent: Spending) -> None:
    difference = Spending(spent.tokens - booked.tokens, spent.dollars - booked.dollars)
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
