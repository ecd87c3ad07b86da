"""How much of each source's latest input was set aside."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for name in ("recent_input", "recent_rejected"):
        op.add_column("source", sa.Column(name, sa.Float(), nullable=False, server_default="0"))
    op.add_column("source", sa.Column("rejecting_since", sa.DateTime(timezone=True), nullable=True))
