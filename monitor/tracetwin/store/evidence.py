"""The stored conversations behind an incident."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple
from urllib.parse import unquote

from sqlmodel import Session, and_, col, func, select

from tracetwin.privacy.conversation_ids import is_personal
from tracetwin.regression.detector import HISTORY_AFTER
from tracetwin.regression.incidents import FAILURE_KINDS, FailureGroup, Incident, Suspect
from tracetwin.regression.observation import prompt_digest
from tracetwin.store.cases import SUPERSEDED
from tracetwin.store.conversations import load, load_setup
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, VerdictRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.reviews import ReviewRow

# Groups are made of an incident's first failures, so that a long one costs no more to show.
_MOST_FAILURES = 300
_MOST_AFTER_OPENING = 3000
_MOST_GROUPS = 10
_EXAMPLES = 3
_EARLIER_CONVERSATIONS = 50
_CASES_OF_A_PROOF = 5
MOST_CASES = 10
_ACTIVE_CASES = select(CaseRow).where(col(CaseRow.retired_at).is_(None)).order_by(col(CaseRow.id))


class OwnFailure(NamedTuple):
    """In their order, the best example is of the suspect, is a case already, and is short."""

    is_not_suspect: bool
    has_no_case: bool
    turns: int
    conversation_id: int
    is_unwanted: bool
    """Its verdict was marked as wrong, or its case was retired for a cause other than age."""


def within(incident: IncidentRow) -> list[Any]:
    """The conversations that its figures count: by sequence, since times tie and arrive late.

    Older history that is read while it is open has later sequences too, and is no part of it.
    """
    sequence = col(ConversationRow.sequence)
    ended = [] if incident.resolved_sequence is None else [sequence <= incident.resolved_sequence]
    return [
        ConversationRow.source == incident.source,
        sequence >= incident.began_sequence,
        ConversationRow.ended_at >= incident.began_at - HISTORY_AFTER,
        *ended,
    ]


def failure_counts(session: Session, incident: IncidentRow) -> dict[str, int]:
    """All of its stored failures, by signature."""
    query = (
        select(VerdictRow.signature, func.count())
        .join(ConversationRow, col(ConversationRow.id) == VerdictRow.conversation_id)
        .where(VerdictRow.check == incident.subject, VerdictRow.outcome == "fail")
        .where(*within(incident))
    )
    return dict(session.exec(query.group_by(VerdictRow.signature)).all())


def _own_failures(session: Session, incident: IncidentRow) -> dict[str, list[OwnFailure]]:
    """By signature, the most common first, and each list with the best example first."""
    if incident.kind not in FAILURE_KINDS:
        return {}
    last = incident.opened_sequence + _MOST_AFTER_OPENING
    is_reviewed = and_(
        col(ReviewRow.conversation_id) == ConversationRow.id,
        col(ReviewRow.check) == VerdictRow.check,
    )
    query = (
        select(
            VerdictRow.signature, ConversationRow.id, ConversationRow.release, ConversationRow.model
        )
        .add_columns(col(ConversationRow.user_turns), col(ReviewRow.correct))
        .add_columns(col(CaseRow.id), col(CaseRow.retired_reason))
        .join(ConversationRow, col(ConversationRow.id) == VerdictRow.conversation_id)
        .outerjoin(CaseRow, col(CaseRow.conversation_id) == ConversationRow.id)
        .outerjoin(ReviewRow, is_reviewed)
        .where(col(VerdictRow.check) == incident.subject, col(VerdictRow.outcome) == "fail")
        .where(*within(incident), col(ConversationRow.sequence) <= last)
        .order_by(col(ConversationRow.sequence))
        .limit(_MOST_FAILURES)
    )
    blamed = {suspect.trait for suspect in incident.suspects[:1]}
    found = defaultdict(list)
    for row in session.connection().execute(query):
        signature, id, release, model, turns, is_right, case_id, why_retired = row
        is_suspect = bool(blamed & {("release", release), ("model", model)})
        has_case = case_id is not None and why_retired is None
        is_unwanted = is_right is False or why_retired not in (None, SUPERSEDED)
        found[signature].append(OwnFailure(not is_suspect, not has_case, turns, id, is_unwanted))
    return {
        signature: sorted(alike, key=lambda failure: (failure.is_unwanted, failure))
        for signature, alike in sorted(found.items(), key=lambda item: -len(item[1]))
    }


def failure_groups(session: Session, incident: IncidentRow) -> list[FailureGroup]:
    """The incident's failures by signature, the most common first."""
    found = _own_failures(session, incident)
    total = sum(map(len, found.values()))
    return [
        FailureGroup(
            name, len(alike), len(alike) / total, [f.conversation_id for f in alike[:_EXAMPLES]]
        )
        for name, alike in found.items()
    ][:_MOST_GROUPS]


