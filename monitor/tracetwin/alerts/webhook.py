"""A plain JSON webhook, for pagers other than Slack."""

import httpx

from tracetwin.alerts.sending import TIMEOUT_SECONDS, DeliveryError, Payload, refusal
from tracetwin.alerts.settings import WebhookSettings


class Webhook:
    def __init__(self, settings: WebhookSettings) -> None:
        self._settings = settings

    def send(self, payload: Payload) -> None:
        url = httpx.URL(self._settings.url.get_secret_value())
        headers = {name: value.get_secret_value() for name, value in self._settings.headers.items()}
        try:
            response = httpx.post(url, json=payload, headers=headers, timeout=TIMEOUT_SECONDS)
        except httpx.HTTPError as error:
            raise DeliveryError(f"{url.host} can't be reached: {type(error).__name__}") from None
        if not response.is_success:
            cause = f"{url.host} answered {response.status_code}"
            raise refusal(cause, response.status_code, response.headers)
