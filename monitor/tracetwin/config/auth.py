"""Who may see the pages."""

from ipaddress import ip_address

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator

from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import Options

_SHORTEST_TOKEN = 16


class ProxySettings(Options):
    """A reverse proxy that signs people in and passes their name on."""

    addresses: list[IPvAnyNetwork] = Field(min_length=1)
    """Addresses or networks that the proxy connects from. Only they are believed."""
    user_header: str = Field(default="X-Forwarded-User", pattern=r"^[A-Za-z0-9-]+$")
    """The header in which the proxy names the user."""

    @field_validator("addresses")
    @classmethod
    def _refuse_everyone(cls, networks: list[IPvAnyNetwork]) -> list[IPvAnyNetwork]:
        for network in networks:
            if network.prefixlen == 0:
                raise ValueError(f"{network} would let anyone claim to be the proxy")
        return networks

    def connects_from(self, host: str) -> bool:
        try:
            address = ip_address(host)
        except ValueError:
            return False
        # A socket that listens on "::" reports IPv4 peers in IPv6 form.
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self.addresses)


class AuthSettings(Options):
    """With both, people come through the proxy and scripts send the token."""

    token: SecretStr | None = None
    """A shared secret: typed once on the sign-in page, or sent as a bearer token."""
    proxy: ProxySettings | None = None

    @field_validator("token")
    @classmethod
    def _refuse_guessable(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        # A secret that was read from a file usually ends in a newline.
        value = token.get_secret_value().strip()
        if len(value) < _SHORTEST_TOKEN:
            raise ValueError(
                f"the token needs at least {_SHORTEST_TOKEN} characters; "
                "make one with: openssl rand -hex 32"
            )
        return SecretStr(value)

    @property
    def required(self) -> bool:
        return self.token is not None or self.proxy is not None

    def require_safe(self, listen_host: str) -> None:
        """Refuses to show conversations to a network without sign-in."""
        if not self.required and not is_loopback(listen_host):
            raise InputError(
                f"listening on {listen_host} would show conversations to anyone who can reach "
                "it; set auth.token, or auth.proxy if a proxy signs people in, or listen on "
                "127.0.0.1 (see docs/security.md)"
            )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
