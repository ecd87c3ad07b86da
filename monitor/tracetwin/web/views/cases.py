import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response
from msgspec import Struct

from tracetwin.config import Config
from tracetwin.replay.cases.staleness import stale_against
from tracetwin.replay.runs.results import CaseResult
from tracetwin.services.cases.build import exported_data
from tracetwin.services.replays.verdicts import check_status
from tracetwin.store.cases import current_tools, load_stored_case, page_of_cases
from tracetwin.store.database import Session
from tracetwin.store.evidence import active_cases
from tracetwin.store.packing import unpack
from tracetwin.store.replays import latest_replays, page_of_replays
from tracetwin.store.rows import Page, Paging, as_struct, fetch
from tracetwin.store.tables.cases import CaseRow
from tracetwin.support.request_fields import Id, RequestText
from tracetwin.web.views.conversations import ConversationView, get_conversation
from tracetwin.web.views.replays import ReplaySummary
from tracetwin.web.visit import CurrentVisit, PagingQuery
from tracetwin_evaluators.yaml_text import to_yaml


class CaseFilters(Paging):
    source: RequestText | None = None
    check: RequestText | None = None
    show: Literal["failing", "guard", "retired"] = "failing"


CaseQuery = Annotated[CaseFilters, Query()]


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


def list_cases(visit: CurrentVisit, filters: CaseQuery) -> Page[CaseSummary]:
    """Cases, newest first."""
    with visit.read() as session:
        wanted = (filters.show, filters.source, filters.check)
        page = page_of_cases(session, filters, CaseSummary, *wanted)
        _add_latest_replays(session, page.items)
    return page


def get_case(visit: CurrentVisit, id: Id, paging: PagingQuery) -> CaseView:
    """A case with its recording and a page of its replays."""
    with visit.read() as session:
        row = fetch(session, CaseRow, id)
        summary, case = as_struct(row, CaseSummary), load_stored_case(session, row)
        _add_latest_replays(session, [summary])
        stale = stale_against(case, current_tools(session, row.source))
        replays = page_of_replays(session, paging, ReplaySummary, id)
    recording = get_conversation(visit, summary.conversation_id)
    return CaseView(
        case=summary,
        objective=case.caller.objective if case.caller else "",
        facts=case.caller.facts if case.caller else {},
        stale=stale,
        command=local_command(visit.config, id, summary.source, recording.last_agent),
        replays=replays,
        recording=recording,
    )


def download_case(visit: CurrentVisit, id: Id) -> Response:
    """The case as a YAML file, with personal details replaced."""
    text = to_yaml(exported_data(visit.runtime.database, visit.config, id))
    visit.record_alone("export", f"case {id}")
    headers = {"Content-Disposition": f'attachment; filename="{file_name(id)}"'}
    return Response(text, headers=headers, media_type="application/yaml")


def file_name(case_id: int) -> str:
    """Made of nothing from the trace, as it goes into a header and a command."""
    return f"case-{case_id}.yaml"


def local_command(
    config: Config,
    case_id: int,
    source: str,
    agent: str | None,
    from_turn: int | None = None,
    say: str | None = None,
    check: str | None = None,
) -> str:
    """It names the config in full, as it is run from wherever the case was saved."""
    options = {"source": source, "agent": agent, "config": config.path}
    words = ["tracetwin", "replay", file_name(case_id)]
    for name, value in (options | {"from-turn": from_turn, "say": say, "check": check}).items():
        words += [f"--{name}", str(value)] if value else []
    return shlex.join(words)


def cases_of_incident(
    session: Session, conversation_ids: Sequence[int], check: str
) -> list[CaseSummary]:
    """Their latest replays have the status of this check, whatever became of the others."""
    cases = {row.id: as_struct(row, CaseSummary) for row in active_cases(session, conversation_ids)}
    for row in latest_replays(session, [case.id for case in cases.values()], check):
        replay = as_struct(row, ReplaySummary)
        if row.result and row.agent:
            if not (shown := check_status(unpack(row.result, CaseResult), check)):
                continue
            replay.status, replay.check = shown[0], check
        cases[row.case_id].latest_replays.append(replay)
    return list(cases.values())


def _add_latest_replays(session: Session, cases: Sequence[CaseSummary]) -> None:
    by_id = {case.id: case for case in cases}
    for row in latest_replays(session, list(by_id)):
        by_id[row.case_id].latest_replays.append(as_struct(row, ReplaySummary))
