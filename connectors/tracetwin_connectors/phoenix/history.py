"""Reads what a Phoenix project already holds, oldest first."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta

from tracetwin_connectors.http import HttpError, TooHeavyError
from tracetwin_connectors.phoenix import lean
from tracetwin_connectors.phoenix.lean import OUTLINE_COLUMNS, SpanOutline
from tracetwin_connectors.phoenix.project import TICK, Listing, PhoenixProject
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject

_OUTLINE_ROWS = 40_000
_PIECES_AHEAD = 3
"""Phoenix works on the next pieces while this one is being stored."""

HistoryPiece = tuple[list[JsonObject], datetime]
"""Rows, and the start time before which all have now been given."""


def read_history(
    project: PhoenixProject, start: datetime, end: datetime, rules: ReadingRules
) -> Iterator[HistoryPiece]:
    try:
        for rows, reached in _selected(project, start, end, rules):
            start = reached
            yield rows, reached
    except (HttpError, TooHeavyError) as error:
        # Selecting is a POST, which a viewer's key may not send, and is not in every release.
        if error.retry_after:
            raise
        yield from _whole(project, start, end)


def _selected(
    project: PhoenixProject, start: datetime, end: datetime, rules: ReadingRules
) -> Iterator[HistoryPiece]:
    pool = ThreadPoolExecutor(_PIECES_AHEAD, "phoenix")
    ahead: deque[tuple[Future[list[JsonObject]], datetime]] = deque()
    try:
        for outline, outline_end in _outlines(project, start, end):
            at = 0
            while at < len(outline):
                piece = outline[at : (at := at + project.page_size)]
                reached = outline[at].started_at if at < len(outline) else outline_end
                ahead.append((pool.submit(_fetch, project, piece, rules), reached))
                if len(ahead) > _PIECES_AHEAD:
                    rows, reached = ahead.popleft()
                    yield rows.result(), reached
        for rows, reached in ahead:
            yield rows.result(), reached
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _outlines(
    project: PhoenixProject, start: datetime, end: datetime
) -> Iterator[tuple[list[SpanOutline], datetime]]:
    """The spans' ids in order of their start, a bounded stretch at a time."""
    # The first is short, as nothing else can be done meanwhile.
    stop = start + (end - start) / 32 + TICK
    while start < end:
        bounds = {"start_time": start, "end_time": stop, "limit": _OUTLINE_ROWS}
        outline = project.select(OUTLINE_COLUMNS, Listing[SpanOutline], "", **bounds)[0].data
        outline.sort(key=lambda span: span.started_at)
        if len(outline) == _OUTLINE_ROWS:
            stop = outline[_OUTLINE_ROWS // 2].started_at
            if stop == start:
                raise TooHeavyError("too many spans start at one moment")
            continue
        yield outline, stop
        growth = min(4, _OUTLINE_ROWS / 2 / (len(outline) + 1))
        start, stop = stop, stop + min((stop - start) * growth + timedelta(seconds=1), end - stop)


def _fetch(
    project: PhoenixProject, piece: list[SpanOutline], rules: ReadingRules
) -> list[JsonObject]:
    try:
        return lean.fetch(project, piece, rules)
    except TooHeavyError as error:
        if not error.opening:
            raise
        if len(piece) == 1:
            return [{"id": piece[0].span_id, "refusal": str(error)}]
        half = len(piece) // 2
        return _fetch(project, piece[:half], rules) + _fetch(project, piece[half:], rules)


def _whole(project: PhoenixProject, start: datetime, end: datetime) -> Iterator[HistoryPiece]:
    """A window at a time, because only the order of insertion can step over a huge span."""
    length = timedelta(minutes=10)
    while start < end:
        stop, count = start + min(length, end - start), 0
        for page in project.pages(start_time=start.isoformat(), end_time=stop.isoformat()):
            count += len(page.data)
            yield page.data, start if page.next_cursor else stop
        length = (stop - start) * min(4, 5000 / (count + 1)) + timedelta(seconds=1)
        start = stop
