"""A plain JSON webhook, for pagers that have no destination of their own."""

import msgspec
from pydantic import Field, SecretStr

from tracetwin.alerts.destination import TEST_TEXT, SecretUrl
from tracetwin.alerts.pager import Alert, Event, Pager, post_json
from tracetwin.alerts.sending import Payload
from tracetwin.regression.wording import incident_json


class Webhook(Pager):
    kind = "webhook"
    url: SecretUrl
    headers: dict[str, SecretStr] = Field(default_factory=dict)

    @property
    def address(self) -> list[str]:
        # Many pagers have one URL, and tell teams apart by a key in a header.
        keys = sorted(value.get_secret_value() for value in self.headers.values())
        return [self.url.get_secret_value(), *keys]

    def event_payload(self, event: Event, alert: Alert, public_url: str) -> Payload | None:
        about: Payload = {}
        if incidents := [incident_json(incident) for incident in alert.incidents]:
            about = incidents[0] | {"incidents": incidents}
        elif batch := alert.failures:
            failures = msgspec.to_builtins(batch.first)
            about = {"counts": batch.counts, "failures": failures, "unhandled": batch.unhandled}
        return {
            "event": event,
            **about,
            "id": alert.id,
            "source": alert.source,
            "severity": alert.severity,
            "summary": alert.summary,
            "links": {label.lower(): url for label, url in alert.links(public_url).items()},
        }

    def test_payload(self, public_url: str) -> Payload:
        return {"event": "test", "summary": TEST_TEXT, "links": {"overview": public_url}}

    def send(self, payload: Payload) -> None:
        post_json(self.url.get_secret_value(), payload, self.headers)
