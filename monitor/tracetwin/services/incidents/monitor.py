"""Runs a source's detector inside the daemon's transactions."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from tracetwin.config import Config, SourceConfig
from tracetwin.regression.findings import CHECK_KINDS
from tracetwin.regression.observation import Observation
from tracetwin.services.outgoing.announcing import announce
from tracetwin.store.conversations import Judged, page
from tracetwin.store.database import Session
from tracetwin.store.incident_state import IncidentState
from tracetwin.store.incidents import list_incidents
from tracetwin.store.sources import source_row
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.sources import SourceRow
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.suite import Suite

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
    state = IncidentState(session, source.name, now)
    _follow_suite(state, source.suite)
    row = source_row(session, source.name)
    for one in judged:
        observation = Observation.of(one.conversation, one.report, source.detection)
        for finding in state.detector.observe(one.sequence, observation, source.detection):
            incident = state.record(finding)
            _label(state, source.suite)
            if incident.resolved_at and not incident.announced_at and _is_past(incident, row, now):
                incident.owed = None
    state.save()
    if row.progress is None:
        announce(session, config, source.name, now)


def review(session: Session, config: Config, source: SourceConfig, now: datetime) -> None:
    """After a poll: see to what no conversation reveals, and announce what is still open."""
    state = IncidentState(session, source.name, now)
    row = source_row(session, source.name)
    if _follow_suite(state, source.suite):
        state.save()
    _review_outage(state, source, row)
    if row.progress is None and row.error is None:
        _review_silence(state, source, row)
    # A backfill that is stuck must not hide the reason why.
    announce(session, config, source.name, now, None if row.progress is None else "source_broken")


def close_removed_sources(session: Session, config: Config, now: datetime) -> None:
    """Resolve the incidents of sources that left the config, as no traffic ever will."""
    names = {incident.source for incident in list_incidents(session, only_open=True, limit=None)}
    for name in sorted(names - {source.name for source in config.sources}):
        state = IncidentState(session, name, now)
        state.detector.abandon()
        for incident in list(state.open.values()):
            state.end(incident, "removed", now)
        state.save()
        announce(session, config, name, now)


def _is_past(incident: IncidentRow, row: SourceRow, now: datetime) -> bool:
    """Whether an incident that was over before anybody could be told is only to be recorded."""
    is_fresh = row.last_success_at is not None and now - incident.opened_at < timedelta(days=1)
    return row.progress is not None and not (incident.kind == "critical" and is_fresh)


def _follow_suite(state: IncidentState, suite: Suite) -> bool:
    """Bring the detector in line with the checks as they now are, and say whether they changed."""
    detector, checks = state.detector, {check.name: check for check in suite.checks}
    stale = [n for n, w in detector.checks.items() if n not in checks or not w.fits(checks[n])]
    for name in stale:
        for finding in detector.drop_check(name):
            state.record(finding)
    fresh = [check for check in suite.checks if check.name not in detector.checks]
    latest = list(_latest(state)) if fresh else []
    for check in fresh:
        detector.watch_check(check, _history(state, check, latest))
    _label(state, suite)
    return bool(stale or fresh)


def _history(
    state: IncidentState, check: Check, latest: list[Judged]
) -> Iterator[tuple[int, bool]]:
    """The check's outcomes on stored conversations, less those of its earlier regressions."""
    if not (latest and check.deterministic):
        return
    regressions = [
        range(incident.began_sequence, (incident.resolved_sequence or 0) + 1)
        for incident in list_incidents(state.session, state.source, check.name)
        if incident.kind == "failure_rate" and incident.resolution != "accepted"
    ]
    for one in latest if check.built_in else latest[-_REBUILT_FROM_FOR_USERS_CODE:]:
        if not any(one.sequence in regression for regression in regressions):
            outcome = check.run(one.conversation).outcome
            if outcome in ("pass", "fail"):
                yield one.sequence, outcome == "fail"


def _latest(state: IncidentState) -> Iterator[Judged]:
    """The last conversations that the detector has observed."""
    last = state.detector.sequence
    after = max(0, last - _REBUILT_FROM)
    while after < last and (judged := page(state.session, state.source, after)):
        yield from (one for one in judged if one.sequence <= last)
        after = judged[-1].sequence


def _label(state: IncidentState, suite: Suite) -> None:
    checks = {check.name: check for check in suite.checks}
    for incident in state.open.values():
        if incident.kind in CHECK_KINDS:
            check = checks[incident.subject]
            incident.severity, incident.shadow = check.severity, check.shadow


def _review_outage(state: IncidentState, source: SourceConfig, row: SourceRow) -> None:
    since = row.failing_since
    is_broken = since is not None and state.now - since >= source.detection.max_outage
    if incident := _track(state, "source_broken", since, is_broken, is_over=since is None):
        incident.detail = row.error or ""


def _review_silence(state: IncidentState, source: SourceConfig, row: SourceRow) -> None:
    if (since := row.last_data_at) is None:
        return
    if source.detection.max_silence is not None:
        is_silent = state.now - since > source.detection.max_silence
    else:
        # Files arrive when somebody exports them, whatever the rhythm of the calls within.
        until = min(state.now, row.watermark or state.now)
        is_silent = (
            source.connector.type != "file"
            and until - since >= _SHORTEST_SILENCE
            and state.detector.volume.expected(since, until) >= _MISSED_CONVERSATIONS
        )
    known = state.open.get(("silence", ""))
    _track(state, "silence", since, is_silent, is_over=bool(known and since > known.began_at))


def _track(
    state: IncidentState, kind: str, since: datetime | None, has_begun: bool, is_over: bool
) -> IncidentRow | None:
    """Open or resolve an incident about the source itself, and return it while it is open."""
    incident = state.open.get((kind, ""))
    if incident and is_over:
        state.end(incident, "recovered", state.now)
        return None
    if incident is None and has_begun and since:
        sequence = state.detector.sequence
        return state.begin(kind, "", began=(sequence, since), opened=(sequence, state.now))
    return incident
