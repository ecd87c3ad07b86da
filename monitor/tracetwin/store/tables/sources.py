from datetime import datetime

from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT


class SourceRow(SQLModel, table=True):
    """How far a source has been read, how that is going, and which replica does it."""

    __tablename__ = "source"

    name: str = Field(primary_key=True)
    cursor: str | None = None
    origin: str | None = None
    """A digest of the settings that the cursor is valid for."""
    watermark: datetime | None = None
    progress: float | None = None
    """The share of a running backfill that is done."""
    last_success_at: datetime | None = None
    last_data_at: datetime | None = None
    error: str | None = None
    failing_since: datetime | None = None
    spans_read: int = Field(default=0, sa_type=BIG_INT)
    rejected: int = Field(default=0, sa_type=BIG_INT)
    recent_input: float = 0
    """Lines or spans: all of the last poll that had any, and a few that stand for those before."""
    recent_rejected: float = 0
    rejecting_since: datetime | None = None
    """Since when most input has been set aside."""
    settled: int = Field(default=0, sa_type=BIG_INT)
    """The last `sequence` given out."""
    owner: str | None = None
    """The replica that reads it. Every write checks this, so that a former owner's is refused."""


class RejectRow(SQLModel, table=True):
    """The latest spans and lines that were set aside."""

    __tablename__ = "reject"

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str = Field(index=True)
    place: str
    reason: str
    at: datetime


class RequestBudgetRow(SQLModel, table=True):
    """When the next request to a vendor account may go, for all replicas."""

    __tablename__ = "request_budget"

    account: str = Field(primary_key=True)
    next_at: datetime
    changed_at: datetime


class ReplicaRow(SQLModel, table=True):
    """A daemon's heartbeat. Others take over the work of one that has gone quiet."""

    __tablename__ = "replica"

    name: str = Field(primary_key=True)
    alive_until: datetime


class SecretRow(SQLModel, table=True):
    """Random keys made on first use, so that all replicas derive the same tokens."""

    __tablename__ = "secret"

    name: str = Field(primary_key=True)
    value: bytes
