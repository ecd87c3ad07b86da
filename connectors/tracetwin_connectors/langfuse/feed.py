"""Observations from Langfuse's cloud, and from its servers of version 4 and later."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct, field
from msgspec.structs import replace

from tracetwin_connectors.dialects.payloads import FACTS
from tracetwin_connectors.formats.langfuse import ATTRIBUTE_GROUPS, to_span
from tracetwin_connectors.http import HttpError, VendorApi
from tracetwin_connectors.polling.feed import Feed, FeedPage, RowMark, WindowQuery
from tracetwin_connectors.polling.pages import decode
from tracetwin_connectors.rules import ReadingRules, metadata_value
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject, as_dict

_FIELDS = "core,basic,time,io,metadata,model,usage,prompt,trace_context"
_LONG_METADATA = ",".join(["attributes", "tools", *(f"attributes.{k}" for k in sorted(FACTS.keys))])
"""Other values are cut at 200 characters. These may hold messages, prompts or tool calls."""


class ObservationMark(RowMark, kw_only=True):
    trace_id: str | None = field(default=None, name="traceId")
    started_at: datetime = field(name="startTime")
    ended_at: datetime | None = field(default=None, name="endTime")
    arrived_at: datetime | None = field(default=None, name="updatedAt")
    type: str | None = None


class _NextCursor(Struct):
    cursor: str | None = None


class _ObservationPage(Struct):
    data: list[JsonObject]
    meta: _NextCursor


def with_link(span: Span, url: str, row: JsonObject) -> Span:
    if project := row.get("projectId"):
        session = row.get("sessionId")
        page = f"sessions/{_escaped(session)}" if session else f"traces/{_escaped(span.trace_id)}"
        span.url = f"{url}/project/{_escaped(project)}/{page}"
    return span


class ObservationsFeed(Feed):
    NAME = "v2"
    PAGE_SIZE = 1000
    MARK = ObservationMark
    _filters_by_id = True
    """Only the filter by trace is documented, which brings a row's neighbours too."""

    def __init__(self, api: VendorApi, rules: ReadingRules) -> None:
        self.api = api
        self._session_attribute = (rules.session_attribute or "").removeprefix("metadata.")
        if rules.session_attribute:
            self.sessions_a_request = 1  # A filter on metadata takes one value.
        self._session_keys: dict[str, None] = {}
        """Where rows' metadata has held that attribute. OpenTelemetry's get a prefix."""

    def pages(self, query: WindowQuery, size: int | None = None) -> Iterator[list[JsonObject]]:
        if not (query.sessions and self._session_attribute):
            yield from super().pages(query, size)
            return
        for key in list(self._session_keys) or [self._session_attribute]:
            yield from super().pages(replace(query, session_key=key), size)

    def page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage:
        try:
            return self._page(query, size, token)
        except HttpError as error:
            if not (error.status == 400 and query.rows and self._filters_by_id and not token):
                raise
        self._filters_by_id = False
        return self._page(query, size, token)

    def _page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage:
        conditions = []
        if query.ended_after:
            conditions.append(
                _condition("datetime", "endTime", ">=", query.ended_after.isoformat())
            )
        if query.rows and self._filters_by_id:
            conditions.append(_any_of("id", (mark.id for mark in query.rows)))
        elif query.rows:
            conditions.append(_any_of("traceId", (mark.trace_id or "" for mark in query.rows)))
        if query.session_key:
            key = {"key": query.session_key}
            conditions.append(_condition("stringObject", "metadata", "=", *query.sessions) | key)
        elif query.sessions:
            conditions.append(_any_of("sessionId", query.sessions))
        body = self.api.get(
            "/api/public/v2/observations",
            fromStartTime=query.start.isoformat(),
            toStartTime=query.end.isoformat(),
            fields="core,time" if query.light else _FIELDS,
            expandMetadata=None if query.light else _LONG_METADATA,
            filter=json.dumps(conditions, separators=(",", ":")) if conditions else None,
            limit=size,
            cursor=token,
        )
        answer = decode(body, _ObservationPage, self.api.vendor)
        return FeedPage(answer.data, answer.meta.cursor)

    def to_span(self, row: JsonObject) -> Span:
        if named := self._session_attribute:
            metadata = as_dict(row.get("metadata"))
            for group in ("", *ATTRIBUTE_GROUPS):
                key = f"{group}.{named}".lstrip(".")
                if metadata_value(metadata, key) or named in as_dict(metadata.get(group)):
                    self._session_keys[key] = None
        return with_link(to_span(row), self.api.url, row)


def _condition(type: str, column: str, operator: str, value: Any) -> dict[str, Any]:
    return {"type": type, "column": column, "operator": operator, "value": value}


def _any_of(column: str, values: Iterable[str]) -> dict[str, Any]:
    return _condition("stringOptions", column, "any of", sorted(set(values)))


def _escaped(name: object) -> str:
    return quote(str(name), safe="", errors="replace")
