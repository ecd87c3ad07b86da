"""Runs today's suite over stored history. It is safe beside a running daemon."""

from collections.abc import Callable

from msgspec import Struct

from tracetwin.config import SourceConfig
from tracetwin.services.rejudging import store_rejudged
from tracetwin.services.runtime import Runtime
from tracetwin.store import conversations
from tracetwin.store.languages import store_languages
from tracetwin.store.sources import lock_source


class Rechecked(Struct):
    source: str
    rechecked: int = 0
    newly_failing: int = 0
    newly_passing: int = 0


def recheck_history(
    runtime: Runtime, source: SourceConfig, on_progress: Callable[[float], None]
) -> Rechecked:
    database, result, after = runtime.database, Rechecked(source.name), 0
    today = [(check.name, check.version, check.shadow) for check in source.suite.checks]
    model = runtime.model()
    while True:
        with database.read() as session:
            page = conversations.page(session, source.name, after)
        if not page:
            return result
        after = page[-1].sequence
        stale = [
            (old, source.suite.run(old.conversation, model))
            for old in page
            if today != [(v.check, v.version, v.shadow) for v in old.report.verdicts]
            or any(verdict.outcome == "error" for verdict in old.report.verdicts)
        ]
        # The suite may have learnt a language since.
        languages = {old.id: source.suite.language_of(old.conversation) for old in page}
        with database.write() as session:
            on_progress(after / lock_source(session, source.name).settled)
            pairs = store_rejudged(session, database, source, stale)
            store_languages(session, languages)
        result.rechecked += len(pairs)
        result.newly_failing += sum(old.report.passed > new.passed for old, new in pairs)
        result.newly_passing += sum(old.report.passed < new.passed for old, new in pairs)
