"""Decides which news of incidents is sent where, and queues it in the caller's transaction."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from tracetwin.alerts.messages import (
    DETAILED,
    Entry,
    incident_message,
    incident_url,
    note,
    webhook_event,
)
from tracetwin.alerts.sending import Payload
from tracetwin.config import Config
from tracetwin.regression.findings import BY_TRAFFIC, FAILURE_KINDS
from tracetwin.regression.wording import RESOLUTIONS, facts, headline
from tracetwin.services.outgoing.destinations import webhooks
from tracetwin.store.conversations import load
from tracetwin.store.database import Session
from tracetwin.store.evidence import failure_groups
from tracetwin.store.incidents import (
    list_incidents,
    open_or_owed,
    posted_since,
    related,
    silenced,
)
from tracetwin.store.outbox import enqueue, enqueue_after, rewrite
from tracetwin.store.tables.incidents import IncidentRow

_JOINS_WITHIN = timedelta(minutes=15)
_REMINDS_EVERY = timedelta(hours=4)
_SEVERITIES = ("critical", "warning", "info")


def announce(
    session: Session, config: Config, source: str, now: datetime, only_kind: str | None = None
) -> None:
    """Queue whatever is owed about a source's incidents."""
    incidents = open_or_owed(session, source)
    if not incidents:
        return
    muted = silenced(session, source, now)
    audible = []
    for incident in incidents:
        is_muted = (
            incident.shadow
            or (incident.kind, incident.subject) in muted
            or not _has_listeners(config, incident)
        )
        if incident.owed == "resolved" or not is_muted:
            audible.append(incident)
        elif incident.resolved_at:
            incident.owed = None
    audible = [incident for incident in audible if only_kind in (None, incident.kind)]
    _announce_openings(session, config, [i for i in audible if i.owed == "opened"], now)
    _announce_worsening(session, config, [i for i in audible if i.owed == "worsened"], now)
    announce_resolutions(session, config, [i for i in audible if i.owed == "resolved"], now)
    _remind(session, config, audible, now)


def announce_resolutions(
    session: Session, config: Config, incidents: Sequence[IncidentRow], now: datetime
) -> None:
    for incident in incidents:
        incident.owed = None
        _call_webhooks(session, config, "resolved", incident, now)
    for members in _by_message(incidents):
        lines = [
            f"Resolved #{i.id} ({headline(i)}): {RESOLUTIONS[i.resolution or '']}." for i in members
        ]
        is_over = all(other.resolved_at for other in related(session, members[0]))
        if is_over and all(i.resolution in BY_TRAFFIC for i in members):
            lines = [f"{members[0].source} has recovered.", *lines]
        _update(session, config, members[0], "broadcast" if is_over else "reply", lines, now)


def announce_action(
    session: Session, config: Config, incident: IncidentRow, action: str, now: datetime
) -> None:
    _update(session, config, incident, "reply", [f"#{incident.id} was {action}."], now)


def post_replay_result(
    session: Session,
    config: Config,
    source: str,
    check: str,
    replay_id: int,
    agent: str | None,
    status: str,
    now: datetime,
) -> None:
    """Tell the thread of the check's open incident, if there is one."""
    for incident in list_incidents(session, source, check, only_open=True):
        if incident.kind in FAILURE_KINDS:
            line = f"Replay of a failure of {check} against {agent or 'its recording'}: {status}."
            link = {"Replay": f"{config.public_url}/replays/{replay_id}"}
            _follow(session, incident, "reply", note(line, [line], link), now)


def _has_listeners(config: Config, incident: IncidentRow) -> bool:
    about = incident.source, incident.severity
    in_slack = config.slack and config.slack.route(*about)
    return bool(in_slack) or any(webhook.matches(*about) for webhook in config.webhooks)


def _announce_openings(
    session: Session, config: Config, incidents: Sequence[IncidentRow], now: datetime
) -> None:
    by_channel = defaultdict(list)
    for incident in incidents:
        incident.announced_at = incident.reminded_at = now
        incident.owed = "resolved" if incident.resolved_at else None
        _call_webhooks(session, config, "opened", incident, now)
        if config.slack and (route := config.slack.route(incident.source, incident.severity)):
            by_channel[route.name].append(incident)
    for channel, members in by_channel.items():
        for incident in members:
            incident.message_id = _shared_message(session, channel, incident, now)
        for joining in _by_message(members):
            _join(session, config, joining, now)
        if alone := [incident for incident in members if incident.message_id is None]:
            post = {"action": "post", "message": _message(session, config, alone)}
            message_id = enqueue(session, channel, post, now)
            for incident in alone:
                incident.message_id = message_id


