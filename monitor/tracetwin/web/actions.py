"""Everything that a request can change. Each goes in the audit log."""

from datetime import timedelta
from typing import Annotated

from fastapi import HTTPException
from pydantic import ConfigDict, Field

from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.services.incidents import actions as incident_actions
from tracetwin.services.incidents.diagnosing import start_fix
from tracetwin.store.cases import case_of, make_case, review_case
from tracetwin.store.conversations import load_one
from tracetwin.store.reviews import Review, reviews_of, save_review
from tracetwin.store.rows import fetch
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.support.request_fields import RequestFields, RequestText
from tracetwin.web.views.incidents import IncidentSummary, cases_of, summary
from tracetwin.web.visit import Visit
from tracetwin_evaluators.options import Duration


class _Order(RequestFields):
    # A misspelt field must not start something other than what was meant.
    model_config = ConfigDict(extra="forbid")


class AgentChoice(_Order):
    agent: RequestText | None = None
    """The name of one in the source's config. Without it the recording is only rechecked."""


class ReplayOrder(AgentChoice):
    from_turn: int | None = Field(default=None, ge=1, le=100_000)
    """The caller repeats the recording word for word up to this turn, counted from one."""
    utterance: RequestText | None = None
    """What they say at that turn instead."""


class ReviewOrder(_Order):
    check: RequestText
    correct: bool
    note: RequestText = ""


class FixOrder(_Order):
    signature: RequestText
    """That of one of the incident's failure groups."""


class SilenceOrder(_Order):
    duration: Annotated[Duration, Field(le=timedelta(days=90))]
    """Such as `4h`. Zero lifts the silence."""


def acknowledge(visit: Visit, id: int) -> IncidentSummary:
    with visit.write() as session:
        row = incident_actions.acknowledge(session, visit.config, id, visit.user, visit.now)
    return summary(row, visit.now)


def silence(visit: Visit, id: int, order: SilenceOrder) -> IncidentSummary:
    until = visit.now + order.duration if order.duration else None
    with visit.write() as session:
        row = incident_actions.silence(session, visit.config, id, visit.user, visit.now, until)
    return summary(row, visit.now)


def accept(visit: Visit, id: int) -> IncidentSummary:
    with visit.write() as session:
        row = incident_actions.accept(session, visit.config, id, visit.user, visit.now)
    return summary(row, visit.now)


def ask_for_fix(visit: Visit, id: int, order: FixOrder) -> IncidentSummary:
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
    start_fix(visit.runtime.database, visit.config, row, order.signature, visit.now)
    visit.record_alone("fix", f"incident {id}")
    return summary(row, visit.now)


def review(visit: Visit, id: int, order: ReviewOrder) -> Review:
    with visit.write() as session:
        judged = load_one(session, id)
        failed = {v.check: v.version for v in judged.report.verdicts if v.outcome == "fail"}
        if order.check not in failed:
            raise HTTPException(409, f'Conversation {id} doesn\'t fail the check "{order.check}".')
        given = Review(id, order.check, order.correct, order.note.strip(), visit.user, visit.now)
        save_review(session, judged.source, failed[order.check], given)
        wrong = {check for check, each in reviews_of(session, judged).items() if not each.correct}
        review_case(session, id, wrong, visit.now)
        visit.record(session, "review", f"conversation {id}")
    return given


def keep_as_case(visit: Visit, conversation_id: int) -> int:
    with visit.write() as session:
        if (case := case_of(session, conversation_id)) is None:
            case = make_case(session, conversation_id, visit.now)
            visit.record(session, "keep", f"case {case.id}")
    assert case.id is not None
    return case.id


def replay_case(visit: Visit, case_id: int, order: ReplayOrder) -> int:
    id = visit.runtime.replays.submit(case_id, order.agent, order.from_turn, order.utterance)
    visit.record_alone("replay", f"case {case_id}")
    return id


def replay_incident(visit: Visit, id: int, choice: AgentChoice) -> list[int]:
    """Replays the cases that its page lists."""
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
        cases = cases_of(session, row) if row.kind in FAILURE_KINDS else []
    return [replay_case(visit, case.id, ReplayOrder(agent=choice.agent)) for case in cases]
