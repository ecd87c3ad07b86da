"""Finds a LangSmith project, and picks the query that its server's version has."""

from datetime import timedelta

from msgspec import Struct

from tracetwin_connectors.http import HttpError
from tracetwin_connectors.langsmith.feeds import Version1Feed, Version2Feed, is_cloud
from tracetwin_connectors.langsmith.projects import find_project
from tracetwin_connectors.langsmith.settings import LangSmithSettings
from tracetwin_connectors.polling.feed import Feed
from tracetwin_connectors.polling.listing_scan import ListingScan
from tracetwin_connectors.polling.pages import decode, release_number
from tracetwin_connectors.polling.scan import Scan
from tracetwin_connectors.polling.window_reader import WindowReader


class _Info(Struct):
    version: str = ""


class LangSmithReader(WindowReader[LangSmithSettings]):
    def _connect(self, trail: timedelta) -> tuple[Scan[Feed], str]:
        version = "cloud" if is_cloud(self.api.url) else self._version()
        project = find_project(self.api, self.settings.project)
        feed = Version1Feed if () < release_number(version) < (0, 16) else Version2Feed
        scan = ListingScan(self.api, feed(self.api, project, self.settings), trail)
        return scan, f'LangSmith {version} at {self.api.url}, project "{project.name}",'

    def _version(self) -> str:
        try:
            answer = self.api.get("/api/v1/info")
        except HttpError as error:
            if error.status != 404:
                raise
            # A backend that is reached directly, and not through its frontend.
            answer = self.api.get("/info")
        return decode(answer, _Info, self.api.vendor).version[:20]
