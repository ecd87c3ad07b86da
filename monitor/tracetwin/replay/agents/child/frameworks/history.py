"""A pinned replay's chat messages, for frameworks that want more of them than OpenAI does."""

from typing import Any


def named_results(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each tool's result gets the `name` of the tool that was called."""
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    names = {call["id"]: call["function"]["name"] for call in calls}
    return [
        message | {"name": names[message["tool_call_id"]]} if message["role"] == "tool" else message
        for message in messages
    ]
