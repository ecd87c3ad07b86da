"""The calls that read one Phoenix project."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from msgspec import Struct

from tracetwin_connectors.formats.phoenix import to_span
from tracetwin_connectors.http import HttpError, TooHeavyError, VendorApi
from tracetwin_connectors.polling.pages import chunks, decode, to_spans
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import JsonObject
from tracetwin_evaluators.options import suggest

Listed = TypeVar("Listed")

PAGE_BYTES = 6 << 20
MAX_PAGE = 1000
TICK = timedelta(microseconds=1)
_SPAN_IDS_A_REQUEST = 250  # As Phoenix's own pages send, for the sake of proxies.
_FIRST_ID = re.compile(rb'"id": ?"([^"]+)"')


class Listing(Struct, Generic[Listed]):
    data: list[Listed]
    next_cursor: str | None = None


class _Named(Struct):
    id: str
    name: str


def row_number(global_id: str) -> int:
    """Spans are numbered as they are inserted, across all projects."""
    try:
        return int(b64decode(global_id).removeprefix(b"Span:"))
    except ValueError:
        raise SourceError("Phoenix numbers its spans in an unknown way") from None


def row_cursor(number: int) -> str:
    return b64encode(f"Span:{number}".encode()).decode()


def list_all(
    api: VendorApi, path: str, shape: type[Listing[Listed]], **params: Any
) -> Iterator[Listed]:
    cursor = None
    while True:
        page = decode(api.get(path, cursor=cursor, **params), shape, api.vendor)
        yield from page.data
        if not (cursor := page.next_cursor):
            return


def list_projects(api: VendorApi) -> dict[str, str]:
    """Their ids by name."""
    return {p.name: p.id for p in list_all(api, "/v1/projects", Listing[_Named])}


class PhoenixProject:
    def __init__(self, api: VendorApi, name: str) -> None:
        self.api, self.name = api, name
        self.page_size = 100
        """Follows the size of the spans, so that a page has about `PAGE_BYTES`."""
        self._path: str | None = None

    def find(self) -> str:
        """The project's path. It has the id, as a name may hold characters that a path can't."""
        projects = list_projects(self.api)
        if self.name not in projects:
            hint = suggest(self.name, projects)
            raise SourceError(f'Phoenix at {self.api.url} has no project "{self.name}"; {hint}')
        path = f"/v1/projects/{quote(projects[self.name], safe='')}"
        try:
            # An old release ignores the parameter, and would give the wrong rows without a word.
            self.api.get(f"{path}/spans", order="unknown", limit=1)
        except TooHeavyError as error:
            if error.status != 422:
                raise
            self._path = path
            return path
        raise SourceError(f"Phoenix at {self.api.url} is too old to sort its spans; upgrade it")

    def path(self, tail: str) -> str:
        return f"{self._path or self.find()}/{tail}"

    def spans(self, **params: Any) -> tuple[Listing[JsonObject], int]:
        """A page, and its size in bytes."""
        try:
            body = self.api.get(self.path("spans"), **params)
        except HttpError as error:
            if error.status == 404:
                self._path = None  # Deleted, and perhaps made again.
            raise
        return decode(body, Listing[JsonObject], self.api.vendor), len(body)

    def first(self, **params: Any) -> JsonObject | None:
        try:
            return next(iter(self.spans(limit=1, **params)[0].data), None)
        except TooHeavyError as error:
            return _oversized_row(error)

    def page(self, **params: Any) -> Listing[JsonObject]:
        """The next page in the order of insertion. An oversized span has only its `id`."""
        while True:
            size = self.page_size
            try:
                page, length = self.spans(limit=size, order="asc", **params)
            except TooHeavyError as error:
                if size == 1:
                    row = _oversized_row(error)
                    return Listing([row], row_cursor(row_number(row["id"]) + 1))
                self.page_size = max(1, size // 10)
            else:
                self.fit_page_size(len(page.data), length)
                return page

    def pages(self, **params: Any) -> Iterator[Listing[JsonObject]]:
        while True:
            yield (page := self.page(**params))
            if not page.next_cursor:
                return
            params["cursor"] = page.next_cursor

    def fit_page_size(self, rows: int, length: int) -> None:
        if rows:
            self.page_size = max(1, min(rows * PAGE_BYTES // length, self.page_size * 4, MAX_PAGE))

    def by_span_id(self, ids: Sequence[str]) -> tuple[list[JsonObject], int]:
        rows, length = [], 0
        for some in chunks(ids, _SPAN_IDS_A_REQUEST):
            page, size = self.spans(span_id=some, limit=len(some))
            rows += page.data
            length += size
        return rows, length

    def select(
        self, columns: Mapping[str, str], shape: type[Listed], condition: str = "", **body: Any
    ) -> tuple[Listed, int]:
        """Some columns of spans, in no order. Phoenix prefixes each name with its position."""
        query: dict[str, Any] = {"select": {name: {"key": key} for name, key in columns.items()}}
        if condition:
            query["filter"] = {"condition": condition}
        answer = self.api.send(
            "POST",
            "/v1/spans",
            params={"project_name": self.name},
            headers={"Accept": "application/json", "Content-Type": "application/json"},
            content=json.dumps({"queries": [query], **body}, default=str),
        )
        # The answer is multipart, with one part.
        table = answer[answer.find(b"{") : answer.rfind(b"}") + 1]
        return decode(table, shape, self.api.vendor), len(table)

    def to_spans(self, rows: Sequence[JsonObject]) -> tuple[list[Span], list[Reject]]:
        return to_spans(rows, self._to_span)

    def _to_span(self, row: JsonObject) -> Span:
        if "refusal" in row:
            raise ValueError(row["refusal"])
        span = to_span(row)
        # A session's link could lead to another project that uses the same id.
        span.url = f"{self.api.url}/redirects/traces/{span.trace_id}"
        return span


def _oversized_row(error: TooHeavyError) -> JsonObject:
    if not (match := _FIRST_ID.search(error.opening)):
        raise error
    return {"id": match[1].decode(), "refusal": str(error)}
