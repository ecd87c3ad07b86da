"""From a conversation back to a list of messages."""

from typing import Any

from tracetwin_connectors.values import as_text
from tracetwin_evaluators.conversation import Conversation, Message, ToolCall


def to_openai_messages(conversation: Conversation) -> list[dict[str, Any]]:
    """The conversation as Chat Completions messages, which have no place for a handoff."""
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": prompt.text} for prompt in conversation.setup.prompts[:1]
    ]
    request: dict[str, Any] = {}
    batch = None
    for index, step in enumerate(conversation.steps):
        if type(step) is Message:
            messages.append({"role": step.role, "content": step.content})
            batch = None
        elif type(step) is ToolCall:
            if batch is None or step.batch != batch:
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": None})
                request = messages[-1]
            batch, call_id = step.batch, step.call_id or f"call_{index}"
            function = {"name": step.tool, "arguments": as_text(step.args)}
            request.setdefault("tool_calls", []).append(
                {"id": call_id, "type": "function", "function": function}
            )
            if step.answered:
                outcome = (
                    f"Error: {step.error}" if step.error and step.result is None else step.result
                )
                messages.append(
                    {"role": "tool", "tool_call_id": call_id, "content": as_text(outcome)}
                )
    return messages
