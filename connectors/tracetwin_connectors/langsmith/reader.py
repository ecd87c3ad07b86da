"""Reads a project's runs, by whichever of LangSmith's two generations of query its server has."""

import json
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct, field

from tracetwin_connectors.formats.langsmith import THREAD_KEYS, to_span
from tracetwin_connectors.http import NOT_UNDERSTOOD, VendorApi
from tracetwin_connectors.langsmith.projects import (
    CLOUD,
    LangSmithProject,
    find_project,
    server_version,
)
from tracetwin_connectors.polling.feed import Feed, FeedPage, RowMark, WindowQuery
from tracetwin_connectors.polling.listing_scan import ListingScan
from tracetwin_connectors.polling.pages import decode, release_number
from tracetwin_connectors.polling.scan import Scan
from tracetwin_connectors.polling.settings import VendorSettings
from tracetwin_connectors.polling.window_reader import WindowReader
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.span import Span
from tracetwin_connectors.values import JsonObject

_TIMES = ("id", "trace_id", "start_time", "end_time")
# Not `events`, which can hold every streamed token, nor `share_url`, which grants access.
_CONTENT = (
    *("name", "run_type", "status", "error", "inputs", "outputs", "extra", "tags"),
    *("dotted_order", "total_tokens", "completion_tokens", "total_cost"),
)


class RunMark(RowMark, kw_only=True):
    started_at: datetime = field(name="start_time")
    ended_at: datetime | None = field(default=None, name="end_time")
    arrived_at: datetime | None = field(default=None, name="inserted_at")


class _RunsFeed(Feed):
    MARK = RunMark

    def __init__(self, api: VendorApi, project: LangSmithProject, rules: ReadingRules) -> None:
        self.api, self.project = api, project
        named = rules.session_attribute
        self._session_keys = [named.removeprefix("metadata.")] if named else list(THREAD_KEYS)
        web = api.url.replace(CLOUD, "smith.langchain.com")
        self._runs_url = f"{web}/o/{project.tenant_id}/projects/p/{project.id}/r/"

    def to_span(self, row: JsonObject) -> Span:
        span = to_span(row)
        if self.project.tenant_id:
            span.url = self._runs_url + span.trace_id
        return span

    def _post(self, path: str, query: WindowQuery, conditions: list[str], **body: Any) -> bytes:
        """Filters are in the older dialect, which every backend takes."""
        if query.ended_after:
            conditions = [*conditions, f'gte(end_time, "{query.ended_after.isoformat()}")']
        if conditions:
            body["filter"] = f"and({', '.join(conditions)})" if conditions[1:] else conditions[0]
        if query.sessions:
            # Often only a trace's root names the thread.
            keys, values = json.dumps(self._session_keys), json.dumps(query.sessions)
            body["trace_filter"] = f"and(in(metadata_key, {keys}), in(metadata_value, {values}))"
        return self.api.send("POST", path, json={k: v for k, v in body.items() if v})


class _Items(Struct):
    items: list[JsonObject]
    next_cursor: str | None = None


class Version2Feed(_RunsFeed):
    NAME = "v2"
    PAGE_SIZE = 1000
    _arrival: tuple[str, ...] | None = None
    """The field that tells a sender's delay, once it is known whether the server has it."""

    def page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage:
        if self._arrival is not None:
            return self._page(query, size, token, self._arrival)
        arrival: tuple[str, ...] = ("inserted_at",)
        try:
            page = self._page(query, size, token, arrival)
        except SourceError as error:
            if error.status not in NOT_UNDERSTOOD:
                raise
            page = self._page(query, size, token, arrival := ())
        self._arrival = arrival
        return page

    def _page(
        self, query: WindowQuery, size: int, token: str | None, arrival: tuple[str, ...]
    ) -> FeedPage:
        content = (*_CONTENT, "metadata", "thread_id", "parent_run_ids", "is_root")
        answer = self._post(
            "/api/v2/runs/query",
            query,
            [],
            project_ids=[self.project.id],
            min_start_time=query.start.isoformat(),
            max_start_time=query.end.isoformat(),
            selects=[f.upper() for f in (*_TIMES, *arrival, *(() if query.light else content))],
            ids=[mark.id for mark in query.rows],
            page_size=size,
            cursor=token,
        )
        page = decode(answer, _Items, self.api.vendor)
        return FeedPage(page.items, page.next_cursor)


class _Runs(Struct):
    runs: list[JsonObject]
    cursors: dict[str, str | None] = {}


class Version1Feed(_RunsFeed):
    """For self-hosted servers before 0.16."""

    NAME = "v1"
    PAGE_SIZE = 100

    def page(self, query: WindowQuery, size: int, token: str | None) -> FeedPage:
        answer = self._post(
            "/api/v1/runs/query",
            query,
            [f'lt(start_time, "{query.end.isoformat()}")'],
            session=[self.project.id],
            start_time=query.start.isoformat(),
            select=_TIMES if query.light else (*_TIMES, *_CONTENT, "parent_run_id"),
            id=[mark.id for mark in query.rows],
            limit=size,
            cursor=token,
        )
        page = decode(answer, _Runs, self.api.vendor)
        return FeedPage(page.runs, page.cursors.get("next"))


class LangSmithReader(WindowReader):
    def __init__(self, settings: VendorSettings, api: VendorApi, project: str) -> None:
        super().__init__(settings, api)
        self._project = project

    def _connect(self, trail: timedelta) -> tuple[Scan[Feed], str]:
        version = server_version(self.api)
        project = find_project(self.api, self._project)
        feed = Version1Feed if () < release_number(version) < (0, 16) else Version2Feed
        scan = ListingScan(self.api, feed(self.api, project, self.settings), trail)
        return scan, f'LangSmith {version} at {self.api.url}, project "{project.name}",'
