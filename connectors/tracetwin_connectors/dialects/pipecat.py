"""Pipecat's notices about a tool that runs in the background, which it writes as JSON text."""

from tracetwin_connectors.dialects.item import Item, result
from tracetwin_connectors.values import as_dict

NOTICE_START = '{"type": "async_tool"'


def notice(text: str) -> list[Item]:
    """The result in a final notice. The others say only that the tool is still running."""
    fields = as_dict(text)
    is_final = fields.get("status") == "finished"
    return [result(fields.get("result"), fields.get("tool_call_id"))] if is_final else []
