"""Judges the conversations whose time has come, and commits all that follows from it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import msgspec

from tracetwin.config import Config, SourceConfig
from tracetwin.daemon.replicas import owning
from tracetwin.privacy.drafts import redacted_to_the_end
from tracetwin.privacy.redaction import Redactor
from tracetwin.services.cases.store_sync import keep_cases
from tracetwin.services.incidents.monitor import observe
from tracetwin.services.outgoing import writeback
from tracetwin.services.runtime import Runtime
from tracetwin.store.drafts import Drafts
from tracetwin.store.incident_state import load_detector
from tracetwin.store.settling import store_settled
from tracetwin.store.sources import record_rejects
from tracetwin.store.tables.conversations import DraftRow
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.span import Reject
from tracetwin_evaluators.conversation import Conversation

log = logging.getLogger(__name__)

_PAGE = 32  # More saves no time, and leaves the heap fragmented.


@dataclass
class Settler:
    runtime: Runtime
    config: Config
    source: SourceConfig
    redactor: Redactor

    @cached_property
    def _rest(self) -> timedelta:
        settle = self.source.settle
        with self.runtime.database.read() as session:
            return load_detector(session, self.source.name).pauses.rest(settle.idle, settle.max_age)

    def settle_page(self, watermark: datetime, now: datetime, grace: timedelta) -> bool:
        """Settle the drafts that are due first. False once there are no more."""
        with self.runtime.database.read() as session:
            due = Drafts(session, self.source.name).due(watermark, now, grace, _PAGE)
        if due:
            self._settle(due, watermark, now)
        return len(due) == _PAGE

    def _settle(
        self, due: Sequence[tuple[DraftRow, bytes]], watermark: datetime, now: datetime
    ) -> None:
        # Checks run before the transaction: they may be slow, or ask a model.
        model = self.runtime.model()
        evaluated, rejects = [], []
        finished = {row.name for row, _ in due if row.whole}
        bodies = {row.name: body for row, body in due}
        for row, _ in due:
            try:
                conversation = self._conversation(row, bodies, finished)
            except Exception as error:
                log.exception("conversation set aside", extra={"source": self.source.name})
                rejects.append(Reject(row.name, f"can't be assembled: {type(error).__name__}"))
                continue
            if conversation:
                may_go_on = not row.whole and watermark < row.ended_at + self._rest
                report = self.source.suite.run(conversation, model, may_go_on)
                evaluated.append((conversation, report))
        languages = {call.id: self.source.suite.language_of(call) for call, _ in evaluated}

        with owning(self.runtime, self.source.name) as (session, source_row):
            drafts = Drafts(session, self.source.name)
            as_read = drafts.unchanged([row for row, _ in due])
            evaluated = [pair for pair in evaluated if pair[0].id in as_read]
            first, resettled = store_settled(
                session, self.runtime.database, self.source.name, evaluated, now, languages
            )
            drafts.delete(finished & as_read)
            resting = {call.id for call, report in evaluated if report.resting}
            over = as_read - finished - resting
            drafts.close([(row, bodies[row.name]) for row, _ in due if row.name in over], now)
            for row in (row for row, _ in due if row.name in resting):
                drafts.postpone(row, row.ended_at + self._rest)
            record_rejects(session, source_row, rejects, now)
            keep_cases(session, self.source, first, resettled, now)
            rest = observe(session, self.config, self.source, first + resettled, now)
            writeback.queue(session, self.config, self.source, first + resettled, now)
        self._rest = rest or self._rest
        self.runtime.metrics.count(first + resettled)

    def _conversation(
        self, row: DraftRow, bodies: dict[str, bytes], finished: set[str]
    ) -> Conversation | None:
        body = bodies[row.name]
        if row.whole:
            return msgspec.json.decode(body, type=Conversation)
        draft = Draft.load(body, self.source.connector)
        if not draft.is_kept:
            finished.add(row.name)
            return None
        conversation = redacted_to_the_end(self.redactor, draft)
        if draft.changed:
            bodies[row.name] = draft.dump()
        return conversation
