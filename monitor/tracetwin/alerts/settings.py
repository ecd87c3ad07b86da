from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tracetwin_evaluators.options import Options, key_error, one_or_more
from tracetwin_evaluators.verdict import Severity


def _web_address(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL that starts with https:// or http://")
    return SecretStr(url)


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
SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]
SlackUrl = Annotated[SecretUrl, AfterValidator(_slack_address)]


class Matcher(Options):
    sources: Annotated[tuple[str, ...], BeforeValidator(one_or_more)] = ()
    """Only the incidents of these sources."""
    severities: Annotated[tuple[Severity, ...], BeforeValidator(one_or_more)] = ()
    """Only the incidents of these severities."""

    def matches(self, source: str, severity: str) -> bool:
        return (not self.sources or source in self.sources) and (
            not self.severities or severity in self.severities
        )


class SlackRoute(Matcher):
    """Sends some incidents elsewhere. With neither destination, they are kept out of Slack."""

    channel: ChannelName = None
    webhook_url: SlackUrl | None = None

    @property
    def name(self) -> str:
        """Its outbox channel. Named for what it matches, so a corrected address gets the queue."""
        return ":".join(("slack", *self.sources, *self.severities))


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
        if not any(route.channel or route.webhook_url for route in self.all_routes):
            raise ValueError("needs a webhook_url, or a token and a channel")
        if not all(route.sources or route.severities for route in self.routes):
            raise key_error("routes", "each route needs sources or severities to match")
        return self

    @property
    def all_routes(self) -> tuple[SlackRoute, ...]:
        default = SlackRoute.model_construct(channel=self.channel, webhook_url=self.webhook_url)
        return (*self.routes, default)

    def route(self, source: str, severity: str) -> SlackRoute | None:
        route = next(route for route in self.all_routes if route.matches(source, severity))
        return route if route.channel or route.webhook_url else None


class WebhookSettings(Matcher):
    """Gets a JSON event when an incident opens, gets much worse or resolves."""

    url: SecretUrl
    headers: dict[str, SecretStr] = Field(default_factory=dict)
