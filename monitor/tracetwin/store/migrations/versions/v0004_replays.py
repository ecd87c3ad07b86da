"""Replays and the use of models."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "model_use",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("tokens", BIG_INT, nullable=False),
        sa.Column("dollars", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("day"),
    )
    op.create_table(
        "model_response",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("conversation_id", BIG_INT, nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversation.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index("ix_model_response_conversation_id", "model_response", ["conversation_id"])
    op.create_index("ix_model_response_created_at", "model_response", ["created_at"])
    op.create_table(
        "replay",
        sa.Column("id", BIG_INT, nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("case_id", BIG_INT, nullable=False),
        sa.Column("agent", sa.String(), nullable=True),
        sa.Column("from_turn", sa.Integer(), nullable=True),
        sa.Column("utterance", sa.String(), nullable=True),
        sa.Column("repeats", sa.Integer(), nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("turns", sa.Integer(), nullable=False),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("result", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["case_id"], ["replay_case.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_replay_by_case", "replay", ["case_id", "id"])
    op.create_index("ix_replay_created_at", "replay", ["created_at"])
    op.create_index("ix_replay_status", "replay", ["status"])
