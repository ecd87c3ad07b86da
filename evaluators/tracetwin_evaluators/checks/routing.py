"""Checks on how a conversation moves between sub-agents."""

from itertools import pairwise

from pydantic import Field, NonNegativeInt

from tracetwin_evaluators.check import Check, NameList
from tracetwin_evaluators.checks.selection import Obligation
from tracetwin_evaluators.context import Context, is_named
from tracetwin_evaluators.conversation import Handoff
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped

_NO_AGENTS = "the trace names no agents"


def route(context: Context) -> list[tuple[int, str]]:
    """Each agent that took over, with the step at which it did."""
    taken: list[tuple[int, str]] = []
    steps = context.conversation.steps
    # Where handoffs are recorded they are the route: an agent used as a tool is no part of it.
    has_handoffs = any(type(step) is Handoff for step in steps)
    for index, step in enumerate(steps):
        if type(step) is Handoff:
            agents = [None if taken else step.from_agent, step.to_agent]
        else:
            agents = [None if taken and has_handoffs else step.agent]
        for agent in filter(None, agents):
            if not taken or taken[-1][1] != agent:
                taken.append((index, agent))
    return taken


def _label(agent: str) -> str:
    return " ".join(map(safe_name, agent.split()[:4]))


class AgentSequence(Obligation):
    """These sub-agents all took the conversation, in this order."""

    requires_calls = True

    expected_sequence: list[str] = Field(min_length=1)
    """The agents, first to last."""
    exact: bool = False
    """Allow no other agent, and no return to one, in between or after."""

    def evaluate(self, context: Context) -> Finding:
        if not (taken := context.whole.derived(route)):
            return skipped(_NO_AGENTS)
        expected, reached = self.expected_sequence, 0
        went = f"the route was {' → '.join(agent for _, agent in taken[:20])}"
        stray = None
        for index, agent in taken:
            if reached < len(expected) and is_named(agent, expected[reached]):
                reached += 1
            elif self.exact or is_named(agent, expected[reached + 1 :]):
                stray = stray or (index, agent)
        if stray and (self.exact or reached < len(expected)):
            reason = f"{went}, not {' → '.join(expected)}"
            # A lost handoff could make an expected agent look early, but not a stranger appear.
            report = context.absent if is_named(stray[1], expected) else failed
            return report(reason, stray[0], f"{_label(stray[1])} out of turn")
        if reached == len(expected):
            return passed()
        missing = f"{expected[reached]} was never reached"
        return context.unmet(f"{missing}; {went}", missing, self.excused_by)


class AllowedHandoffs(Check):
    """Sub-agents hand over only along these lines."""

    allowed: dict[str, NameList]
    """For each agent, those that it may hand over to. `*` stands for any text."""
    max: NonNegativeInt | None = None
    """The most handoffs in one conversation."""

    def evaluate(self, context: Context) -> Finding:
        if not (taken := context.whole.derived(route)):
            return skipped(_NO_AGENTS)
        for count, ((_, source), (index, target)) in enumerate(pairwise(taken), 1):
            if not any(
                is_named(source, sources) and is_named(target, targets)
                for sources, targets in self.allowed.items()
            ):
                step = context.conversation.steps[index]
                recorded = type(step) is Handoff and step.from_agent == source
                reason = f"{source} handed over to {target}, which is not allowed"
                report = failed if recorded else context.absent
                return report(reason, index, f"{_label(source)} to {_label(target)}")
            if self.max is not None and count > self.max:
                reason = f"there were {len(taken) - 1} handoffs; the limit is {self.max}"
                return failed(reason, index, "too many handoffs")
        return passed()
