from msgspec import Struct
from sqlmodel import col, func, select

from tracetwin.services.outgoing.outbox import backlog
from tracetwin.store.cases import count_cases
from tracetwin.store.database import Database
from tracetwin.store.incidents import count_incidents
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.sources import SourceRow


class Totals(Struct):
    """What the store holds."""

    conversations: int
    failed: int
    cases: int
    """Of failing conversations."""
    guards: int
    incidents: int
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
            incidents=count_incidents(session),
            unsettled=session.exec(
                select(func.count()).where(col(DraftRow.due_at).is_not(None))
            ).one(),
            rejected=sum(session.exec(select(SourceRow.rejected))),
            unsent=sum(count for count, _ in backlog(session).values()),
        )
