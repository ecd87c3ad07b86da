from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT, owned_by


class CaseRow(SQLModel, table=True):
    """Marks a conversation as a case. The case itself is derived from it when it is wanted."""

    __tablename__ = "replay_case"
    __table_args__ = (
        Index("ix_replay_case_list", "source", "id"),
        Index("ix_replay_case_group", "source", "check", "signature"),
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str
    conversation_id: int = owned_by("conversation", unique=True)
    kind: str
    """`failing` or `guard`."""
    check: str
    """With `signature`, the failure group that it stands for. Both are empty for a guard."""
    signature: str
    release: str | None = None
    route: str
    """A digest of the tools that were called, which tells unlike conversations apart."""
    ended_at: datetime
    created_at: datetime
    pinned: bool = False
    """A person asked for it, so no cap counts it and nothing takes its place."""
    retired_at: datetime | None = None
    retired_reason: str | None = None