def _shared_message(
    session: Session, channel: str, incident: IncidentRow, now: datetime
) -> int | None:
    """A recent message about what is evidently the same event, if there is one."""
    for other in posted_since(session, incident.source, channel, now - _JOINS_WITHIN):
        is_worse = _SEVERITIES.index(incident.severity) < _SEVERITIES.index(other.severity)
        if not is_worse and _began_together(incident, other):
            return other.message_id
    return None


def _join(session: Session, config: Config, joining: list[IncidentRow], now: datetime) -> None:
    """Add incidents to their message or, once that has gone out, send them after it."""
    first = joining[0]
    assert first.message_id
    whole = _message(session, config, related(session, first))
    if not rewrite(session, first.message_id, {"action": "post", "message": whole}):
        _follow(session, first, "add", _message(session, config, joining, "Also: "), now)
        _follow(session, first, "edit", whole, now)


def _began_together(later: IncidentRow, earlier: IncidentRow) -> bool:
    if not (later.after_total and earlier.after_total):
        return False  # One of them is about the source itself.
    causes = [{s.trait for s in i.suspects} for i in (later, earlier)]
    # Onsets are estimates, about as uncertain as detection is slow.
    leeway = later.opened_sequence - later.began_sequence
    return bool(causes[0] & causes[1]) or later.began_sequence - leeway <= earlier.opened_sequence


def _announce_worsening(
    session: Session, config: Config, incidents: Sequence[IncidentRow], now: datetime
) -> None:
    for incident in incidents:
        # Whoever acknowledged it took on something milder.
        incident.owed, incident.acknowledged_by, incident.reminded_at = None, None, now
        _call_webhooks(session, config, "worsened", incident, now)
    for members in _by_message(incidents):
        lines = [line for incident in members for line in _lines("Much worse", incident)]
        _update(session, config, members[0], "broadcast", lines, now)


def _remind(
    session: Session, config: Config, incidents: Sequence[IncidentRow], now: datetime
) -> None:
    due = [
        incident
        for incident in incidents
        if incident.status == "open"
        and incident.reminded_at
        and now - incident.reminded_at >= _REMINDS_EVERY
    ]
    for members in _by_message(due):
        lines = [line for incident in members for line in _lines("Still open", incident)]
        _update(session, config, members[0], "reply", lines, now)
        for incident in members:
            incident.reminded_at = now


def _by_message(incidents: Sequence[IncidentRow]) -> list[list[IncidentRow]]:
    groups = defaultdict(list)
    for incident in incidents:
        if incident.message_id:
            groups[incident.message_id].append(incident)
    return list(groups.values())


def _lines(lead: str, incident: IncidentRow) -> list[str]:
    listed = [f"{label}: {text}" for label, text in facts(incident)]
    return [f"{lead}: #{incident.id} {headline(incident)}.", *listed]


def _update(
    session: Session,
    config: Config,
    incident: IncidentRow,
    action: str,
    lines: list[str],
    now: datetime,
) -> None:
    """Say something in the incident's thread, and bring its message up to date."""
    if incident.message_id is None:
        return
    summary = f"{incident.source}: incident #{incident.id} is {incident.status}"
    link = {"Incident": incident_url(incident, config.public_url)}
    _follow(session, incident, action, note(summary, lines, link), now)
    _follow(session, incident, "edit", _message(session, config, related(session, incident)), now)


def _follow(
    session: Session, incident: IncidentRow, action: str, message: Payload, now: datetime
) -> None:
    if incident.message_id:
        enqueue_after(session, incident.message_id, {"action": action, "message": message}, now)


def _call_webhooks(
    session: Session, config: Config, event: str, incident: IncidentRow, now: datetime
) -> None:
    for channel, settings in webhooks(config).items():
        if settings.matches(incident.source, incident.severity):
            payload = webhook_event(event, _entry(session, incident), config.public_url)
            enqueue(session, channel, payload, now)


def _message(
    session: Session, config: Config, incidents: Sequence[IncidentRow], lead: str = ""
) -> Payload:
    """What can be replayed comes first, and of that the gravest."""
    ranked = sorted(
        incidents,
        key=lambda i: (
            i.kind not in FAILURE_KINDS,
            _SEVERITIES.index(i.severity),
            i.opened_sequence,
        ),
    )
    entries = [_entry(session, incident) for incident in ranked[:DETAILED]]
    return incident_message([*entries, *map(Entry, ranked[DETAILED:])], config.public_url, lead)


def _entry(session: Session, incident: IncidentRow) -> Entry:
    groups = failure_groups(session, incident)
    examples = load(session, groups[0].examples[:1]) if groups else []
    return Entry(incident, groups, examples[0].conversation if examples else None)
