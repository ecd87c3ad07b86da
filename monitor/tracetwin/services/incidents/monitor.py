"""Runs a source's detector inside the daemon's transactions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sqlmodel import Session

from tracetwin.regression.findings import CHECK_KINDS
from tracetwin.regression.observation import Observation
from tracetwin.services.incidents.state import Ledger
from tracetwin.services.outgoing.announcing import announce
from tracetwin.store.conversations import Judged, page
from tracetwin.store.incidents import list_incidents
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.sources import SourceRow
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.suite import Suite

if TYPE_CHECKING:
    from tracetwin.config import Config, SourceConfig

_REBUILT_FROM = 2000
_REBUILT_FROM_FOR_USERS_CODE = 300  # It may be slow, and this happens inside a transaction.
_SHORTEST_SILENCE = timedelta(minutes=15)
_MISSED_CONVERSATIONS = 30


def observe(
    session: Session, config: Config, source: SourceConfig, judged: Sequence[Judged], now: datetime
) -> None:
    """Take conversations that have just settled for the first time, in that order."""
    if not judged:
        return
    ledger = Ledger(session, source.name, now)
    _follow_suite(ledger, source.suite)
    row = _source_row(session, source)
    for one in judged:
        observation = Observation.of(one.conversation, one.report, source.detection)
        for finding in ledger.detector.observe(one.sequence, observation, source.detection):
            incident = ledger.record(finding)
            _label(ledger, source.suite)
            if incident.resolved_at and not incident.announced_at and _is_past(incident, row, now):
                incident.owed = None
    ledger.save()
    if row.progress is None:
        announce(session, config, source.name, now)


def review(session: Session, config: Config, source: SourceConfig, now: datetime) -> None:
    """After a poll: see to what no conversation reveals, and announce what is still open."""
    ledger = Ledger(session, source.name, now)
    row = _source_row(session, source)
    if _follow_suite(ledger, source.suite):
        ledger.save()
    _review_outage(ledger, source, row)
    if row.progress is None and row.error is None:
        _review_silence(ledger, source, row)
    # A backfill that is stuck must not hide the reason why.
    announce(session, config, source.name, now, None if row.progress is None else "source_broken")


def close_removed_sources(session: Session, config: Config, now: datetime) -> None:
    """Resolve the incidents of sources that left the config, as no traffic ever will."""
    names = {incident.source for incident in list_incidents(session, only_open=True, limit=None)}
    for name in sorted(names - {source.name for source in config.sources}):
        ledger = Ledger(session, name, now)
        ledger.detector.abandon()
        for incident in list(ledger.open.values()):
            ledger.end(incident, "removed", now)
        ledger.save()
        announce(session, config, name, now)


def _is_past(incident: IncidentRow, row: SourceRow, now: datetime) -> bool:
    """Whether an incident that was over before anybody could be told is only to be recorded."""
    is_fresh = row.last_success_at is not None and now - incident.opened_at < timedelta(days=1)
    return row.progress is not None and not (incident.kind == "critical" and is_fresh)


def _source_row(session: Session, source: SourceConfig) -> SourceRow:
    return session.get(SourceRow, source.name) or SourceRow(name=source.name)


def _follow_suite(ledger: Ledger, suite: Suite) -> bool:
    """Bring the detector in line with the checks as they now are, and say whether they changed."""
    detector, checks = ledger.detector, {check.name: check for check in suite.checks}
    stale = [n for n, w in detector.checks.items() if n not in checks or not w.fits(checks[n])]
    for name in stale:
        for finding in detector.drop_check(name):
            ledger.record(finding)
    fresh = [check for check in suite.checks if check.name not in detector.checks]
    latest = list(_latest(ledger)) if fresh else []
    for check in fresh:
        detector.watch_check(check, _history(ledger, check, latest))
    _label(ledger, suite)
    return bool(stale or fresh)


def _history(ledger: Ledger, check: Check, latest: list[Judged]) -> Iterator[tuple[int, bool]]:
    """The check's outcomes on stored conversations, less those of its earlier regressions."""
    if not (latest and check.deterministic):
        return
    regressions = [
        range(incident.began_sequence, (incident.resolved_sequence or 0) + 1)
        for incident in list_incidents(ledger.session, ledger.source, check.name)
        if incident.kind == "failure_rate" and incident.resolution != "accepted"
    ]
    for one in latest if check.built_in else latest[-_REBUILT_FROM_FOR_USERS_CODE:]:
        if not any(one.sequence in regression for regression in regressions):
            outcome = check.run(one.conversation).outcome
            if outcome in ("pass", "fail"):
                yield one.sequence, outcome == "fail"


def _latest(ledger: Ledger) -> Iterator[Judged]:
    """The last conversations that the detector has observed."""
    last = ledger.detector.sequence
    after = max(0, last - _REBUILT_FROM)
    while after < last and (judged := page(ledger.session, ledger.source, after)):
        yield from (one for one in judged if one.sequence <= last)
        after = judged[-1].sequence


def _label(ledger: Ledger, suite: Suite) -> None:
    checks = {check.name: check for check in suite.checks}
    for incident in ledger.open.values():
        if incident.kind in CHECK_KINDS:
            check = checks[incident.subject]
            incident.severity, incident.shadow = check.severity, check.shadow


def _review_outage(ledger: Ledger, source: SourceConfig, row: SourceRow) -> None:
    since = row.failing_since
    is_broken = since is not None and ledger.now - since >= source.detection.max_outage
    if incident := _track(ledger, "source_broken", since, is_broken, is_over=since is None):
        incident.detail = row.error or ""


def _review_silence(ledger: Ledger, source: SourceConfig, row: SourceRow) -> None:
    if (since := row.last_data_at) is None:
        return
    if source.detection.max_silence is not None:
        is_silent = ledger.now - since > source.detection.max_silence
    else:
        # Files arrive when somebody exports them, whatever the rhythm of the calls within.
        until = min(ledger.now, row.watermark or ledger.now)
        is_silent = (
            source.connector.type != "file"
            and until - since >= _SHORTEST_SILENCE
            and ledger.detector.volume.expected(since, until) >= _MISSED_CONVERSATIONS
        )
    known = ledger.open.get(("silence", ""))
    _track(ledger, "silence", since, is_silent, is_over=bool(known and since > known.began_at))


def _track(
    ledger: Ledger, kind: str, since: datetime | None, has_begun: bool, is_over: bool
) -> IncidentRow | None:
    """Open or resolve an incident about the source itself, and return it while it is open."""
    incident = ledger.open.get((kind, ""))
    if incident and is_over:
        ledger.end(incident, "recovered", ledger.now)
        return None
    if incident is None and has_begun and since:
        sequence = ledger.detector.sequence
        return ledger.begin(kind, "", began=(sequence, since), opened=(sequence, ledger.now))
    return incident
