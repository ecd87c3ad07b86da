"""Counts of what the store holds."""

from datetime import date

from msgspec import Struct
from sqlmodel import col, func, select

from tracetwin.store.cases import count_cases
from tracetwin.store.database import Database, Session
from tracetwin.store.outbox import backlog
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.replays import ModelUseRow
from tracetwin.store.tables.sources import SourceRow


class Totals(Struct):
    conversations: int
    failed: int
    cases: int
    """Of failing conversations."""
    guards: int
    incidents: int
    """All but those of checks in shadow."""
    unsettled: int
    rejected: int
    unsent: int


def count_totals(database: Database) -> Totals:
    conversations = select(func.count()).select_from(ConversationRow)
    with database.read() as session:
        cases = count_cases(session)
        return Totals(
            conversations=session.exec(conversations).one(),
            failed=session.exec(conversations.where(col(ConversationRow.failed))).one(),
            cases=cases["failing"],
            guards=cases["guard"],
            incidents=session.exec(select(func.count()).where(~col(IncidentRow.shadow))).one(),
            unsettled=session.exec(
                select(func.count()).where(col(DraftRow.due_at).is_not(None))
            ).one(),
            rejected=sum(session.exec(select(SourceRow.rejected))),
            unsent=sum(count for count, _ in backlog(session).values()),
        )


def model_use(session: Session, day: date) -> ModelUseRow:
    return session.get(ModelUseRow, day) or ModelUseRow(day=day)
