"""Slack's messages and threads: incidents that began together share one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tracetwin.alerts import slack_messages as wording
from tracetwin.alerts.critical_failures import FailureBatch
from tracetwin.alerts.sending import Payload
from tracetwin.services.outgoing.grouping import JOINS_WITHIN, joins, rank
from tracetwin.store.database import Session
from tracetwin.store.evidence import with_evidence
from tracetwin.store.incidents import last_critical_message, posted_since, related
from tracetwin.store.outbox import enqueue, enqueue_after, rewrite
from tracetwin.store.tables.incidents import IncidentRow


@dataclass
class SlackThreads:
    """An `action` is `post`, `edit`, `add`, `reply` or `broadcast`: a reply that all see."""

    session: Session
    public_url: str
    now: datetime

    def start(self, channel: str, incidents: Sequence[IncidentRow]) -> list[IncidentRow]:
        """Returns those that joined an earlier message, where few will see them."""
        shared = [self._shared_message(channel, incident) for incident in incidents]
        for incident, message_id in zip(incidents, shared, strict=True):
            incident.message_id = message_id
        joined = [incident for incident in incidents if incident.message_id]
        for joining in _by_message(joined):
            self._join(joining)
        if alone := [incident for incident in incidents if incident.message_id is None]:
            post = {"action": "post", "message": self._message(alone)}
            message_id = enqueue(self.session, channel, post, self.now)
            for incident in alone:
                incident.message_id = message_id
        return joined

    def report(self, action: str, lead: str, incidents: Sequence[IncidentRow]) -> None:
        for members in _by_message(incidents):
            self._update(
                members[0], action, wording.status_lines(lead, [i.plain() for i in members])
            )

    def report_resolutions(self, incidents: Sequence[IncidentRow]) -> None:
        for members in _by_message(incidents):
            sharing = related(self.session, members[0])
            if told := [each.plain() for each in members if not each.is_silenced(self.now)]:
                is_over = all(other.resolved_at for other in sharing)
                note = wording.update_note(
                    told[0], wording.resolution_lines(told, is_over), self.public_url
                )
                self.follow(members[0], "broadcast" if is_over else "reply", note)
            # An edit notifies nobody, so a silence doesn't leave the message out of date.
            self.follow(members[0], "edit", self._message(sharing))

    def report_failures(self, channel: str, batch: FailureBatch) -> None:
        payload = {"action": "broadcast", "message": wording.failures_note(batch, self.public_url)}
        thread = last_critical_message(self.session, batch.source, channel, batch.counts)
        enqueue(self.session, channel, payload, self.now, thread)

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
        since = self.now - JOINS_WITHIN
        for other, posted_at in posted_since(self.session, incident.source, channel, since):
            if joins(incident, other, self.now - posted_at):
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
        ranked = sorted(incidents, key=rank)
        shown = [with_evidence(self.session, row) for row in ranked[: wording.DETAILED]]
        listed = [row.plain() for row in ranked[wording.DETAILED :]]
        return wording.incident_message(shown + listed, self.public_url, lead)


def _by_message(incidents: Sequence[IncidentRow]) -> list[list[IncidentRow]]:
    groups = defaultdict(list)
    for incident in incidents:
        if incident.message_id:
            groups[incident.message_id].append(incident)
    return list(groups.values())
