"""What an HTTP refusal means for the message that got it."""

from collections.abc import Mapping

from tracetwin.services.outgoing.outbox import DeliveryError

TIMEOUT_SECONDS = 10
MISCONFIGURED_RETRY_SECONDS = 900
"""A wrong address or key needs a person. The message is kept for when they have fixed it."""


def refusal(cause: str, status: int, headers: Mapping[str, object]) -> DeliveryError:
    if status in (400, 413, 422):
        return DeliveryError(cause, permanent=True)
    if status < 500 and status not in (408, 429):
        return DeliveryError(cause, retry_after=MISCONFIGURED_RETRY_SECONDS)
    asked = next((str(v) for name, v in headers.items() if name.lower() == "retry-after"), "")
    return DeliveryError(cause, retry_after=int(asked) if asked.isdecimal() else None)
