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
from tracetwin.services.runtime import Runtime
from tracetwin.web.errors import error_response, is_api
from tracetwin.web.links import link
from tracetwin.web.rendering import redirect, render
from tracetwin.web.visit import CurrentRuntime

log = logging.getLogger(__name__)

PATH = "/sign-in"
LOCAL_USER, TOKEN_USER = "local", "token"

_COOKIE = "tracetwin_session"
_SESSION_SECONDS = int(timedelta(days=7).total_seconds())
_LONGEST_NAME = 200
# Browsers take "//host" and "/\host" for another site, and drop tabs and newlines first.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter(include_in_schema=False)


def identify(request: Request, runtime: Runtime) -> str | None:
    auth = runtime.config.auth
    if not auth.required:
        return LOCAL_USER
    if auth.proxy and request.client and auth.proxy.connects_from(request.client.host):
        # Two values mean that the proxy added its own to one that the client made up.
        names = request.headers.getlist(auth.proxy.user_header)
        if len(names) == 1 and names[0]:
            return names[0].encode("latin-1").decode(errors="replace")[:_LONGEST_NAME]
    if auth.token:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _is_the_token(bearer, runtime.config):
            return TOKEN_USER
        if _signer(runtime).validate(request.cookies.get(_COOKIE, ""), _SESSION_SECONDS):
            return TOKEN_USER
    return None


def challenge(request: Request, config: Config) -> Response:
    """The answer to someone who hasn't signed in."""
    if not config.auth.token:
        advice = (
            "This request didn't come through the sign-in proxy, or the proxy named no user. "
            "Use the public address; if you did, check auth.proxy in the config."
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
    if request.state.user:
        return _onward(runtime.config, next)
    if not runtime.config.auth.token:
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
    if not _is_the_token(token, config):
        log.warning("sign-in refused", extra={"peer": request.client and request.client.host})
        return render(request, "sign_in.html", 403, next=next, wrong=True)
    response = _onward(config, next)
    response.set_cookie(
        _COOKIE,
        _signer(runtime).sign(TOKEN_USER).decode(),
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
    response.delete_cookie(_COOKIE, path=link(runtime.config))
    return response


def _is_the_token(candidate: str, config: Config) -> bool:
    token = config.auth.token
    return token is not None and hmac.compare_digest(
        candidate.strip().encode(errors="replace"), token.get_secret_value().encode()
    )


def _signer(runtime: Runtime) -> TimestampSigner:
    """Keyed so that all replicas agree, and so that changing the token ends every session."""
    token = runtime.config.auth.token
    assert token is not None
    return TimestampSigner(runtime.database.digest("session", token.get_secret_value()))


def _onward(config: Config, wanted: str) -> Response:
    page = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    return RedirectResponse(link(config) + page[1:], 303)
