"""Destinations that hold an alert open under a key, until they are told that it is over."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from pydantic import SecretStr

from tracetwin.alerts.critical_failures import FailureBatch
from tracetwin.alerts.destination import Destination
from tracetwin.alerts.sending import (
    MISCONFIGURED_RETRY_SECONDS,
    TIMEOUT_SECONDS,
    DeliveryError,
    Payload,
    refusal,
)
from tracetwin.regression.incidents import Incident
from tracetwin.regression.wording import facts, headline

if TYPE_CHECKING:
    from ssl import SSLContext

Event = Literal["opened", "updated", "worsened", "critical_failures", "resolved"]


class Alert(Struct):
    """One page: the incidents of one cause, or one batch of critical failures."""

    id: int | str
    """The number of its first incident, or a name such as `failures-7`."""
    source: str
    severity: str
    opened_at: datetime
    incidents: list[Incident]
    """Those that the news is about come first."""
    failures: FailureBatch | None
    latest: Payload | None
    """What this pager was last sent about it."""

    @property
    def is_over(self) -> bool:
        return not self.failures and all(each.resolved_at for each in self.incidents)

    @property
    def summary(self) -> str:
        if not self.incidents:
            return self.failures.summary if self.failures else "The critical failures are handled"
        more = f" (and {len(self.incidents) - 1} more)" if len(self.incidents) > 1 else ""
        return headline(self.incidents[0]) + more

    @property
    def lines(self) -> list[str]:
        if not self.incidents:
            return self.failures.lines if self.failures else []
        listed = [f"#{each.id} {headline(each)} ({each.status})" for each in self.incidents]
        figures = [f"{label}: {text}" for label, text in facts(self.incidents[0])]
        return [listed[0], *figures, *listed[1:]]

    def links(self, public_url: str) -> dict[str, str]:
        """The most useful first."""
        if self.incidents:
            return self.incidents[0].links(public_url)
        return self.failures.links(public_url) if self.failures else {}


class Pager(Destination):
    @abstractmethod
    def event_payload(self, event: Event, alert: Alert, public_url: str) -> Payload | None:
        """What to send about an alert, if anything."""

    def repeat_payload(self, latest: Iterable[Payload]) -> Payload | None:
        """For a pager that forgets: what keeps alerts open, given the latest payload of each."""
        return None


def post_json(
    url: str,
    body: object,
    headers: Mapping[str, SecretStr] | None = None,
    wrong_key: str | None = None,
) -> None:
    """`wrong_key` is what a refusal says when our key is at fault, and not the message."""
    import httpx

    host = httpx.URL(url).host
    shown = {name: value.get_secret_value() for name, value in (headers or {}).items()}
    try:
        response = httpx.post(url, json=body, headers=shown, timeout=TIMEOUT_SECONDS, verify=_tls())
    except httpx.HTTPError as error:
        raise DeliveryError(f"{host} can't be reached: {type(error).__name__}") from None
    if response.is_success:
        return
    if wrong_key and response.status_code == 400 and wrong_key in response.text.lower():
        raise DeliveryError(f"{host} doesn't know the key", retry_after=MISCONFIGURED_RETRY_SECONDS)
    raise refusal(f"{host} answered {response.status_code}", response.status_code, response.headers)


@cache
def _tls() -> "SSLContext":
    """Loading the certificates costs more than all the rest of a request."""
    import httpx

    return httpx.create_ssl_context()
