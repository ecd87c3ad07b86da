"""Runs a source's detector inside the daemon's transactions."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from tracetwin.config import Config, SourceConfig
from tracetwin.regression.detector import Detector
from tracetwin.regression.incidents import CHECK_KINDS, Detection
from tracetwin.regression.observation import Observation
from tracetwin.services.outgoing.announcing import announce
from tracetwin.store import critical_failures
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Session
from tracetwin.store.incident_state import IncidentState
from tracetwin.store.incidents import list_incidents
from tracetwin.store.source_health import SourceHealth, source_health
from tracetwin.store.sources import source_row
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.store.tables.sources import SourceRow
from tracetwin_evaluators.suite import Suite

_SHORTEST_SILENCE = timedelta(minutes=15)
_MISSED_CONVERSATIONS = 30
_STILL_NEWS = timedelta(days=1)


def observe(
    session: Session,
    config: Config,
    source: SourceConfig,
    judged: Sequence[Judged],
    now: datetime,
    withdrawn: Sequence[Judged] = (),
) -> timedelta | None:
    """Take conversations that have just settled, or settled again, and take others back.

    Returns how long the source's conversations may now rest, if that was looked at.
    """
    if not (judged or withdrawn):
        return None
    state = IncidentState(session, source.name, now)
    row, detector, settle = source_row(session, source.name), state.detector, source.settle
    moved = [one.former for one in judged if one.former and one.former.sequence != one.sequence]
    weakened = [each for one in (*withdrawn, *moved) for each in detector.withdraw(one.sequence)]
    critical = {check.name for check in source.suite.checks if check.severity == "critical"}
    is_first_backfill = row.progress is not None and row.last_success_at is None
    for one in sorted(judged, key=lambda one: one.sequence):
        if not one.former or one.former.conversation != one.conversation:
            detector.pauses.add(one.conversation, settle.idle, settle.max_age)
        for detection in _show(detector, source, one, now):
            incident = state.record(detection)
            label_incidents(state, source.suite)
            if incident.resolved_at and not incident.announced_at and _is_past(incident, row, now):
                incident.owed = None
        if critical:
            # The detector passes over older history that is read after newer traffic.
            is_passed_over = detector.timeline.bit(one.sequence) & ~detector.timeline.seen
            is_news = not (is_first_backfill or is_passed_over)
            critical_failures.add(session, one, critical, now if is_news else None)
    critical_failures.revise(session, judged)
    for detection in detector.close_unfounded(weakened):
        state.record(detection)
    state.save()
    if row.progress is None:
        announce(session, config, source.name, now)
    return detector.pauses.rest(settle.idle, settle.max_age)


def _show(detector: Detector, source: SourceConfig, one: Judged, now: datetime) -> list[Detection]:
    observation = Observation.of(one.conversation, one.report, source.detection, one.language)
    if not one.former or one.former.sequence != one.sequence:
        return detector.observe(one.sequence, observation, source.detection, now)
    return detector.add_late_failures(one.sequence, observation, source.detection)


def review(session: Session, config: Config, source: SourceConfig, now: datetime) -> None:
    """After a poll, or while one hangs: see to what no conversation reveals, and announce it."""
    state = IncidentState(session, source.name, now)
    row = source_row(session, source.name)
    health = source_health(row, source.connector.poll, now)
    _review_outage(state, source, health)
    if row.progress is None and health.failing_since is None:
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
    """Whether an incident that was over before anybody could be told is only to be recorded.

    What has happened since the source was last read is news, however long ago that was.
    """
    if row.progress is None:
        return False
    if row.last_success_at is None or incident.resolved_at is None:
        return True
    return incident.resolved_at < min(row.last_success_at, now - _STILL_NEWS)


def label_incidents(state: IncidentState, suite: Suite) -> None:
    checks = {check.name: check for check in suite.checks}
    for incident in state.open.values():
        if incident.kind in CHECK_KINDS:
            check = checks[incident.subject]
            incident.severity, incident.shadow = check.severity, check.shadow


def _review_outage(state: IncidentState, source: SourceConfig, health: SourceHealth) -> None:
    since = health.failing_since
    is_broken = since is not None and state.now - since >= source.detection.max_outage
    if incident := _track(state, "source_broken", since, is_broken, is_over=since is None):
        incident.detail = health.cause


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
