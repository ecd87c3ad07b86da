"""The source and the conversation that an audit entry is about."""

import re
from functools import cache
from typing import Any

import sqlalchemy as sa
from alembic import op

from tracetwin.store.columns import BIG_INT

revision = "0011"
down_revision = "0010"

_SUBJECTS = {
    "conversation": "SELECT source, id FROM conversation WHERE id = :id",
    "case": "SELECT source, conversation_id FROM replay_case WHERE id = :id",
    "incident": "SELECT source, NULL FROM incident WHERE id = :id",
}


def upgrade() -> None:
    op.add_column("audit", sa.Column("source", sa.String()))
    op.add_column("audit", sa.Column("conversation_id", BIG_INT))
    connection = op.get_bind()

    @cache
    def subject(kind: str, id: int) -> dict[str, Any]:
        deleted = (None, id if kind == "conversation" else None)
        source, call = connection.execute(sa.text(_SUBJECTS[kind]), {"id": id}).first() or deleted
        return {"source": source, "call": call}

    rows = [
        {"id": id, **subject(named[1], int(named[2]))}
        for id, target in connection.execute(sa.text("SELECT id, target FROM audit")).all()
        if (named := re.match(r"(conversation|case|incident) (\d+)", target))
    ]
    if rows:
        update = "UPDATE audit SET source = :source, conversation_id = :call WHERE id = :id"
        connection.execute(sa.text(update), rows)
    op.create_index("ix_audit_user", "audit", ["user"])
    op.create_index("ix_audit_conversation_id", "audit", ["conversation_id"])
