"""Writes settled conversations with their verdicts, and the rows that find and count them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlmodel import Session, col, delete, select, update

from tracetwin.store.conversations import Judged, delete_conversations, load_named, setup_digest
from tracetwin.store.database import Database, insert, insert_new
from tracetwin.store.packing import pack
from tracetwin.store.sources import lock_source
from tracetwin.store.tables.conversations import (
    TALLY_HOURS,
    ConversationRow,
    SetupRow,
    TallyRow,
    ToolUseRow,
    VerdictRow,
)
from tracetwin_evaluators.conversation import Conversation, Setup
from tracetwin_evaluators.verdict import Report

_TALLY_KEY = ("source", "hours", "hour", "check", "release")
_TALLY_COLUMNS = {"pass": "passed", "fail": "failed", "skip": "skipped", "error": "errors"}


def store_settled(
    session: Session,
    database: Database,
    source: str,
    evaluated: Sequence[tuple[Conversation, Report]],
    now: datetime,
    languages: Mapping[str, str] | None = None,
) -> tuple[list[Judged], list[Judged]]:
    """Store conversations in order. Returns those that are new, and those that changed.

    `languages` are by the conversations' ids.
    """
    source_row = lock_source(session, source)
    latest = {conversation.id: (conversation, report) for conversation, report in evaluated}
    stored = {old.conversation.id: old for old in load_named(session, source, latest)}

    first, resettled, replaced = [], [], []
    for name, (conversation, report) in latest.items():
        ended_at = conversation.ended_at or conversation.started_at
        if (old := stored.get(name)) is None:
            source_row.settled += 1
            first.append(
                Judged(0, source, source_row.settled, ended_at or now, conversation, report)
            )
        elif (old.conversation, old.report) != (conversation, report):
            replaced.append(old)
            ended_at = ended_at or old.ended_at
            judged = Judged(old.id, source, old.sequence, ended_at, conversation, report, old)
            if conversation != old.conversation and _outcomes(judged) != _outcomes(old):
                source_row.settled += 1
                judged.sequence = source_row.settled
            resettled.append(judged)

    for judged in first + resettled:
        judged.language = (languages or {}).get(judged.conversation.id, "")
    digests = store_setups(session, [judged.conversation.setup for judged in first + resettled])
    rows = [
        _conversation_row(database, judged, digest)
        | {"language": (languages or {}).get(judged.conversation.id)}
        for judged, digest in zip(first + resettled, digests, strict=True)
    ]
    _add_conversations(session, first, [row | {"ingested_at": now} for row in rows[: len(first)]])
    for judged, old, row in zip(resettled, replaced, rows[len(first) :], strict=True):
        if judged.conversation == old.conversation:
            # A recheck must not extend its life, nor touch the bytes its draft is packed against.
            changes = {"report": row["report"], "failed": row["failed"]}
        else:
            changes = row | {"ingested_at": now}
        session.exec(
            update(ConversationRow).where(col(ConversationRow.id) == old.id).values(changes)
        )
    _index(session, first + resettled, replaced)
    _tally(session, first + resettled, replaced)
    return first, resettled


def _outcomes(judged: Judged) -> object:
    return judged.conversation.complete, [(v.check, v.outcome) for v in judged.report.verdicts]


def withdraw(session: Session, source: str, names: Collection[str]) -> list[Judged]:
    """Take back lone traces that were judged before their session was known, and return them."""
    if stored := load_named(session, source, names):
        _tally(session, [], stored)
        delete_conversations(session, [judged.id for judged in stored])
    return stored


def store_setups(session: Session, setups: list[Setup]) -> list[str]:
    digests = [setup_digest(setup) for setup in setups]
    missing = dict(zip(digests, setups, strict=True))
    # The lock keeps retention from deleting a setup that is about to be used again.
    present = select(SetupRow.digest).where(col(SetupRow.digest).in_(missing))
    for digest in session.exec(present.with_for_update(read=True, key_share=True)):
        del missing[digest]
    rows = [{"digest": digest, "body": pack(missing[digest])} for digest in sorted(missing)]
    insert_new(session, SetupRow, rows)
    return digests


def _conversation_row(database: Database, judged: Judged, digest: str) -> dict[str, Any]:
    conversation = judged.conversation
    return {
        "source": judged.source,
        "name": conversation.id,
        "sequence": judged.sequence,
        "ended_at": judged.ended_at,
        "release": conversation.release,
        "model": conversation.model,
        "setup_digest": digest,
        "user_hash": database.user_hash(conversation.user_id),
        "user_turns": conversation.user_turns,
        "complete": conversation.complete,
        "failed": not judged.report.passed,
        "report": pack(judged.report),
        "body": pack(msgspec.structs.replace(conversation, setup=Setup())),
    }


def _add_conversations(session: Session, first: list[Judged], rows: list[dict[str, Any]]) -> None:
    if not first:
        return
    session.connection().execute(insert(session, ConversationRow), rows)
    added = select(ConversationRow.sequence, ConversationRow.id).where(
        ConversationRow.source == first[0].source, ConversationRow.sequence >= first[0].sequence
    )
    ids: dict[int, Any] = dict(session.exec(added).all())
    for judged in first:
        judged.id = ids[judged.sequence]


def _index(session: Session, current: list[Judged], replaced: list[Judged]) -> None:
    if ids := [old.id for old in replaced]:
        session.exec(delete(VerdictRow).where(col(VerdictRow.conversation_id).in_(ids)))
        session.exec(delete(ToolUseRow).where(col(ToolUseRow.conversation_id).in_(ids)))
    verdicts, tool_uses = [], []
    for judged in current:
        shared = {
            "conversation_id": judged.id,
            "source": judged.source,
            "ended_at": judged.ended_at,
        }
        verdicts += [
            {**shared, "check": v.check, "outcome": v.outcome, "signature": v.signature}
            for v in judged.report.verdicts
            if v.outcome in ("fail", "error")
        ]
        tools = {call.tool for _, call in judged.conversation.calls()}
        tool_uses += [{**shared, "tool": tool} for tool in tools]
    insert_new(session, VerdictRow, verdicts)
    insert_new(session, ToolUseRow, tool_uses)


def _tally(session: Session, current: list[Judged], replaced: list[Judged]) -> None:
    hourly: dict[tuple[str, datetime, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for group, count in ((current, Counter.update), (replaced, Counter.subtract)):
        for judged in group:
            hour = judged.ended_at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
            outcomes = [(verdict.check, verdict.outcome) for verdict in judged.report.verdicts]
            counts = hourly[judged.source, hour, judged.conversation.release or ""]
            count(counts, [*outcomes, ("", judged.outcome)])
    changes: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for (source, hour, release), counts in hourly.items():
        for hours in TALLY_HOURS:
            start = hour.replace(hour=hour.hour // hours * hours)
            for (check, outcome), change in counts.items():
                changes[source, hours, start, check, release][outcome] += change
    if not changes:
        return
    rows = [
        dict(zip(_TALLY_KEY, key, strict=True))
        | {column: outcomes[outcome] for outcome, column in _TALLY_COLUMNS.items()}
        for key, outcomes in changes.items()
    ]
    statement = insert(session, TallyRow)
    sums = {
        column: getattr(TallyRow, column) + statement.excluded[column]
        for column in _TALLY_COLUMNS.values()
    }
    upsert = statement.on_conflict_do_update(index_elements=_TALLY_KEY, set_=sums)
    session.connection().execute(upsert, rows)
