"""The cases in the store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlmodel import Session, col, func, select

from tracetwin.replay.cases.selection import GUARDS, CaseGroup, groups_of, route_of
from tracetwin.store.conversations import Judged, history, load, load_one, load_setup
from tracetwin.store.database import Database, lock_row
from tracetwin.store.reviews import wrong_checks
from tracetwin.store.rows import NotStoredError, Page, Paging, T, fetch, newest_first
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, VerdictRow
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, ToolSchema
from tracetwin_evaluators.verdict import Report

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case

_ACTIVE = col(CaseRow.retired_at).is_(None)
_RECENT = 50
_GUARDS_OF_A_PROOF = 3
SUPERSEDED = "a newer or more telling conversation took its place"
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


def guards_to_replay(session: Session, source: str, check: str) -> list[CaseRow]:
    """A few that take different routes, and first those that the check applies to."""
    guards = list_cases(session, source, kind="guard")[::-1]
    passing = {
        call.id
        for call in load(session, [guard.conversation_id for guard in guards])
        if any((v.check, v.outcome) == (check, "pass") for v in call.report.verdicts)
    }
    by_route: dict[str, CaseRow] = {}
    for guard in sorted(guards, key=lambda guard: guard.conversation_id not in passing):
        by_route.setdefault(guard.route, guard)
    return [*by_route.values()][:_GUARDS_OF_A_PROOF]


def page_of_cases(
    session: Session,
    paging: Paging,
    view: type[T],
    show: str,
    source: str | None,
    check: str | None,
) -> Page[T]:
    """`show` is a kind of case, or `retired`."""
    query = select(CaseRow).filter_by(source=source) if source else select(CaseRow)
    if check:
        # A case is filed under one check, and may fail others too.
        outcome = select(VerdictRow.outcome).where(
            VerdictRow.conversation_id == CaseRow.conversation_id, VerdictRow.check == check
        )
        query = query.where(outcome.scalar_subquery() == "fail")
    shown = ~_ACTIVE if show == "retired" else _ACTIVE & (col(CaseRow.kind) == show)
    return newest_first(session, query.where(shown), CaseRow.id, paging, view)


def rival_cases(
    session: Session, source: str, checks: Collection[str], conversation_ids: Collection[int]
) -> Sequence[CaseRow]:
    """Those filed under these checks or made from these conversations, retired or not."""
    either = col(CaseRow.check).in_(checks) | col(CaseRow.conversation_id).in_(conversation_ids)
    return session.exec(select(CaseRow).filter_by(source=source).where(either).order_by("id")).all()


def add_case(session: Session, judged: Judged, group: CaseGroup, now: datetime) -> CaseRow:
    traits = _traits(judged, group)
    row = CaseRow(source=judged.source, conversation_id=judged.id, created_at=now, **traits)
    session.add(row)
    return row


def case_of(session: Session, conversation_id: int) -> CaseRow | None:
    return session.exec(select(CaseRow).where(CaseRow.conversation_id == conversation_id)).first()


def make_case(session: Session, conversation_id: int, now: datetime) -> CaseRow:
    """The case of a conversation that a person asks for. One is made if there is none."""
    judged = load_one(session, conversation_id)
    wrong = wrong_checks(session, judged)
    traits = _traits(judged, filed_under(judged, wrong)) | {"source": judged.source}
    row = lock_row(session, CaseRow, {"conversation_id": conversation_id}, **traits, created_at=now)
    keep_case(row)
    review_case(session, conversation_id, wrong, now)
    return row


def keep_case(row: CaseRow) -> None:
    """Newer traffic takes no case that a person has used, and gives back one that it took."""
    row.pinned = True
    if row.retired_reason == SUPERSEDED:
        row.retired_at = row.retired_reason = None


def filed_under(judged: Judged, wrong: Collection[str], was: CaseGroup | None = None) -> CaseGroup:
    """For a case outside the caps, which may stand for a failure in shadow."""
    failed = (v for v in judged.report.verdicts if v.outcome == "fail" and v.check not in wrong)
    groups = groups_of(judged.conversation, judged.report, wrong)
    groups = groups or [(verdict.check, verdict.signature) for verdict in failed]
    return was if was and was in groups else next(iter(groups), GUARDS)


def case_row(session: Session, case_id: int) -> CaseRow:
    if not 0 < case_id < 2**63:  # The database would refuse to look.
        raise NotStoredError("case", case_id)
    return fetch(session, CaseRow, case_id)


def retire_case(session: Session, case_id: int, reason: str, now: datetime) -> None:
    """Takes a case out of lists, exports and automatic replays. Links to it still work."""
    row = case_row(session, case_id)
    row.retired_at, row.retired_reason = now, reason


def restore_case(session: Session, case_id: int) -> None:
    row = case_row(session, case_id)
    if row.retired_at:
        # Its place may have been given away meanwhile.
        row.retired_at, row.retired_reason, row.pinned = None, None, True


def review_case(session: Session, conversation_id: int, wrong: set[str], now: datetime) -> None:
    """Follows the reviewers: a case lasts as long as one of its failures is not marked wrong."""
    row = case_of(session, conversation_id)
    if row is None or row.id is None or row.retired_reason not in (None, _WRONG_VERDICT):
        return
    judged = load_one(session, conversation_id)
    group = filed_under(judged, wrong, (row.check, row.signature))
    if group == GUARDS and judged.report.failures:
        retire_case(session, row.id, _WRONG_VERDICT, row.retired_at or now)
    else:
        restore_case(session, row.id)
        describe(row, judged, group)


def load_cases(
    session: Session, rows: Iterable[CaseRow], suite: Suite | None = None, check: str | None = None
) -> Iterator[tuple[CaseRow, "Case"]]:
    """Each with the case that its conversation gives, unless that has just been erased.

    With `check`, a case is judged by that failure alone.
    """
    from tracetwin.replay.cases.case import case_from_conversation  # Too heavy for an idle daemon.

    for row in rows:
        for call in load(session, [row.conversation_id]):
            judged, wrong = (call.conversation, call.report), wrong_checks(session, call)
            yield (
                row,
                case_from_conversation(*judged, suite, call.source, call.ended_at, wrong, check),
            )


def load_stored_case(
    session: Session, row: CaseRow, suite: Suite | None = None, check: str | None = None
) -> "Case":
    for _, case in load_cases(session, [row], suite, check):
        return case
    raise NotStoredError("conversation", row.conversation_id)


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


def describe(row: CaseRow, judged: Judged, group: CaseGroup) -> None:
    row.sqlmodel_update(_traits(judged, group))


def _traits(judged: Judged, group: CaseGroup) -> dict[str, Any]:
    return {
        "kind": "guard" if group == GUARDS else "failing",
        "check": group[0],
        "signature": group[1],
        "release": judged.conversation.release,
        "route": route_of(judged.conversation),
        "ended_at": judged.ended_at,
    }
