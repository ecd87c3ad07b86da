"""Prometheus Alertmanager's API v2. It knows an alert by its labels, and forgets on a restart."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from html import escape
from typing import Annotated
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import Field, SecretStr

from tracetwin.alerts.destination import TEST_TEXT, SecretUrl
from tracetwin.alerts.pager import Alert, Event, Pager, post_json
from tracetwin.alerts.sending import Payload
from tracetwin_evaluators.options import Duration

_PATH = "/api/v2/alerts"
_LIFETIMES = {
    # Longer than its default `group_interval`: what ends before that is never passed on.
    "brief": timedelta(minutes=6),
    # An end that is still ahead by Alertmanager's clock would lose to the later one it has.
    "over": timedelta(minutes=-1),
}

LabelName = Annotated[str, Field(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")]


class Alertmanager(Pager):
    kind = "alertmanager"
    url: SecretUrl
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    labels: dict[LabelName, str] = Field(default_factory=dict)
    """Added to every alert, for Alertmanager's routes."""
    expires_after: Annotated[Duration, Field(ge=timedelta(minutes=5), le=timedelta(days=90))] = (
        timedelta(days=2)
    )
    """How long an alert fires once tracetwin has stopped repeating it."""

    @property
    def address(self) -> list[str]:
        keys = sorted(value.get_secret_value() for value in self.headers.values())
        return [self.url.get_secret_value(), *keys]

    def event_payload(self, event: Event, alert: Alert, public_url: str) -> Payload | None:
        former = alert.latest["alerts"][0] if alert.latest else {}
        if event == "resolved" and former.get("lasts") != "open":
            return None
        name = "TracetwinIncident" if isinstance(alert.id, int) else "TracetwinCriticalFailures"
        own = {"source": alert.source, "severity": alert.severity, "alert": str(alert.id)}
        labels, links = {**self.labels, "alertname": name, **own}, alert.links(public_url)
        # Alertmanager's templates pass these on to Slack, which would act on a name from traces.
        texts = {"summary": alert.summary, "description": "\n".join(alert.lines)}
        is_past = event == "opened" and alert.is_over
        posted = {
            # Other labels would make another alert, however the config has been edited.
            "labels": former.get("labels", labels),
            "annotations": {key: escape(text, quote=False) for key, text in texts.items()},
            "generatorURL": next(iter(links.values()), public_url),
            "startsAt": alert.opened_at.isoformat(),
            "lasts": "over" if event == "resolved" else "brief" if is_past else "open",
        }
        return {"alerts": [posted]}

    def repeat_payload(self, latest: Iterable[Payload]) -> Payload | None:
        alerts = [alert for payload in latest for alert in payload["alerts"]]
        return {"alerts": alerts} if alerts else None

    def test_payload(self, public_url: str) -> Payload:
        own = {"alertname": "TracetwinTest", "severity": "info", "alert": f"test-{uuid4()}"}
        posted = {
            "labels": self.labels | own,
            "annotations": {"summary": TEST_TEXT},
            "generatorURL": public_url,
            "startsAt": datetime.now(UTC).isoformat(),
            "lasts": "brief",
        }
        return {"alerts": [posted]}

    def send(self, payload: Payload) -> None:
        parts = urlsplit(self.url.get_secret_value())
        url = parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        post_json(url, [self._timed(dict(alert)) for alert in payload["alerts"]], self.headers)

    def _timed(self, alert: Payload) -> Payload:
        """Its end counts from now, since it may have waited in the queue."""
        now = datetime.now(UTC)
        ends_at = now + _LIFETIMES.get(alert.pop("lasts"), self.expires_after)
        starts_at = min(datetime.fromisoformat(alert["startsAt"]), now, ends_at)
        return alert | {"startsAt": starts_at.isoformat(), "endsAt": ends_at.isoformat()}
