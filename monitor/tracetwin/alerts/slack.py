"""Slack as outbox channels. The SDK's own retries are off, since they can post twice."""

import logging
from http.client import HTTPException

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError

from tracetwin.alerts.sending import (
    MISCONFIGURED_RETRY_SECONDS,
    TIMEOUT_SECONDS,
    DeliveryError,
    Payload,
    refusal,
)

_PASSING_ERRORS = {
    *("ratelimited", "rate_limited", "internal_error", "fatal_error"),
    *("service_unavailable", "request_timeout"),
}
_ERRORS_OF_THE_MESSAGE = {
    *("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "no_text"),
    *("message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed"),
    "cannot_reply_to_message",
}

# The SDK logs whole requests, and a webhook's address is its secret.
_SDK_LOG = logging.Logger("slack_sdk", logging.CRITICAL)


class SlackWebhook:
    """Can only post, so it sends all that is news, and leaves out edits and replies."""

    def __init__(self, url: str) -> None:
        self._client = WebhookClient(
            url, timeout=TIMEOUT_SECONDS, retry_handlers=[], logger=_SDK_LOG
        )

    def send(self, payload: Payload) -> None:
        if payload["action"] in ("edit", "reply"):
            return
        try:
            response = self._client.send_dict(payload["message"])
        except (OSError, HTTPException) as error:
            raise _unreachable(error) from None
        if not 200 <= response.status_code < 300:
            code = response.body if (response.body or "").isidentifier() else ""
            cause = f"Slack answered {response.status_code} {code}".strip()
            raise refusal(cause, response.status_code, response.headers)
        if (response.body or "").lstrip().startswith("<"):
            # The SDK follows redirects, so a mistyped address can end at some page with a 200.
            cause = "Slack's address answered with a web page, so it is not a webhook"
            raise DeliveryError(cause, retry_after=MISCONFIGURED_RETRY_SECONDS)


class SlackBot:
    """Can `post`, `edit` the message that a payload follows, and put the rest in its thread."""

    def __init__(self, token: str, channel: str, api_url: str) -> None:
        self._channel = channel
        self._client = WebClient(
            token, api_url, timeout=TIMEOUT_SECONDS, retry_handlers=[], logger=_SDK_LOG
        )

    def send(self, payload: Payload) -> Payload | None:
        action, message, parent = payload["action"], payload["message"], payload.get("follows")
        try:
            if action == "edit":
                if parent:
                    self._client.chat_update(
                        **parent, text=message["text"], blocks=message["blocks"]
                    )
                return None
            place: Payload = {"channel": self._channel}
            if parent:
                place = {"channel": parent["channel"], "thread_ts": parent["ts"]}
                message = message | {"reply_broadcast": action == "broadcast"}
            response = self._client.chat_postMessage(**place, **message)
        except SlackApiError as error:
            raise _api_refusal(error) from None
        except (OSError, HTTPException) as error:
            raise _unreachable(error) from None
        return {"channel": response["channel"], "ts": response["ts"]}


def _api_refusal(error: SlackApiError) -> DeliveryError:
    response = error.response
    if response.status_code != 200:
        cause = f"Slack answered {response.status_code}"
        return refusal(cause, response.status_code, response.headers)
    code = str(response.get("error"))[:80]
    return DeliveryError(
        f"Slack answered {code}",
        retry_after=None if code in _PASSING_ERRORS else MISCONFIGURED_RETRY_SECONDS,
        permanent=code in _ERRORS_OF_THE_MESSAGE,
    )


def _unreachable(error: Exception) -> DeliveryError:
    reason = getattr(error, "reason", error)
    cause = getattr(reason, "strerror", None) or type(reason).__name__
    return DeliveryError(f"Slack can't be reached: {cause}")
