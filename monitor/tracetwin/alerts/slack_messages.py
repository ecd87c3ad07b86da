"""Incidents as Slack messages: names, counts and links, never a transcript.

Whatever may come from a trace goes in `plain_text`, where Slack acts on none of it.
"""

from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import quote

from tracetwin.alerts.critical_failures import FailureBatch
from tracetwin.alerts.sending import Payload
from tracetwin.regression.group_names import group_name
from tracetwin.regression.incidents import BY_TRAFFIC, Incident
from tracetwin.regression.rates import percent
from tracetwin.regression.wording import RESOLUTIONS, facts, headline

DETAILED = 3
"""Incidents that a message shows in full. With the lengths below it keeps within Slack's limits."""
_LONGEST_HEADER = 150
_LONGEST_FACT = 300
_LONGEST_LIST = 1000
_GROUPS_SHOWN = 3


def incident_message(incidents: Sequence[Incident], public_url: str, lead: str = "") -> Payload:
    """One message for incidents of one source that began together."""
    first = incidents[0]
    more = f" (and {len(incidents) - 1} more)" if len(incidents) > 1 else ""
    state = f"{_ending(incidents)}: " if all(each.resolved_at for each in incidents) else lead
    title = f"{state}{first.source}: {headline(first)}{more}"
    blocks: list[Payload] = [{"type": "header", "text": _plain(title, _LONGEST_HEADER)}]
    for incident in incidents[:DETAILED]:
        if more:
            blocks += [{"type": "divider"}, _section(headline(incident), _LONGEST_FACT)]
        blocks += _details(incident, public_url)
    if rest := incidents[DETAILED:]:
        listed = "\n".join(f"#{incident.id} {headline(incident)}" for incident in rest)
        blocks += [{"type": "divider"}, _section(listed, _LONGEST_LIST)]
    # Notifications show this text, and Slack parses it: a tool's name comes from traces.
    summary = "A tool is no longer called" if first.kind == "tool_unused" else headline(first)
    links = first.links(public_url)
    link = links.get("Replay", links["Incident"])
    return _message(f"{state}{first.source}: {summary}{more} {link}", blocks)


def update_note(incident: Incident, lines: Sequence[str], public_url: str) -> Payload:
    summary = f"{incident.source}: incident #{incident.id} is {incident.status}"
    return note(summary, lines, {"Incident": incident.links(public_url)["Incident"]})


def status_lines(lead: str, incidents: Sequence[Incident]) -> list[str]:
    lines = []
    for incident in incidents:
        lines.append(f"{lead}: #{incident.id} {headline(incident)}.")
        lines += [f"{label}: {text}" for label, text in facts(incident)]
    return lines


def resolution_lines(incidents: Sequence[Incident], is_over: bool) -> list[str]:
    """`is_over` says that no other incident of their message is still open."""
    lines = [
        f"{_ending([each])} #{each.id} ({headline(each)}): {RESOLUTIONS[each.resolution or '']}."
        for each in incidents
    ]
    has_recovered = is_over and all(incident.resolution in BY_TRAFFIC for incident in incidents)
    return [f"{incidents[0].source} has recovered.", *lines] if has_recovered else lines


def failures_note(batch: FailureBatch, public_url: str) -> Payload:
    summary, links = f"{batch.source}: {batch.summary}", batch.links(public_url)
    return note(f"{summary} {links['Unhandled']}", [summary, *batch.lines], links)


def replay_note(check: str, agent: str | None, status: str, url: str) -> Payload:
    line = f"Replay of a failure of {check} against {agent or 'its recording'}: {status}."
    return note(line, [line], {"Replay": url})


def note(summary: str, lines: Sequence[str], links: dict[str, str]) -> Payload:
    """A short message. `summary` must hold nothing from traces."""
    blocks = [_section("\n".join(lines), _LONGEST_LIST), _link_row(links)]
    return _message(summary, blocks)


def _ending(incidents: Sequence[Incident]) -> str:
    """Only traffic can show that the trouble is over."""
    return "Resolved" if all(each.resolution in BY_TRAFFIC for each in incidents) else "Closed"


def _details(incident: Incident, public_url: str) -> list[Payload]:
    listed = facts(incident)
    release = incident.example_release
    if release and ("release", release) not in {suspect.trait for suspect in incident.suspects}:
        listed.append(("Seen in release", release))
    if incident.groups:
        shown = incident.groups[:_GROUPS_SHOWN]
        lines = [f"{percent(g.share)} {group_name(incident.subject, g.signature)}" for g in shown]
        listed.append(("Failures", "\n".join(lines)))
    fields = [_plain(f"{label}\n{text}", _LONGEST_FACT) for label, text in listed]
    status = f"Incident #{incident.id} · {incident.severity} · {incident.status}"
    if incident.acknowledged_by and incident.status != "resolved":
        status += f" by {incident.acknowledged_by}"
    return [
        {"type": "section", "fields": fields},
        _link_row(incident.links(public_url)),
        {"type": "context", "elements": [_plain(status, _LONGEST_HEADER)]},
    ]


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
