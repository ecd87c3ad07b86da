"""The configured places that alerts go to, by the names of their outbox channels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracetwin.alerts.messages import note
from tracetwin.alerts.sending import Channel, DeliveryError
from tracetwin.alerts.settings import WebhookSettings

if TYPE_CHECKING:
    from tracetwin.config import Config


def webhooks(config: Config) -> dict[str, WebhookSettings]:
    return {f"webhook:{n}": settings for n, settings in enumerate(config.webhooks, 1)}


def channel_names(config: Config) -> list[str]:
    routes = config.slack.all_routes if config.slack else ()
    return [*(r.name for r in routes if r.channel or r.webhook_url), *webhooks(config)]


def channels(config: Config) -> dict[str, Channel]:
    found: dict[str, Channel] = {}
    if slack := config.slack:
        from tracetwin.alerts.slack import SlackBot, SlackWebhook

        # Backwards, so that of two routes that match alike the first one counts.
        for route in reversed(slack.all_routes):
            if route.webhook_url:
                found[route.name] = SlackWebhook(route.webhook_url.get_secret_value())
            elif route.channel and slack.token:
                token, api_url = slack.token.get_secret_value(), slack.api_url.get_secret_value()
                found[route.name] = SlackBot(token, route.channel, api_url)
    if config.webhooks:
        from tracetwin.alerts.webhook import Webhook

        found |= {name: Webhook(settings) for name, settings in webhooks(config).items()}
    return found


def send_tests(config: Config) -> dict[str, str | None]:
    """Try each channel at once, past the outbox. Returns what went wrong with each, if anything."""
    text = "This is a test alert from tracetwin. Nothing is wrong."
    post = {"action": "post", "message": note(text, [text], {"Overview": config.public_url})}
    event = {"event": "test", "summary": text, "links": {"overview": config.public_url}}
    outcomes: dict[str, str | None] = {}
    for name, channel in sorted(channels(config).items()):
        try:
            channel.send(event if name in webhooks(config) else post)
            outcomes[name] = None
        except DeliveryError as error:
            outcomes[name] = str(error)
    return outcomes
