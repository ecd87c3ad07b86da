"""The language of each conversation. The daemon fills it in for those that are stored already."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("conversation", sa.Column("language", sa.String(), nullable=True))
    columns = ["source", "language", "ended_at", "id"]
    op.create_index("ix_conversation_language", "conversation", columns)
