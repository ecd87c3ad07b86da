from datetime import datetime

from msgspec import Struct
from sqlmodel import select

from tracetwin.store.tables.reviews import AuditRow
from tracetwin.web.queries.paging import Page, Paging, newest_first
from tracetwin.web.visit import Visit


class AuditEntry(Struct):
    at: datetime
    user: str
    action: str
    target: str


def list_audit_log(visit: Visit, paging: Paging) -> Page[AuditEntry]:
    with visit.read() as session:
        return newest_first(session, select(AuditRow), AuditRow.id, paging, _entry)


def _entry(row: AuditRow) -> AuditEntry:
    return AuditEntry(row.at, row.user, row.action, row.target)
