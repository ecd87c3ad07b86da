"""Slack's messages and threads: incidents that began together share one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tracetwin.alerts import slack_messages as wording
from tracetwin.alerts.sending import Payload
from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.store.database import Session
from tracetwin.store.evidence import with_evidence
from tracetwin.store.incidents import posted_since, related
from tracetwin.store.outbox import enqueue, enqueue_after, rewrite
from tracetwin.store.tables.incidents import IncidentRow

_JOINS_WITHIN = timedelta(minutes=15)
_SEVERITIES = ("critical", "warning", "info")


@dataclass
class SlackThreads:
    """An `action` is `post`, `edit`, `add`, `reply` or `broadcast`: a reply that all see."""

    session: Session
    public_url: str
    now: datetime

    def start(self, channel: str, incidents: Sequence[IncidentRow]) -> None:
        for incident in incidents:
            incident.message_id = self._shared_message(channel, incident)
        for joining in _by_message(incidents):
            self._join(joining)
        if alone := [incident for incident in incidents if incident.message_id is None]:
            post = {"action": "post", "message": self._message(alone)}
            message_id = enqueue(self.session, channel, post, self.now)
            for incident in alone:
                incident.message_id = message_id

    def report(self, action: str, lead: str, incidents: Sequence[IncidentRow]) -> None:
        for members in _by_message(incidents):
            self._update(
                members[0], action, wording.status_lines(lead, [i.plain() for i in members])
            )

    def report_resolutions(self, incidents: Sequence[IncidentRow]) -> None:
        for members in _by_message(incidents):
            is_over = all(other.resolved_at for other in related(self.session, members[0]))
            lines = wording.resolution_lines([i.plain() for i in members], is_over)
            self._update(members[0], "broadcast" if is_over else "reply", lines)

    def report_action(self, incident: IncidentRow, action: str, user: str) -> None:
        self._update(incident, "reply", [f"#{incident.id} was {action} by {user}."])

    def _update(self, incident: IncidentRow, action: str, lines: list[str]) -> None:
        """Say something in the incident's thread, and bring its message up to date."""
        self.follow(incident, action, wording.update_note(incident.plain(), lines, self.public_url))
        self.follow(incident, "edit", self._message(related(self.session, incident)))

    def follow(self, incident: IncidentRow, action: str, message: Payload) -> None:
        if incident.message_id:
            payload = {"action": action, "message": message}
            enqueue_after(self.session, incident.message_id, payload, self.now)

    def _shared_message(self, channel: str, incident: IncidentRow) -> int | None:
        """A recent message about what is evidently the same event, if there is one."""
        for other in posted_since(self.session, incident.source, channel, self.now - _JOINS_WITHIN):
            is_worse = _SEVERITIES.index(incident.severity) < _SEVERITIES.index(other.severity)
            if not is_worse and _began_together(incident, other):
                return other.message_id
        return None

    def _join(self, joining: list[IncidentRow]) -> None:
        """Add incidents to their message or, once that has gone out, send them after it."""
        first = joining[0]
        assert first.message_id
        whole = self._message(related(self.session, first))
        if not rewrite(self.session, first.message_id, {"action": "post", "message": whole}):
            self.follow(first, "add", self._message(joining, "Also: "))
            self.follow(first, "edit", whole)

    def _message(self, incidents: Sequence[IncidentRow], lead: str = "") -> Payload:
        ranked = sorted(incidents, key=_rank)
        shown = [with_evidence(self.session, row) for row in ranked[: wording.DETAILED]]
        listed = [row.plain() for row in ranked[wording.DETAILED :]]
        return wording.incident_message(shown + listed, self.public_url, lead)


def _rank(incident: IncidentRow) -> tuple[bool, int, int]:
    """What can be replayed comes first, and of that the gravest."""
    gravity = _SEVERITIES.index(incident.severity)
    return incident.kind not in FAILURE_KINDS, gravity, incident.opened_sequence


def _began_together(later: IncidentRow, earlier: IncidentRow) -> bool:
    if not (later.after_total and earlier.after_total):
        return False  # One of them is about the source itself.
    causes = [{s.trait for s in i.suspects} for i in (later, earlier)]
    # Onsets are estimates, about as uncertain as detection is slow.
    leeway = later.opened_sequence - later.began_sequence
    return bool(causes[0] & causes[1]) or later.began_sequence - leeway <= earlier.opened_sequence


def _by_message(incidents: Sequence[IncidentRow]) -> list[list[IncidentRow]]:
    groups = defaultdict(list)
    for incident in incidents:
        if incident.message_id:
            groups[incident.message_id].append(incident)
    return list(groups.values())
