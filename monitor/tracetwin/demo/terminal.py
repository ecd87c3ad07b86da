"""A Slack message as a terminal can show it."""

import re
from html import unescape

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from tracetwin.alerts.sending import Payload
from tracetwin.support.terminal import printable

_LINK = re.compile(r"<([^|<>]+)\|([^<>]+)>")


def links(message: Payload) -> dict[str, str]:
    """By label. Where several incidents share the message, those of the first."""
    found: dict[str, str] = {}
    for block in message["blocks"]:
        found = _links_in(block) | found
    return found


def render(message: Payload) -> RenderableType:
    parts: list[RenderableType] = []
    addresses = []
    for block in message["blocks"]:
        if block["type"] == "divider":
            parts.append(Rule(style="dim"))
        elif found := _links_in(block):
            addresses += [Text(f"{label}: {printable(url)}") for label, url in found.items()]
        elif "fields" in block:
            table = Table.grid(padding=(0, 2))
            for field in block["fields"]:
                label, _, value = _text(field).partition("\n")
                table.add_row(Text(label, "dim"), Text(value))
            parts.append(table)
        elif "elements" in block:
            parts += [Text(_text(element), "dim") for element in block["elements"]]
        else:
            parts.append(Text(_text(block["text"]), "bold"))
    # Links stand outside the frame, which would break a long one in two.
    return Group(Panel(Group(*parts), title="Slack", title_align="left", expand=False), *addresses)


def _links_in(block: Payload) -> dict[str, str]:
    text = block.get("text", {})
    found = _LINK.findall(text["text"]) if text.get("type") == "mrkdwn" else []
    return {label: unescape(url) for url, label in found}


def _text(text_object: Payload) -> str:
    return printable(unescape(text_object["text"]))
