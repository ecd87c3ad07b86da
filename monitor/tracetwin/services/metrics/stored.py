"""Metrics that are read from the database at each scrape, and so are equal on every replica."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tracetwin.config import Config
from tracetwin.regression.incidents import FAILURE_KINDS, IncidentKind
from tracetwin.store.critical_failures import count_unhandled
from tracetwin.store.database import Database, DatabaseUnavailableError, Session
from tracetwin.store.destinations import destination_channels
from tracetwin.store.incident_state import load_detector
from tracetwin.store.incidents import list_incidents
from tracetwin.store.outbox import backlog, count_given_up
from tracetwin.store.replays import count_open
from tracetwin.store.source_health import source_health
from tracetwin.store.sources import source_row
from tracetwin.store.totals import model_use
from tracetwin.support.shared_call import SharedCall

_PATIENCE_SECONDS = 3  # Well within a scrape's usual timeout.

_Samples = Mapping[Any, float]
"""By the tuple of label values."""


class StoredMetrics(Collector):
    def __init__(self, database: Database, config: Config) -> None:
        self._database, self.config = database, config
        self._reading = SharedCall(self._read, _PATIENCE_SECONDS)

    def collect(self) -> Iterator[Metric]:
        try:
            metrics, is_up = self._reading.result(), True
        except (DatabaseUnavailableError, TimeoutError):
            metrics, is_up = [], False
        yield _gauge("database_up", "Whether the database answered this scrape.", (), {(): is_up})
        yield from metrics

    def _read(self) -> list[Metric]:
        config, parts = self.config, (_sources, _incidents, _critical_failures, _baselines, _queues)
        with self._database.read() as session:
            metrics = [metric for part in parts for metric in part(session, config)]
            return [*metrics, *_model_use(session, self._database.now(session))]


def _sources(session: Session, config: Config) -> Iterator[Metric]:
    rows = {(source.name,): source_row(session, source.name) for source in config.sources}
    label = ("source",)
    now = datetime.now(UTC)
    up = {
        (source.name,): source_health(rows[source.name,], source.connector.poll, now).is_up
        for source in config.sources
    }
    help = "0 while polls fail, hang or are overdue, or most input is set aside."
    yield _gauge("source_up", help, label, up)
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
        (s.name, kind): kinds[s.name, kind]
        for s in config.sources
        for kind in get_args(IncidentKind)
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


def _critical_failures(session: Session, config: Config) -> Iterator[Metric]:
    checks = ((source.name, check) for source in config.sources for check in source.suite.checks)
    zeros = {(source, check.name): 0 for source, check in checks if check.severity == "critical"}
    help = "Failures of critical checks that nobody has marked as handled."
    counts = zeros | count_unhandled(session)
    yield _gauge("critical_failures_unhandled", help, ("source", "check"), counts)


def _baselines(session: Session, config: Config) -> Iterator[Metric]:
    baselines = {
        (source.name, check): watches.failures.baseline
        for source in config.sources
        for check, watches in load_detector(session, source.name).checks.items()
    }
    help = "The failure rate that the detector takes as normal."
    yield _gauge("check_baseline_ratio", help, ("source", "check"), baselines)


def _queues(session: Session, config: Config) -> Iterator[Metric]:
    waiting = backlog(session)
    channels = sorted({*destination_channels(session, config), *waiting})
    depths = {(name,): waiting[name][0] if name in waiting else 0 for name in channels}
    yield _gauge("outbox_messages", "Messages waiting to be sent.", ("channel",), depths)
    oldest = {(name,): queued_at.timestamp() for name, (_, queued_at) in waiting.items()}
    help = "When the oldest waiting message was queued."
    yield _gauge("outbox_oldest_timestamp_seconds", help, ("channel",), oldest)
    given_up = count_given_up(session)
    yield _gauge("outbox_refused_messages", "Kept messages that were given up.", (), {(): given_up})
    replays = count_open(session)
    yield _gauge("replays_waiting", "Replays that are queued or running.", (), {(): replays})


def _model_use(session: Session, now: datetime) -> Iterator[Metric]:
    use = model_use(session, now.date())
    for unit, value in (("calls", use.calls), ("tokens", use.tokens), ("dollars", use.dollars)):
        yield _gauge(f"model_today_{unit}", f"Model {unit} spent this UTC day.", (), {(): value})


def _gauge(name: str, help: str, labels: Iterable[str], samples: _Samples) -> Metric:
    gauge = GaugeMetricFamily(f"tracetwin_{name}", help, labels=list(labels))
    for values, value in samples.items():
        gauge.add_metric(values, float(value))
    return gauge
