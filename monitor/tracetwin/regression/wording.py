"""An incident in words, the same in Slack, the pages and the terminal. All of it is plain text."""

from datetime import UTC, datetime

from tracetwin.regression.incidents import CHECK_KINDS, Detection, Incident, Suspect
from tracetwin.regression.rates import percent

_HEADLINES = {
    "failure_rate": "{subject} is failing more often",
    "critical": "{subject} failed, and is critical",
    "ceiling": "{subject} is failing above its ceiling",
    "not_applying": "{subject} has stopped applying",
    "check_broken": "{subject} is broken and gives no verdict",
    "tool_unused": "{subject} is no longer called",
    "incomplete": "More conversations arrive incomplete",
    "silence": "Traces have stopped",
    "source_broken": "The source can't be read",
}
_COUNTED = {
    "not_applying": "Applied",
    "check_broken": "Errors",
    "tool_unused": "Called",
    "incomplete": "Incomplete",
}
RESOLUTIONS = {
    "recovered": "back to normal",
    "withdrawn": "the version that caused it gets no more traffic",
    "unfounded": "its conversations went on, and ended without the failure",
    "accepted": "accepted as the new baseline",
    "edited": "the check was changed or removed, which says nothing of the agent",
    "removed": "the source is no longer monitored",
}


def headline(incident: Incident | Detection) -> str:
    return _HEADLINES[incident.kind].format(subject=incident.subject)


def measure(kind: str) -> str:
    """What the rates of this kind of incident count."""
    return _COUNTED.get(kind, "Failing")


def facts(incident: Incident) -> list[tuple[str, str]]:
    """Since when, how badly and with what, as labels and texts."""
    listed = [("Since", moment(incident.began_at)), *figures(incident)]
    if incident.detail:
        label = "Cause" if incident.kind == "source_broken" else "Update"
        listed.append((label, incident.detail))
    return listed


def figures(found: Incident | Detection) -> list[tuple[str, str]]:
    counted = measure(found.kind)
    rates = ((f"{counted} before", found.before), (f"{counted} since", found.after))
    listed = [(label, str(rate)) for label, rate in rates if rate.total]
    if found.suspects:
        listed.append(("Coincides with", "; ".join(map(_describe, found.suspects))))
    return listed


def detection_json(found: Incident | Detection) -> dict[str, object]:
    return {
        "kind": found.kind,
        "check": found.subject if found.kind in CHECK_KINDS else None,
        "tool": found.subject if found.kind == "tool_unused" else None,
        "summary": headline(found),
        "before": found.before.to_json(),
        "after": found.after.to_json(),
        "suspects": [suspect.to_json() for suspect in found.suspects],
    }


def incident_json(incident: Incident) -> dict[str, object]:
    """For `incidents --json` and for webhooks."""
    return {
        "id": incident.id,
        "source": incident.source,
        **detection_json(incident),
        "severity": incident.severity,
        "shadow": incident.shadow,
        "status": incident.status,
        "began_at": incident.began_at.isoformat(),
        "opened_at": incident.opened_at.isoformat(),
        "resolved_at": incident.resolved_at and incident.resolved_at.isoformat(),
    }


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _describe(suspect: Suspect) -> str:
    name = f"{suspect.dimension} {suspect.value}"
    if suspect.share > 0.9:
        return name
    own = f"{suspect.rate.hits:,} of its {suspect.rate.total:,}"
    return f"{name}, on {percent(suspect.share)} of the traffic ({own})"
