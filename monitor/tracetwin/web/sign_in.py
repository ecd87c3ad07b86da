"""Who is asking: the proxy's user, a holder of the token, or whoever is at this machine."""

import hmac
import logging
import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from itsdangerous import TimestampSigner

from tracetwin.config import Config
from tracetwin.config.auth import LOCAL_USER, ProxySettings
from tracetwin.services.runtime import Runtime
from tracetwin.web.access import Person
from tracetwin.web.errors import error_response, is_api
from tracetwin.web.links import link
from tracetwin.web.rendering import redirect, render
from tracetwin.web.visit import CurrentRuntime

log = logging.getLogger(__name__)

PATH = "/sign-in"

_COOKIE = "tracetwin_session"
_SESSION_SECONDS = int(timedelta(days=7).total_seconds())
_LONGEST_NAME = 200
# Browsers take "//host" and "/\host" for another site, and drop tabs and newlines first.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter(include_in_schema=False)


def identify(request: Request, runtime: Runtime) -> Person | None:
    auth = runtime.config.auth
    if not auth.required:
        return Person(LOCAL_USER)
    is_proxied = auth.proxy and request.client and auth.proxy.connects_from(request.client.host)
    if auth.proxy and is_proxied and (person := _named_by(auth.proxy, request)):
        return person
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (name := _holder_of(bearer, runtime.config)):
        return Person(name, [auth.all_tokens[name]])
    # A browser may also send a cookie of the same name from a path where the pages once were.
    cookies = re.findall(rf"(?:^|; *){_COOKIE}=([^;]+)", request.headers.get("cookie", ""))
    for name, grant in auth.all_tokens.items():
        if any(_signer(runtime, name).validate(each, _SESSION_SECONDS) for each in cookies):
            return Person(name, [grant], can_sign_out=True)
    return None


def _named_by(proxy: ProxySettings, request: Request) -> Person | None:
    def header(name: str) -> str:
        # Two values mean that the proxy added its own to one that the client made up.
        values = request.headers.getlist(name)
        return values[0].encode("latin-1").decode(errors="replace") if len(values) == 1 else ""

    if not (name := header(proxy.user_header)[:_LONGEST_NAME]):
        return None
    if proxy.groups is None:
        return Person(name)
    groups = {group.strip() for group in header(proxy.groups_header).split(",")}
    grants = [grant for group, grant in proxy.groups.items() if group in groups]
    return Person(name, grants) if grants else None


def challenge(request: Request, config: Config) -> Response:
    """The answer to someone who hasn't signed in."""
    if not config.auth.all_tokens:
        advice = (
            "This request didn't come through the sign-in proxy, or the proxy named no user "
            "whose groups have a role here. Use the public address; "
            "if you did, check auth.proxy in the config."
        )
        return error_response(request, 403, "Not signed in", advice)
    if is_api(request):
        advice = "Send the token in the header Authorization: Bearer TOKEN."
        response = error_response(request, 401, "Not signed in", advice)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(request.scope["path"]) + (f"?{query}" if query else "")
    return redirect(request, "sign-in", next=wanted if request.method == "GET" else None)


@router.get(PATH)
def form(request: Request, runtime: CurrentRuntime, next: str = "/") -> Response:
    if request.state.person:
        return _onward(runtime.config, next)
    if not runtime.config.auth.all_tokens:
        return challenge(request, runtime.config)
    return render(request, "sign_in.html", next=next, wrong=False)


@router.post(PATH)
def sign_in(
    request: Request,
    runtime: CurrentRuntime,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    config = runtime.config
    if not (name := _holder_of(token, config)):
        log.warning("sign-in refused", extra={"peer": request.client and request.client.host})
        return render(request, "sign_in.html", 403, next=next, wrong=True)
    response = _onward(config, next)
    response.set_cookie(
        _COOKIE,
        _signer(runtime, name).sign("session").decode(),
        max_age=_SESSION_SECONDS,
        path=link(config),
        secure=config.public_url.lower().startswith("https:"),
        httponly=True,
        samesite="lax",  # With "strict", every link from Slack would ask for the token again.
    )
    return response


@router.post("/sign-out")
def sign_out(request: Request, runtime: CurrentRuntime) -> Response:
    response = redirect(request, "sign-in")
    path = link(runtime.config)
    # Those of the paths above are no good here, but would be if the pages moved back.
    for slash in re.finditer("/", path):
        response.delete_cookie(_COOKIE, path=path[: slash.end()])
    return response


def _holder_of(candidate: str, config: Config) -> str | None:
    given = candidate.strip().encode(errors="replace")
    for name, grant in config.auth.all_tokens.items():
        if hmac.compare_digest(given, grant.token.get_secret_value().encode()):
            return name
    return None


def _signer(runtime: Runtime, name: str) -> TimestampSigner:
    """Keyed so that all replicas agree, and so that a new token or path ends every session."""
    token = runtime.config.auth.all_tokens[name].token.get_secret_value()
    return TimestampSigner(runtime.database.digest("session", token, link(runtime.config)))


def _onward(config: Config, wanted: str) -> Response:
    page = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    return RedirectResponse(link(config) + page[1:], 303)
