"""One source's turn: read what is new, settle what is over, and record how that went."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from threading import Lock
from typing import Any

from tracetwin.config import Config, SourceConfig
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.ingest import AT_ONCE, Ingest
from tracetwin.daemon.jobs import EXPECTED_ERRORS, describe_error
from tracetwin.daemon.replicas import TakenOverError, is_assigned, owning
from tracetwin.daemon.settle import Settler
from tracetwin.regression.rates import Rate
from tracetwin.services.incidents.editing import follow_suite, judge_history
from tracetwin.services.incidents.monitor import observe, review
from tracetwin.services.onboarding.source_scan import session_starts
from tracetwin.services.redacting import store_redactor
from tracetwin.services.runtime import Runtime
from tracetwin.store.drafts import Drafts
from tracetwin.store.source_health import note_input
from tracetwin.store.sources import lock_source, record_rejects, stored_sources
from tracetwin.store.tables.sources import SourceRow
from tracetwin_connectors.source import Batch, Reader
from tracetwin_connectors.span import Span

log = logging.getLogger(__name__)

# Spans that arrive late come in bursts, so their conversation gets this long to fill in.
_LATE_GRACE = timedelta(seconds=20)
_LONGEST_ANSWER = timedelta(minutes=2)
_HANGS = "a poll is hanging: the source doesn't answer, or never finishes its answer"

OnProgress = Callable[[str, float | None], None]
"""Told a source's name and the share of its backfill that is done, or None when there is none."""


