"""DBOS counts a replay's starts, and the row names its workflow."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.drop_column("replay", "starts")
    op.add_column("replay", sa.Column("workflow_id", sa.String(), nullable=True))
