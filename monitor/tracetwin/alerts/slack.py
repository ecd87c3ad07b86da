"""Slack, by incoming webhook or as a bot. The SDK's retries are off, since they can post twice."""

import logging
from functools import cached_property
from http.client import HTTPException
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, PrivateAttr, SecretStr, model_validator

from tracetwin.alerts.destination import TEST_TEXT, Destination, SecretUrl
from tracetwin.alerts.sending import (
    MISCONFIGURED_RETRY_SECONDS,
    TIMEOUT_SECONDS,
    DeliveryError,
    Payload,
    refusal,
)
from tracetwin.alerts.slack_messages import note
from tracetwin_evaluators.options import Options, key_error

_PASSING_ERRORS = {
    *("ratelimited", "rate_limited", "internal_error", "fatal_error"),
    *("service_unavailable", "request_timeout"),
}
_ERRORS_OF_THE_MESSAGE = {
    *("invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "no_text"),
}
_ERRORS_OF_THE_THREAD = {
    *("is_archived", "is_inactive", "channel_not_found", "not_in_channel", "access_denied"),
    *("message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed"),
    *("cannot_reply_to_message", "restricted_action", "restricted_action_thread_locked"),
    *("restricted_action_read_only_channel", "restricted_action_non_threadable_channel"),
    *("no_permission", "ekm_access_denied", "team_access_not_granted"),
}

# The SDK logs whole requests, and a webhook's address is its secret.
_CLIENT: dict[str, Any] = {
    "logger": logging.Logger("slack_sdk", logging.CRITICAL),
    "timeout": TIMEOUT_SECONDS,
    "retry_handlers": [],
}


def _slack_address(secret: SecretStr) -> SecretStr:
    parts = urlsplit(secret.get_secret_value())
    if parts.scheme == "http" and (parts.hostname or "").endswith("slack.com"):
        raise ValueError("must start with https://, or the secret would travel in the clear")
    return secret


def _named(channel: object) -> object:
    if not channel:
        raise ValueError('is empty; in YAML a name with # needs quotes, as in "#alerts"')
    return channel


ChannelName = Annotated[str | None, BeforeValidator(_named)]
SlackUrl = Annotated[SecretUrl, AfterValidator(_slack_address)]


class SlackRoute(Destination):
    """Sends some incidents elsewhere. With no channel or URL, they are kept out of Slack.

    Incidents share messages and threads here, so services/outgoing/threads.py makes its payloads.
    """

    kind = "slack"
    channel: ChannelName = None
    webhook_url: SlackUrl | None = None

    _earlier: tuple[Destination, ...] = PrivateAttr(())
    _token: SecretStr = PrivateAttr()
    _api_url: SecretStr = PrivateAttr()

    def matches(self, source: str, severity: str) -> bool:
        is_taken = any(Destination.matches(route, source, severity) for route in self._earlier)
        return not is_taken and super().matches(source, severity)

    def default_label(self, number: int) -> str:
        return ":".join((self.kind, *self.sources, *self.severities))

    @property
    def address(self) -> list[str]:
        if self.webhook_url:
            return [self.webhook_url.get_secret_value()]
        return [self.channel] if self.channel else []

    def test_payload(self, public_url: str) -> Payload:
        return {"action": "post", "message": note(TEST_TEXT, [TEST_TEXT], {"Overview": public_url})}

    def send(self, payload: Payload) -> Payload | None:
        try:
            if self.channel:
                return self._send_as_bot(
                    payload["action"], payload["message"], payload.get("follows")
                )
            # A webhook can only post, so it gets all that is news, and no edits or replies.
            if payload["action"] not in ("edit", "reply"):
                _post_to_webhook(self.address[0], payload["message"])
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            cause = getattr(reason, "strerror", None) or type(reason).__name__
            raise DeliveryError(f"Slack can't be reached: {cause}") from None
        return None

    def _send_as_bot(self, action: str, message: Payload, parent: Payload | None) -> Payload | None:
        """Post a message, `edit` the parent, or add to the parent's thread."""
        from slack_sdk import WebClient
        from slack_sdk.errors import SlackApiError

        client = WebClient(
            self._token.get_secret_value(), self._api_url.get_secret_value(), **_CLIENT
        )
        if parent:
            try:
                if action == "edit":
                    shown = {"text": message["text"], "blocks": message["blocks"]}
                    client.chat_update(channel=parent["channel"], ts=parent["ts"], **shown)
                    return None
                if parent.get("route", self.channel) == self.channel:
                    place = {"channel": parent["channel"], "thread_ts": parent["ts"]}
                    is_news = action == "broadcast"
                    client.chat_postMessage(**place, **message, reply_broadcast=is_news)
                    return None
            except SlackApiError as error:
                refused = error.response
                if refused.status_code != 200 or refused["error"] not in _ERRORS_OF_THE_THREAD:
                    raise _api_refusal(refused) from None
        if action == "edit":
            return None
        # What has no thread that can be reached goes to the channel that the route has now.
        try:
            response = client.chat_postMessage(channel=self.address[0], **message)
        except SlackApiError as error:
            raise _api_refusal(error.response) from None
        return {"channel": response["channel"], "ts": response["ts"], "route": self.channel}


class SlackSettings(Options):
    """An incoming webhook, or a bot token and a channel, which gives each incident a thread."""

    webhook_url: SlackUrl | None = None
    token: SecretStr | None = None
    """A bot token with the `chat:write` scope."""
    channel: ChannelName = None
    routes: tuple[SlackRoute, ...] = ()
    """The first that matches is used, and otherwise the destination above."""
    api_url: SlackUrl = SecretStr("https://slack.com/api/")
    """For GovSlack."""

    @model_validator(mode="after")
    def _has_destinations(self) -> Self:
        for route in self.all_routes:
            if route.channel and route.webhook_url:
                raise ValueError("give either a channel or a webhook_url, not both")
            if route.channel and not self.token:
                raise ValueError(f'posting to the channel "{route.channel}" needs a token')
        if not any(route.address for route in self.all_routes):
            raise ValueError("needs a webhook_url, or a token and a channel")
        if not all(route.sources or route.severities for route in self.routes):
            raise key_error("routes", "each route needs sources or severities to match")
        return self

    @cached_property
    def all_routes(self) -> tuple[SlackRoute, ...]:
        default = SlackRoute.model_construct(channel=self.channel, webhook_url=self.webhook_url)
        routes = (*self.routes, default)
        for index, route in enumerate(routes):
            route._earlier = routes[:index]
            route._token, route._api_url = self.token or SecretStr(""), self.api_url
        return routes


def _post_to_webhook(url: str, message: Payload) -> None:
    from slack_sdk import WebhookClient

    response = WebhookClient(url, **_CLIENT).send_dict(message)
    body = response.body or ""
    if not 200 <= response.status_code < 300:
        cause = f"Slack answered {response.status_code} {body if body.isidentifier() else ''}"
        raise refusal(cause.strip(), response.status_code, response.headers)
    if body.lstrip().startswith("<"):
        # The SDK follows redirects, so a mistyped address can end at some page with a 200.
        cause = "Slack's address answered with a web page, so it is not a webhook"
        raise DeliveryError(cause, retry_after=MISCONFIGURED_RETRY_SECONDS)


def _api_refusal(response: Any) -> DeliveryError:
    if response.status_code != 200:
        cause = f"Slack answered {response.status_code}"
        return refusal(cause, response.status_code, response.headers)
    code = str(response.get("error"))[:80]
    return DeliveryError(
        f"Slack answered {code}",
        retry_after=None if code in _PASSING_ERRORS else MISCONFIGURED_RETRY_SECONDS,
        permanent=code in _ERRORS_OF_THE_MESSAGE,
    )
