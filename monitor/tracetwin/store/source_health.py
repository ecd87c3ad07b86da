"""Whether a source is being read. The pages, the metrics and its incident all ask here."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from tracetwin.regression.rates import Rate
from tracetwin.store.tables.sources import SourceRow

Condition = Literal[
    "unreadable", "rejecting", "stalled", "lossy", "backfilling", "waiting", "healthy"
]

# All earlier polls together weigh as much as this many lines, so that neither one bad line nor a
# long good history decides.
_MEMORY = 10
_FEWEST_SET_ASIDE = 5
_MOSTLY, _RECOVERED, _NOTICEABLE = 0.5, 0.25, 0.1
_OVERDUE = timedelta(minutes=5)
_POLLS_MISSED = 3


class SourceHealth(NamedTuple):
    condition: Condition
    cause: str = ""
    failing_since: datetime | None = None
    """Set while polls fail or hang, or most of what they read is set aside."""

    @property
    def is_up(self) -> bool:
        return self.condition not in ("unreadable", "rejecting", "stalled")


def source_health(row: SourceRow, poll: timedelta, now: datetime) -> SourceHealth:
    share = _share_set_aside(row)
    loss = f"about {share:.0%} of the latest input was set aside; `tracetwin doctor` says why"
    since = min(filter(None, (row.failing_since, row.rejecting_since)), default=None)
    if row.error:
        return SourceHealth("unreadable", row.error, since)
    if row.rejecting_since:
        return SourceHealth("rejecting", loss, since)
    if row.progress is not None:
        return SourceHealth("backfilling")
    if row.last_success_at and now - row.last_success_at > _POLLS_MISSED * poll + _OVERDUE:
        return SourceHealth("stalled", "its next poll is overdue; is `tracetwin run` running?")
    if share >= _NOTICEABLE:
        return SourceHealth("lossy", loss)
    return SourceHealth("healthy" if row.settled else "waiting")


def note_input(row: SourceRow, set_aside: Rate, now: datetime) -> None:
    """Take in how much of a poll's lines or spans was set aside. A poll with none says nothing."""
    if not set_aside.total:
        return
    weight = _MEMORY / max(row.recent_input, _MEMORY)
    row.recent_input = row.recent_input * weight + set_aside.total
    row.recent_rejected = row.recent_rejected * weight + set_aside.hits
    share = _share_set_aside(row)
    if share < _RECOVERED:
        row.rejecting_since = None
    elif share >= _MOSTLY and row.recent_rejected >= _FEWEST_SET_ASIDE:
        row.rejecting_since = row.rejecting_since or now


def _share_set_aside(row: SourceRow) -> float:
    return row.recent_rejected / row.recent_input if row.recent_input else 0
