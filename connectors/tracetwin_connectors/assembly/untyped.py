"""What a span of no kind turns out to be: a tool's run, or a function given the user's words."""

import re
from bisect import bisect_right

from msgspec.structs import replace

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import loads

NAME_SEPARATORS = re.compile(r"[.: /]|__")
_VERBS = re.compile(r"^((tool|call|execute|run|function)[-_])+")


def tools_known(traces: dict[str, list[SpanRecord]], items: list[Item]) -> dict[str, set[int]]:
    """Each tool that a model was offered or asked for, with the items that show it."""
    shown: set[int] = set()
    for records in traces.values():
        for record in records:
            if record.kind in ("llm", "agent"):
                shown.update(record.input, record.output)
    tools: dict[str, set[int]] = {}
    for number in shown:
        item = items[number]
        if item.kind == "schema" and type(schema := loads(item.body)) is dict:
            tools.setdefault(schema["name"], set()).add(number)
        elif item.kind == "call" and item.tool:
            tools.setdefault(item.tool, set()).add(number)
    return tools


def with_tools_typed(
    records: list[SpanRecord], items: list[Item], tools: dict[str, set[int]]
) -> list[SpanRecord]:
    """One trace, in which an untyped span that bears a tool's name has become that tool's.

    Its call, under the tool's own name, is added to `items`.
    """
    typed: dict[str | None, list[SpanRecord]] = {}
    inside: dict[str | None, list[SpanRecord]] = {}
    for record in records:
        inside.setdefault(record.parent_id, []).append(record)
        if record.kind == "tool":
            typed.setdefault(items[record.input[0]].tool, []).append(record)

    def as_typed(record: SpanRecord) -> SpanRecord:
        name, is_root = items[record.input[0]].tool or "", record.parent_id is None
        tool = name if name in tools else _VERBS.sub("", NAME_SEPARATORS.split(name)[-1])
        results = tuple([n for n in record.output[:1] if items[n].kind == "result"])
        children = inside.get(record.id, [])
        if (
            tool in tools
            and not _overlaps(record, typed.get(tool, []))
            and not (children and (is_root or _any_has(children, tools[tool])))
        ):
            items.append(replace(items[record.input[0]], tool=tool))
            return replace(record, kind="tool", input=(len(items) - 1,), output=results)
        if is_root:
            given, returned = record.input[1:], record.output[len(results) :]
            return replace(record, kind="other", input=given, output=returned)
        return record

    return [as_typed(record) if record.kind == "untyped" else record for record in records]


def _overlaps(record: SpanRecord, runs: list[SpanRecord]) -> bool:
    """Whether it is only the function around, or inside, one of a tool's typed spans."""
    position = bisect_right(runs, record.end, key=lambda run: run.started_at)
    return position > 0 and runs[position - 1].end >= record.started_at


def _any_has(children: list[SpanRecord], tool: set[int]) -> bool:
    """A function around the very model that has a tool only shares that tool's name."""
    return any(r.kind == "llm" and not tool.isdisjoint((*r.input, *r.output)) for r in children)