class Poller:
    """Lives as long as its config. `once` is for a run that will not poll again."""

    def __init__(
        self,
        runtime: Runtime,
        config: Config,
        source: SourceConfig,
        clock: Clock,
        once: bool = False,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._runtime, self._config, self._source, self._clock = runtime, config, source, clock
        self._once, self._on_progress = once, on_progress or (lambda source, share: None)
        self.name = source.name
        self._redactor = store_redactor(config, runtime.database)
        self._settler = Settler(runtime, config, source, self._redactor)
        self._reader: Reader | None = None
        self._backfilling = self._closed = self._detector_has_suite = False
        self._polling = Lock()
        self._had_news = self._had_rejects = False
        self._set_aside = Rate()
        self._asked_at: float | None = None
        """On the steady clock, while the poll waits for the source."""

    def poll(self) -> str | None:
        """Returns what went wrong, if anything did. Raises only if that can't be recorded."""
        try:
            with self._polling:
                return None if self._closed else self._poll()
        finally:
            if self._closed:
                self.close()

    def report_hang(self) -> bool:
        """Whether the poll hangs. For another thread to call, since the poll can't say so."""
        if (asked_at := self._asked_at) is None:
            return False
        waited, now = timedelta(seconds=time.monotonic() - asked_at), self._clock.now()
        if waited < min(_LONGEST_ANSWER, self._source.detection.max_outage):
            return False
        with suppress(TakenOverError), owning(self._runtime, self._source.name) as (session, row):
            if self._asked_at == asked_at:  # Or it has answered while we waited for the lock.
                self._note_error(row, row.error or _HANGS, now - waited)
                review(session, self._runtime.config, self._source, now)
        return True

    @property
    def is_polling(self) -> bool:
        return self._polling.locked()

    def close(self) -> None:
        """Never waits: a poll that is under way stops after its batch, and closes up itself."""
        self._closed = True
        if self._polling.acquire(blocking=False):
            reader, self._reader = self._reader, None
            self._polling.release()
            if reader:
                reader.close()

    def _poll(self) -> str | None:
        if not self._once and not is_assigned(self._runtime, self._source.name):
            return None
        try:
            cursor = self._claim()
            self._follow_suite()
            error = self._read_or_explain(cursor)
            return None if self._interrupted() else self._conclude(error)
        except TakenOverError:
            log.info("source taken over", extra={"source": self._source.name})
            return None

    def _interrupted(self) -> bool:
        return self._closed or self._runtime.stopping.is_set()

    def _claim(self) -> Any:
        with self._runtime.database.write() as session:
            row = lock_source(session, self._source.name)
            # Another replica may have had another suite.
            self._detector_has_suite &= row.owner == self._runtime.replica
            row.owner = self._runtime.replica
            if row.origin != (origin := self._source.connector.origin):
                row.origin, row.cursor, row.watermark = origin, None, None
            self._backfilling = self._once or row.cursor is None or row.progress is not None
            return json.loads(row.cursor) if row.cursor else None

    def _follow_suite(self) -> None:
        """The history stays as it was judged, since only the source's owner adds to it."""
        if not self._detector_has_suite:
            edit = judge_history(self._runtime.database, self._source)
            with owning(self._runtime, self._source.name) as (session, _):
                follow_suite(session, self._source, edit, self._clock.now())
            self._detector_has_suite = True

    def _read_or_explain(self, cursor: Any) -> str | None:
        try:
            self._read(cursor)
        except TakenOverError:
            raise
        except Exception as error:
            if not isinstance(error, EXPECTED_ERRORS):
                log.exception("poll failed", extra={"source": self._source.name})
            return describe_error(error)
        finally:
            self._asked_at = None
            self._on_progress(self._source.name, None)
        return None

    def _read(self, cursor: Any) -> None:
        connector, self._asked_at = self._source.connector, time.monotonic()
        self._reader = self._reader or connector.open(self._runtime.request_budget)
        self._reader.final = self._once
        watermark = AT_ONCE
        with closing(self._reader.read(cursor, self._clock.now())) as batches:
            for batch in batches:
                spans = self._with_earlier_turns(self._reader, batch)
                self._asked_at = None
                self._store(batch, spans)
                self._on_progress(self._source.name, batch.progress)
                self._backfilling |= batch.progress is not None
                if batch.watermark:
                    watermark = batch.watermark
                    self._settle(watermark)
                if self._interrupted():
                    return
                self._asked_at = time.monotonic()
        self._asked_at = None
        if self._once and connector.type == "file":
            watermark = self._clock.now() + self._source.settle.idle
        self._settle(watermark)

    def _with_earlier_turns(self, reader: Reader, batch: Batch) -> list[Span]:
        if sessions := session_starts(batch.spans, self._source.connector):
            with self._runtime.database.read() as session:
                for name in Drafts(session, self._source.name).existing(sessions):
                    del sessions[name]
        earlier = reader.read_earlier(batch.cursor, sessions) if sessions else ()
        return [*earlier, *batch.spans]

    def _store(self, batch: Batch, spans: list[Span]) -> None:
        now = self._clock.now()
        with owning(self._runtime, self._source.name) as (session, row):
            current = {source.name for source in self._runtime.config.sources}
            former = [each.name for each in stored_sources(session) if each.name not in current]
            database = self._runtime.database
            ingest = Ingest(session, database, self._source, self._redactor, now, former)
            rejects = [*batch.rejects, *ingest.add(spans, batch.conversations)]
            record_rejects(session, row, rejects, now)
            row.cursor = json.dumps(batch.cursor)
            row.watermark = batch.watermark or row.watermark
            row.spans_read += len(spans)
            if row.error == _HANGS:
                self._note_error(row, None, now)
            if ingest.has_news:
                row.last_data_at = now
                # Until `_conclude`, the detector is told that more is coming.
                row.progress = batch.progress or row.progress or 0.0
            observe(session, self._config, self._source, [], now, ingest.withdrawn)
        self._runtime.metrics.count([], ingest.withdrawn)
        self._had_news |= ingest.has_news
        self._had_rejects |= bool(rejects)
        if rejects or ingest.has_news:
            # The worse of the two, since a bad line counts as one and a good one as many spans.
            items = Rate(len(rejects), len(spans) + len(batch.conversations) + len(batch.rejects))
            rows = Rate(batch.rejected_rows, batch.rows)
            self._set_aside += rows if rows.total and rows.value > items.value else items
        if rejects:
            first = rejects[0]
            details = {"count": len(rejects), "place": first.place, "reason": first.reason}
            log.warning("input set aside", extra={"source": self._source.name, **details})

    def _settle(self, watermark: datetime) -> None:
        grace = timedelta(0) if self._backfilling else min(_LATE_GRACE, self._source.settle.idle)
        more = True
        while more and not self._interrupted():
            more = self._settler.settle_page(watermark, self._clock.now(), grace)

    def _conclude(self, error: str | None) -> str | None:
        now = self._clock.now()
        with owning(self._runtime, self._source.name) as (session, row):
            error = error or self._why_nothing_was_read(row)
            self._note_error(row, error, now)
            note_input(row, self._set_aside, now)
            if not error:
                row.last_success_at, row.progress = now, None
            review(session, self._config, self._source, now)
        self._set_aside = Rate()
        return error

    def _note_error(self, row: SourceRow, error: str | None, since: datetime) -> None:
        if error != row.error:
            details = {"source": self._source.name, "error": error or row.error}
            log.warning("source failing" if error else "source recovered", extra=details)
        row.error, row.failing_since = error, (row.failing_since or since) if error else None

    def _why_nothing_was_read(self, row: SourceRow) -> str | None:
        """A source in a shape that we don't know must not pass for one with no traffic."""
        never = row.rejected and row.last_data_at is None
        if never or (self._once and self._had_rejects and not self._had_news):
            return "all that was read was set aside; `tracetwin doctor` says why"
        return None
