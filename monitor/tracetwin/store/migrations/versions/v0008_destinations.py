"""Whose each queue of alerts is."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "destination",
        sa.Column("channel", sa.String(), primary_key=True),
        sa.Column("address", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=True),
    )
    op.execute(
        "INSERT INTO destination (channel, role, position) SELECT DISTINCT channel, '', 0 "
        "FROM outbox WHERE channel LIKE 'slack%' OR channel LIKE 'webhook%'"
    )
