"""Spans into conversations: every message and tool call once, and in order.

As spans arrive, `grouping` sorts them into a `Draft` for each conversation. There `recorder` turns
each span into a `SpanRecord`, which points at distinct `Item`s (texts, calls, results) by number.

When a draft is assembled, `building` runs these in order:

1. `tree` finds each trace's turns, exchanges (model calls) and executions (tool runs).
2. `threads` picks the exchanges that speak with the user.
3. `turns` and `transcript` merge their repeated histories into one list of entries.
4. `executions` gives each tool call its outcome and timing.
5. `gaps` says what is missing.

`plain` reads a conversation that is already one list of messages, and shares `steps` with these.
"""

from tracetwin_connectors.assembly.draft import Draft
from tracetwin_connectors.assembly.grouping import assemble

__all__ = ["Draft", "assemble"]
