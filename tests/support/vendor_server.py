"""What the stand-ins for Langfuse and LangSmith share: HTTP, a clock, faults and a request log."""

import gzip
import json
import threading
from bisect import bisect_left, insort
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    status: int = 0
    size: int = 0
    """Of the answer, before compression."""
    payloads: int = 0
    """How many rows the answer held with their input and output."""

    def json(self):
        return json.loads(self.body)


class RefusalError(Exception):
    def __init__(self, status, headers=None):
        self.status, self.headers = status, headers or {}


@dataclass(order=True)
class Stored:
    """One version of a row, which can be read from `arrival` until it is `replaced`."""

    key: tuple
    """Start time, trace id and id."""
    arrival: datetime
    row: dict = field(compare=False)
    replaced: datetime | None = field(default=None, compare=False)


class Table:
    def __init__(self):
        self.rows = []

    def add(self, stored):
        insort(self.rows, stored)

    def newest_first(self, now, start=None, end=None, before_key=None):
        first = bisect_left(self.rows, (start,), key=lambda s: s.key) if start else 0
        bounds = [key for key in (end and (end,), before_key) if key]
        last = (
            bisect_left(self.rows, min(bounds), key=lambda s: s.key) if bounds else len(self.rows)
        )
        for index in range(last - 1, first - 1, -1):
            stored = self.rows[index]
            if stored.arrival <= now and not (stored.replaced and stored.replaced <= now):
                yield stored


def moment(text):
    parsed = datetime.fromisoformat(text) if isinstance(text, str) else text
    return parsed and (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))


def encode_key(key):
    return msgspec.json.encode(key).hex()


def decode_key(token):
    try:
        return token and msgspec.json.decode(bytes.fromhex(token), type=tuple[datetime, str, str])
    except ValueError:
        raise RefusalError(400) from None


class VendorServer:
    """A context manager. Subclasses supply `answer(request)`."""

    def __init__(self):
        self.clock = lambda: datetime.now(UTC)
        self.fault = lambda request: None
        """Called first with each request. It may raise `RefusalError`, or add rows."""
        self.page_cap = lambda size: size
        """How many rows a page of that size really gets, which may be none."""
        self.unsure = "work"
        """Filters that the vendor's documents leave in doubt: they work, are ignored, or get
        this status."""
        self.requests = []
        self.lock = threading.RLock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vendor = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def heeds_unsure(self):
        if isinstance(self.unsure, int):
            raise RefusalError(self.unsure)
        return self.unsure == "work"

    def take_page(self, stored_rows, size, token):
        """Keyset paging, newest first: some rows, and the next token if there may be more."""
        size, page = self.page_cap(size), []
        for stored in stored_rows:
            if len(page) >= size:
                return page, encode_key(page[-1].key) if page else token or _BEFORE_ALL
            page.append(stored)
        return page, None


_BEFORE_ALL = encode_key((datetime(9000, 1, 1, tzinfo=UTC), "", ""))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # A client hangs up on an answer that it won't read.
            super().handle()

    def handle_any(self):
        vendor, url = self.server.vendor, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        query = {name: values[-1] for name, values in parse_qs(url.query).items()}
        request = Request(self.command, unquote(url.path), query, self.headers, body)
        headers = {"Content-Type": "application/json"}
        try:
            vendor.fault(request)
            with vendor.lock:
                result = vendor.answer(request)
            status, result = result if isinstance(result, tuple) else (200, result)
            answer = result if isinstance(result, bytes) else msgspec.json.encode(result)
        except RefusalError as refusal:
            status, headers = refusal.status, refusal.headers
            # Errors are not always JSON, and may quote what was sent.
            answer = f"refused: {self.headers}".encode()
            if status == 404:
                answer = b'{"message": "not found"}'
        request.status, request.size = status, len(answer)
        vendor.requests.append(request)
        self.send_response_only(status)
        date = format_datetime(vendor.clock(), usegmt=True)
        for name, value in (headers | {"Content-Length": len(answer), "Date": date}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any  # noqa: N815

    def log_message(self, *_):
        pass
