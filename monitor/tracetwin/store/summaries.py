"""What the pages say of conversations and sources, read without loading a transcript."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct
from sqlmodel import Session, col, func, select

from tracetwin.store.packing import unpack
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, DraftRow, ToolUseRow
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin_evaluators.verdict import Report, Verdict

MOST_IN_PROGRESS = 1000
_LATEST_REJECTS = 5
_LATEST_CASES = 2000


class ConversationSummary(Struct):
    id: int
    name: str
    ended_at: datetime
    release: str | None
    language: str | None
    """An ISO 639-1 code, empty if it is unknown, and null until it has been read."""
    user_turns: int
    complete: bool
    failed: bool
    verdicts: list[Verdict]
    """Those that failed or broke, after that of the check which was asked for."""


class SetAside(Struct):
    at: datetime
    place: str
    reason: str


class Intake(Struct):
    """Whether traces are arriving."""

    last_read_at: datetime | None
    last_data_at: datetime | None
    error: str | None
    failing_since: datetime | None
    backfill: float | None
    """The share of a running backfill that is done."""
    in_progress: int
    """Conversations that have not ended yet, counted up to 1,000."""
    set_aside: int
    latest_set_aside: list[SetAside]


def summaries(session: Session, ids: list[int], check: str | None) -> list[ConversationSummary]:
    names = (*ConversationSummary.__struct_fields__[:-1], "report")
    columns = [getattr(ConversationRow, name) for name in names]
    query = select(*columns).where(col(ConversationRow.id).in_(ids))
    by_id = {}
    for *stored, report in session.connection().execute(query):
        verdicts = [
            verdict
            for verdict in unpack(report, Report).verdicts
            if verdict.check == check or verdict.outcome in ("fail", "error")
        ]
        verdicts.sort(key=lambda verdict: (verdict.check != check, verdict.shadow))
        stored.append(verdicts)
        by_id[stored[0]] = ConversationSummary(*stored)
    return [by_id[id] for id in ids if id in by_id]


def intake(session: Session, row: SourceRow) -> Intake:
    unsettled = select(DraftRow.id).where(
        DraftRow.source == row.name, col(DraftRow.due_at).is_not(None)
    )
    in_progress = select(func.count()).select_from(unsettled.limit(MOST_IN_PROGRESS).subquery())
    latest = select(RejectRow).filter_by(source=row.name).order_by(col(RejectRow.id).desc())
    rejects = session.exec(latest.limit(_LATEST_REJECTS)).all() if row.rejected else []
    return Intake(
        last_read_at=row.last_success_at,
        last_data_at=row.last_data_at,
        error=row.error,
        failing_since=row.failing_since,
        backfill=row.progress,
        in_progress=session.exec(in_progress).one(),
        set_aside=row.rejected,
        latest_set_aside=[SetAside(reject.at, reject.place, reject.reason) for reject in rejects],
    )


def tools_of_cases(session: Session, source: str) -> list[list[str]]:
    """The tools that each of the latest cases calls."""
    cases = (
        select(CaseRow.conversation_id)
        .where(CaseRow.source == source, col(CaseRow.retired_at).is_(None))
        .order_by(col(CaseRow.id).desc())
        .limit(_LATEST_CASES)
    )
    uses = select(ToolUseRow.conversation_id, ToolUseRow.tool)
    tools = defaultdict(list)
    for id, tool in session.exec(uses.where(col(ToolUseRow.conversation_id).in_(cases))):
        tools[id].append(tool)
    return list(tools.values())
