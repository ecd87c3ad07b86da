"""The fixes that a model was asked for, one for each failure group of an incident."""

from datetime import datetime, timedelta

from sqlmodel import Session, col, select, update

from tracetwin.diagnosis.explaining import Fix
from tracetwin.store.database import insert
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.incidents import FixRow

INTERRUPTED = Fix("", "unproven", "The attempt was interrupted.")
_RUNNING = Fix("", "running", "The model's fix is being written and replayed.")
_LONGEST_TRIAL = timedelta(minutes=30)
"""After this, a fix with no result is taken to have died with its replica."""


def load_fixes(session: Session, incident_id: int | None, now: datetime) -> dict[str, Fix]:
    """By signature."""
    fixes = {}
    for row in session.exec(select(FixRow).where(FixRow.incident_id == incident_id)):
        waiting = _RUNNING if abs(now - row.started_at) < _LONGEST_TRIAL else INTERRUPTED
        fixes[row.signature] = unpack(row.result, Fix) if row.result else waiting
    return fixes


def claim_fix(
    session: Session, incident_id: int | None, signature: str, example: int, now: datetime
) -> bool:
    """False if a replica is at it already."""
    key = {"incident_id": incident_id, "signature": signature}
    begun = {"conversation_id": example, "started_at": now, "result": None}
    is_recent = col(FixRow.started_at).between(now - _LONGEST_TRIAL, now + _LONGEST_TRIAL)
    is_over = col(FixRow.result).is_not(None) | ~is_recent
    statement = insert(session, FixRow).values(key | begun)
    claim = statement.on_conflict_do_update(index_elements=list(key), set_=begun, where=is_over)
    return session.exec(claim.returning(col(FixRow.signature))).first() is not None


def save_fix(session: Session, incident_id: int | None, signature: str, fix: Fix) -> None:
    row = update(FixRow).filter_by(incident_id=incident_id, signature=signature)
    session.exec(row.values(result=pack(fix)))
