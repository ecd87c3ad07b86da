"""Structure that is written out as text: `role: …` transcripts, and ReAct's tool calls."""

import re

from tracetwin_connectors.dialects.item import Item, call, result
from tracetwin_connectors.values import JsonObject

_SPEAKER = re.compile(r"^(system|developer|user|human|assistant|ai|tool): ", re.I | re.M)
_REACT_FIELD = re.compile(
    r"^(Thought|Action|Action Input|Observation|Function Name|Function Input|Function Output"
    r"|Final Answer):",
    re.M,
)


def transcript(text: str) -> list[JsonObject]:
    """The messages of a prompt that was flattened to lines. Other text is one user message."""
    if not _SPEAKER.match(text):
        return [{"role": "user", "content": text}]
    pieces = _SPEAKER.split(text)[1:]
    return [
        {"role": role, "content": content.removesuffix("\n")}
        for role, content in zip(pieces[::2], pieces[1::2], strict=True)
        if content.strip() != "None"  # How a message with only tool calls is printed.
    ]


def may_be_react(text: str) -> bool:
    return ":" in text and (" Input:" in text or "Final Answer:" in text)


def react(text: str) -> list[Item]:
    """The calls, results and answer in a model's scratchpad; nothing if it isn't one."""
    if not may_be_react(text):
        return []
    items: list[Item] = []
    tool = None
    pieces = _REACT_FIELD.split(text)[1:]
    for position in range(0, len(pieces), 2):
        field, value = pieces[position], pieces[position + 1].strip()
        if field in ("Action", "Function Name"):
            tool = value
        elif tool and field.endswith("Input"):
            items.append(call(tool, value))
        elif items and value and field in ("Observation", "Function Output"):
            items.append(result(value, tool=tool))
        elif field == "Final Answer" and position > 0:  # Alone, it may be a tutor's own words.
            return [*items, Item("assistant", text.partition("Final Answer:")[2].strip())]
    return items


def observation(text: str) -> str | None:
    """The result in a user message, which is how some ReAct agents answer their own calls."""
    return text.removeprefix("Observation:").strip() if text.startswith("Observation:") else None