def failures_to_replay(session: Session, incident: IncidentRow) -> list[int]:
    """The conversations by which a fix is proved: the incident's own, and of each kind."""
    found = _own_failures(session, incident).values()
    kinds = [[failure for failure in alike if not failure.is_unwanted] for alike in found]
    # The onset is an estimate, so what the suspect had no part in may be the old, rare fault.
    of_suspect = [[failure for failure in alike if not failure.is_not_suspect] for alike in kinds]
    kinds = [*filter(None, of_suspect)] or kinds
    in_turn = filter(None, chain.from_iterable(zip_longest(*kinds)))
    most = min(max(len(kinds), _CASES_OF_A_PROOF), MOST_CASES)
    return [failure.conversation_id for failure in islice(in_turn, most)]


def with_evidence(session: Session, row: IncidentRow) -> Incident:
    incident = row.plain()
    incident.groups = failure_groups(session, row)
    for example in load(session, incident.groups[0].examples[:1]) if incident.groups else ():
        incident.example_release = example.conversation.release
        incident.example_url = example.conversation.url
        # A vendor's address ends with the session's id, which may be the caller's phone number.
        session_id = example.conversation.session_id or example.conversation.id
        if is_personal(session_id, example.conversation) and session_id in unquote(
            example.conversation.url or ""
        ):
            incident.example_url, incident.example_is_private = None, True
    return incident


def active_cases(session: Session, conversation_ids: Sequence[int]) -> Sequence[CaseRow]:
    """The cases of these conversations that are not retired, oldest first."""
    return session.exec(
        _ACTIVE_CASES.where(col(CaseRow.conversation_id).in_(conversation_ids))
    ).all()


def guarding_cases(session: Session, incident: IncidentRow, group: FailureGroup) -> list[CaseRow]:
    """A case is filed under one of its failures, so the group's examples count too."""
    key = {"source": incident.source, "check": incident.subject, "signature": group.signature}
    filed = session.exec(_ACTIVE_CASES.filter_by(**key).limit(MOST_CASES)).all()
    rows = {row.id: row for row in (*active_cases(session, group.examples), *filed)}
    return list(rows.values())[:MOST_CASES]


def best_example(session: Session, incident: IncidentRow) -> tuple[int, int | None] | None:
    """The conversation that the replay link opens, and its case if it has one."""
    if not (groups := failure_groups(session, incident)):
        return None
    example = groups[0].examples[0]
    return example, next((case.id for case in active_cases(session, [example])), None)


def setup_before(session: Session, incident: IncidentRow) -> str | None:
    """The usual digest, since the onset is an estimate and a new prompt may precede it a little."""
    return _usual_before(session, incident, "setup_digest")


def value_before(session: Session, incident: IncidentRow, suspect: Suspect) -> str | None:
    """The release or model that a suspect took the place of."""
    if suspect.dimension not in ("release", "model"):
        return None
    return _usual_before(session, incident, suspect.dimension, other_than=[suspect.value])


def _usual_before(
    session: Session, incident: IncidentRow, column: str, other_than: Sequence[str] = ()
) -> str | None:
    latest = session.exec(
        select(getattr(ConversationRow, column))
        .where(ConversationRow.source == incident.source)
        .where(ConversationRow.sequence < incident.began_sequence)
        .order_by(col(ConversationRow.sequence).desc())
        .limit(_EARLIER_CONVERSATIONS)
    )
    values: list[str | None] = [value for value in latest if value not in other_than]
    return max(values, key=values.count, default=None)


def prompt_change(
    session: Session, incident: IncidentRow, example: int | None
) -> tuple[str, str] | None:
    """The digests of the setup before the incident and of an example's, if its prompt is new."""
    setups = select(ConversationRow.setup_digest).where(ConversationRow.source == incident.source)
    if example:
        after = session.exec(setups.where(ConversationRow.id == example)).first()
    else:
        opening = ConversationRow.sequence == incident.opened_sequence
        after = session.exec(setups.where(opening)).first()
    before = setup_before(session, incident)
    if after is None or before is None:
        return None
    old, new = (
        {prompt_digest(prompt.text) for prompt in load_setup(session, digest).prompts}
        for digest in (before, after)
    )
    return (before, after) if new - old else None
