"""Finds conversations by any mix of filters, in a time that doesn't grow with the store.

Most filters have an index in order of time. The sparsest one is walked and the others are looked
up. Two common filters may seldom meet, so one request walks a bounded stretch and then says how
far it got.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Self

from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, Select, func, literal, select, tuple_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col

from tracetwin.store.evidence import within
from tracetwin.store.packing import unpack
from tracetwin.store.rows import Limit
from tracetwin.store.tables.conversations import ConversationRow, ToolUseRow, VerdictRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.support.request_fields import Id, RequestText, Time
from tracetwin_evaluators.verdict import Outcome, Report

STRETCH = 1000
STRETCH_OF_REPORTS = 250
UNKNOWN_LANGUAGE = "unknown"
_MOST_CHOICES = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DAWN = datetime.min.replace(tzinfo=UTC)

SortKey = tuple[datetime, int]


class Filters(Limit):
    source: RequestText | None = None
    """Defaults to the first in the config."""
    check: RequestText | None = None
    outcome: Outcome | None = None
    """Of `check`, where it defaults to `fail`; otherwise of the whole suite."""
    signature: RequestText | None = None
    """One failure group of `check`."""
    incident: Id | None = None
    """Only the conversations from this incident's start to its end."""
    incomplete: bool = False
    """Only those whose traces have gaps."""
    release: RequestText | None = None
    tool: RequestText | None = None
    language: str | None = Field(default=None, pattern=f"(?i)^([a-z]{{2}}|{UNKNOWN_LANGUAGE})$")
    """An ISO 639-1 code, or `unknown`."""
    name: RequestText | None = None
    """The session, thread or trace id that the vendor knows it by."""
    since: Time | None = None
    """Ended at or after. UTC unless it says otherwise."""
    until: Time | None = None
    before: str | None = Field(default=None, pattern=r"^(-[0-9]{1,16}|[0-9]{1,17})_[0-9]{1,18}$")
    """The `next` of the previous page."""

    @model_validator(mode="after")
    def _a_group_belongs_to_a_check(self) -> Self:
        if self.signature and (not self.check or self.outcome not in (None, "fail")):
            raise ValueError("signature needs a check, and finds only its failures")
        return self


@dataclass(frozen=True)
class Matches:
    ids: list[int]
    next: str | None = None
    searched_to: datetime | None = None


@dataclass(frozen=True)
class _Index:
    ended_at: Any
    id: Any
    conditions: list[ColumnElement[bool]]

    @classmethod
    def of(cls, table: Any, **equal: object) -> Self:
        rows: Any = aliased(table)
        id = rows.id if table is ConversationRow else rows.conversation_id
        return cls(rows.ended_at, id, [getattr(rows, key) == value for key, value in equal.items()])

    def between(self, oldest: SortKey | None, before: SortKey | None) -> Select[Any, Any]:
        query = select(self.ended_at, self.id).where(*self.conditions)
        position = tuple_(self.ended_at, self.id)
        if oldest:
            query = query.where(position >= oldest)
        if before:
            query = query.where(position < before)
        return query.order_by(self.ended_at.desc(), self.id.desc())

    def holds(self, id: Any) -> ColumnElement[bool]:
        # PostgreSQL may turn EXISTS into a join that reads a whole table; this stays a look-up.
        match = select(literal(1)).where(self.id == id, *self.conditions).limit(1)
        return match.scalar_subquery().is_not(None)


