"""The alerts of pagers: one for each cause, open until all of its incidents are resolved."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from tracetwin.alerts.critical_failures import FailureBatch
from tracetwin.alerts.destination import Destination
from tracetwin.alerts.pager import Alert, Event, Pager
from tracetwin.alerts.sending import Payload
from tracetwin.services.outgoing.grouping import gravity, joins, rank
from tracetwin.store.alerts import incidents_by_id, open_alerts
from tracetwin.store.critical_failures import unhandled_batches
from tracetwin.store.database import Session
from tracetwin.store.evidence import with_evidence
from tracetwin.store.outbox import enqueue, is_waiting
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.alerts import AlertRow
from tracetwin.store.tables.incidents import IncidentRow

_REPEATS_EVERY = timedelta(minutes=1)


class Paging:
    """One source's alerts on one pager."""

    def __init__(
        self,
        session: Session,
        channel: str,
        pager: Pager,
        source: str,
        public_url: str,
        now: datetime,
    ) -> None:
        self._session, self._channel, self._pager = session, channel, pager
        self._source, self._public_url, self._now = source, public_url, now
        self._open = list(open_alerts(session, source, channel))

    def start(self, incidents: Sequence[IncidentRow]) -> list[IncidentRow]:
        """Returns those that joined an earlier alert, and so wake nobody."""
        waiting = self._taken(incidents)
        joined: list[IncidentRow] = []
        for alert in [alert for alert in self._open if alert.incident_ids] if waiting else ():
            members, waited = self._members(alert), self._now - alert.opened_at
            joining = [new for new in waiting if any(joins(new, old, waited) for old in members)]
            if joining:
                alert.incident_ids = [*alert.incident_ids, *_ids(joining)]
                self._send("updated", alert, joining)
                waiting, joined = [new for new in waiting if new not in joining], joined + joining
        if waiting:
            self._send("opened", self._add(waiting), waiting)
        return joined

    def worsen(self, incidents: Sequence[IncidentRow]) -> None:
        self.adopt(incidents)
        for alert in self._open:
            if news := [each for each in incidents if each.id in alert.incident_ids]:
                self._send("worsened", alert, news)

    def adopt(self, incidents: Sequence[IncidentRow]) -> None:
        """Give an alert to each that was announced before this pager's alerts were kept."""
        known = {id for alert in self._open for id in alert.incident_ids}
        for incident in self._taken(incidents):
            if incident.id not in known:
                self._add([incident]).opened_at = incident.announced_at or self._now

    def tell_failures(self, batch: FailureBatch) -> None:
        """In an alert of its own, since a pager wakes nobody for one that is open already."""
        if self._pager.matches(self._source, "critical"):
            self._send("critical_failures", self._add([]), [], batch)

    def resolve_what_is_over(self) -> None:
        has_batches = any(not alert.incident_ids for alert in self._open)
        unhandled = unhandled_batches(self._session, self._source) if has_batches else ()
        for alert in list(self._open):
            if self._is_over(alert) if alert.incident_ids else alert.opened_at not in unhandled:
                self._send("resolved", alert, [])
                self._open.remove(alert)
                self._session.delete(alert)

    def repeat(self) -> None:
        due = [each for each in self._open if abs(self._now - each.repeated_at) >= _REPEATS_EVERY]
        # Repeats would only pile up behind a pager that is down.
        if due and not is_waiting(self._session, self._channel, before=self._now):
            latest = (unpack(alert.latest, Payload) for alert in self._open if alert.latest)
            if payload := self._pager.repeat_payload(latest):
                enqueue(self._session, self._channel, payload, self._now)
                for alert in self._open:
                    alert.repeated_at = self._now

    def _taken(self, incidents: Sequence[IncidentRow]) -> list[IncidentRow]:
        return [each for each in incidents if self._pager.matches(self._source, each.severity)]

    def _members(self, alert: AlertRow) -> list[IncidentRow]:
        return incidents_by_id(self._session, alert.incident_ids) if alert.incident_ids else []

    def _is_over(self, alert: AlertRow) -> bool:
        """An end that is still owed may yet be held back, as during a backfill."""
        return all(each.resolved_at and not each.owed for each in self._members(alert))

    def _add(self, incidents: Sequence[IncidentRow]) -> AlertRow:
        alert = AlertRow(
            channel=self._channel,
            source=self._source,
            severity=min(incidents, key=gravity).severity if incidents else "critical",
            incident_ids=_ids(sorted(incidents, key=rank)),
            opened_at=self._now,
            repeated_at=self._now,
        )
        self._session.add(alert)
        self._session.flush()
        self._open.append(alert)
        return alert

    def _send(
        self,
        event: Event,
        row: AlertRow,
        news: Sequence[IncidentRow],
        failures: FailureBatch | None = None,
    ) -> None:
        members = sorted(self._members(row), key=lambda each: (each not in news, rank(each)))
        shown = [with_evidence(self._session, each) for each in members[:1]]
        latest = unpack(row.latest, Payload) if row.latest else None
        alert = Alert(
            id=row.incident_ids[0] if row.incident_ids else f"failures-{row.id}",
            source=row.source,
            severity=row.severity,
            opened_at=row.opened_at,
            incidents=shown + [each.plain() for each in members[1:]],
            failures=failures,
            latest=latest,
        )
        if payload := self._pager.event_payload(event, alert, self._public_url):
            row.latest = pack(payload)
            enqueue(self._session, self._channel, payload, self._now)


def pagings(
    session: Session,
    destinations: Mapping[str, Destination],
    source: str,
    public_url: str,
    now: datetime,
) -> list[Paging]:
    return [
        Paging(session, channel, destination, source, public_url, now)
        for channel, destination in destinations.items()
        if isinstance(destination, Pager)
    ]


def _ids(incidents: Sequence[IncidentRow]) -> list[int]:
    return [incident.id for incident in incidents if incident.id]
