"""Traces from Langfuse, LangSmith, Phoenix and files, as conversations."""

from tracetwin_connectors.assembly import Draft, assemble
from tracetwin_connectors.assembly.plain import conversation_from_messages
from tracetwin_connectors.files.reading import iter_conversations, read_conversations
from tracetwin_connectors.openai_messages import to_openai_messages
from tracetwin_connectors.rules import ReadingRules

__all__ = [
    "Draft",
    "ReadingRules",
    "assemble",
    "conversation_from_messages",
    "iter_conversations",
    "read_conversations",
    "to_openai_messages",
]
