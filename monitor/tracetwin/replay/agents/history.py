"""A recording as an agent's history: where the agent can be started, and what it is handed."""

from collections.abc import Sequence

from tracetwin_evaluators.conversation import Handoff, Message, Step, ToolCall


def response_starts(steps: Sequence[Step]) -> list[int]:
    """The steps that begin a response of the agent's model, and so are a decision of its own."""
    return [
        index
        for index, step in enumerate(steps)
        if not is_callers(step) and (index == 0 or _begins_response(steps[index - 1], step))
    ]


def is_callers(step: Step) -> bool:
    return isinstance(step, Message) and step.role == "user"


def _begins_response(before: Step, step: Step) -> bool:
    if isinstance(before, Message):
        return before.role == "user"
    if isinstance(before, ToolCall) and isinstance(step, ToolCall):
        return step.batch is None or step.batch != before.batch
    # A handoff with no tool of its own is the effect of the call before it.
    return not (isinstance(before, ToolCall) and isinstance(step, Handoff) and not step.tool)
