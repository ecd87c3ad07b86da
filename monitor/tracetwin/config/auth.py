"""Who may see the pages, and what they may do there."""

from ipaddress import ip_address
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import Options, key_error, one_or_more

LOCAL_USER, TOKEN_USER = "local", "token"
_SHORTEST_TOKEN = 16


def _hard_to_guess(token: SecretStr) -> SecretStr:
    # A secret that was read from a file usually ends in a newline.
    value = token.get_secret_value().strip()
    if len(value) < _SHORTEST_TOKEN:
        raise ValueError(
            f"the token needs at least {_SHORTEST_TOKEN} characters; "
            "make one with: openssl rand -hex 32"
        )
    return SecretStr(value)


Token = Annotated[SecretStr, AfterValidator(_hard_to_guess)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]


class Grant(Options):
    role: Literal["read-only", "operator"]
    """An operator may also act on incidents, review verdicts, keep cases and replay."""
    sources: Annotated[list[str], BeforeValidator(one_or_more), Field(min_length=1)] | None = None
    """Left out, all of them."""


class NamedToken(Grant):
    token: Token


class ProxySettings(Options):
    """A reverse proxy that signs people in and passes their name on."""

    addresses: list[IPvAnyNetwork] = Field(min_length=1)
    """Addresses or networks that the proxy connects from. Only they are believed."""
    user_header: HeaderName = "X-Forwarded-User"
    """The header in which the proxy names the user."""
    groups_header: HeaderName = "X-Forwarded-Groups"
    """The header in which it lists the user's groups, with commas between them."""
    groups: Annotated[dict[str, Grant], Field(min_length=1)] | None = None
    """What each group may do. Left out, everyone is an operator of every source."""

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

    token: Token | None = None
    """A shared secret: typed once on the sign-in page, or sent as a bearer token."""
    tokens: dict[Annotated[str, Field(pattern=r"^[\w.@-]{1,64}$")], NamedToken] = Field(default={})
    """Tokens with a role, by the name that the audit log gives their holder."""
    proxy: ProxySettings | None = None

    @model_validator(mode="after")
    def _tokens_tell_their_holders_apart(self) -> Self:
        if reserved := self.tokens.keys() & {LOCAL_USER, TOKEN_USER}:
            raise key_error("tokens", f'the name "{min(reserved)}" is reserved; choose another')
        if len({each.token for each in self.all_tokens.values()}) < len(self.all_tokens):
            raise key_error("tokens", "two holders have the same token; give each their own")
        return self

    @property
    def all_tokens(self) -> dict[str, NamedToken]:
        shared = {TOKEN_USER: NamedToken(role="operator", token=self.token)} if self.token else {}
        return shared | self.tokens

    @property
    def named_sources(self) -> list[str]:
        grants = [*self.tokens.values(), *((self.proxy and self.proxy.groups) or {}).values()]
        return [source for grant in grants for source in grant.sources or ()]

    @property
    def required(self) -> bool:
        return bool(self.token or self.tokens or self.proxy)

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
