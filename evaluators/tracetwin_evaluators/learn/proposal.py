"""Measures each candidate on the traffic, and writes those that hold as a suite to read."""

import json
import textwrap
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.learn import candidates
from tracetwin_evaluators.learn.tool_review import review_tools
from tracetwin_evaluators.suite import Suite
from tracetwin_evaluators.tools.effects import Decision, Declarations, ToolDeclaration, ToolEffects
from tracetwin_evaluators.yaml_text import on_one_line, to_yaml

MAX_CONVERSATIONS = 2000
"""Habits show well within this many, so only the last ones are kept."""

_IDS_SHOWN = 5


@dataclass
class Proposal:
    check: Check
    held: int = 0
    broken_by: list[str] = field(default_factory=list)
    """The ids of the conversations that fail it."""

    @property
    def support(self) -> int:
        """How many conversations it applied to."""
        return self.held + len(self.broken_by)

    def describe(self) -> str:
        if not self.support:
            return "Applied to none of these conversations."
        text = f"Held in {self.held:,} of {self.support:,} conversations."
        if self.broken_by:
            more = len(self.broken_by) - _IDS_SHOWN
            text += f" Broken by {', '.join(self.broken_by[:_IDS_SHOWN])}"
            text += f" and {more:,} more." if more > 0 else "."
        return text


@dataclass
class ProposedSuite:
    proposals: list[Proposal]
    conversations: int
    tools: dict[str, Decision]

    @property
    def suite(self) -> Suite:
        return Suite((each.check for each in self.proposals), tools=_declarations(self.tools))

    def to_yaml(self) -> str:
        header = [f"Learned from {self.conversations:,} conversations."]
        if any(proposal.check.shadow for proposal in self.proposals):
            header.append(
                "A check in shadow is recorded and never pages. Read the conversations that "
                "break it, then delete it or run: tracetwin promote NAME"
            )
        blocks = ["".join(_comment(line, "") for line in header) + self._tools() + "checks:\n"]
        for proposal in self.proposals:
            blocks.append(f"{_comment(proposal.describe(), '  ')}{_dump(proposal.check)}\n")
        return "".join(blocks).removesuffix("\n")

    def _tools(self) -> str:
        if not _declarations(self.tools):
            return ""
        lines = ["", "# Correct any wrong guess: read, write, handoff, hang_up or none.", "tools:"]
        for name, (effect, basis) in self.tools.items():
            entry = f"{json.dumps(name, ensure_ascii=False)}: {{effect: {effect or '?'}}}"
            note = "As declared." if basis == "suite" else f"Guessed from its {basis}."
            lines.append(f"  {entry}  # {note}" if effect else f"  # {entry}  Nothing says.")
        return "\n".join(lines) + "\n\n"


def _declarations(tools: dict[str, Decision]) -> Declarations:
    return {name: ToolDeclaration(effect=effect) for name, (effect, _) in tools.items() if effect}


def propose_suite(
    conversations: Iterable[Conversation], shadow: bool = True, declared: Declarations | None = None
) -> ProposedSuite:
    latest = list(deque(conversations, MAX_CONVERSATIONS))
    if not latest:
        raise InputError("there are no conversations to learn from")
    tools = review_tools(latest, declared)
    declared = _declarations(tools)
    contexts = [Context(conversation, declared=declared) for conversation in latest]
    traffic = candidates.ToolUsage(contexts, ToolEffects(declared))
    proposals = [
        proposal
        for check in candidates.habits(traffic)
        if (proposal := _measure(check, contexts)).support >= candidates.MIN_SUPPORT
        and proposal.held >= candidates.USUALLY * proposal.support
    ]
    # One that most conversations fail says more about the check's fit than about the agent.
    proposals += [
        proposal
        for check in candidates.general(traffic)
        if (proposal := _measure(check, contexts)).held >= len(proposal.broken_by)
    ]
    for proposal in proposals:
        proposal.check = proposal.check.model_copy(update={"shadow": shadow})
    return ProposedSuite(proposals, len(contexts), tools)


def _measure(check: Check, contexts: list[Context]) -> Proposal:
    proposal = Proposal(check)
    for context in contexts:
        outcome = check.verdict(context).outcome
        proposal.held += outcome == "pass"
        if outcome == "fail":
            proposal.broken_by.append(context.conversation.id)
    return proposal


def _comment(text: str, indent: str) -> str:
    # An id comes from a trace, and a line break in it would end the comment.
    text = "".join(character if character.isprintable() else " " for character in text)
    lines = textwrap.wrap(text, 96 - len(indent), break_on_hyphens=False, break_long_words=False)
    return "".join(f"{indent}# {line}\n" for line in lines)


def _dump(check: Check) -> str:
    options = check.to_dict()
    if options.pop("shadow", False):
        options["shadow"] = True
    for name, value in options.items():
        if isinstance(value, list) and len(str(value)) < 80:
            options[name] = on_one_line(value)
    return to_yaml([options])
