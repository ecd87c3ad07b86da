"""Errors that say what to do next: as a page, or as JSON under /api."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tracetwin.services.replays.queue import WorkerLostError
from tracetwin.store.database import DatabaseUnavailableError
from tracetwin.store.rows import NotStoredError
from tracetwin.web.rendering import render
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With "no-referrer", browsers would send our own forms with the Origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}

_TITLES = {403: "Refused", 404: "Not found", 405: "Not allowed", 413: "Too large"}
_ADVICE = {
    "Not Found": "There is nothing at this address.",
    "Method Not Allowed": "This address doesn't take that kind of request.",
    "Content Too Large": "The request is larger than any form here needs.",
}


def is_api(request: Request) -> bool:
    return str(request.scope["path"]).startswith(("/api/", "/openapi.json"))


def error_response(request: Request, status: int, title: str, advice: str) -> Response:
    if is_api(request):
        return JSONResponse({"detail": advice}, status)
    return render(request, "error.html", status, title=title, advice=advice)


def add_handlers(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_http_error)
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.exception_handler(InputError)(_refused)
    app.exception_handler(DatabaseUnavailableError)(_database_outage)
    app.exception_handler(WorkerLostError)(_worker_lost)
    app.exception_handler(Exception)(_crash)


async def _http_error(request: Request, error: HTTPException) -> Response:
    title = _TITLES.get(error.status_code, "That didn't work")
    advice = _ADVICE.get(error.detail, error.detail)
    response = error_response(request, error.status_code, title, advice)
    response.headers.update(error.headers or {})
    return response


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    field = str(problem["loc"][-1])[:80]
    cause = problem["msg"].removeprefix("Value error, ")
    return error_response(request, 422, "That didn't work", f"{field}: {cause}")


async def _refused(request: Request, error: InputError) -> Response:
    if isinstance(error, NotStoredError):
        return error_response(request, 404, _TITLES[404], error.cause)
    return error_response(request, 409, "That didn't work", error.cause)


async def _database_outage(request: Request, error: Exception) -> Response:
    log.warning("a request could not use the database", extra={"error": str(error)})
    advice = (
        "tracetwin can't use its database just now. It keeps trying, and reads on from where it "
        "stopped. Reload in a moment; if this lasts, run `tracetwin doctor` where the daemon runs."
    )
    response = error_response(request, 503, "The database isn't answering", advice)
    response.headers["Retry-After"] = "10"
    return response


async def _worker_lost(request: Request, error: Exception) -> Response:
    log.error("a request lost its replay worker", extra={"error": str(error)})
    advice = (
        f"The replay may not have started, because {error}. Ask again: a new worker takes over, "
        "and no replay that is under way is started twice. If this lasts, see the daemon's log."
    )
    response = error_response(request, 503, "The replay worker stopped", advice)
    response.headers["Retry-After"] = "1"
    return response


async def _crash(request: Request, _: Exception) -> Response:
    advice = "This is a fault in tracetwin. The daemon's log has the details."
    response = error_response(request, 500, "Something broke", advice)
    response.headers.update(SECURITY_HEADERS)  # This handler runs outside the guards.
    return response
