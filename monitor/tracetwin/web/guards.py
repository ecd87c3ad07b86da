"""What a request must get past before any route sees it.

This is middleware, and not a dependency of each route, so that a new route is guarded by default.
"""

from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracetwin.config import Config
from tracetwin.config.auth import is_loopback
from tracetwin.services.runtime import Runtime
from tracetwin.web import probes, sign_in
from tracetwin.web.errors import SECURITY_HEADERS, error_response
from tracetwin.web.links import path_prefix

MAX_BODY_BYTES = 64 * 1024
MAX_ADDRESS_BYTES = 16 * 1024


class Guards:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self.app, self.runtime = app, runtime

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        config = self.runtime.config
        scope = {
            **scope,
            "path": _without_prefix(scope["path"], path_prefix(config)),
            # The server still sees HEAD, and leaves the body out.
            "method": "GET" if scope["method"] == "HEAD" else scope["method"],
        }
        app = self._refusal(Request(scope), config) or self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request, config: Config) -> Response | None:
        path: str = request.scope["path"]
        if path in probes.PATHS or path.startswith("/static/"):
            return None
        if not _is_our_host(request.headers.get("host", ""), config):
            advice = (
                "tracetwin doesn't answer to this host name. Open it at its public_url, or set "
                "public_url in the config to the address that people use."
            )
            return error_response(request, 400, "Unknown host", advice)
        if len(path) + len(request.scope["query_string"]) > MAX_ADDRESS_BYTES:
            advice = f"An address may have {MAX_ADDRESS_BYTES:,} characters at most."
            return error_response(request, 414, "Address too long", advice)
        if request.method != "GET" and _is_cross_site(request, config):
            advice = "The form was sent from another site. Open the page here and send it again."
            return error_response(request, 403, "Refused", advice)
        request.state.person = sign_in.identify(request, self.runtime)
        if request.state.person is None and path != sign_in.PATH:
            return sign_in.challenge(request, config)
        return None


def _without_prefix(path: str, prefix: str) -> str:
    """Some proxies take the prefix of `public_url` off and some don't."""
    if path == prefix or path.startswith(f"{prefix}/"):
        return path.removeprefix(prefix) or "/"
    return path


def _is_our_host(header: str, config: Config) -> bool:
    """Stops a page elsewhere from pointing its own name at this address to read it."""
    try:
        host = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    return is_loopback(host) or host in (urlsplit(config.public_url).hostname, config.host.lower())


def _is_cross_site(request: Request, config: Config) -> bool:
    """Browsers say where a post comes from, and a page can't change what they say."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP there is only Origin. A request with neither is from no browser.
    if (origin := request.headers.get("origin")) is None:
        return False
    ours = (request.headers["host"], urlsplit(config.public_url).netloc)
    return origin.partition("://")[2].lower() not in [address.lower() for address in ours]
