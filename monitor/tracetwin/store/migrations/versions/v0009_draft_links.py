"""Where drafts with no session can be joined."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "draft_link",
        sa.Column("id", BIG_INT, primary_key=True),
        sa.Column("draft_id", BIG_INT, nullable=False),
        sa.Column("digest", BIG_INT, nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["draft_id"], ["draft.id"], ondelete="CASCADE"),
    )
    op.create_index("ix_draft_link_draft_id", "draft_link", ["draft_id"])
    op.create_index("ix_draft_link_digest", "draft_link", ["digest", "at"])
