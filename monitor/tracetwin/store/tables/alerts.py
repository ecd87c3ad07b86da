from datetime import datetime

from sqlalchemy import JSON, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT, owned_by, partial_index


class AlertRow(SQLModel, table=True):
    """An alert that one pager holds open. It is deleted as its resolution is queued."""

    __tablename__ = "alert"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    channel: str
    source: str
    severity: str
    incident_ids: list[int] = Field(sa_type=JSON)
    """The first gives it its number. With none, it is the batch of failures of `opened_at`."""
    opened_at: datetime
    repeated_at: datetime
    latest: bytes | None = None
    """The payload that was last queued."""


class CriticalFailureRow(SQLModel, table=True):
    """One conversation's failure of one critical check, which a person has to look at."""

    __tablename__ = "critical_failure"
    __table_args__ = (
        UniqueConstraint("conversation_id", "check"),
        partial_index("ix_critical_failure_unhandled", "source owed_since", "handled_at IS NULL"),
        Index("ix_critical_failure_announced", "source", "announced_at"),
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    conversation_id: int = owned_by("conversation")
    source: str
    check: str
    version: str
    """Of the check, since a review holds for one version only."""
    ended_at: datetime
    owed_since: datetime | None = None
    """None once it has been announced, and for history."""
    announced_at: datetime | None = None
    handled_at: datetime | None = None
    handled_by: str | None = None
