"""What a place that takes alerts has to provide. Queueing and retrying are the outbox's job."""

from abc import abstractmethod
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from tracetwin.alerts.sending import Payload
from tracetwin_evaluators.options import Options, one_or_more
from tracetwin_evaluators.verdict import Severity

TEST_TEXT = "This is a test alert from tracetwin. Nothing is wrong."


def _web_address(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL that starts with https:// or http://")
    return SecretStr(url)


SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]


class Destination(Options):
    """Its fields are its keys in the config. A subclass is registered in settings.py."""

    kind: ClassVar[str]
    name: Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")] | None = None
    """Waiting alerts follow the name, whatever else is edited."""
    sources: Annotated[tuple[str, ...], BeforeValidator(one_or_more)] = ()
    """Only the incidents of these sources."""
    severities: Annotated[tuple[Severity, ...], BeforeValidator(one_or_more)] = ()
    """Only the incidents of these severities."""

    def matches(self, source: str, severity: str) -> bool:
        return (not self.sources or source in self.sources) and (
            not self.severities or severity in self.severities
        )

    def label(self, number: int) -> str:
        """What it is called as the `number`th of its kind in the config. It holds no secret."""
        return f"{self.kind}/{self.name}" if self.name else self.default_label(number)

    def default_label(self, number: int) -> str:
        return f"{self.kind}:{number}"

    @property
    @abstractmethod
    def address(self) -> list[str]:
        """All that decides who gets its messages, secrets included. Empty if nobody does."""

    @abstractmethod
    def test_payload(self, public_url: str) -> Payload:
        """What `tracetwin test-alert` sends."""

    @abstractmethod
    def send(self, payload: Payload) -> Payload | None:
        """As `Sender.send`. Import the client in here: every command loads the config."""
