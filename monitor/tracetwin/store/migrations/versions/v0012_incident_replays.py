"""A replay may be about one check, and part of an incident's proof. A replayed case is kept."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("replay", sa.Column("check", sa.String(), nullable=True))
    big_int = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.add_column("replay", sa.Column("incident_id", big_int, nullable=True))
    op.create_index("ix_replay_incident_id", "replay", ["incident_id"])
    op.execute(
        "UPDATE replay_case SET pinned = true WHERE retired_at IS NULL"
        " AND id IN (SELECT case_id FROM replay WHERE NOT automatic)"
    )
