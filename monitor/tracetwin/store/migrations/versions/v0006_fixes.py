"""The fixes that a model proposed."""

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "fix",
        sa.Column("incident_id", BIG_INT, nullable=False),
        sa.Column("signature", sa.String(), nullable=False),
        sa.Column("conversation_id", BIG_INT, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversation.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["incident_id"], ["incident.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("incident_id", "signature"),
    )
    op.create_index("ix_fix_conversation_id", "fix", ["conversation_id"])
