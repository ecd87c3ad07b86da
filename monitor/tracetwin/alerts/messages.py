"""Incidents as Slack messages and as webhook events: names, counts and links, never a transcript.

Whatever may come from a trace goes in `plain_text`, where Slack acts on none of it.
"""

from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from tracetwin.alerts.sending import Payload
from tracetwin.regression.findings import FAILURE_KINDS
from tracetwin.regression.rates import percent
from tracetwin.regression.wording import facts, headline
from tracetwin.store.evidence import FailureGroup
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.conversation import Conversation

DETAILED = 3
"""Incidents that a message shows in full. With the lengths below it keeps within Slack's limits."""
_LONGEST_HEADER = 150
_LONGEST_FACT = 300
_LONGEST_LIST = 1000
_LONGEST_URL = 500
_GROUPS_SHOWN = 3


class Entry(Struct):
    incident: IncidentRow
    groups: list[FailureGroup] = []
    example: Conversation | None = None


def incident_message(entries: Sequence[Entry], public_url: str, lead: str = "") -> Payload:
    """One message for incidents of one source that began together."""
    first = entries[0].incident
    more = f" (and {len(entries) - 1} more)" if len(entries) > 1 else ""
    state = lead if any(not entry.incident.resolved_at for entry in entries) else "Resolved: "
    title = f"{state}{first.source}: {headline(first)}{more}"
    blocks: list[Payload] = [{"type": "header", "text": _plain(title, _LONGEST_HEADER)}]
    for entry in entries[:DETAILED]:
        if len(entries) > 1:
            blocks += [{"type": "divider"}, _section(headline(entry.incident), _LONGEST_FACT)]
        blocks += _details(entry, public_url)
    if rest := [entry.incident for entry in entries[DETAILED:]]:
        listed = "\n".join(f"#{incident.id} {headline(incident)}" for incident in rest)
        blocks += [{"type": "divider"}, _section(listed, _LONGEST_LIST)]
    # Notifications show this text, and Slack parses it: a tool's name comes from traces.
    summary = "A tool is no longer called" if first.kind == "tool_unused" else headline(first)
    links = _links(entries[0], public_url)
    link = links.get("Replay", links["Incident"])
    return _message(f"{state}{first.source}: {summary}{more} {link}", blocks)


def note(summary: str, lines: Sequence[str], links: dict[str, str]) -> Payload:
    """A short message. `summary` must hold nothing from traces."""
    blocks = [_section("\n".join(lines), _LONGEST_LIST), _link_row(links)]
    return _message(summary, blocks)


def webhook_event(event: str, entry: Entry, public_url: str) -> Payload:
    incident = entry.incident
    return {
        "event": event,
        **incident_json(incident),
        "links": {label.lower(): url for label, url in _links(entry, public_url).items()},
    }


def incident_json(incident: IncidentRow) -> Payload:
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


def incident_url(incident: IncidentRow, public_url: str) -> str:
    return f"{public_url}/incidents/{incident.id}"


def _details(entry: Entry, public_url: str) -> list[Payload]:
    incident = entry.incident
    listed = facts(incident)
    release = entry.example and entry.example.release
    if release and ("release", release) not in {suspect.trait for suspect in incident.suspects}:
        listed.append(("Seen in release", release))
    if entry.groups:
        shown = entry.groups[:_GROUPS_SHOWN]
        lines = [f"{percent(group.share)} {group.signature}" for group in shown]
        listed.append(("Failures", "\n".join(lines)))
    fields = [_plain(f"{label}\n{text}", _LONGEST_FACT) for label, text in listed]
    status = f"Incident #{incident.id} · {incident.severity} · {incident.status}"
    if incident.acknowledged_by and incident.status != "resolved":
        status += f" by {incident.acknowledged_by}"
    return [
        {"type": "section", "fields": fields},
        _link_row(_links(entry, public_url)),
        {"type": "context", "elements": [_plain(status, _LONGEST_HEADER)]},
    ]


def _links(entry: Entry, public_url: str) -> dict[str, str]:
    page = incident_url(entry.incident, public_url)
    links = {"Replay": f"{page}/replay"} if entry.incident.kind in FAILURE_KINDS else {}
    links["Incident"] = page
    url = (entry.example and entry.example.url) or ""
    if url.startswith(("https://", "http://")) and len(_quoted(url)) <= _LONGEST_URL:
        links["Trace"] = url
    return links


def _message(text: str, blocks: list[Payload]) -> Payload:
    return {
        "text": escape(text[:_LONGEST_LIST], quote=False),
        "blocks": blocks,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _link_row(links: dict[str, str]) -> Payload:
    # Not buttons: Slack marks those as failed unless an app answers the click.
    text = "  ·  ".join(f"<{_quoted(url)}|{label}>" for label, url in links.items())
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _quoted(url: str) -> str:
    return escape(quote(url, safe="%/:?#[]@!$&'()*+,;="), quote=False)


def _section(text: str, limit: int) -> Payload:
    return {"type": "section", "text": _plain(text, limit)}


def _plain(text: str, limit: int) -> dict[str, Any]:
    """Escaped all the same, since tools that relay a message may not tell the two kinds apart."""
    escaped = escape(text, quote=False)
    if len(escaped) > limit:
        escaped = escaped[: limit - 1]
        if "&" in escaped[-4:] and ";" not in escaped[escaped.rindex("&") :]:
            escaped = escaped[: escaped.rindex("&")]
        escaped += "…"
    return {"type": "plain_text", "text": escaped, "emoji": False}
