"""The record of replays: what was asked for, and what came of it. DBOS holds their queue."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.orm import defer
from sqlmodel import Session, col, exists, func, select, true, update
from sqlmodel.sql.expression import SelectOfScalar

from tracetwin.store.rows import Page, Paging, T, fetch, newest_first
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.replays import OPEN, ReplayRow

_IS_OPEN = col(ReplayRow.status).in_(OPEN)
_IS_WHOLE = col(ReplayRow.from_step).is_(None) & ~col(ReplayRow.locate)
_ASKED_FOR = {"case_id", "from_turn", "utterance", "from_step", "locate", "check", "repeats"}
_REQUESTS_LOCK = int.from_bytes(b"replay")


def count_open(session: Session) -> int:
    return session.exec(select(func.count()).where(_IS_OPEN)).one()


def lock_requests(session: Session) -> None:
    """Replicas add requests one at a time, so that their caps hold. SQLite has one writer."""
    if session.get_bind().dialect.name == "postgresql":
        session.exec(select(func.pg_advisory_xact_lock(_REQUESTS_LOCK)))


def save_replay(session: Session, row: ReplayRow) -> int:
    session.add(row)
    session.flush()
    assert row.id is not None
    return row.id


def open_like(session: Session, row: ReplayRow) -> Sequence[ReplayRow]:
    """What the same request started, if any of it is unfinished."""
    query = (
        select(ReplayRow).where(_IS_OPEN).filter_by(incident_id=row.incident_id, agent=row.agent)
    )
    if row.incident_id is None:
        query = query.filter_by(**row.model_dump(include=_ASKED_FOR))
    found = session.exec(query.limit(1)).all()
    return started_with(session, found[0]) if found and row.incident_id else found


def started_with(session: Session, row: ReplayRow) -> Sequence[ReplayRow]:
    """An incident's replays that make one verdict with this one."""
    same = row.model_dump(include={"incident_id", "agent", "created_at"})
    return session.exec(select(ReplayRow).filter_by(**same).order_by("id")).all()


def latest_for_incident(session: Session, incident_id: int) -> list[Sequence[ReplayRow]]:
    """For each agent, the replays that were last started together. The newest come first."""
    latest = select(func.max(ReplayRow.id)).filter_by(incident_id=incident_id)
    ids = session.exec(latest.group_by(col(ReplayRow.agent))).all()
    return [
        started_with(session, fetch(session, ReplayRow, id))
        for id in sorted(filter(None, ids))[::-1]
    ]


def forget_workflows(session: Session) -> None:
    """For a copy of the database, which has none of DBOS's tables."""
    session.exec(update(ReplayRow).where(_IS_OPEN).values(workflow_id=None))


def carried_over(session: Session) -> Sequence[ReplayRow]:
    """The unfinished replays that came with a backup, or from before schema 0007."""
    query = select(ReplayRow).where(_IS_OPEN).filter_by(workflow_id=None)
    return session.exec(query.order_by("id")).all()


def update_open(session: Session, workflow_id: str, **values: Any) -> list[ReplayRow]:
    """A result is final: a replica that was taken for dead may come to finish the replay too."""
    statement = update(ReplayRow).where(_IS_OPEN).filter_by(workflow_id=workflow_id)
    rows = session.scalars(statement.values(**values).returning(ReplayRow))
    return sorted(rows, key=lambda row: row.id or 0)


def cases_to_replay(
    session: Session, sources: Sequence[str], agent: str, per_day: int, now: datetime
) -> Sequence[CaseRow]:
    """The newest failing cases that the agent has not met, as far as the day's cap allows."""
    day = timedelta(days=1)
    recent = col(ReplayRow.created_at).between(now - day, now + day)
    used = session.exec(select(func.count()).where(col(ReplayRow.automatic), recent)).one()
    replayed = exists().where(col(ReplayRow.case_id) == CaseRow.id, col(ReplayRow.agent) == agent)
    query = select(CaseRow).filter_by(kind="failing", retired_at=None)
    query = query.where(col(CaseRow.source).in_(sources), ~replayed)
    return session.exec(query.order_by(col(CaseRow.id).desc()).limit(max(0, per_day - used))).all()


def page_of_replays(
    session: Session, paging: Paging, view: type[T], case_id: int | None = None
) -> Page[T]:
    query = _without_results().filter_by(case_id=case_id) if case_id else _without_results()
    return newest_first(session, query, ReplayRow.id, paging, view)


def latest_replays(
    session: Session, case_ids: Sequence[int], check: str | None = None
) -> Sequence[ReplayRow]:
    """Each case's latest replay against each agent, oldest first. A branch is another question.

    With `check`, so is a replay that is about another check.
    """
    is_apt = func.coalesce(ReplayRow.check, check) == check if check else true()
    latest = (
        select(func.max(ReplayRow.id))
        .where(col(ReplayRow.case_id).in_(case_ids), col(ReplayRow.from_turn).is_(None))
        .where(is_apt, _IS_WHOLE)
        .group_by(col(ReplayRow.case_id), col(ReplayRow.agent))
    )
    return session.exec(
        _without_results().where(col(ReplayRow.id).in_(latest)).order_by("id")
    ).all()


def _without_results() -> SelectOfScalar[ReplayRow]:
    return select(ReplayRow).options(defer(ReplayRow.result))  # type: ignore[arg-type]
