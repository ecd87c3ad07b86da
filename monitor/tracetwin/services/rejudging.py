"""Replaces the verdicts of stored conversations. It is safe beside a running daemon."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tracetwin.config import SourceConfig
from tracetwin.services.cases.store_sync import keep_cases
from tracetwin.store import conversations, critical_failures
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Database, Session
from tracetwin.store.settling import store_settled
from tracetwin.store.sources import lock_source
from tracetwin_evaluators.verdict import Report

Rejudged = tuple[Judged, Report]
"""A conversation as it was read, and its new verdicts."""


def store_rejudged(
    session: Session, database: Database, source: SourceConfig, rejudged: Sequence[Rejudged]
) -> list[Rejudged]:
    """Returns those that were stored: meanwhile one may have been erased, or judged anew."""
    lock_source(session, source.name)
    by_id, now = {pair[0].id: pair for pair in rejudged}, datetime.now(UTC)
    current = conversations.load(session, list(by_id))
    pairs = [by_id[judged.id] for judged in current if judged == by_id[judged.id][0]]
    evaluated = [(old.conversation, report) for old, report in pairs]
    _, changed = store_settled(session, database, source.name, evaluated, now)
    keep_cases(session, source, [], changed, now)
    critical_failures.revise(session, changed)
    return pairs
