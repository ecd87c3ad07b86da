"""A first config and suite for each project, from its recent traffic."""

import json
import re
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from secrets import token_bytes
from typing import Any

from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.services.onboarding.source_scan import SourceScan
from tracetwin_connectors.settings import source_type
from tracetwin_connectors.span import Reject
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.learn import ProposedSuite, propose_suite
from tracetwin_evaluators.learn.proposal import MAX_CONVERSATIONS

_ENOUGH_TO_LEARN_FROM = 50
_MOST_SPANS = 20_000
# None is the source's own default, which for Phoenix and files is all that they hold.
_LOOK_BACKS: dict[str, tuple[str | None, ...]] = {"file": (None,), "phoenix": ("1d", "7d", None)}
_USUAL_LOOK_BACKS = ("1d", "7d", "30d")

_SUITE_WITHOUT_TRAFFIC = """\
# There was no traffic to learn from, so these are checks that suit any agent.
# Once there is: tracetwin learn --source {name}
checks:
  - {{name: no-unrecovered-errors, type: NoUnrecoveredErrors, shadow: true}}
  - {{name: no-loops, type: NoLoops, shadow: true}}
"""
_CONFIG = """\
# Paths are relative to this file, and ${{NAME}} reads the environment.
# The daemon reloads it, and the suites, when they change.
database: sqlite:///tracetwin.db
listen: 127.0.0.1:8470  # Any other address needs `auth`.
# public_url: https://tracetwin.example.com  # What the links in alerts start with.

sources:
{sources}
# Try it with: tracetwin test-alert
{slack}slack: {{webhook_url: "${{SLACK_WEBHOOK_URL}}"}}
"""
_SOURCE_TAIL = """\
    # settle: {idle: 2m}  # How long a silence ends a conversation. SMS needs hours.
    # agents:  # What a failing case can be replayed against.
    #   production: {python: "your.module:build"}
"""


@dataclass
class Starter:
    """What was found in one project."""

    name: str
    entry: dict[str, Any]
    conversations: list[Conversation]
    rejected: int
    proposed: ProposedSuite | None

    @property
    def tools(self) -> Counter[str]:
        return Counter(call.tool for each in self.conversations for _, call in each.calls())

    def suite_yaml(self) -> str:
        if self.proposed and self.proposed.proposals:
            return self.proposed.to_yaml()
        return _SUITE_WITHOUT_TRAFFIC.format(name=self.name)


def source_name(project: str, taken: set[str]) -> str:
    name = base = re.sub(r"[^\w.-]+", "-", project).strip("-.")[:56] or "agent"
    number = 1
    while name.lower() in taken:
        number += 1
        name = f"{base}-{number}"
    taken.add(name.lower())
    return name


def study(
    name: str, entry: dict[str, Any], folder: Path, on_progress: Callable[[float | None], None]
) -> Starter:
    """Look further and further back, until there is enough to learn from."""
    entry = {key: value for key, value in entry.items() if key != "name"}
    for since in _LOOK_BACKS.get(entry["type"], _USUAL_LOOK_BACKS):
        settings = entry | {"since": since} if since else entry
        # The folder may not exist yet, and then no path leads out of it.
        place = {"path": str((folder / entry["path"]).resolve())} if "path" in entry else {}
        connector = source_type(entry["type"]).model_validate(settings | place)
        rejects: list[Reject] = []
        scan = SourceScan(connector, rejects.append, on_progress, _MOST_SPANS)
        conversations = list(deque(scan.conversations(), MAX_CONVERSATIONS))
        if len(conversations) >= _ENOUGH_TO_LEARN_FROM or scan.cut_short:
            break
    if rejects and not conversations and entry["type"] == "file":
        raise InputError(f"{rejects[0].place}: {rejects[0].reason}")
    # The suite is committed, and the daemon judges redacted conversations by it.
    conversations = [*map(Redactor(PrivacySettings(), token_bytes(32)).conversation, conversations)]
    proposed = propose_suite(conversations) if conversations else None
    return Starter(name, settings, conversations, len(rejects), proposed)


def config_yaml(starters: list[Starter], suites: dict[str, str], has_slack: bool) -> str:
    sources = []
    for starter in starters:
        keys = {"name": starter.name, **starter.entry, "suite": suites[starter.name]}
        lines = [f"{key}: {_scalar(value)}" for key, value in keys.items()]
        sources.append("  - " + "\n    ".join(lines) + "\n" + _SOURCE_TAIL)
    return _CONFIG.format(sources="".join(sources), slack="" if has_slack else "# ")


def _scalar(value: object) -> str:
    """A project's name comes from the vendor: it must stay text, and name no variable."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${")
