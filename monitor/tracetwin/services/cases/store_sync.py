"""Keeps a source's cases up to date as its conversations settle."""

from collections.abc import Sequence
from datetime import datetime

from tracetwin.config import SourceConfig
from tracetwin.replay.cases.selection import Selection, groups_of
from tracetwin.store.cases import SUPERSEDED, add_case, describe, filed_under, rival_cases
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Session
from tracetwin.store.reviews import wrong_checks
from tracetwin.store.tables.cases import CaseRow

VERDICTS_CHANGED = "its verdicts changed"


def keep_cases(
    session: Session,
    source: SourceConfig,
    first_settled: Sequence[Judged],
    resettled: Sequence[Judged],
    now: datetime,
) -> None:
    """Runs in the transaction that stores the conversations. Batching changes nothing."""
    batch = [*resettled, *first_settled]
    if not batch:
        return
    checks = {group[0] for j in batch for group in groups_of(j.conversation, j.report)}
    rows = rival_cases(session, source.name, checks, [judged.id for judged in resettled])
    by_conversation = {row.conversation_id: row for row in rows}
    selection = Selection(source.cases, filter(_is_counted, rows), rows)
    reviewed = {judged.id: wrong_checks(session, judged) for judged in resettled}
    for judged in batch:
        row, wrong = by_conversation.get(judged.id), reviewed.get(judged.id, set())
        if row and not _gave_up_its_place(row, judged, wrong, selection, now):
            continue
        if place := selection.place(judged.conversation, judged.report, judged.ended_at, wrong):
            if place.replaces:
                selection.remove(place.replaces)
                place.replaces.retired_at, place.replaces.retired_reason = now, SUPERSEDED
            row = row or add_case(session, judged, place.group, now)
            describe(row, judged, place.group)
            row.retired_at = row.retired_reason = None
            selection.add(row)


def _is_counted(row: CaseRow) -> bool:
    return not row.pinned and row.retired_at is None


def _gave_up_its_place(
    row: CaseRow, judged: Judged, wrong: set[str], selection: Selection[CaseRow], now: datetime
) -> bool:
    """Updates the case of a conversation that settled again. True if it needs a new group."""
    if row.retired_at:
        return row.retired_reason == VERDICTS_CHANGED
    groups = groups_of(judged.conversation, judged.report, wrong)
    if (row.check, row.signature) in groups:
        describe(row, judged, (row.check, row.signature))
    elif row.pinned:
        describe(row, judged, filed_under(judged, wrong))
    else:
        selection.remove(row)
        row.retired_at, row.retired_reason = now, VERDICTS_CHANGED
        return True
    return False
