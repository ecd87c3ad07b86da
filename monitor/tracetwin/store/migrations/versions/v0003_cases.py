"""Cases."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "replay_case",
        sa.Column("id", BIG_INT, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("conversation_id", BIG_INT, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("check", sa.String(), nullable=False),
        sa.Column("signature", sa.String(), nullable=False),
        sa.Column("release", sa.String(), nullable=True),
        sa.Column("route", sa.String(), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("retired_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("retired_reason", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversation.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("conversation_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_replay_case_group", "replay_case", ["source", "check", "signature"])
    op.create_index("ix_replay_case_list", "replay_case", ["source", "id"])
