"""The list of critical failures: each stays on it until a person marks it as handled."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal

from sqlmodel import Session, col, delete, exists, func, select, update

from tracetwin.alerts.critical_failures import CriticalFailure, FailureBatch
from tracetwin.store.conversations import Judged
from tracetwin.store.database import insert_new
from tracetwin.store.rows import NotStoredError, Page, Paging, as_struct, newest_first
from tracetwin.store.tables.alerts import CriticalFailureRow as Row
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin.support.request_fields import RequestText

_NAMED_IN_A_BATCH = 10
_IS_WRONG = exists().where(
    col(ReviewRow.conversation_id) == Row.conversation_id,
    col(ReviewRow.check) == Row.check,
    col(ReviewRow.version) == Row.version,
    ~col(ReviewRow.correct),
)
_IS_UNHANDLED = col(Row.handled_at).is_(None) & ~_IS_WRONG
_IS_OWED = _IS_UNHANDLED & col(Row.owed_since).is_not(None)

UNHANDLED_CONVERSATIONS = select(Row.conversation_id).where(_IS_UNHANDLED)


class FailureFilters(Paging):
    source: RequestText | None = None
    show: Literal["unhandled", "all"] = "unhandled"


def add(session: Session, one: Judged, checks: Collection[str], now: datetime | None) -> None:
    """List its new failures of these checks. With no time they are history, and not announced."""
    known = {verdict.check for verdict in one.former.report.failures} if one.former else ()
    shared = {"conversation_id": one.id, "source": one.source, "ended_at": one.ended_at}
    rows = [
        shared | {"check": verdict.check, "version": verdict.version, "owed_since": now}
        for verdict in one.report.failures
        if verdict.check in checks and verdict.check not in known
    ]
    insert_new(session, Row, rows)


def revise(session: Session, changed: Sequence[Judged]) -> None:
    """Drop the failures that these conversations no longer have.

    A check that broke, or was taken out of the suite, has cleared nobody.
    """
    verdicts = {
        (one.id, verdict.check): verdict
        for one in changed
        if one.former
        for verdict in one.report.verdicts
    }
    if not verdicts:
        return
    query = select(Row).where(col(Row.conversation_id).in_({id for id, _ in verdicts}))
    for row in session.exec(query).all():
        verdict = verdicts.get((row.conversation_id, row.check))
        if verdict and verdict.outcome == "fail":
            row.version = verdict.version
        elif verdict and verdict.outcome != "error":
            session.exec(delete(Row).filter_by(id=row.id))


def listed(session: Session, filters: FailureFilters) -> Page[CriticalFailure]:
    """The newest first. Those marked as wrong are no failures."""
    query = select(Row).where(_IS_UNHANDLED if filters.show == "unhandled" else ~_IS_WRONG)
    if filters.source:
        query = query.where(Row.source == filters.source)
    return newest_first(session, query, Row.id, filters, CriticalFailure)


def count_unhandled(session: Session) -> dict[tuple[str, str], int]:
    """By source and check."""
    query = select(Row.source, Row.check, func.count()).where(_IS_UNHANDLED)
    rows = session.exec(query.group_by(Row.source, Row.check))
    return {(source, check): count for source, check, count in rows}


def mark_handled(
    session: Session, id: int, with_earlier: bool, user: str, now: datetime
) -> list[CriticalFailure]:
    """Returns those that were not handled before. The earlier ones are of its source and check."""
    if (last := session.get(Row, id)) is None:
        raise NotStoredError("critical failure", id)
    query = select(Row).filter_by(source=last.source, check=last.check, handled_at=None)
    query = query.where(col(Row.id) <= id if with_earlier else col(Row.id) == id)
    rows = session.exec(query.order_by(col(Row.id)).with_for_update()).all()
    for row in rows:
        row.handled_at, row.handled_by = now, user
    return [as_struct(row, CriticalFailure) for row in rows]


def owing_sources(session: Session) -> set[str]:
    return set(session.exec(select(Row.source).where(_IS_OWED).distinct()))


def owed(session: Session, source: str) -> dict[str, datetime]:
    """The checks with failures yet to be announced, and since when."""
    query = select(Row.check, func.min(Row.owed_since)).where(Row.source == source, _IS_OWED)
    return {check: at for check, at in session.exec(query.group_by(Row.check)) if at}


def take_batch(
    session: Session, source: str, checks: Collection[str], now: datetime
) -> FailureBatch:
    """Mark what is owed about these checks as announced, and return it."""
    is_taken = col(Row.source) == source, col(Row.check).in_(checks), _IS_OWED
    by_check = select(Row.check, func.count()).where(*is_taken).group_by(Row.check)
    counts = dict(session.exec(by_check.order_by(Row.check)).all())
    query = select(Row).where(*is_taken).order_by(col(Row.id)).limit(_NAMED_IN_A_BATCH)
    first = [as_struct(row, CriticalFailure) for row in session.exec(query)]
    for failure in first:
        failure.announced_at = now
    session.exec(update(Row).where(*is_taken).values(owed_since=None, announced_at=now))
    unhandled = select(func.count()).where(Row.source == source, _IS_UNHANDLED)
    return FailureBatch(source, counts, first, session.exec(unhandled).one())


def batch_times(session: Session, source: str, since: datetime, now: datetime) -> list[datetime]:
    query = select(Row.announced_at).where(Row.source == source)
    times = session.exec(query.where(col(Row.announced_at).between(since, now)).distinct())
    return [at for at in times if at]


def unhandled_batches(session: Session, source: str) -> set[datetime | None]:
    """When those batches were announced of which a failure is still to be handled."""
    query = select(Row.announced_at).where(Row.source == source, _IS_UNHANDLED)
    return set(session.exec(query.distinct()))
