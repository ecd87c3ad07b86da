"""The alerts that pagers hold open, and the list of critical failures. Both start empty."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "alert",
        sa.Column("id", BIG_INT, primary_key=True),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("severity", sa.String(), nullable=False),
        sa.Column("incident_ids", sa.JSON(), nullable=False),
        sa.Column("opened_at", time, nullable=False),
        sa.Column("repeated_at", time, nullable=False),
        sa.Column("latest", sa.LargeBinary()),
        sqlite_autoincrement=True,
    )
    conversation = sa.ForeignKey("conversation.id", ondelete="CASCADE")
    op.create_table(
        "critical_failure",
        sa.Column("id", BIG_INT, primary_key=True),
        sa.Column("conversation_id", BIG_INT, conversation, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("check", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("ended_at", time, nullable=False),
        sa.Column("owed_since", time),
        sa.Column("announced_at", time),
        sa.Column("handled_at", time),
        sa.Column("handled_by", sa.String()),
        sa.UniqueConstraint("conversation_id", "check"),
        sqlite_autoincrement=True,
    )
    unhandled = sa.text("handled_at IS NULL")
    op.create_index(
        "ix_critical_failure_unhandled",
        "critical_failure",
        ["source", "owed_since"],
        sqlite_where=unhandled,
        postgresql_where=unhandled,
    )
    op.create_index("ix_critical_failure_announced", "critical_failure", ["source", "announced_at"])
