"""The stored conversations behind an incident."""

from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import Session, col, select

from tracetwin.regression.incidents import FAILURE_KINDS, FailureGroup, Incident, Suspect
from tracetwin.regression.observation import prompt_digest
from tracetwin.store.conversations import load, load_setup
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, VerdictRow
from tracetwin.store.tables.incidents import IncidentRow

# Groups are made of an incident's first failures, so that a long one costs no more to show.
_MOST_FAILURES = 300
_MOST_AFTER_OPENING = 3000
_MOST_GROUPS = 10
_EXAMPLES = 3
_EARLIER_CONVERSATIONS = 50
MOST_CASES = 10
_ACTIVE_CASES = select(CaseRow).where(col(CaseRow.retired_at).is_(None)).order_by(col(CaseRow.id))


def failure_groups(session: Session, incident: IncidentRow) -> list[FailureGroup]:
    """The incident's failures by signature, the most common first."""
    if incident.kind not in FAILURE_KINDS:
        return []
    last = incident.opened_sequence + _MOST_AFTER_OPENING
    last = min(last, incident.resolved_sequence or last)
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
        .where(col(VerdictRow.check) == incident.subject, col(VerdictRow.outcome) == "fail")
        .where(col(ConversationRow.source) == incident.source)
        .where(col(ConversationRow.sequence).between(incident.began_sequence, last))
        .order_by(col(ConversationRow.sequence))
        .limit(_MOST_FAILURES)
    )
    blamed = {suspect.trait for suspect in incident.suspects[:1]}
    ranked = defaultdict(list)
    for signature, id, release, model, turns, case_id in session.connection().execute(query):
        # The best example is of the suspect, is a case already, and is short.
        is_suspect = bool(blamed & {("release", release), ("model", model)})
        ranked[signature].append((not is_suspect, case_id is None, turns, id))
    total = sum(map(len, ranked.values()))
    groups = [
        FailureGroup(
            name, len(alike), len(alike) / total, [r[-1] for r in sorted(alike)[:_EXAMPLES]]
        )
        for name, alike in ranked.items()
    ]
    return sorted(groups, key=lambda group: -group.count)[:_MOST_GROUPS]


def with_evidence(session: Session, row: IncidentRow) -> Incident:
    incident = row.plain()
    incident.groups = failure_groups(session, row)
    for example in load(session, incident.groups[0].examples[:1]) if incident.groups else ():
        incident.example_release = example.conversation.release
        incident.example_url = example.conversation.url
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
