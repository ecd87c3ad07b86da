"""What this replica has done. The series of the config's sources and checks start at zero."""

from collections import Counter as Tally
from collections.abc import Sequence
from importlib.metadata import version
from itertools import product
from threading import Lock
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.metrics import MetricWrapperBase

from tracetwin.config import Config
from tracetwin.replay.runs.results import Status
from tracetwin.services.metrics.stored import StoredMetrics
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Database
from tracetwin_evaluators.verdict import Outcome

MOST_TOOLS = 100
MOST_RELEASES = 10
OTHER_TOOLS = "(other)"

_LONGEST_LABEL = 100
_JOBS = (
    "poll",
    "hangs",
    "alerts",
    "outbox",
    "writeback",
    "replays",
    "retention",
    "languages",
    "heartbeat",
    "watcher",
    "clock",
)
_CONVERSATION_OUTCOMES = ("pass", "fail", "incomplete")
_REPLAY_STATUSES = (*get_args(Status), "error")
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

_Series = tuple[MetricWrapperBase, tuple[str, ...]]
_Counts = Tally[tuple[Counter, tuple[str, ...]]]


class Metrics:
    def __init__(self, database: Database, config: Config) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self._stored = StoredMetrics(database, config)
        registry.register(self._stored)
        ProcessCollector(registry=registry)

        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(f"tracetwin_{name}_total", help, labels, registry=registry)

        self._verdicts = counter("verdicts", "Verdicts.", "source", "check", "outcome")
        self._conversations = counter("conversations", "Conversations.", "source", "outcome")
        self._by_release = counter(
            "release_conversations", "Conversations by release.", "source", "release", "outcome"
        )
        self._tool_calls = counter("tool_calls", "Tool calls.", "source", "tool")
        self._tool_errors = counter("tool_errors", "Tool calls that failed.", "source", "tool")
        self._tool_seconds = Histogram(
            "tracetwin_tool_duration_seconds",
            "How long tool calls took, where traces say.",
            ("source", "tool"),
            buckets=_SECONDS,
            registry=registry,
        )
        self._replays = counter("replays", "Finished replays.", "source", "status")
        self.job_failures = counter("job_failures", "Runs of a background job that failed.", "task")
        self.job_overruns = counter("job_overruns", "Runs skipped as the last went on.", "task")
        self.reload_succeeded = Gauge(
            "tracetwin_config_last_reload_successful",
            "Whether the config in use is the one on disk.",
            registry=registry,
        )
        self.reload_succeeded.set(1)
        self._build = Info(
            "tracetwin_build", "The version, and where links lead.", registry=registry
        )
        for job in _JOBS:
            self.job_failures.labels(job)
            self.job_overruns.labels(job)

        self._lock = Lock()
        self._overcounted: _Counts = Tally()
        self._configured: set[_Series] = set()
        self._tools: dict[str, set[str]] = {}
        self._releases: dict[str, dict[str, None]] = {}
        """By source, the one longest unseen first."""
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Create the series of this config at zero, and remove those of the one before."""
        configured: set[_Series] = set()
        for source in config.sources:
            name, checks = [source.name], [check.name for check in source.suite.checks]
            for metric, labels in (
                (self._verdicts, product(name, checks, get_args(Outcome))),
                (self._conversations, product(name, _CONVERSATION_OUTCOMES)),
                (self._replays, product(name, _REPLAY_STATUSES)),
            ):
                configured |= {(metric, values) for values in labels}
        with self._lock:
            for counter, values in configured:
                counter.labels(*values)
            for counter, values in self._configured - configured:
                counter.remove(*values)
            self._configured = configured
            for gone in self._tools.keys() - {source.name for source in config.sources}:
                del self._tools[gone], self._releases[gone]
                for by_source in (*self._by_tool, self._by_release):
                    by_source.remove_by_labels({"source": gone})
            for source in config.sources:
                self._tools.setdefault(source.name, set())
                self._releases.setdefault(source.name, {})
                for tool in (tool for check in source.suite.checks for tool in check.tools):
                    self._tool_label(source.name, tool)
        self._build.info({"version": version("tracetwin"), "public_url": config.public_url})
        self._stored.config = config

    def count(self, judged: Sequence[Judged], withdrawn: Sequence[Judged] = ()) -> None:
        """Conversations that have settled, and those taken back, once that is committed.

        A counter can't fall, so what it has counted too much is kept from what it would count next.
        """
        formers = [*withdrawn, *(one.former for one in judged if one.former)]
        with self._lock:
            taken_back, tally = self._tally(formers) + self._overcounted, self._tally(judged)
            for (counter, values), count in (tally - taken_back).items():
                counter.labels(*values).inc(count)
            self._overcounted = taken_back - tally
            for one in judged:
                self._time_tools(one)
            for source, releases in self._releases.items():
                for release in list(releases)[:-MOST_RELEASES]:
                    del releases[release]
                    self._by_release.remove_by_labels({"source": source, "release": release})

    def count_replay(self, source: str, status: str) -> None:
        if (self._replays, (source, status)) in self._configured:
            self._replays.labels(source, status).inc()

    def render(self) -> bytes:
        return generate_latest(self._registry)

    @property
    def _by_tool(self) -> tuple[MetricWrapperBase, ...]:
        return self._tool_calls, self._tool_errors, self._tool_seconds

    def _tally(self, judged: Sequence[Judged]) -> _Counts:
        tally: _Counts = Tally()
        for one in judged:
            if one.source in self._tools:
                self._add(one, tally)
        return tally

    def _time_tools(self, one: Judged) -> None:
        timed = len(one.former.conversation.calls()) if one.former else 0
        for _, call in one.conversation.calls()[timed:] if one.source in self._tools else ():
            if call.seconds is not None and call.seconds >= 0:
                labels = one.source, self._tool_label(one.source, call.tool)
                self._tool_seconds.labels(*labels).observe(call.seconds)

    def _add(self, one: Judged, tally: _Counts) -> None:
        source, conversation = one.source, one.conversation
        for verdict in one.report.verdicts:
            series = self._verdicts, (source, verdict.check, verdict.outcome)
            # A page that was judged before a reload may hold a check that is gone.
            if series in self._configured:
                tally[series] += 1
        outcome = "incomplete" if one.outcome == "skip" else one.outcome
        tally[self._conversations, (source, outcome)] += 1
        release = (conversation.release or "(none)")[:_LONGEST_LABEL]
        releases = self._releases[source]
        if release not in releases:
            for possible in _CONVERSATION_OUTCOMES:
                self._by_release.labels(source, release, possible)
        releases[release] = releases.pop(release, None)
        tally[self._by_release, (source, release, outcome)] += 1
        for _, call in conversation.calls():
            labels = source, self._tool_label(source, call.tool)
            tally[self._tool_calls, labels] += 1
            if call.error is not None:
                tally[self._tool_errors, labels] += 1

    def _tool_label(self, source: str, tool: str) -> str:
        """Models invent tool names, so only so many get a series."""
        known, tool = self._tools[source], tool[:_LONGEST_LABEL]
        if tool not in known and len(known) >= MOST_TOOLS:
            tool = OTHER_TOOLS
        if tool not in known:
            known.add(tool)
            for metric in self._by_tool:
                metric.labels(source, tool)
        return tool
