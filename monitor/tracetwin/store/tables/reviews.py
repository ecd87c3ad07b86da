from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT, owned_by


class ReviewRow(SQLModel, table=True):
    """A person's word on whether a failing verdict is right. The latest replaces the last."""

    __tablename__ = "review"
    __table_args__ = (Index("ix_review_precision", "source", "check", "version", "correct"),)

    conversation_id: int = owned_by("conversation", primary_key=True)
    check: str = Field(primary_key=True)
    source: str
    version: str
    """Of the check that gave the verdict: an edited check earns its precision anew."""
    correct: bool
    note: str
    reviewer: str
    at: datetime


class AuditRow(SQLModel, table=True):
    """Who saw or changed what. It names things by id and outlives them."""

    __tablename__ = "audit"

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    at: datetime = Field(index=True)
    user: str = Field(index=True)
    action: str
    target: str
    source: str | None = None
    conversation_id: int | None = Field(default=None, index=True, sa_type=BIG_INT)
