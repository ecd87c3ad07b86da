"""A source's detector and open incidents, locked for one transaction and saved together."""

from datetime import datetime

import msgspec
from sqlmodel import Session, col, select

from tracetwin.regression.detector import Detector
from tracetwin.regression.incidents import BY_TRAFFIC, CHECK_KINDS, Detection, ResolvedBy
from tracetwin.store.database import lock_row
from tracetwin.store.incidents import IS_OPEN
from tracetwin.store.rows import fetch
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.incidents import DetectorRow, IncidentRow

_NEW_DETECTOR = Detector().dump()


def load_detector(session: Session, source: str) -> Detector:
    """A copy to read, which takes no lock."""
    row = session.get(DetectorRow, source)
    return Detector.load(row.state) if row else Detector()


class IncidentState:
    def __init__(self, session: Session, source: str, now: datetime) -> None:
        self.session, self.source, self.now = session, source, now
        self._row = lock_row(session, DetectorRow, {"source": source}, state=_NEW_DETECTOR)
        self.detector = Detector.load(self._row.state)
        query = select(IncidentRow).where(IncidentRow.source == source, IS_OPEN)
        rows = session.exec(query.execution_options(populate_existing=True))
        self.open = {(incident.kind, incident.subject): incident for incident in rows}

    def save(self) -> None:
        for detection in self.detector.detections:
            self.record(detection)
        self._row.state = self.detector.dump()

    def record(self, detection: Detection) -> IncidentRow:
        incident = self.open.get((detection.kind, detection.subject)) or self.begin(
            detection.kind,
            detection.subject,
            began=(detection.began, self._time_of(detection.began)),
            opened=(detection.opened, self._time_of(detection.opened)),
        )
        incident.before_hits, incident.before_total = detection.before.hits, detection.before.total
        incident.after_hits, incident.after_total = detection.after.hits, detection.after.total
        incident.suspects_json = msgspec.json.encode(detection.suspects).decode()
        if detection.worse and incident.detail != (detail := f"Worsened to {detection.worse}"):
            incident.detail, incident.owed = detail, incident.owed or "worsened"
        if detection.resolved is not None and detection.resolution:
            at = (
                self._time_of(detection.resolved)
                if detection.resolution in BY_TRAFFIC
                else self.now
            )
            self.end(incident, detection.resolution, at)
            incident.resolved_sequence = detection.last or detection.resolved
        return incident

    def begin(
        self, kind: str, subject: str, began: tuple[int, datetime], opened: tuple[int, datetime]
    ) -> IncidentRow:
        self.open[kind, subject] = incident = IncidentRow(
            source=self.source,
            kind=kind,
            subject=subject,
            began_sequence=began[0],
            began_at=began[1],
            opened_sequence=opened[0],
            opened_at=opened[1],
            updated_at=self.now,
        )
        self.session.add(incident)
        return incident

    def end(self, incident: IncidentRow, resolution: ResolvedBy, at: datetime) -> None:
        del self.open[incident.kind, incident.subject]
        incident.resolved_at, incident.resolved_sequence = at, self.detector.sequence
        incident.resolution, incident.updated_at = resolution, self.now
        if incident.announced_at:
            incident.owed = "resolved"
        elif resolution not in BY_TRAFFIC or resolution == "unfounded":
            incident.owed = None
        # Before another of its kind opens, which the unique index would refuse.
        self.session.flush()

    def rename(self, former: str, check: str) -> None:
        """A check's open incidents go on under its new name."""
        for kind in CHECK_KINDS:
            if incident := self.open.pop((kind, former), None):
                incident.subject, self.open[kind, check] = check, incident

    def _time_of(self, sequence: int) -> datetime:
        """Of that conversation or, if it has been deleted, of the next."""
        query = (
            select(ConversationRow.ended_at)
            .where(ConversationRow.source == self.source, ConversationRow.sequence >= sequence)
            .order_by(col(ConversationRow.sequence))
        )
        return self.session.exec(query.limit(1)).first() or self.now


def lock_incident(
    session: Session, incident_id: int, now: datetime
) -> tuple[IncidentState, IncidentRow]:
    incident = fetch(session, IncidentRow, incident_id)
    state = IncidentState(session, incident.source, now)
    session.refresh(incident)  # It may have changed while we waited for the lock.
    return state, incident
