"""Synthetic spans, and conversations reduced to what a test compares."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path

from tracetwin_connectors import ReadingRules, assemble
from tracetwin_connectors.files.rows import layout_of, opened
from tracetwin_connectors.files.shapes import Carryover, Interpreter, rows
from tracetwin_connectors.span import Span
from tracetwin_evaluators.conversation import Handoff, Message

CAPTURES = Path(__file__).parents[1] / "connectors" / "captures"
START = datetime(2027, 1, 1, tzinfo=UTC)
SYSTEM = {"role": "system", "content": "You take insurance claims."}


@cache
def captured(path):
    with opened(path) as stream:
        found = rows(stream, layout_of(stream, path), path)
        interpreter = Interpreter(path, ReadingRules(), Carryover())
        return [span for row in found for span in interpreter.read(row)]


def user(text):
    return {"role": "user", "content": text}


def assistant(text=None, *calls):
    """Each call is (tool, arguments as JSON text, id)."""
    requests = [{"id": id, "function": {"name": n, "arguments": args}} for n, args, id in calls]
    return {"role": "assistant", "content": text} | ({"tool_calls": requests} if calls else {})


def tool_result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def outline(conversation):
    """Steps as tuples: (role, text), (tool, args, result) with "failed" after it, or a handoff."""
    steps = []
    for step in conversation.steps:
        if isinstance(step, Message):
            steps.append((step.role, step.content))
        elif isinstance(step, Handoff):
            steps.append(("handoff", step.from_agent, step.to_agent))
        else:
            steps.append((step.tool, step.args, step.result, *["failed"] * bool(step.error)))
    return steps


class Session:
    """Records spans a second apart. A parent lasts until its last child ends."""

    def __init__(self, name="call-1"):
        self.name, self.spans, self.root, self._ticks = name, [], None, count()

    def turn(self, given=None, returned=None, **fields):
        self.root = None
        self.root = self.span("other", "turn", given, returned, **fields)
        return self.root

    def span(self, kind, name, given=None, returned=None, parent=None, **fields):
        tick, parent = next(self._ticks), parent or self.root
        start = START + timedelta(seconds=tick)
        span = Span(
            id=f"span-{tick}",
            trace_id=parent.trace_id if parent else f"{self.name}-trace-{tick}",
            parent_id=parent and parent.id,
            name=name,
            kind=kind,
            started_at=start,
            ended_at=start + timedelta(seconds=0.5),
            input=given,
            output=returned,
            **{"session_id": self.name} | fields,
        )
        while parent:
            parent.ended_at = span.ended_at + timedelta(seconds=0.1)
            parent = next((each for each in self.spans if each.id == parent.parent_id), None)
        self.spans.append(span)
        return span

    def model(self, history, output, system=SYSTEM, name="chat", **fields):
        messages = [system, *history] if system else list(history)
        return self.span("llm", name, {"messages": messages}, output, **fields)

    def conversation(self, rules=None):
        [conversation] = assemble(self.spans, rules)
        return conversation

    def outline(self):
        return outline(self.conversation())
