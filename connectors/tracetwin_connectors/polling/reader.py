"""The part of a vendor's reader that doesn't depend on how the vendor is paged."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import msgspec

from tracetwin_connectors.http import VendorApi
from tracetwin_connectors.polling.settings import VendorSettings
from tracetwin_connectors.settings import start_of
from tracetwin_connectors.source import Reader
from tracetwin_connectors.span import Span

MAX_EARLIER_SPANS = 5000


class Cursor(msgspec.Struct, kw_only=True):
    begin: datetime
    since: str | None = None
    """The `since` setting that was last acted on."""

    def dump(self) -> Any:
        return msgspec.to_builtins(self, str_keys=True)


class VendorReader(Reader):
    def __init__(self, settings: VendorSettings, api: VendorApi) -> None:
        self.settings, self.api = settings, api
        self._since = None if settings.since is None else str(settings.since)

    def read_earlier(self, cursor: Any, sessions: dict[str, datetime]) -> Sequence[Span]:
        if cursor is None:
            return ()
        begin = datetime.fromisoformat(cursor["begin"])
        bound = begin + self._near_the_beginning()
        near = [name for name, start in sessions.items() if start < bound]
        return list(islice(self._earlier(near, begin), MAX_EARLIER_SPANS)) if near else ()

    def close(self) -> None:
        self.api.close()

    def _near_the_beginning(self) -> timedelta:
        """A session that is first seen later than this is taken to have no earlier turns."""
        return timedelta(hours=1)

    @abstractmethod
    def _earlier(self, sessions: list[str], begin: datetime) -> Iterator[Span]:
        """The sessions' spans that started before `begin`."""

    def _new_start(self, acted_on: str | None, now: datetime) -> datetime | None:
        """Where a `since` that is new to the cursor asks to read from."""
        if self.settings.since is None or self._since == acted_on:
            return None
        return min(start_of(self.settings.since, now), now)
