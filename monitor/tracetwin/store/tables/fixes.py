from datetime import datetime

from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT


class FixRow(SQLModel, table=True):
    """The latest fix that a model was asked for, for one failure group of an incident."""

    __tablename__ = "fix"

    incident_id: int = Field(
        primary_key=True, foreign_key="incident.id", ondelete="CASCADE", sa_type=BIG_INT
    )
    signature: str = Field(primary_key=True)
    conversation_id: int = Field(
        foreign_key="conversation.id", ondelete="CASCADE", index=True, sa_type=BIG_INT
    )
    """The one that the model was shown."""
    started_at: datetime
    result: bytes | None = None
    """A packed `Fix`, or None while it is being tried."""
