"""Picks the scan and the pace that suit a Langfuse server."""

from datetime import timedelta

from msgspec import Struct

from tracetwin_connectors.http import VendorApi
from tracetwin_connectors.langfuse.feed import ObservationsFeed
from tracetwin_connectors.langfuse.version3 import CountingScan, Version3Feed
from tracetwin_connectors.polling.feed import Feed, WindowQuery
from tracetwin_connectors.polling.listing_scan import ListingScan
from tracetwin_connectors.polling.pages import ServerInfo, decode, release_number
from tracetwin_connectors.polling.scan import Scan, ScanCursor
from tracetwin_connectors.polling.window_reader import WindowReader
from tracetwin_connectors.source import SourceError

_SELF_HOSTED_PACE = 600  # Version 3 runs on no cloud, and has no limit but small pages.
_ABSENT = (403, 404, 405, 410, 501)
_NEAR = timedelta(seconds=1)
_PAID_PACE = 60  # The smallest paid plan allows 100.
_BEYOND_THE_FREE_PLAN = 250
"""Spans a minute that use up the free plan's month in an afternoon."""


class _Project(Struct):
    name: str


class _Projects(Struct):
    data: list[_Project]


def project_name(api: VendorApi) -> str:
    """Of the one project that the keys select."""
    projects = decode(api.get("/api/public/projects"), _Projects, api.vendor).data
    return projects[0].name if projects else "langfuse"


class LangfuseReader(WindowReader):
    def _pace(self, scan: Scan[Feed], cursor: ScanCursor) -> float | None:
        """No answer names the plan until it refuses, but live traffic can rule the free one out."""
        if "requests_per_minute" not in self.settings.model_fields_set:
            if isinstance(scan, CountingScan):
                return _SELF_HOSTED_PACE
            arrivals = cursor.lag.arrivals_since(cursor.created_at)
            is_busy = sum(count >= _BEYOND_THE_FREE_PLAN for count in arrivals) >= 2
            if is_busy and not self.api.was_rate_limited:
                return _PAID_PACE
        return self.settings.requests_per_minute

    def _connect(self, trail: timedelta) -> tuple[Scan[Feed], str]:
        answer = self.api.send("GET", "/api/public/health", paced=False)
        version = decode(answer, ServerInfo, self.api.vendor).version[:20]
        server = f"Langfuse {version} at {self.api.url}"
        old, new = Version3Feed(self.api), ObservationsFeed(self.api, self.settings)
        is_cloud = self.api.client.base_url.host.endswith(".langfuse.com")
        if () < release_number(version) < (4,) or (not is_cloud and _writes_legacy(old, new)):
            return CountingScan(self.api, old, trail), server
        return ListingScan(self.api, new, trail), server


def _writes_legacy(old: Version3Feed, new: ObservationsFeed) -> bool:
    """During its upgrade, version 4 has the old API, and the new one is absent or lacks rows."""
    try:
        marks = list(old.marks(old.newest()).values())
    except SourceError as error:
        if error.status in _ABSENT:
            return False
        raise
    try:
        for mark in marks:
            query = WindowQuery(mark.started_at - _NEAR, mark.started_at + _NEAR, True, rows=marks)
            if any(row.get("id") == mark.id for rows in new.pages(query) for row in rows):
                return False
    except SourceError as error:
        if error.status not in _ABSENT:
            raise
    return True
