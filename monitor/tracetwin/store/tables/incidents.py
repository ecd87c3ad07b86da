from datetime import datetime

import msgspec
from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from tracetwin.regression.incidents import BY_TRAFFIC, CHECK_KINDS, Incident, Suspect
from tracetwin.regression.rates import Rate
from tracetwin.store.columns import BIG_INT, owned_by, partial_index


class DetectorRow(SQLModel, table=True):
    """A source's detector. Whoever changes it or the source's incidents locks this row first."""

    __tablename__ = "detector"

    source: str = Field(primary_key=True)
    state: bytes


class IncidentRow(SQLModel, table=True):
    """One thing wrong with one check, tool or source. Links use `id`, which is never reused."""

    __tablename__ = "incident"
    __table_args__ = (
        partial_index(
            "ix_incident_open", "source kind subject", "resolved_at IS NULL", unique=True
        ),
        Index("ix_incident_subject", "source", "subject"),
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    source: str
    kind: str
    subject: str = ""
    """The check or the tool. Empty when it is about the whole source."""
    severity: str = "warning"
    shadow: bool = False
    """Its check is in shadow, so it is shown and never announced."""
    detail: str = ""
    """Why the source can't be read, or the rate to which it has worsened."""

    began_at: datetime
    opened_at: datetime
    resolved_at: datetime | None = None
    resolution: str | None = None
    began_sequence: int = Field(sa_type=BIG_INT)
    opened_sequence: int = Field(sa_type=BIG_INT)
    resolved_sequence: int | None = Field(default=None, sa_type=BIG_INT)
    updated_at: datetime
    """By the clock, for retention. The times above are trace time where there is one."""

    before_hits: int = Field(default=0, sa_type=BIG_INT)
    before_total: int = Field(default=0, sa_type=BIG_INT)
    after_hits: int = Field(default=0, sa_type=BIG_INT)
    after_total: int = Field(default=0, sa_type=BIG_INT)
    suspects_json: str = "[]"

    acknowledged_by: str | None = None
    silenced_until: datetime | None = None
    owed: str | None = Field(default="opened", index=True)
    """The news that has yet to be queued: `opened`, `worsened` or `resolved`."""
    announced_at: datetime | None = None
    reminded_at: datetime | None = None
    message_id: int | None = Field(default=None, index=True, sa_type=BIG_INT)
    """The outbox row of its Slack message, which incidents that began together share."""

    @property
    def check(self) -> str | None:
        return self.subject if self.kind in CHECK_KINDS else None

    @property
    def before(self) -> Rate:
        return Rate(self.before_hits, self.before_total)

    @property
    def after(self) -> Rate:
        return Rate(self.after_hits, self.after_total)

    @property
    def suspects(self) -> list[Suspect]:
        return msgspec.json.decode(self.suspects_json, type=list[Suspect])

    @property
    def status(self) -> str:
        if self.resolved_at:
            if self.resolution in BY_TRAFFIC:
                return "resolved"
            return "accepted" if self.resolution == "accepted" else "closed"
        return "acknowledged" if self.acknowledged_by else "open"

    def is_silenced(self, now: datetime) -> bool:
        return self.silenced_until is not None and self.silenced_until > now

    def plain(self) -> Incident:
        return msgspec.convert(self, Incident, from_attributes=True)


class FixRow(SQLModel, table=True):
    """The latest fix that a model was asked for, for one failure group of an incident."""

    __tablename__ = "fix"

    incident_id: int = owned_by("incident", primary_key=True)
    signature: str = Field(primary_key=True)
    conversation_id: int = owned_by("conversation", index=True)
    """The one that the model was shown."""
    started_at: datetime
    result: bytes | None = None
    """A packed `Fix`, or None while it is being tried."""


class DestinationRow(SQLModel, table=True):
    """Whose each queue of alerts is. Rows stay for good, so that no channel is given out twice."""

    __tablename__ = "destination"

    channel: str = Field(primary_key=True)
    address: str | None
    """A digest of its URL and keys. None from the upgrade to this table until the next start."""
    role: str
    """Its kind and name, and the incidents that it takes."""
    position: int | None
    """Among the config's destinations. None once it is no longer there."""


class OutboxRow(SQLModel, table=True):
    """A message, queued in the transaction that caused it and marked once it has been sent."""

    __tablename__ = "outbox"
    __table_args__ = (
        partial_index("ix_outbox_waiting", "channel id", "finished_at IS NULL"),
        {"sqlite_autoincrement": True},
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=BIG_INT)
    channel: str
    payload: bytes
    follows: int | None = Field(default=None, sa_type=BIG_INT)
    """An earlier message, whose receipt this one needs."""
    queued_at: datetime = Field(index=True)
    due_at: datetime
    """The next attempt. A sender claims the row by moving it on."""
    attempts: int = 0
    finished_at: datetime | None = None
    """When it was sent or, if there is an `error`, given up."""
    error: str | None = None
    receipt: bytes | None = None
