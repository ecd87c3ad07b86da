"""Finds the checks that can't be doing their job on this traffic, which no verdict shows."""

from collections import Counter
from typing import NamedTuple

from tracetwin_evaluators.context import is_named
from tracetwin_evaluators.conversation import Conversation, Handoff
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.suite import Suite
from tracetwin_evaluators.verdict import Outcome, Report


class Concern(NamedTuple):
    check: str
    message: str
    """Names and counts only."""


class Audit:
    """Tallies a suite's verdicts, one conversation at a time."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self.conversations = 0
        self.outcomes: dict[str, Counter[Outcome]] = {c.name: Counter() for c in suite.checks}
        self._tools: set[str] = set()

    def add(self, conversation: Conversation, report: Report) -> None:
        self.conversations += 1
        self._tools.update([call.tool for _, call in conversation.calls()])
        self._tools.update([s.tool for s in conversation.steps if type(s) is Handoff and s.tool])
        self._tools.update([tool.name for tool in conversation.setup.tools])
        for verdict in report.verdicts:
            if verdict.check in self.outcomes:
                self.outcomes[verdict.check][verdict.outcome] += 1

    def concerns(self) -> list[Concern]:
        """Tools that were neither called nor offered, and checks that broke or never applied."""
        found, total = [], self.conversations
        for check in self._suite.checks if total else ():
            counts = self.outcomes[check.name]
            messages = [
                f'tool "{tool}" was never seen; {self._hint(tool)}'
                for tool in check.tools
                if not any(is_named(seen, tool) for seen in self._tools)
            ]
            if counts["error"]:
                messages.append(f"broke on {counts['error']:,} of {total:,} conversations")
            elif counts["skip"] == total and not messages:
                messages.append(f"never applied to any of {total:,} conversations")
            found += [Concern(check.name, message) for message in messages]
        return found

    def _hint(self, tool: str) -> str:
        hint = suggest(tool, self._tools)
        return hint if hint.startswith("did") else "check its spelling"
