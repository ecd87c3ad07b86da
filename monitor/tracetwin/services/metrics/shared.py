"""Metrics that are read from the database at each scrape, and so are equal on every replica."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from datetime import datetime
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import Session, col, func, select

from tracetwin.regression.detector import Detector
from tracetwin.regression.findings import FAILURE_KINDS, Kind
from tracetwin.services.outgoing.destinations import channel_names
from tracetwin.services.outgoing.outbox import backlog
from tracetwin.store.database import Database
from tracetwin.store.incidents import list_incidents
from tracetwin.store.tables.incidents import DetectorRow, OutboxRow
from tracetwin.store.tables.replays import OPEN, ModelUseRow, ReplayRow
from tracetwin.store.tables.sources import SourceRow

if TYPE_CHECKING:
    from tracetwin.config import Config

_PATIENCE_SECONDS = 3  # Well within a scrape's usual timeout.

_Samples = Mapping[Any, float]
"""By the tuple of label values."""


class SharedState(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._config: Config | None = None
        self._reading: Future[list[Metric]] | None = None
        self._lock = Lock()

    def configure(self, config: Config) -> None:
        self._config = config

    def collect(self) -> Iterator[Metric]:
        if self._config is None:
            return
        # A database that hangs ties up one thread, however often we are scraped.
        with self._lock:
            if self._reading is None or self._reading.done():
                self._reading = Future()
                Thread(target=self._read, args=(self._config, self._reading), daemon=True).start()
            reading = self._reading
        try:
            metrics, is_up = reading.result(_PATIENCE_SECONDS), True
        except (SQLAlchemyError, TimeoutError):
            metrics, is_up = [], False
        yield _gauge("database_up", "Whether the database answered this scrape.", (), {(): is_up})
        yield from metrics

    def _read(self, config: Config, reading: Future[list[Metric]]) -> None:
        try:
            with self._database.read() as session:
                parts = (_sources, _incidents, _baselines, _queues)
                metrics = [metric for part in parts for metric in part(session, config)]
                metrics += _model_use(session, self._database.now(session))
        except Exception as error:
            reading.set_exception(error)
        else:
            reading.set_result(metrics)


def _sources(session: Session, config: Config) -> Iterator[Metric]:
    stored = {row.name: row for row in session.exec(select(SourceRow))}
    rows = {(s.name,): stored.get(s.name) or SourceRow(name=s.name) for s in config.sources}
    label = ("source",)
    up = {key: row.error is None for key, row in rows.items()}
    yield _gauge("source_up", "0 while reading the source fails.", label, up)
    for name, field, help in (
        ("last_success", "last_success_at", "When a poll last succeeded."),
        ("last_data", "last_data_at", "When something new last arrived."),
        ("watermark", "watermark", "The trace time up to which everything has been read."),
    ):
        times = {key: at.timestamp() for key, row in rows.items() if (at := getattr(row, field))}
        yield _gauge(f"source_{name}_timestamp_seconds", help, label, times)
    progress = {key: 1 if row.progress is None else row.progress for key, row in rows.items()}
    yield _gauge("source_backfill_ratio", "The share of a backfill that is done.", label, progress)
    for name, field, help in (
        ("spans_read", "spans_read", "Spans read, by all replicas."),
        ("rejects", "rejected", "Spans and lines set aside, by all replicas."),
    ):
        counter = CounterMetricFamily(f"tracetwin_source_{name}", help, labels=label)
        for key, row in rows.items():
            counter.add_metric(key, getattr(row, field))
        yield counter


def _incidents(session: Session, config: Config) -> Iterator[Metric]:
    incidents = [i for i in list_incidents(session, only_open=True, limit=None) if not i.shadow]
    kinds = Counter((incident.source, incident.kind) for incident in incidents)
    by_kind = {
        (s.name, kind): kinds[s.name, kind] for s in config.sources for kind in get_args(Kind)
    }
    yield _gauge("incidents_open", "Open incidents, shadows aside.", ("source", "kind"), by_kind)
    failing = {(i.source, i.subject) for i in incidents if i.kind in FAILURE_KINDS}
    by_check = {
        (source.name, check.name): (source.name, check.name) in failing
        for source in config.sources
        for check in source.suite.checks
    }
    help = "1 while an incident about the check's failures is open."
    yield _gauge("check_regressed", help, ("source", "check"), by_check)


def _baselines(session: Session, config: Config) -> Iterator[Metric]:
    names = [source.name for source in config.sources]
    baselines = {
        (row.source, check): watches.failures.baseline
        for row in session.exec(select(DetectorRow).where(col(DetectorRow.source).in_(names)))
        for check, watches in Detector.load(row.state).checks.items()
    }
    help = "The failure rate that the detector takes as normal."
    yield _gauge("check_baseline_ratio", help, ("source", "check"), baselines)


def _queues(session: Session, config: Config) -> Iterator[Metric]:
    waiting = backlog(session)
    channels = sorted({*channel_names(config), *waiting})
    depths = {(name,): waiting[name][0] if name in waiting else 0 for name in channels}
    yield _gauge("outbox_messages", "Messages waiting to be sent.", ("channel",), depths)
    oldest = {(name,): queued_at.timestamp() for name, (_, queued_at) in waiting.items()}
    help = "When the oldest waiting message was queued."
    yield _gauge("outbox_oldest_timestamp_seconds", help, ("channel",), oldest)
    refused = select(func.count()).where(col(OutboxRow.error).is_not(None))
    given_up = session.exec(refused.where(col(OutboxRow.finished_at).is_not(None))).one()
    yield _gauge("outbox_refused_messages", "Kept messages that were given up.", (), {(): given_up})
    replays = session.exec(select(func.count()).where(col(ReplayRow.status).in_(OPEN))).one()
    yield _gauge("replays_waiting", "Replays that are queued or running.", (), {(): replays})


def _model_use(session: Session, now: datetime) -> Iterator[Metric]:
    use = session.get(ModelUseRow, now.date()) or ModelUseRow(day=now.date())
    for unit, value in (("calls", use.calls), ("tokens", use.tokens), ("dollars", use.dollars)):
        yield _gauge(f"model_today_{unit}", f"Model {unit} spent this UTC day.", (), {(): value})


def _gauge(name: str, help: str, labels: Iterable[str], samples: _Samples) -> Metric:
    gauge = GaugeMetricFamily(f"tracetwin_{name}", help, labels=list(labels))
    for values, value in samples.items():
        gauge.add_metric(values, float(value))
    return gauge
