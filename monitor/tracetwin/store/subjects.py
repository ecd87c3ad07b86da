"""Which source and conversation a stored thing belongs to, for roles and the audit log."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import event
from sqlalchemy.orm import ORMExecuteState, with_loader_criteria
from sqlmodel import Session, col, select

from tracetwin.store.tables.alerts import CriticalFailureRow
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.replays import ReplayRow
from tracetwin.store.tables.reviews import AuditRow

TABLES: dict[str, Any] = {
    "conversation": ConversationRow,
    "case": CaseRow,
    "replay": ReplayRow,
    "incident": IncidentRow,
    "critical-failure": CriticalFailureRow,
}
"""The things that an address names by number, by what they are called."""


class Subject(NamedTuple):
    source: str | None = None
    conversation_id: int | None = None


def subject_of(session: Session, kind: str, id: int) -> Subject:
    """Empty for one that isn't stored."""
    table = TABLES[kind]
    parent = ReplayRow.case_id if kind == "replay" else getattr(table, "conversation_id", table.id)
    if (found := session.exec(select(table.source, parent).where(table.id == id)).first()) is None:
        return Subject()
    source, parent_id = found
    if kind == "replay":
        return subject_of(session, "case", parent_id)
    return Subject(source, None if kind == "incident" else parent_id)


def hide_other_sources(session: Session, sources: Collection[str]) -> None:
    """From here on, the session's queries find only what belongs to these sources."""
    criteria = [
        with_loader_criteria(table, col(table.source).in_(sorted(sources)), include_aliases=True)
        for table in (*TABLES.values(), AuditRow)
    ]

    def narrow(state: ORMExecuteState) -> None:
        state.statement = state.statement.options(*criteria)

    event.listen(session, "do_orm_execute", narrow)
