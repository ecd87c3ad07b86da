"""What a span of no kind turns out to be: a tool's run, or a function given the user's words."""

import re
from bisect import bisect_right

from msgspec.structs import replace

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import loads

NAME_SEPARATORS = re.compile(r"[.: /]|__")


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
    """One trace, in which an untyped span that bears a tool's name has become that tool's."""
    typed: dict[str | None, list[SpanRecord]] = {}
    models: dict[str | None, list[SpanRecord]] = {}
    for record in records:
        if record.kind == "tool":
            typed.setdefault(items[record.input[0]].tool, []).append(record)
        elif record.kind == "llm":
            models.setdefault(record.parent_id, []).append(record)
    changed = []
    for record in records:
        if record.kind == "untyped" and items[record.input[0]].kind == "call":
            name = items[record.input[0]].tool or ""
            tool = name if name in tools else NAME_SEPARATORS.split(name)[-1]
            inside = models.get(record.id, [])
            if (
                tool in tools
                and not _overlaps(record, typed.get(tool, []))
                and not _any_has(inside, tools[tool])
            ):
                changed.append(replace(record, kind="tool", name=tool, input=record.input[:1]))
                continue
        changed.append(record)
    return changed


def _overlaps(record: SpanRecord, runs: list[SpanRecord]) -> bool:
    """Whether it is only the function around, or inside, one of a tool's typed spans."""
    position = bisect_right(runs, record.end, key=lambda run: run.started_at)
    return position > 0 and runs[position - 1].end >= record.started_at


def _any_has(models: list[SpanRecord], tool: set[int]) -> bool:
    """A function around the very model that has a tool only shares that tool's name."""
    return any(not tool.isdisjoint((*model.input, *model.output)) for model in models)
