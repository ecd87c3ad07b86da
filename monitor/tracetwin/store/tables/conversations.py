from datetime import datetime

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from tracetwin.store.columns import BIG_INT, owned_by, partial_index

TALLY_HOURS = (1, 6)


class DraftRow(SQLModel, table=True):
    """What has been read of a conversation, kept so that a later span can reopen it."""

    __tablename__ = "draft"
    __table_args__ = (
        UniqueConstraint("source", "name"),
        partial_index("ix_draft_open", "source ended_at id", "due_at IS NOT NULL"),
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str
    name: str
    due_at: datetime | None = None
    """The watermark at which it settles. None once it has."""
    opened_at: datetime
    """Trace time of the first span since it last settled, from which its maximum age counts."""
    ended_at: datetime
    ingested_at: datetime = Field(index=True)
    user_hash: str | None = Field(default=None, index=True)
    whole: bool = False
    """It came from a file as a finished conversation, and only waits for its turn."""


class DraftBodyRow(SQLModel, table=True):
    """Deleted and written anew on each change: shrunk in place, it leaves pages half empty."""

    __tablename__ = "draft_body"

    draft_id: int = owned_by("draft", primary_key=True)
    body: bytes


class TraceRow(SQLModel, table=True):
    """The draft that a trace belongs to, for spans that don't name their session."""

    __tablename__ = "trace"
    __table_args__ = ({"sqlite_with_rowid": False},)

    key: int = Field(primary_key=True, sa_type=BIG_INT, sa_column_kwargs={"autoincrement": False})
    """A digest of the source and the trace id."""
    draft_id: int = owned_by("draft", index=True)


class DraftLinkRow(SQLModel, table=True):
    """A place at which a draft with no session can be joined to another."""

    __tablename__ = "draft_link"
    __table_args__ = (Index("ix_draft_link_digest", "digest", "at"),)

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    draft_id: int = Field(foreign_key="draft.id", ondelete="CASCADE", index=True, sa_type=BIG_INT)
    digest: int = Field(sa_type=BIG_INT)
    rank: int
    at: datetime


class SetupRow(SQLModel, table=True):
    """System prompts and tool schemas, stored once for all conversations that share them."""

    __tablename__ = "setup"

    digest: str = Field(primary_key=True)
    body: bytes


class ConversationRow(SQLModel, table=True):
    """A settled conversation. Links use `id`, which is never reused."""

    __tablename__ = "conversation"
    __table_args__ = (
        UniqueConstraint("source", "name"),
        UniqueConstraint("source", "sequence"),
        Index("ix_conversation_time", "source", "ended_at", "id"),
        Index("ix_conversation_release", "source", "release", "ended_at", "id"),
        Index("ix_conversation_language", "source", "language", "ended_at", "id"),
        Index("ix_conversation_failed", "source", "failed", "ended_at", "id"),
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str
    name: str
    """`Conversation.id`."""
    sequence: int = Field(sa_type=BIG_INT)
    """The order in which the source's conversations settled.

    One that goes on and ends with other outcomes takes the next number.
    """
    ended_at: datetime
    """Trace time, or the time of ingestion where the trace has none."""
    ingested_at: datetime = Field(index=True)
    release: str | None = None
    model: str | None = None
    setup_digest: str = Field(foreign_key="setup.digest", index=True)
    user_hash: str | None = Field(default=None, index=True)
    user_turns: int
    complete: bool
    failed: bool
    report: bytes
    body: bytes
    language: str | None = None
    """An ISO 639-1 code, empty if it is unknown, and None until it has been read."""


class VerdictRow(SQLModel, table=True):
    """Finds the conversations on which a check failed or broke.

    Passes and skips are only in `ConversationRow.report`: indexed, they would outweigh it all.
    """

    __tablename__ = "verdict"
    __table_args__ = (
        Index("ix_verdict_list", "source", "check", "outcome", "ended_at", "conversation_id"),
        partial_index(
            "ix_verdict_group",
            "source check signature ended_at conversation_id",
            "outcome = 'fail'",
        ),
        {"sqlite_with_rowid": False},
    )

    conversation_id: int = owned_by("conversation", primary_key=True)
    check: str = Field(primary_key=True)
    source: str
    ended_at: datetime
    outcome: str
    signature: str


class ToolUseRow(SQLModel, table=True):
    """Which conversations called a tool."""

    __tablename__ = "tool_use"
    __table_args__ = (
        Index("ix_tool_use_list", "source", "tool", "ended_at", "conversation_id"),
        {"sqlite_with_rowid": False},
    )

    conversation_id: int = owned_by("conversation", primary_key=True)
    tool: str = Field(primary_key=True)
    source: str
    ended_at: datetime


class TallyRow(SQLModel, table=True):
    """Verdicts by the hour, so that charts never scan conversations.

    The row whose `check` is empty counts whole conversations, with the incomplete as `skipped`.
    """

    __tablename__ = "tally"
    __table_args__ = ({"sqlite_with_rowid": False},)

    source: str = Field(primary_key=True)
    hours: int = Field(primary_key=True)
    """How long a stretch it counts, from `hour` on. Each verdict is in one row of each length."""
    hour: datetime = Field(primary_key=True)
    check: str = Field(primary_key=True)
    release: str = Field(primary_key=True)
    """Empty where the trace names none."""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    errors: int = 0


class TombstoneRow(SQLModel, table=True):
    """The keyed hash of a deleted user, conversation or trace, which a re-read must not restore."""

    __tablename__ = "tombstone"
    __table_args__ = ({"sqlite_with_rowid": False},)

    digest: str = Field(primary_key=True)
    through: datetime | None = None
    """What starts after this trace time is new, and is kept. None refuses everything."""
    expires_at: datetime | None = Field(default=None, index=True)
