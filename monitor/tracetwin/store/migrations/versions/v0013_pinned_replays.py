"""A replay may start from a step of the recording, or look for the step that decides."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("replay", sa.Column("from_step", sa.Integer(), nullable=True))
    op.add_column(
        "replay", sa.Column("locate", sa.Boolean(), nullable=False, server_default=sa.false())
    )
