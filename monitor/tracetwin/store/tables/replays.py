from datetime import date, datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT, owned_by

OPEN = ("queued", "running")
AS_NEEDED = 0
"""In place of a number of repeats: as many as a proof takes."""


class ReplayRow(SQLModel, table=True):
    """One request to replay a case, and what came of it."""

    __tablename__ = "replay"
    __table_args__ = (Index("ix_replay_by_case", "case_id", "id"), {"sqlite_autoincrement": True})

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str
    case_id: int = owned_by("replay_case")
    agent: str | None = None
    """None only rechecks the recording."""
    from_turn: int | None = None
    utterance: str | None = None
    from_step: int | None = None
    """Where it starts from the recording, to sample one turn."""
    locate: bool = False
    """It samples steps, to find the one that decides."""
    check: str | None = None
    """The one check that its status is about. Otherwise it is about all."""
    incident_id: int | None = Field(default=None, index=True, sa_type=BIG_INT)
    """Those of an incident and an agent that were created together make one verdict."""
    repeats: int = 1
    automatic: bool = False
    status: str = Field(default="queued", index=True)
    """Its progress, as one of `OPEN`; then the result's `Status`, or `error` if it has none."""
    error: str | None = None
    turns: int = 0
    """The caller's turns so far, over all repeats."""
    workflow_id: str | None = None
    """The DBOS workflow that runs it, and all that make one verdict with it.

    A copy of the database has none, as it leaves DBOS behind.
    """
    created_at: datetime = Field(index=True)
    finished_at: datetime | None = None
    result: bytes | None = None
    """A packed `CaseResult`."""

    @property
    def is_pinned(self) -> bool:
        return self.locate or self.from_step is not None


class ModelUseRow(SQLModel, table=True):
    """What all replicas have spent on a UTC day, counting requests that are under way."""

    __tablename__ = "model_use"

    day: date = Field(primary_key=True)
    calls: int = 0
    tokens: int = Field(default=0, sa_type=BIG_INT)
    dollars: float = 0


class ModelResponseRow(SQLModel, table=True):
    """A model's answer to a pseudonymised request, kept so that a rerun repeats."""

    __tablename__ = "model_response"

    digest: str = Field(primary_key=True)
    conversation_id: int | None = owned_by("conversation", default=None, index=True)
    created_at: datetime = Field(index=True)
    body: bytes
