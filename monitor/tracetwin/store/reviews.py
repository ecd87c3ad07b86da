"""What reviewers made of verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct, structs
from sqlmodel import Session, col, func, select

from tracetwin.store.conversations import Judged
from tracetwin.store.database import upsert
from tracetwin.store.rows import as_struct
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin_evaluators.check import Check


class Review(Struct):
    conversation_id: int
    check: str
    correct: bool
    note: str
    reviewer: str
    at: datetime


class Precision(Struct):
    """Of the failing verdicts that were reviewed since the check last changed."""

    right: int = 0
    wrong: int = 0

    @property
    def reviewed(self) -> int:
        return self.right + self.wrong

    @property
    def share(self) -> float | None:
        return self.right / self.reviewed if self.reviewed else None


def reviews_of(session: Session, judged: Judged) -> dict[str, Review]:
    """Less those of verdicts that a later span or a recheck has since replaced."""
    current = {(v.check, v.version) for v in judged.report.verdicts if v.outcome == "fail"}
    rows = session.exec(select(ReviewRow).where(ReviewRow.conversation_id == judged.id))
    return {r.check: as_struct(r, Review) for r in rows if (r.check, r.version) in current}


def wrong_checks(session: Session, judged: Judged) -> set[str]:
    """Those whose verdict on it is marked as wrong."""
    if not any(verdict.outcome == "fail" for verdict in judged.report.verdicts):
        return set()
    return {check for check, review in reviews_of(session, judged).items() if not review.correct}


def save_review(session: Session, source: str, version: str, review: Review) -> None:
    """It replaces any earlier one of the same verdict."""
    said = structs.asdict(review) | {"source": source, "version": version}
    upsert(session, ReviewRow, ["conversation_id", "check"], [said])


def precisions(session: Session, source: str, checks: Sequence[Check]) -> dict[str, Precision]:
    versions = {check.name: check.version for check in checks}
    keys = (col(ReviewRow.check), col(ReviewRow.version), col(ReviewRow.correct))
    query = select(*keys, func.count()).where(ReviewRow.source == source).group_by(*keys)
    found = defaultdict[str, Precision](Precision)
    for check, version, correct, count in session.exec(query):
        if versions.get(check) == version:
            setattr(found[check], "right" if correct else "wrong", count)
    return found


def marked_wrong(session: Session, source: str, check: Check, limit: int) -> list[Review]:
    query = select(ReviewRow).filter_by(
        source=source, check=check.name, version=check.version, correct=False
    )
    rows = session.exec(query.order_by(col(ReviewRow.at).desc()).limit(limit))
    return [as_struct(row, Review) for row in rows]
