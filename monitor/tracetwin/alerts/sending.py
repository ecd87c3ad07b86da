"""What the outbox asks of whoever sends its messages."""

from collections.abc import Mapping
from typing import Any, Protocol

Payload = dict[str, Any]

TIMEOUT_SECONDS = 10
MISCONFIGURED_RETRY_SECONDS = 900
"""A wrong address or key needs a person. The message is kept for when they have fixed it."""


class DeliveryError(Exception):
    """The text is fit for the user and holds no secret.

    `permanent` means that this message can never be accepted, so it is given up. Otherwise it is
    tried again, and the rest of its channel waits behind it.
    """

    def __init__(
        self, message: str, *, retry_after: float | None = None, permanent: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after, self.permanent = retry_after, permanent


class Sender(Protocol):
    def send(self, payload: Payload) -> Payload | None:
        """Make one attempt, with a timeout, or raise `DeliveryError`.

        What it returns is the receipt. A message that follows this one finds it under `follows`.
        """


def refusal(cause: str, status: int, headers: Mapping[str, object]) -> DeliveryError:
    """What an HTTP refusal means for the message that got it."""
    if status in (400, 413, 422):
        return DeliveryError(cause, permanent=True)
    if status < 500 and status not in (408, 429):
        return DeliveryError(cause, retry_after=MISCONFIGURED_RETRY_SECONDS)
    asked = next((str(v) for name, v in headers.items() if name.lower() == "retry-after"), "")
    return DeliveryError(cause, retry_after=int(asked) if asked.isdecimal() else None)
