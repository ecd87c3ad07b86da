"""The record of who saw a transcript, took a copy, erased one, or changed what pages."""

import logging
import os
from datetime import datetime

from msgspec import Struct
from sqlmodel import Session, col, delete, select

from tracetwin.store.rows import Page, Paging, newest_first
from tracetwin.store.subjects import TABLES, Subject, subject_of
from tracetwin.store.tables.reviews import AuditRow
from tracetwin.support.request_fields import Id, RequestText

log = logging.getLogger(__name__)


class AuditEntry(Struct):
    at: datetime
    user: str
    action: str
    target: str
    source: str | None
    conversation_id: int | None


class AuditFilters(Paging):
    user: RequestText | None = None
    conversation: Id | None = None
    """The number of a conversation: what was done with it, its case and its replays."""


def command_user() -> str:
    """Who the log says has run a command."""
    return os.environ.get("USER") or "the command line"


def record(session: Session, user: str, action: str, target: str, now: datetime) -> None:
    """Stores and logs one act. `target` starts like "case 12" or "source claims", and holds no
    text or id from a trace."""
    kind, _, name = target.partition(",")[0].partition(" ")
    if kind in TABLES and name.isdecimal():
        subject = subject_of(session, kind, int(name))
    else:
        subject = Subject(name if kind == "source" else None)
    session.add(AuditRow(at=now, user=user, action=action, target=target, **subject._asdict()))
    log.info("audit", extra={"user": user, "action": action, "target": target})


def entries(session: Session, filters: AuditFilters) -> Page[AuditEntry]:
    query = select(AuditRow)
    if filters.user:
        query = query.where(AuditRow.user == filters.user.strip())
    if filters.conversation is not None:
        query = query.where(AuditRow.conversation_id == filters.conversation)
    return newest_first(session, query, AuditRow.id, filters, AuditEntry)


def prune(session: Session, before: datetime) -> None:
    session.exec(delete(AuditRow).where(col(AuditRow.at) < before))