def search(
    session: Session, source: str, filters: Filters, incident: IncidentRow | None = None
) -> Matches:
    """`incident` is the one that the filters name."""
    indexes = _indexes(source, filters)
    reads_reports = filters.outcome is not None and not _outcome_is_indexed(filters)
    oldest = (filters.since, 0) if filters.since else None
    ends = [(filters.until, 0)] if filters.until else []
    unindexed = [_Index.of(ConversationRow, complete=False)] if filters.incomplete else []
    if incident:
        ended_at = col(ConversationRow.ended_at)
        times = select(func.min(ended_at), func.max(ended_at)).where(*within(incident))
        earliest, latest = session.connection().execute(times).one()
        if earliest is None:
            return Matches([])
        oldest = max(oldest or (_DAWN, 0), (earliest, 0))
        ends.append((latest + _MICROSECOND, 0))
        unindexed.append(_Index(ended_at, ConversationRow.id, within(incident)))
    before = min([*ends, _decode(filters.before)] if filters.before else ends, default=None)

    walked, horizon = indexes[0], None
    if len(indexes) > 1 or unindexed or reads_reports:
        # Skips the time in which one filter alone has nothing, as after a release was replaced.
        for index in indexes:
            if (newest := _nth(session, index.between(oldest, before), 1)) is None:
                return Matches([])
            before = (newest[0], newest[1] + 1)
        stretch = STRETCH_OF_REPORTS if reads_reports else STRETCH
        reaches = [(_nth(session, i.between(oldest, before), stretch), i) for i in indexes]
        horizon, walked = min(reaches, key=lambda reach: reach[0] or (_DAWN, 0))

    others = [index.holds(walked.id) for index in indexes + unindexed if index is not walked]
    query = walked.between(horizon or oldest, before).where(*others)
    if reads_reports:
        found = _with_outcome(session, query, walked.id, filters)
    else:
        rows = session.connection().execute(query.limit(filters.limit + 1))
        found = [(ended_at, id) for ended_at, id in rows]
    ids = [id for _, id in found[: filters.limit]]
    if len(found) > len(ids):
        return Matches(ids, _encode(*found[len(ids) - 1]))
    return Matches(ids, _encode(*horizon), horizon[0]) if horizon else Matches(ids)


def distinct_values(session: Session, table: Any, name: str, source: str) -> list[str]:
    """A source's releases, languages or tools, by hopping along their index, value by value."""
    column = getattr(table, name)
    least = select(func.min(column).label("value")).where(table.source == source)
    found = least.cte(recursive=True)
    following = least.where(column > found.c.value).correlate(found).scalar_subquery()
    found = found.union_all(select(following).where(found.c.value.is_not(None)))
    query = select(found.c.value).where(found.c.value.is_not(None)).limit(_MOST_CHOICES)
    return list(session.scalars(query))


def _outcome_is_indexed(filters: Filters) -> bool:
    """A check's passes and skips are too many to index: they are only in the reports."""
    return filters.outcome in ((None, "fail", "error") if filters.check else ("fail", "pass"))


def _with_outcome(
    session: Session, candidates: Select[Any, Any], id_column: Any, filters: Filters
) -> list[SortKey]:
    report = select(col(ConversationRow.report)).where(ConversationRow.id == id_column)
    with session.connection().execute(candidates.add_columns(report.scalar_subquery())) as rows:
        matching = (
            (ended_at, id)
            for ended_at, id, packed in rows
            if any(
                verdict.outcome == filters.outcome and filters.check in (None, verdict.check)
                for verdict in unpack(packed, Report).verdicts
            )
        )
        return list(islice(matching, filters.limit + 1))


def _indexes(source: str, filters: Filters) -> list[_Index]:
    wanted: list[tuple[Any, dict[str, object]]] = []
    if _outcome_is_indexed(filters) and filters.check:
        verdict: dict[str, object] = {"check": filters.check, "outcome": filters.outcome or "fail"}
        if filters.signature:
            verdict["signature"] = filters.signature
        wanted.append((VerdictRow, verdict))
    elif _outcome_is_indexed(filters):
        wanted.append((ConversationRow, {"failed": filters.outcome == "fail"}))
    if filters.release:
        wanted.append((ConversationRow, {"release": filters.release}))
    if filters.language:
        code = filters.language.lower().removeprefix(UNKNOWN_LANGUAGE)
        wanted.append((ConversationRow, {"language": code}))
    if filters.name:
        wanted.append((ConversationRow, {"name": filters.name.strip()}))
    if filters.tool:
        wanted.append((ToolUseRow, {"tool": filters.tool}))
    everything: list[tuple[Any, dict[str, object]]] = [(ConversationRow, {})]
    return [_Index.of(table, source=source, **equal) for table, equal in wanted or everything]


def _nth(session: Session, query: Select[Any, Any], n: int) -> SortKey | None:
    row = session.connection().execute(query.offset(n - 1).limit(1)).first()
    return (row[0], row[1]) if row else None


def _encode(ended_at: datetime, id: int) -> str:
    return f"{(ended_at - _EPOCH) // _MICROSECOND}_{id}"


def _decode(cursor: str) -> SortKey:
    microseconds, id = map(int, cursor.split("_"))
    return _EPOCH + microseconds * _MICROSECOND, id
