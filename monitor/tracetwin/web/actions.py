"""Everything that a request can change. Each goes in the audit log."""

from datetime import timedelta
from typing import Annotated

from fastapi import HTTPException
from msgspec import Struct
from pydantic import ConfigDict, Field

from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.services.incidents import actions as incident_actions
from tracetwin.services.incidents.diagnosing import start_fix
from tracetwin.store.cases import case_of, make_case, review_case
from tracetwin.store.conversations import load_one
from tracetwin.store.reviews import Review, reviews_of, save_review
from tracetwin.store.rows import fetch
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.support.request_fields import Id, RequestFields, RequestText
from tracetwin.web.views.incidents import IncidentSummary, cases_of, summary
from tracetwin.web.visit import CurrentVisit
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


class Created(Struct):
    id: int


def acknowledge_incident(visit: CurrentVisit, id: Id) -> IncidentSummary:
    """Say that somebody is on it, which ends the reminders."""
    with visit.write() as session:
        row = incident_actions.acknowledge(session, visit.config, id, visit.user, visit.now)
    return summary(row, visit.now)


def silence_incident(visit: CurrentVisit, id: Id, order: SilenceOrder) -> IncidentSummary:
    """Send nothing more about it for a time."""
    until = visit.now + order.duration if order.duration else None
    with visit.write() as session:
        row = incident_actions.silence(session, visit.config, id, visit.user, visit.now, until)
    return summary(row, visit.now)


def accept_incident(visit: CurrentVisit, id: Id) -> IncidentSummary:
    """Resolve it, and take the new rate as the baseline."""
    with visit.write() as session:
        row = incident_actions.accept(session, visit.config, id, visit.user, visit.now)
    return summary(row, visit.now)


def ask_for_fix(visit: CurrentVisit, id: Id, order: FixOrder) -> IncidentSummary:
    """Have the model write a fix for a failure group, and replay it. It joins the diagnosis."""
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
    start_fix(visit.runtime.database, visit.config, row, order.signature, visit.now)
    visit.record_alone("fix", f"incident {id}")
    return summary(row, visit.now)


def review_verdict(visit: CurrentVisit, id: Id, order: ReviewOrder) -> Review:
    """Mark a failing verdict as right or wrong."""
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


def keep_as_case(visit: CurrentVisit, id: Id) -> Created:
    """The conversation's case, made now if it had none."""
    with visit.write() as session:
        if (case := case_of(session, id)) is None:
            case = make_case(session, id, visit.now)
            visit.record(session, "keep", f"case {case.id}")
    assert case.id is not None
    return Created(case.id)


def replay_case(visit: CurrentVisit, id: Id, order: ReplayOrder) -> Created:
    """Start a replay, or a branch from a turn."""
    replay_id = visit.runtime.replays.submit(id, order.agent, order.from_turn, order.utterance)
    visit.record_alone("replay", f"case {id}")
    return Created(replay_id)


def replay_incident(visit: CurrentVisit, id: Id, choice: AgentChoice) -> list[Created]:
    """Start a replay of each case that the incident lists."""
    with visit.read() as session:
        row = fetch(session, IncidentRow, id)
        cases = cases_of(session, row) if row.kind in FAILURE_KINDS else []
    return [replay_case(visit, case.id, ReplayOrder(agent=choice.agent)) for case in cases]
