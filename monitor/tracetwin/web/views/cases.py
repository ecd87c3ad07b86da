import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlmodel import Session, col, select

from tracetwin.services.cases.export import export_case
from tracetwin.store.cases import load_stored_case, stale_reasons
from tracetwin.store.rows import NotStoredError, Page, Paging, fetch, newest_first
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import VerdictRow
from tracetwin.support.request_fields import Text
from tracetwin.web.views.conversations import ConversationView, view_conversation
from tracetwin.web.views.replays import ReplaySummary, latest_replays, replays_of
from tracetwin.web.visit import Visit


class CaseFilters(Paging):
    source: Text | None = None
    check: Text | None = None
    show: Literal["failing", "guard", "retired"] = "failing"


class CaseSummary(Struct):
    id: int
    source: str
    conversation_id: int
    kind: str
    check: str
    signature: str
    release: str | None
    ended_at: datetime
    retired_at: datetime | None
    retired_reason: str | None
    latest_replays: list[ReplaySummary] = []
    """One for each agent."""


class CaseView(Struct):
    case: CaseSummary
    objective: str
    facts: dict[str, str]
    """What the caller says when asked."""
    stale: list[str]
    """Why the recording may no longer suit the agent's tools."""
    command: str
    """Replays the downloaded file locally."""
    replays: Page[ReplaySummary]
    recording: ConversationView


def list_cases(visit: Visit, filters: CaseFilters) -> Page[CaseSummary]:
    with visit.read() as session:
        return find_cases(session, filters)


def find_cases(session: Session, filters: CaseFilters) -> Page[CaseSummary]:
    query = select(CaseRow).filter_by(**filters.model_dump(include={"source"}, exclude_none=True))
    if filters.check:
        # A case is filed under one check, and may fail others too.
        outcome = select(VerdictRow.outcome).where(
            VerdictRow.conversation_id == CaseRow.conversation_id, VerdictRow.check == filters.check
        )
        query = query.where(outcome.scalar_subquery() == "fail")
    if filters.show == "retired":
        query = query.where(col(CaseRow.retired_at).is_not(None))
    else:
        query = query.filter_by(kind=filters.show, retired_at=None)
    page = newest_first(session, query, CaseRow.id, filters, _summary)
    _add_latest_replays(session, page.items)
    return page


def view_case(visit: Visit, id: int, paging: Paging) -> CaseView:
    with visit.read() as session:
        summary = _summary(fetch(session, CaseRow, id))
        if (case := load_stored_case(session, id)) is None:
            raise NotStoredError("case", id)
        _add_latest_replays(session, [summary])
        stale, replays = stale_reasons(session, case), replays_of(session, id, paging)
    recording = view_conversation(visit, summary.conversation_id)
    return CaseView(
        case=summary,
        objective=case.caller.objective if case.caller else "",
        facts=case.caller.facts if case.caller else {},
        stale=stale,
        command=local_command(id, summary.source, next(iter(recording.agents), None)),
        replays=replays,
        recording=recording,
    )


def download_case(visit: Visit, id: int) -> str:
    """The case as pseudonymised YAML."""
    with visit.read() as session:
        fetch(session, CaseRow, id)
    _, text = export_case(visit.runtime.database, visit.config, id)
    visit.record_alone("export", f"case {id}")
    return text


def file_name(case_id: int) -> str:
    """Made of nothing from the trace, as it goes into a header and a command."""
    return f"case-{case_id}.yaml"


def local_command(case_id: int, source: str, agent: str | None) -> str:
    words = ["tracetwin", "replay", file_name(case_id), "--source", source]
    return shlex.join([*words, "--agent", agent] if agent else words)


def _summary(row: CaseRow) -> CaseSummary:
    stored = CaseSummary.__struct_fields__[:-1]
    return CaseSummary(*(getattr(row, name) for name in stored))


def _add_latest_replays(session: Session, cases: Sequence[CaseSummary]) -> None:
    by_id = {case.id: case for case in cases}
    for replay in latest_replays(session, list(by_id)):
        by_id[replay.case_id].latest_replays.append(replay)
