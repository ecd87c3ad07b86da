"""Conversations from logs that have one message a line.

Lines go through a draft as spans do, so that a conversation is judged only once it has gone quiet,
whichever files and polls its lines came in.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec.structs import asdict, replace

from tracetwin_connectors.assembly.plain import StepReader, described
from tracetwin_connectors.assembly.records import Labels, SpanRecord
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.span import HIDDEN_CALLS
from tracetwin_connectors.values import JsonObject, loads
from tracetwin_evaluators.conversation import Conversation, ToolCall

_CLOCK_SKEW = timedelta(seconds=2)


def conversation_of_lines(
    name: str,
    records: Iterable[SpanRecord],
    items: list[Item],
    labels: dict[int, Labels],
    rules: ReadingRules,
) -> Conversation | None:
    reading, lines = StepReader(rules), _in_order(list(records))
    fields: JsonObject = {}
    for line in lines:
        first = len(reading.steps)
        reading.gaps.add(line.gap)
        for number in line.output:
            if not reading.add(replace(items[number], body=loads(items[number].body))):
                reading.gaps.add("a line has an unknown role, or answers no call")
        for step in reading.steps[first:]:
            step.started_at = line.ended_at
    if ToolCall in map(type, reading.steps):
        reading.gaps.discard(HIDDEN_CALLS)
    asking = [line for line in lines if any(items[n].kind == "user" for n in line.output)]
    if len({labels[line.labels].user_id for line in asking} - {None}) > 1:
        reading.gaps.add("its lines are of several users; `session_attribute` can tell them apart")
    for about in (labels[number] for number in dict.fromkeys(line.labels for line in lines)):
        fields = {key: value for key, value in asdict(about).items() if value} | fields
    if not (reading.steps or any(reading.gaps)):
        return None
    if times := [line.ended_at for line in lines if line.ended_at]:
        fields |= {"started_at": min(times), "ended_at": max(times)}
    conversation = described(reading, fields | {"ending": fields.get("end_reason")}, rules)
    conversation.id = name
    return conversation


def _in_order(lines: list[SpanRecord]) -> list[SpanRecord]:
    """An id is FILE-LINE. Files go by their first time, and a file's lines by their number.

    A table that was exported in another order, such as newest first, goes by its times.
    """
    starts: dict[str, datetime] = {}
    for line in lines:
        starts.setdefault(line.id.partition("-")[0], line.started_at)
    lines = sorted(lines, key=lambda line: (starts[line.id.partition("-")[0]], line.id))
    times = [line.ended_at for line in lines if line.ended_at]
    if len(times) < len(lines) or all(a - b <= _CLOCK_SKEW for a, b in pairwise(times)):
        return lines
    is_reversed = times == sorted(times, reverse=True)
    return sorted(lines[::-1] if is_reversed else lines, key=lambda line: line.end)
