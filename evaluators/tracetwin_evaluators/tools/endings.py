"""How a conversation ended, as far as its last call shows."""

from collections.abc import Sequence
from functools import lru_cache

from tracetwin_evaluators.conversation import Conversation, Ending, Message, Step, ToolCall
from tracetwin_evaluators.end_reasons import ending_for
from tracetwin_evaluators.tools.effects import Effect, ToolEffects
from tracetwin_evaluators.tools.handoffs import reaches_a_person


def ending_by_last_call(steps: Sequence[Step], tools: ToolEffects | None = None) -> Ending | None:
    """With no `tools`, by that call's name and arguments, which is all that a reader knows."""
    replies = 0
    for step in reversed(steps):
        if type(step) is ToolCall and step.error is None:
            arguments = tuple(step.args) if type(step.args) is dict else ()
            effect = tools.effect(step.tool) if tools else _effect_by_names(step.tool, arguments)
            # If the caller talks on, it was no person that the call went to.
            if effect == "handoff" and (replies < 2 or reaches_a_person(step.tool)):
                return "transferred"
            if effect != "none":
                return "completed" if effect == "hang_up" else None
        replies += type(step) is Message and step.role == "user"
    return None


@lru_cache(maxsize=1024)
def _effect_by_names(tool: str, arguments: tuple[str, ...]) -> Effect | None:
    call = ToolCall(tool=tool, args=dict.fromkeys(arguments))
    return ToolEffects(traffic=[[call]]).effect(tool)


def ending_of(conversation: Conversation, tools: ToolEffects) -> Ending | None:
    """What the tools' effects show replaces a reader's guess, but not a platform's own reason."""
    read, shown = conversation.ending, ending_by_last_call(conversation.steps, tools)
    if ending_for(conversation.end_reason, None):
        return ending_for(conversation.end_reason, shown)
    if read is None or read == shown:
        return shown
    guessed = ending_by_last_call(conversation.steps)
    is_outdated = read == guessed or (read == "completed" and shown and not guessed)
    return shown if is_outdated else read
