"""Spans into conversations: every message and tool call once, and in order."""

from tracetwin_connectors.assembly.draft import Draft
from tracetwin_connectors.assembly.grouping import assemble

__all__ = ["Draft", "assemble"]
