"""A plain JSON webhook, for pagers other than Slack."""

from pydantic import Field, SecretStr

from tracetwin.alerts.destination import TEST_TEXT, Destination, SecretUrl
from tracetwin.alerts.sending import TIMEOUT_SECONDS, DeliveryError, Payload, refusal
from tracetwin.regression.incidents import Incident
from tracetwin.regression.wording import incident_json


class Webhook(Destination):
    kind = "webhook"
    url: SecretUrl
    headers: dict[str, SecretStr] = Field(default_factory=dict)

    @property
    def address(self) -> list[str]:
        # Many pagers have one URL, and tell teams apart by a key in a header.
        keys = sorted(value.get_secret_value() for value in self.headers.values())
        return [self.url.get_secret_value(), *keys]

    def event_payload(self, event: str, incident: Incident, public_url: str) -> Payload:
        links = {label.lower(): url for label, url in incident.links(public_url).items()}
        return {"event": event, **incident_json(incident), "links": links}

    def test_payload(self, public_url: str) -> Payload:
        return {"event": "test", "summary": TEST_TEXT, "links": {"overview": public_url}}

    def send(self, payload: Payload) -> None:
        import httpx

        url = httpx.URL(self.url.get_secret_value())
        headers = {name: value.get_secret_value() for name, value in self.headers.items()}
        try:
            response = httpx.post(url, json=payload, headers=headers, timeout=TIMEOUT_SECONDS)
        except httpx.HTTPError as error:
            raise DeliveryError(f"{url.host} can't be reached: {type(error).__name__}") from None
        if not response.is_success:
            cause = f"{url.host} answered {response.status_code}"
            raise refusal(cause, response.status_code, response.headers)
