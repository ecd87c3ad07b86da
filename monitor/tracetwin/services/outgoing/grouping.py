"""Which incidents have one cause, and so share a message or a page."""

from datetime import timedelta

from tracetwin.regression.incidents import FAILURE_KINDS
from tracetwin.store.tables.incidents import IncidentRow

JOINS_WITHIN = timedelta(days=1)
_AT_ONCE = timedelta(minutes=15)
_SEVERITIES = ("critical", "warning", "info")


def rank(incident: IncidentRow) -> tuple[bool, int, int]:
    """What can be replayed comes first, and of that the gravest."""
    return incident.kind not in FAILURE_KINDS, gravity(incident), incident.opened_sequence


def gravity(incident: IncidentRow) -> int:
    """The lowest is the gravest."""
    return _SEVERITIES.index(incident.severity)


def joins(later: IncidentRow, earlier: IncidentRow, waited: timedelta) -> bool:
    """Whether an incident is part of what was announced a while ago. A graver one is news."""
    is_about_the_source = not (later.after_total and earlier.after_total)
    if earlier.resolved_at or is_about_the_source or gravity(later) < gravity(earlier):
        return False
    ours, theirs = ({suspect.trait for suspect in each.suspects} for each in (later, earlier))
    # Onsets are estimates, about as uncertain as detection is slow.
    leeway = later.opened_sequence - later.began_sequence
    began_together = later.began_sequence - leeway <= earlier.opened_sequence
    if waited <= _AT_ONCE:
        return began_together or bool(ours & theirs)
    # On thin traffic one cause shows in its checks hours apart. That takes both signs.
    is_blamed_alike = later.subject == earlier.subject or ours & theirs or not (ours or theirs)
    return waited <= JOINS_WITHIN and began_together and bool(is_blamed_alike)
