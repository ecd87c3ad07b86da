"""PagerDuty's Events API v2."""

from typing import Annotated
from uuid import uuid4

from pydantic import AfterValidator, SecretStr

from tracetwin.alerts.destination import TEST_TEXT, SecretUrl
from tracetwin.alerts.pager import Alert, Event, Pager, post_json
from tracetwin.alerts.sending import Payload

_LONGEST_SUMMARY = 1024


def _given(secret: SecretStr) -> SecretStr:
    if not (key := secret.get_secret_value().strip()):
        raise ValueError("is empty; it is the integration key of an Events API v2 integration")
    return SecretStr(key)


class PagerDuty(Pager):
    kind = "pagerduty"
    routing_key: Annotated[SecretStr, AfterValidator(_given)]
    url: SecretUrl = SecretStr("https://events.pagerduty.com/v2/enqueue")
    """For the EU region, or a proxy."""

    @property
    def address(self) -> list[str]:
        return [self.url.get_secret_value(), self.routing_key.get_secret_value()]

    def event_payload(self, event: Event, alert: Alert, public_url: str) -> Payload:
        # The time tells apart two installations that share a service.
        key = f"tracetwin/{alert.id}/{alert.opened_at.timestamp():.6f}"
        if event == "resolved":
            return {"events": [_resolve(key)]}
        about = {
            "summary": f"{alert.source}: {alert.summary}"[:_LONGEST_SUMMARY],
            "source": alert.source,
            "severity": alert.severity,
            "custom_details": {"details": alert.lines},
        }
        return {"events": [_trigger(key, about, alert.links(public_url))]}

    def test_payload(self, public_url: str) -> Payload:
        key = f"tracetwin/test/{uuid4()}"
        about = {"summary": TEST_TEXT, "source": "tracetwin", "severity": "info"}
        return {"events": [_trigger(key, about, {"Overview": public_url}), _resolve(key)]}

    def send(self, payload: Payload) -> None:
        # The key is added only now, so that it is never stored and can be corrected.
        url, key = self.address
        for event in payload["events"]:
            post_json(url, event | {"routing_key": key}, wrong_key="routing")


def _trigger(key: str, about: Payload, links: dict[str, str]) -> Payload:
    return {
        "event_action": "trigger",
        "dedup_key": key,
        "payload": about,
        "client": "tracetwin",
        "client_url": next(iter(links.values())),
        "links": [{"href": url, "text": label} for label, url in links.items()],
    }


def _resolve(key: str) -> Payload:
    return {"event_action": "resolve", "dedup_key": key}
