"""Sources, conversations and verdicts."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "draft",
        sa.Column("id", BIG_INT, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ingested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_hash", sa.String(), nullable=True),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("source", "name"),
    )
    op.create_index("ix_draft_ingested_at", "draft", ["ingested_at"])
    op.create_index(
        "ix_draft_open",
        "draft",
        ["source", "ended_at", "id"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("ix_draft_user_hash", "draft", ["user_hash"])
    op.create_table(
        "reject",
        sa.Column("id", BIG_INT, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_reject_source", "reject", ["source"])
    op.create_table(
        "replica",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "request_budget",
        sa.Column("account", sa.String(), nullable=False),
        sa.Column("next_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("account"),
    )
    op.create_table(
        "secret",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "setup",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "source",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("cursor", sa.String(), nullable=True),
        sa.Column("origin", sa.String(), nullable=True),
        sa.Column("watermark", sa.DateTime(timezone=True), nullable=True),
        sa.Column("progress", sa.Float(), nullable=True),
        sa.Column("last_success_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_data_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("failing_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("spans_read", BIG_INT, nullable=False),
        sa.Column("rejected", BIG_INT, nullable=False),
        sa.Column("settled", BIG_INT, nullable=False),
        sa.Column("owner", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "tally",
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("hours", sa.Integer(), nullable=False),
        sa.Column("hour", sa.DateTime(timezone=True), nullable=False),
        sa.Column("check", sa.String(), nullable=False),
        sa.Column("release", sa.String(), nullable=False),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("skipped", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("source", "hours", "hour", "check", "release"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tombstone",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("through", sa.DateTime(timezone=True), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("digest"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tombstone_expires_at", "tombstone", ["expires_at"])
    op.create_table(
        "conversation",
        sa.Column("id", BIG_INT, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sequence", BIG_INT, nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ingested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("release", sa.String(), nullable=True),
        sa.Column("model", sa.String(), nullable=True),
        sa.Column("setup_digest", sa.String(), nullable=False),
        sa.Column("user_hash", sa.String(), nullable=True),
        sa.Column("user_turns", sa.Integer(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("report", sa.LargeBinary(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["setup_digest"],
            ["setup.digest"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("source", "name"),
        sa.UniqueConstraint("source", "sequence"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_conversation_failed", "conversation", ["source", "failed", "ended_at", "id"]
    )
    op.create_index("ix_conversation_ingested_at", "conversation", ["ingested_at"])
    op.create_index(
        "ix_conversation_release", "conversation", ["source", "release", "ended_at", "id"]
    )
    op.create_index("ix_conversation_setup_digest", "conversation", ["setup_digest"])
    op.create_index("ix_conversation_time", "conversation", ["source", "ended_at", "id"])
    op.create_index("ix_conversation_user_hash", "conversation", ["user_hash"])
    op.create_table(
        "draft_body",
        sa.Column("draft_id", BIG_INT, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["draft.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("draft_id"),
    )
    op.create_table(
        "trace",
        sa.Column("key", BIG_INT, autoincrement=False, nullable=False),
        sa.Column("draft_id", BIG_INT, nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["draft.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_trace_draft_id", "trace", ["draft_id"])
    op.create_table(
        "tool_use",
        sa.Column("conversation_id", BIG_INT, nullable=False),
        sa.Column("tool", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversation.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("conversation_id", "tool"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_tool_use_list", "tool_use", ["source", "tool", "ended_at", "conversation_id"]
    )
    op.create_table(
        "verdict",
        sa.Column("conversation_id", BIG_INT, nullable=False),
        sa.Column("check", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("signature", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversation.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("conversation_id", "check"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_verdict_group",
        "verdict",
        ["source", "check", "signature", "ended_at", "conversation_id"],
        sqlite_where=sa.text("outcome = 'fail'"),
        postgresql_where=sa.text("outcome = 'fail'"),
    )
    op.create_index(
        "ix_verdict_list", "verdict", ["source", "check", "outcome", "ended_at", "conversation_id"]
    )
