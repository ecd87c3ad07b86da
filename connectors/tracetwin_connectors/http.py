"""Requests to a vendor: paced, retried, bounded in time and size, and with errors fit to show."""

import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from tracetwin_connectors.source import RequestBudget, SourceError

BURST_SECONDS = 15
"""An idle account saves up this much of its budget, so that a short poll doesn't wait."""
MAX_RESPONSE_BYTES = 48 << 20
MAX_REQUEST_SECONDS = 120
RETRY_PAUSES = (0.5, 2.0)
NOT_UNDERSTOOD = (400, 422, 501)
"""How servers refuse a filter that they don't have."""
_RATE_LIMIT_PAUSES = (5, 15, 40)
"""After a 429 that doesn't say how long to wait. Together they outlast a limit by the minute."""
_LONGEST_WAIT_IN_A_POLL = 90
_LONGEST_PAUSE = 3600
_TIMEOUT = httpx.Timeout(60, connect=10)  # Langfuse lets a query run for 45 s.
_tls = cache(httpx.create_ssl_context)  # Loading the certificates is slow.
_HINTS = {
    401: "check the keys and the region",
    403: "check the keys, their permissions and the region",
    404: "check the URL and the project",
}


class HttpError(SourceError):
    """The server refused a request."""

    status: int


class TooHeavyError(SourceError):
    """The server gave up, or sent too much. A smaller request may work."""

    def __init__(self, message: str, status: int | None = None, opening: bytes = b"") -> None:
        super().__init__(message, status=status)
        self.opening = opening
        """How an answer that was too large began."""


class LocalBudget:
    """Paces the requests of one process."""

    def __init__(self) -> None:
        self._next_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self, account: str, per_minute: float) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now - BURST_SECONDS, self._next_at.get(account, -math.inf))
            self._next_at[account] = turn + 60 / per_minute
        time.sleep(max(0, turn - now))

    def pause(self, account: str, seconds: float) -> None:
        with self._lock:
            until = time.monotonic() + seconds
            self._next_at[account] = max(until, self._next_at.get(account, until))


class VendorApi:
    """A connection to one vendor's server. Threads may share it."""

    def __init__(
        self,
        vendor: str,
        url: str,
        headers: Mapping[str, str],
        budget: RequestBudget | None,
        account: str,
        per_minute: float | None,
    ) -> None:
        self.vendor, self.url, self.per_minute = vendor, url, per_minute
        self.budget, self.account = budget or LocalBudget(), account
        self.was_rate_limited = False
        self.server_time: datetime | None = None
        """What the server's clock said in its last answer."""
        self.client = httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT, verify=_tls())
        self.client.headers["User-Agent"] = "tracetwin"
        if self.client.base_url.host in ("localhost", "127.0.0.1", "::1"):
            # Compressing would cost the server more than the bytes cost anyone.
            self.client.headers["Accept-Encoding"] = "identity"

    def get(self, path: str, **params: Any) -> bytes:
        return self.send("GET", path, params={k: v for k, v in params.items() if v is not None})

    def send(self, method: str, path: str, *, paced: bool = True, **options: Any) -> bytes:
        """The body of the answer to a request that is safe to repeat."""
        pauses, rate_limit_pauses = iter(RETRY_PAUSES), iter(_RATE_LIMIT_PAUSES)
        while True:
            if paced:
                self.wait_for_turn()
            try:
                return self._send_once(method, path, options)
            except HttpError as error:
                if error.status == 429 and paced and self.per_minute:
                    self.was_rate_limited = True
                    fallback = next(rate_limit_pauses, None)
                    pause = error.retry_after or fallback or _RATE_LIMIT_PAUSES[-1]
                    self.budget.pause(self.account, pause)
                    if fallback is None or pause > _LONGEST_WAIT_IN_A_POLL:
                        raise
                elif error.status >= 500 and error.status != 501 and not error.retry_after:
                    if (delay := next(pauses, None)) is None:
                        raise
                    time.sleep(delay)
                else:
                    raise
            except httpx.HTTPError as error:
                if (delay := next(pauses, None)) is None:
                    raise self.unreachable(error) from None
                time.sleep(delay)

    def wait_for_turn(self) -> None:
        if self.per_minute:
            self.budget.take(self.account, self.per_minute)

    def refusal(self, status: int, request: str, headers: Mapping[str, str]) -> HttpError:
        """The body is left out: a server may quote keys or conversations in it."""
        answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        message = f"{self.vendor} at {self.url} answered {answer} to {request}"
        hint = "it redirects, so check the URL" if status < 400 else _HINTS.get(status)
        return HttpError(f"{message}; {hint}" if hint else message, _retry_after(headers), status)

    def unreachable(self, error: Exception) -> SourceError:
        # Only an error of the network is sure to quote no header.
        cause = str(error) if isinstance(error, httpx.NetworkError) else ""
        return SourceError(
            f"can't reach {self.vendor} at {self.url}: {cause or type(error).__name__}"
        )

    def close(self) -> None:
        self.client.close()

    def _send_once(self, method: str, path: str, options: dict[str, Any]) -> bytes:
        request, subject = f"{method} {path}", f"{self.vendor} at {self.url}"
        deadline = time.monotonic() + MAX_REQUEST_SECONDS
        chunks, size = [], 0
        with suppress(httpx.ReadTimeout), self.client.stream(method, path, **options) as response:
            self.server_time = _http_date(response.headers.get("Date", ""))
            if not response.is_success:
                error = self.refusal(response.status_code, request, response.headers)
                if error.status in (413, 414, 422, 431, 504):
                    raise TooHeavyError(str(error), error.status)
                raise error
            for chunk in response.iter_bytes():
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_RESPONSE_BYTES:
                    limit = MAX_RESPONSE_BYTES >> 20
                    message = f"{subject} sent more than {limit} MiB for {request}"
                    raise TooHeavyError(message, opening=chunks[0][:200])
                if time.monotonic() > deadline:
                    break
            else:
                return b"".join(chunks)
        raise TooHeavyError(f"{subject} took too long to answer {request}")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = httpx.Headers(headers).get("Retry-After", "")
    try:
        seconds = float(text)
    except ValueError:
        moment = _http_date(text)
        seconds = (moment - datetime.now(UTC)).total_seconds() if moment else 0
    return min(seconds, _LONGEST_PAUSE) if seconds > 0 else None


def _http_date(text: str) -> datetime | None:
    try:
        return parsedate_to_datetime(text).replace(tzinfo=UTC)
    except ValueError:
        return None
