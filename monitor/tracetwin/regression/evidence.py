"""The stored conversations behind an incident."""

from collections import defaultdict

from msgspec import Struct
from sqlmodel import Session, col, select

from tracetwin.regression.findings import FAILURE_KINDS
from tracetwin.regression.observation import prompt_digest
from tracetwin.store.conversations import load_setup
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, VerdictRow
from tracetwin.store.tables.incidents import IncidentRow

GROUPED_FAILURES = 5000
"""Groups are made of an incident's first failures, up to this many."""
_MOST_GROUPS = 10
_EXAMPLES = 3
_SETUPS_COMPARED = 50


class FailureGroup(Struct):
    signature: str
    count: int
    examples: list[int]
    """Conversation ids, the best to start with first."""


def failure_groups(session: Session, incident: IncidentRow) -> list[FailureGroup]:
    """The incident's failures by signature, the most common first."""
    if incident.kind not in FAILURE_KINDS:
        return []
    query = (
        select(
            VerdictRow.signature, ConversationRow.id, ConversationRow.release, ConversationRow.model
        )
        .add_columns(col(ConversationRow.user_turns), col(CaseRow.id))
        .join(ConversationRow, col(ConversationRow.id) == VerdictRow.conversation_id)
        .outerjoin(
            CaseRow,
            (col(CaseRow.conversation_id) == ConversationRow.id)
            & col(CaseRow.retired_at).is_(None),
        )
        .where(VerdictRow.check == incident.subject, VerdictRow.outcome == "fail")
        .where(ConversationRow.source == incident.source)
        .where(ConversationRow.sequence >= incident.began_sequence)
        .order_by(col(ConversationRow.sequence))
        .limit(GROUPED_FAILURES)
    )
    if incident.resolved_sequence is not None:
        query = query.where(ConversationRow.sequence <= incident.resolved_sequence)
    blamed = {suspect.trait for suspect in incident.suspects[:1]}
    ranked = defaultdict(list)
    for signature, id, release, model, turns, case_id in session.connection().execute(query):
        # The best example is of the suspect, is a case already, and is short.
        is_suspect = bool(blamed & {("release", release), ("model", model)})
        ranked[signature].append((not is_suspect, case_id is None, turns, id))
    groups = [
        FailureGroup(signature, len(members), [best[-1] for best in sorted(members)[:_EXAMPLES]])
        for signature, members in ranked.items()
    ]
    return sorted(groups, key=lambda group: -group.count)[:_MOST_GROUPS]


def best_example(session: Session, incident: IncidentRow) -> tuple[int, int | None] | None:
    """The conversation that the replay link opens, and its case if it has one."""
    if not (groups := failure_groups(session, incident)):
        return None
    example = groups[0].examples[0]
    case = select(CaseRow.id).where(CaseRow.conversation_id == example)
    return example, session.exec(case.where(col(CaseRow.retired_at).is_(None))).first()


def prompt_change(session: Session, incident: IncidentRow) -> tuple[str, str] | None:
    """The digests of a setup from before the incident and of a failing one with a new prompt."""
    example = best_example(session, incident)
    setups = select(ConversationRow.setup_digest).where(ConversationRow.source == incident.source)
    if example:
        after = session.exec(setups.where(ConversationRow.id == example[0])).first()
    else:
        opening = ConversationRow.sequence == incident.opened_sequence
        after = session.exec(setups.where(opening)).first()
    earlier = setups.where(ConversationRow.sequence < incident.began_sequence)
    earlier = earlier.order_by(col(ConversationRow.sequence).desc()).limit(_SETUPS_COMPARED)
    digests = session.exec(earlier).all()
    if after is None or not digests:
        return None
    # The usual one, since the onset is an estimate and the new prompt may precede it a little.
    before = max(digests, key=digests.count)
    old, new = (
        {prompt_digest(prompt.text) for prompt in load_setup(session, digest).prompts}
        for digest in (before, after)
    )
    return (before, after) if new - old else None
