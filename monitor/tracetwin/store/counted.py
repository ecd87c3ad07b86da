"""Sets a figure beside the list that it links to. Figures outlive the conversations in them."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlmodel import Session, col, func, select

from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.store.evidence import within
from tracetwin.store.search import Filters
from tracetwin.store.tables.conversations import ConversationRow, TallyRow, VerdictRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.trends import ALL_CHECKS

_PAGING = {"source", "before", "limit"}
_TALLIED = {"check", "outcome", "release", "incomplete", "since", "until"}


class Counted(Struct):
    figure: int
    """What the pages' figures count."""
    stored: int
    """How many can be listed."""
    is_of_list: bool = True
    """False if both count all conversations of that time, since passes and skips have no index."""


def counted(
    session: Session, source: str, filters: Filters, incident: IncidentRow | None
) -> Counted | None:
    """None unless a figure stands for just these filters."""
    given = filters.model_dump(exclude_defaults=True, exclude=_PAGING).keys()
    if incident:
        is_plain = given <= {"incident", "check", "outcome", "release", "incomplete"}
        return _of_incident(session, incident, filters) if is_plain else None
    since, until = filters.since, filters.until
    if given <= _TALLIED and since and until and _is_round(since) and _is_round(until):
        return _of_tallies(session, source, filters, since, until)
    return None


def counted_for(session: Session, incident: IncidentRow) -> Counted | None:
    """The incident's own figure, if a list stands behind it."""
    filters = _filters_of(incident)
    return _of_incident(session, incident, filters) if filters else None


def _is_round(time: datetime) -> bool:
    return time.timestamp() % 3600 == 0


def _of_incident(session: Session, incident: IncidentRow, filters: Filters) -> Counted | None:
    own = _filters_of(incident)
    rates = {each.value: each.rate for each in incident.suspects if each.dimension == "release"}
    rate = rates.get(filters.release) if filters.release else incident.after
    if rate is None or own is None or _sought(own) != _sought(filters):
        return None
    return Counted(rate.hits, _stored(session, filters, within(incident)))


def _of_tallies(
    session: Session, source: str, filters: Filters, since: datetime, until: datetime
) -> Counted | None:
    tally, is_of_list = TallyRow, True
    column: Any
    if filters.incomplete:
        if filters.check or filters.outcome != "pass":
            return None
        column = tally.skipped
    elif _sought(filters)[1] == "fail":
        column = tally.failed
    elif filters.check and filters.outcome == "error":
        column = tally.errors
    else:
        column = tally.passed + tally.failed + tally.skipped
        is_of_list = filters.outcome is None
        filters = filters.model_copy(update={"check": None, "outcome": None})
    sums = select(func.sum(column)).where(
        tally.source == source,
        tally.hours == 1,
        tally.check == (filters.check or ALL_CHECKS),
        col(tally.hour) >= since,
        col(tally.hour) < until,
    )
    if filters.release:
        sums = sums.where(tally.release == filters.release)
    table = VerdictRow if filters.check else ConversationRow
    times = col(table.ended_at)
    period = [table.source == source, times >= since, times < until]
    return Counted(
        int(session.exec(sums).one() or 0), _stored(session, filters, period), is_of_list
    )


def _stored(session: Session, filters: Filters, conditions: list[Any]) -> int:
    query = select(func.count()).select_from(ConversationRow).where(*conditions)
    if filters.check:
        query = query.join(VerdictRow, col(VerdictRow.conversation_id) == ConversationRow.id).where(
            VerdictRow.check == filters.check, VerdictRow.outcome == (filters.outcome or "fail")
        )
    elif filters.outcome:
        query = query.where(ConversationRow.failed == (filters.outcome == "fail"))
    if filters.release:
        query = query.where(ConversationRow.release == filters.release)
    if filters.incomplete:
        query = query.where(col(ConversationRow.complete).is_(False))
    return session.exec(query).one()


def _filters_of(incident: IncidentRow) -> Filters | None:
    if incident.kind in FAILURE_KINDS:
        return Filters(check=incident.check)
    if incident.kind == "check_broken":
        return Filters(check=incident.check, outcome="error")
    return Filters(incomplete=True) if incident.kind == "incomplete" else None


def _sought(filters: Filters) -> tuple[str | None, str | None, bool]:
    return filters.check, filters.outcome or ("fail" if filters.check else None), filters.incomplete
