"""A tool that runs in the background is one call, though its news comes as further calls.

LiveKit shows a model each report of progress, and then the outcome, as a call that nobody made. Its
id is the real call's, with `_update_N` or `_final` after it.
"""

import re
from itertools import filterfalse

from msgspec.structs import replace

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item

_NEWS = re.compile(r"(.+)_(update_\d+|final)")


def call_reported_on(item: Item) -> str | None:
    """The id of the real call, if this item has the form of news about one."""
    news = _NEWS.fullmatch(item.call_id or "")
    return news[1] if news else None


def with_news_folded(
    traces: dict[str, list[SpanRecord]], items: list[Item]
) -> tuple[dict[str, list[SpanRecord]], list[Item]]:
    """The histories without such calls, and with each outcome in place of the first report."""
    real = {item.call_id for item in items if item.kind == "call" and item.call_id}
    if not any(map(_NEWS.fullmatch, real)):
        return traces, items
    news = {n: about for n, item in enumerate(items) if (about := call_reported_on(item)) in real}
    outcomes: dict[str | None, Item] = {}
    # Of the spans that show one outcome, only some flag a failure.
    for number in sorted(news, key=lambda number: items[number].flagged):
        if items[number].kind == "result" and items[number].call_id == f"{news[number]}_final":
            outcomes[news[number]] = replace(items[number], call_id=news[number])
    is_news = news.__contains__
    return {
        id: [
            r if r.kind == "tool" else replace(r, input=tuple(filterfalse(is_news, r.input)))
            for r in records
        ]
        for id, records in traces.items()
    }, [outcomes.get(item.call_id, item) if item.kind == "result" else item for item in items]
