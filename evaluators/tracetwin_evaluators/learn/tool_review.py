"""What a body of traffic suggests of each tool, for a person to confirm in the suite."""

from collections.abc import Sequence

from tracetwin_evaluators.checks import WritesConfirmed
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.finding import safe_name
from tracetwin_evaluators.learn.candidates import MIN_SUPPORT, USUALLY
from tracetwin_evaluators.tools.effects import Decision, Declarations, ToolEffects


def review_tools(
    conversations: Sequence[Conversation], declared: Declarations | None = None
) -> dict[str, Decision]:
    """Each tool that was offered or worked. One that only failed may be the model's invention."""
    names = {schema.name for each in conversations for schema in each.setup.tools}
    names |= {call.tool for each in conversations for _, call in each.calls() if not call.error}
    tools, review = ToolEffects.of(conversations, declared), {}
    for name in sorted(name for name in names if safe_name(name) == name and "*" not in name):
        review[name] = tools.decide(name)
        is_weak = review[name] in (("read", "name"), (None, "nothing"))
        if is_weak and _usually_confirmed(name, conversations):
            review[name] = Decision("write", "traffic")
    return review


def _usually_confirmed(tool: str, conversations: Sequence[Conversation]) -> bool:
    """An agent that keeps asking for consent first takes the tool for a write."""
    check = WritesConfirmed(tool_name=tool, within=1)
    outcomes = [check.run(each).outcome for each in conversations if each.calls(tool)]
    return len(outcomes) >= MIN_SUPPORT and outcomes.count("pass") >= USUALLY * len(outcomes)
