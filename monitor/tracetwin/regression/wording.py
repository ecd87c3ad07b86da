"""An incident in words, the same in Slack, the pages and the terminal. All of it is plain text."""

from datetime import UTC, datetime

from tracetwin.regression.incidents import Detection, Incident, Suspect
from tracetwin.regression.rates import Rate, percent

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
    "accepted": "accepted as the new baseline",
    "edited": "the check was changed or removed",
    "removed": "the source is no longer monitored",
}


def headline(incident: Incident | Detection) -> str:
    return _HEADLINES[incident.kind].format(subject=incident.subject)


def measure(kind: str) -> str:
    """What the rates of this kind of incident count."""
    return _COUNTED.get(kind, "Failing")


def facts(incident: Incident) -> list[tuple[str, str]]:
    """Since when, how badly and with what, as labels and texts."""
    listed = [("Since", moment(incident.began_at))]
    listed += figures(incident.kind, incident.before, incident.after, incident.suspects)
    if incident.detail:
        label = "Cause" if incident.kind == "source_broken" else "Update"
        listed.append((label, incident.detail))
    return listed


def figures(kind: str, before: Rate, after: Rate, suspects: list[Suspect]) -> list[tuple[str, str]]:
    counted = measure(kind)
    rates = ((f"{counted} before", before), (f"{counted} since", after))
    listed = [(label, str(rate)) for label, rate in rates if rate.total]
    if suspects:
        listed.append(("Coincides with", "; ".join(map(_describe, suspects))))
    return listed


def incident_json(incident: Incident) -> dict[str, object]:
    """For `incidents --json` and for webhooks."""
    return {
        "id": incident.id,
        "source": incident.source,
        "kind": incident.kind,
        "check": incident.check,
        "tool": incident.subject if incident.kind == "tool_unused" else None,
        "summary": headline(incident),
        "severity": incident.severity,
        "shadow": incident.shadow,
        "status": incident.status,
        "began_at": incident.began_at.isoformat(),
        "opened_at": incident.opened_at.isoformat(),
        "resolved_at": incident.resolved_at and incident.resolved_at.isoformat(),
        "before": incident.before.to_json(),
        "after": incident.after.to_json(),
        "suspects": [suspect.to_json() for suspect in incident.suspects],
    }


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _describe(suspect: Suspect) -> str:
    name = f"{suspect.dimension} {suspect.value}"
    if suspect.share > 0.9:
        return name
    own = f"{suspect.rate.hits:,} of its {suspect.rate.total:,}"
    return f"{name}, on {percent(suspect.share)} of the traffic ({own})"
