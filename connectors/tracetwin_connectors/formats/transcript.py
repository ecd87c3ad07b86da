"""tracetwin's own conversations, as `show --json` prints them."""

from typing import Any

import msgspec

from tracetwin_connectors.values import (
    JsonObject,
    as_list,
    decoded,
    label,
    moment,
    pick,
    quantity,
    storable,
    why_missing,
)
from tracetwin_evaluators.conversation import Conversation

_STEP_TYPES = ("message", "tool_call", "handoff")
_STRUCTURED = ("steps", "setup", "gaps", "tags", "metadata", "trace_ids")
_LABELS = ("id", "release", "model", "environment", "user_id", "session_id", "end_reason")


def recognises(row: JsonObject) -> bool:
    if "steps" not in row or "id" not in row:
        return False
    steps = as_list(decoded(row["steps"]))
    return "complete" in row or (bool(steps) and pick(steps[0], "type") in _STEP_TYPES)


def to_conversation(row: JsonObject) -> Conversation:
    """The file may have been edited, so its values are held to the limits of any other."""
    fields = {key: value for key, value in row.items() if value is not None}
    fields |= {key: decoded(fields[key]) for key in fields.keys() & _STRUCTURED}
    fields |= {key: label(fields[key]) for key in fields.keys() & _LABELS}
    steps, setup = as_list(fields.pop("steps", None)), fields.pop("setup", {})
    fields = _storable_fields(fields) | {"steps": [_storable_fields(step) for step in steps]}
    if type(setup) is dict:
        setup = {key: [*map(_storable_fields, as_list(listed))] for key, listed in setup.items()}
    try:
        conversation = msgspec.convert(fields | {"setup": setup}, Conversation, strict=False)
    except msgspec.ValidationError as error:
        # The message may quote a value, and the place at its end does not.
        place = str(error).partition(" - at `$.")[2].rstrip("`") or "a field"
        raise ValueError(f"{place} is not as `tracetwin show --json` prints it") from None
    for given, kept in zip(steps, fields["steps"], strict=True):
        cut = {why_missing(kept[key]) for key in kept if kept[key] != given[key]}
        conversation.gaps += [gap for gap in cut if gap and gap not in conversation.gaps]
    if not conversation.gaps and (str(row.get("complete")).lower() == "false" or not steps):
        conversation.gaps = ["the file marks the conversation as incomplete, or has no steps"]
    if not quantity(conversation.tokens):
        conversation.tokens = None
    conversation.cost = quantity(conversation.cost)
    if not (conversation.url or "").startswith(("https://", "http://")):
        conversation.url = None  # Pages link to it.
    return conversation


def _storable_fields(fields: Any) -> Any:
    if type(fields) is not dict:
        return fields
    return {
        key: moment(value) if key in ("started_at", "ended_at") else storable(value)
        for key, value in fields.items()
    }
