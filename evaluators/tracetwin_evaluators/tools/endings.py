"""How a conversation ended, as far as its last call shows."""

from collections.abc import Sequence

from tracetwin_evaluators.conversation import Ending, Message, Step, ToolCall
from tracetwin_evaluators.tools.handoffs import hands_off, hangs_up, reaches_a_person


def ending_by_last_call(steps: Sequence[Step]) -> Ending | None:
    replies = 0
    for step in reversed(steps):
        if type(step) is ToolCall and step.error is None:
            arguments = step.args if type(step.args) is dict else ()
            # If the caller talks on, it was no person that the call went to.
            if hands_off(step.tool, arguments) and (replies < 2 or reaches_a_person(step.tool)):
                return "transferred"
            return "completed" if hangs_up(step.tool) else None
        replies += type(step) is Message and step.role == "user"
    return None
