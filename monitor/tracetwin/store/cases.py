"""The cases in the store."""

from collections.abc import Iterator
from datetime import datetime

from sqlmodel import Session, col, func, select

from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.cases.selection import GUARDS, groups_of
from tracetwin.replay.cases.staleness import stale_against
from tracetwin.services.cases.store_sync import describe, new_row
from tracetwin.store.conversations import history, load, load_setup
from tracetwin.store.database import Database, insert
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, ToolSchema
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.verdict import Report

_ACTIVE = col(CaseRow.retired_at).is_(None)
_RECENT = 50
_WRONG_VERDICT = "a reviewer marked its verdict as wrong"


def count_cases(session: Session) -> dict[str, int]:
    """How many failing cases and how many guards there are, the retired aside."""
    query = select(CaseRow.kind, func.count()).where(_ACTIVE).group_by(CaseRow.kind)
    return {"failing": 0, "guard": 0} | dict(session.exec(query).all())


def list_cases(
    session: Session,
    source: str | None = None,
    check: str | None = None,
    kind: str | None = None,
    retired: bool = False,
) -> list[CaseRow]:
    """Oldest first. With `retired`, those are listed too."""
    wanted = {"source": source, "check": check, "kind": kind}
    query = select(CaseRow).filter_by(**{key: value for key, value in wanted.items() if value})
    return list(session.exec((query if retired else query.where(_ACTIVE)).order_by("id")))


def case_of(session: Session, conversation_id: int) -> CaseRow | None:
    return session.exec(select(CaseRow).where(CaseRow.conversation_id == conversation_id)).first()


def make_case(session: Session, conversation_id: int, now: datetime) -> CaseRow:
    """The case of a conversation. One that it didn't have yet is outside the caps."""
    if row := case_of(session, conversation_id):
        return row
    for judged in load(session, [conversation_id]):
        group = next(iter(groups_of(judged.conversation, judged.report)), GUARDS)
        values = new_row(judged, group, now).model_dump(exclude={"id"}) | {"pinned": True}
        session.exec(insert(session, CaseRow).values(values).on_conflict_do_nothing())
    if row := case_of(session, conversation_id):
        return row
    raise InputError(f"there is no conversation {conversation_id}")


def case_row(session: Session, case_id: int) -> CaseRow:
    if 0 < case_id < 2**63 and (row := session.get(CaseRow, case_id)):
        return row
    raise InputError(f"there is no case {case_id}")


def retire_case(session: Session, case_id: int, reason: str, now: datetime) -> None:
    """Takes a case out of lists, exports and automatic replays. Links to it still work."""
    row = case_row(session, case_id)
    row.retired_at, row.retired_reason = now, reason


def restore_case(session: Session, case_id: int) -> None:
    row = case_row(session, case_id)
    if row.retired_at:
        # Its place may have been given away meanwhile.
        row.retired_at, row.retired_reason, row.pinned = None, None, True


def review_case(
    session: Session, conversation_id: int, wrong_checks: set[str], now: datetime
) -> None:
    """Follows the reviewers: a case lasts as long as one of its failures is not marked wrong."""
    row = case_of(session, conversation_id)
    if row is None or row.id is None or row.retired_reason not in (None, _WRONG_VERDICT):
        return
    (judged,) = load(session, [conversation_id])
    failures = [(verdict.check, verdict.signature) for verdict in judged.report.failures]
    standing = [group for group in failures if group[0] not in wrong_checks]
    if wrong_checks and not standing:
        retire_case(session, row.id, _WRONG_VERDICT, now)
        return
    restore_case(session, row.id)
    if standing and (row.check, row.signature) not in standing:
        describe(row, judged, standing[0])


def load_stored_case(session: Session, case_id: int, suite: Suite | None = None) -> Case | None:
    row = session.get(CaseRow, case_id)
    for judged in load(session, [row.conversation_id] if row else []):
        conversation, report = judged.conversation, judged.report
        return case_from_conversation(conversation, report, suite, judged.source, judged.ended_at)
    return None


def similar_passing(session: Session, source: str) -> list[Conversation]:
    """Calls that went well, from which a caller can borrow an answer."""
    ids = [row.conversation_id for row in list_cases(session, source, kind="guard")]
    return [judged.conversation for judged in load(session, ids)]


def reviewed_history(database: Database, source: str) -> Iterator[tuple[Conversation, Report]]:
    """A source's conversations, without the verdicts that reviewers marked as wrong."""
    query = select(ReviewRow.conversation_id, ReviewRow.check, ReviewRow.version)
    with database.read() as session:
        wrong = set(session.exec(query.filter_by(source=source, correct=False)))
    for judged in history(database, source):
        verdicts = judged.report.verdicts
        standing = [v for v in verdicts if (judged.id, v.check, v.version) not in wrong]
        yield judged.conversation, Report(standing)


def current_tools(session: Session, source: str) -> list[ToolSchema]:
    """The tools on offer in the latest release. One call may not reach every sub-agent's."""
    query = (
        select(ConversationRow.release, ConversationRow.setup_digest)
        .where(ConversationRow.source == source)
        .order_by(col(ConversationRow.ended_at).desc(), col(ConversationRow.id).desc())
    )
    recent = session.exec(query.limit(_RECENT)).all()
    digests = dict.fromkeys(digest for release, digest in recent if release == recent[0][0])
    setups = [load_setup(session, digest) for digest in reversed(digests)]
    return list({tool.name: tool for setup in setups for tool in setup.tools}.values())


def stale_reasons(session: Session, case: Case) -> list[str]:
    return stale_against(case, current_tools(session, case.source)) if case.source else []
