"""Spans into conversations: every message and tool call once, and in order.

As spans arrive, `grouping` sorts them into a `Draft` for each conversation. There `recorder` turns
each span into a `SpanRecord`, which points at distinct `Item`s (texts, calls, results) by number.

`continuation` joins the drafts of traces that name no session.

When a draft is assembled, `building` runs these in order:

1. `tree` finds each trace's turns, exchanges (model calls) and tool runs, with `untyped` for spans
   of no kind, `layers` for a request that several spans traced, and `background` for a tool that
   reports its progress.
2. `threads` picks the exchanges that speak with the user.
3. `turns` and `transcript` merge their repeated histories into one list of entries.
4. `executions` pairs each tool call with its run, and `outcomes` says what came of it.
5. `pruning` takes out what proved to be no step, such as a reply that a retry replaced.
6. `gaps` says what is missing.

`plain` reads a conversation that is already one list of messages, and shares `steps` with these.
"""

from tracetwin_connectors.assembly.draft import Draft
from tracetwin_connectors.assembly.grouping import assemble

__all__ = ["Draft", "assemble"]
