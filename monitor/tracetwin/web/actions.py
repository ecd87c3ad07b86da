"""Everything that a request can change. Each goes in the audit log."""

from datetime import timedelta
from typing import Annotated

from fastapi import HTTPException
from msgspec import Struct
from pydantic import ConfigDict, Field

from tracetwin.services.incidents import actions as incident_actions
from tracetwin.services.incidents.diagnosing import start_fix
from tracetwin.services.redacting import store_redactor
from tracetwin.store.cases import (
    case_of,
    case_row,
    guards_to_replay,
    make_case,
    restore_case,
    review_case,
)
from tracetwin.store.conversations import load_one
from tracetwin.store.evidence import failures_to_replay
from tracetwin.store.reviews import Review, save_review, wrong_checks
from tracetwin.store.rows import fetch
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.support.request_fields import Id, RequestFields, RequestText
from tracetwin.web.views.incidents import IncidentSummary, summary
from tracetwin.web.visit import CurrentVisit
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import Duration


class _Order(RequestFields):
    # A misspelt field must not start something other than what was meant.
    model_config = ConfigDict(extra="forbid")


class AgentChoice(_Order):
    agent: RequestText | None = None
    """The name of one in the source's config. Without it the recording is only rechecked."""


class ReplayOrder(AgentChoice):
    from_turn: int | None = Field(default=None, ge=1, le=100_000)
    """Branch at the question that this turn of the caller answered, counted from one."""
    utterance: RequestText | None = None
    """What they answer instead."""
    from_step: int | None = Field(default=None, ge=0, le=100_000)
    """Start the agent from the recording at this step, and sample one turn."""
    locate: bool = False
    """Sample steps, to find the one that decides the failure."""
    check: RequestText | None = None
    """Judge it by this failure alone."""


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
    note = store_redactor(visit.config, visit.runtime.database).scrub(order.note.strip())
    with visit.write() as session:
        judged = load_one(session, id)
        failed = {v.check: v.version for v in judged.report.verdicts if v.outcome == "fail"}
        if order.check not in failed:
            raise HTTPException(409, f'Conversation {id} doesn\'t fail the check "{order.check}".')
        given = Review(id, order.check, order.correct, note, visit.user, visit.now)
        save_review(session, judged.source, failed[order.check], given)
        review_case(session, id, wrong_checks(session, judged), visit.now)
        visit.record(session, "review", f"conversation {id}")
    return given


def keep_as_case(visit: CurrentVisit, id: Id) -> Created:
    """The conversation's case, made now if it had none. Newer traffic won't retire it."""
    with visit.write() as session:
        was_kept = (case := case_of(session, id)) is not None and case.pinned
        case = make_case(session, id, visit.now)
        if not was_kept:
            visit.record(session, "keep", f"case {case.id}")
    assert case.id is not None
    return Created(case.id)


def restore_retired_case(visit: CurrentVisit, id: Id) -> Created:
    """Put a retired case back in lists, exports and automatic replays."""
    with visit.write() as session:
        restore_case(session, id)
        visit.record(session, "restore", f"case {id}")
    return Created(id)


def replay_case(visit: CurrentVisit, id: Id, order: ReplayOrder) -> Created:
    """Start a replay, or a branch from a turn. If the same one is under way, that is returned."""
    if order.check:
        with visit.read() as session:
            judged = load_one(session, case_row(session, id).conversation_id)
        if not any(v.check == order.check and v.outcome == "fail" for v in judged.report.verdicts):
            raise InputError(f'Case {id} doesn\'t fail the check "{order.check}".')
    queue = visit.runtime.replays
    (replay_id,) = queue.submit_once([queue.request(id, **order.model_dump())])
    visit.record_alone("replay", f"case {id}")
    return Created(replay_id)


def replay_incident(visit: CurrentVisit, id: Id, choice: AgentChoice) -> list[Created]:
    """Replay the incident's own failures and a few guards, which together give it one verdict."""
    with visit.read() as session:
        incident = fetch(session, IncidentRow, id)
        failures = failures_to_replay(session, incident)
        guards = guards_to_replay(session, incident.source, incident.subject)
    if not failures:
        return []
    queue = visit.runtime.replays
    cases = [keep_as_case(visit, conversation_id).id for conversation_id in failures]
    requests = [queue.request(case, choice.agent, check=incident.subject) for case in cases]
    if choice.agent:
        requests += [queue.request(guard.id or 0, choice.agent) for guard in guards]
        for request in requests:
            request.incident_id, request.created_at = id, requests[0].created_at
    started = queue.submit_once(requests)
    visit.record_alone("replay", f"incident {id}")
    return [*map(Created, started[: len(cases)])]  # The guards' are listed in the verdict.
