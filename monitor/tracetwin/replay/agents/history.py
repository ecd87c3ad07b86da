"""A recording as an agent's history: where the agent can be started, and what it is handed."""

from collections.abc import Sequence
from typing import Any

from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, Step, ToolCall


def response_starts(steps: Sequence[Step]) -> list[int]:
    """The steps that begin a response of the agent's model, and so are a decision of its own."""
    return [
        index
        for index, step in enumerate(steps)
        if not is_callers(step) and (index == 0 or _begins_response(steps[index - 1], step))
    ]


def end_of_turn(steps: Sequence[Step], start: int) -> int:
    """The caller's next step."""
    return next((n for n in range(start, len(steps)) if is_callers(steps[n])), len(steps))


def hand_over(
    steps: Sequence[Step], trigger: str | None
) -> tuple[list[dict[str, Any]] | None, str | None]:
    """The chat messages that an agent is started with, and what it then hears, if anything.

    `trigger` is for an agent that speaks first. The first turn needs no history, so any agent can
    be started there.
    """
    from tracetwin_connectors import to_openai_messages

    if not steps:
        return None, trigger or ""
    messages = to_openai_messages(Conversation("", list(steps)))
    if trigger is not None:
        messages.insert(0, {"role": "user", "content": trigger or OPENING_CUE})
    heard = messages.pop()["content"] if is_callers(steps[-1]) else None
    is_greeting = all(isinstance(step, Message) and not is_callers(step) for step in steps[:-1])
    return None if heard is not None and trigger is None and is_greeting else messages, heard


def calls_in(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """Every call that the model made, with those that a trace shows only as a handoff."""
    return [
        {
            "tool": step.tool,
            "args": step.args or {},
            "result": getattr(step, "result", None),
            "error": getattr(step, "error", None),
        }
        for step in steps
        if not isinstance(step, Message) and step.tool
    ]


def handoff_tools(steps: Sequence[Step]) -> list[str]:
    """The tools that handed over to an agent which then took part, and so was not a person."""
    agents = {step.agent for step in steps if not isinstance(step, Handoff)}
    return [
        step.tool
        for step in steps
        if isinstance(step, Handoff) and step.tool and step.to_agent and step.to_agent in agents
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
