"""The record of who saw a transcript, took a copy, or changed what pages."""

import logging
from datetime import datetime

from msgspec import Struct
from sqlmodel import Session, col, delete, select

from tracetwin.store.rows import Page, Paging, newest_first
from tracetwin.store.tables.reviews import AuditRow

log = logging.getLogger(__name__)


class AuditEntry(Struct):
    at: datetime
    user: str
    action: str
    target: str


def record(session: Session, user: str, action: str, target: str, now: datetime) -> None:
    """Stores and logs one act. `target` is an id such as "conversation 12", never text."""
    session.add(AuditRow(at=now, user=user, action=action, target=target))
    log.info("audit", extra={"user": user, "action": action, "target": target})


def entries(session: Session, paging: Paging) -> Page[AuditEntry]:
    return newest_first(session, select(AuditRow), AuditRow.id, paging, AuditEntry)


def prune(session: Session, before: datetime) -> None:
    session.exec(delete(AuditRow).where(col(AuditRow.at) < before))
