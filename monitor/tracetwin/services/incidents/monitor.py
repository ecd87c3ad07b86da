"""Runs a source's detector inside the daemon's transactions."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tracetwin.config import Config, SourceConfig
from tracetwin.regression.incidents import CHECK_KINDS
from tracetwin.regression.observation import Observation
from tracetwin.services.outgoing.announcing import announce
from tracetwin.store.conversations import Judged, history
from tracetwin.store.database import Database, Session
from tracetwin.store.incident_state import IncidentState, load_detector
from tracetwin.store.incidents import list_incidents
from tracetwin.store.sources import source_row
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.sources import SourceRow
from tracetwin_evaluators.suite import Suite

_REBUILT_FROM = 2000
_REBUILT_FROM_FOR_USERS_CODE = 300  # It may be slow, and the source waits for it.
_SHORTEST_SILENCE = timedelta(minutes=15)
_MISSED_CONVERSATIONS = 30

CheckHistories = dict[str, list[tuple[int, bool]]]
"""By check: the sequence of each conversation that it applied to, and whether it failed."""


def judge_history(database: Database, source: SourceConfig) -> CheckHistories:
    """Run new and edited checks over the latest conversations, outside any transaction."""
    with database.read() as session:
        detector = load_detector(session, source.name)
    checks = [c for c in source.suite.checks if c.deterministic and not detector.is_watching(c)]
    histories: CheckHistories = {check.name: [] for check in checks}
    last = detector.sequence
    for one in history(database, source.name, last - _REBUILT_FROM) if checks else ():
        for check in checks:
            if check.built_in or one.sequence > last - _REBUILT_FROM_FOR_USERS_CODE:
                outcome = check.run(one.conversation).outcome
                if outcome in ("pass", "fail"):
                    histories[check.name].append((one.sequence, outcome == "fail"))
    return histories


def follow_suite(
    session: Session, source: SourceConfig, histories: CheckHistories, now: datetime
) -> None:
    """Bring the detector in line with the checks as they now are. It must precede `observe`."""
    state = IncidentState(session, source.name, now)
    detector, checks = state.detector, source.suite.checks
    for name in sorted(
        detector.checks.keys() - {c.name for c in checks if detector.is_watching(c)}
    ):
        for detection in detector.drop_check(name):
            state.record(detection)
    for check in (check for check in checks if check.name not in detector.checks):
        # Its earlier regressions are no part of its baseline.
        regressions = [
            range(incident.began_sequence, (incident.resolved_sequence or 0) + 1)
            for incident in list_incidents(session, source.name, check.name)
            if incident.kind == "failure_rate" and incident.resolution != "accepted"
        ]
        outcomes = histories.get(check.name, ())
        detector.watch_check(
            check, (o for o in outcomes if not any(o[0] in r for r in regressions))
        )
    _label(state, source.suite)
    state.save()


def observe(
    session: Session, config: Config, source: SourceConfig, judged: Sequence[Judged], now: datetime
) -> None:
    """Take conversations that have just settled for the first time, in that order."""
    if not judged:
        return
    state = IncidentState(session, source.name, now)
    row = source_row(session, source.name)
    for one in judged:
        observation = Observation.of(one.conversation, one.report, source.detection)
        for detection in state.detector.observe(one.sequence, observation, source.detection):
            incident = state.record(detection)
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
    _review_outage(state, source, row)
    if row.progress is None and row.error is None:
        _review_silence(state, source, row)
    # A backfill that is stuck must not hide the reason why.
    is_caught_up = row.progress is None
    announce(session, config, source.name, now, lambda i: is_caught_up or i.kind == "source_broken")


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
