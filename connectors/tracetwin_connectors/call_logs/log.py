"""What every platform's log is read into: a list of messages, with the times of their audio."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import Any, Literal

from tracetwin_connectors.assembly.plain import MAX_MESSAGES, StepReader, described
from tracetwin_connectors.assembly.steps import handoff_steps, transfer_target
from tracetwin_connectors.dialects.item import Item, result
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject, as_list, decoded, label, quantity
from tracetwin_connectors.voice.pauses import mark_pauses, seconds_between
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, ToolCall, Wait

UNFINISHED = "the call had not ended when it was logged"
UNKNOWN_ENTRY = "the call's log has an entry of an unknown kind"

_LONGEST_CALL = 1e6


def entries(listed: Any) -> list[JsonObject]:
    """A log's list of objects, with their keys, roles and types in one spelling."""
    if len(found := as_list(decoded(listed))) > MAX_MESSAGES:
        raise ValueError(f"the conversation has more than {MAX_MESSAGES:,} messages")
    objects = [folded(entry) for entry in found]
    for entry in objects:
        entry |= {key: str(entry[key]).strip().lower() for key in entry.keys() & ("role", "type")}
    return objects


def first_entry(listed: Any) -> JsonObject:
    return folded(found[0]) if (found := as_list(decoded(listed))) else {}


def duration(value: Any, per_second: int = 1) -> float | None:
    """In seconds. Platforms write a negative number for what they did not measure."""
    amount = 0.0 if value in (0, "0", "0.0") else quantity(value)
    return None if amount is None or amount > _LONGEST_CALL * per_second else amount / per_second


def later(start: datetime | None, seconds: float | None) -> datetime | None:
    return None if start is None or seconds is None else start + timedelta(seconds=seconds)


class CallLog:
    def __init__(self, record: JsonObject, rules: ReadingRules) -> None:
        self.fields = dict(record)
        """As a listed conversation has them. The record's own are there for the rules to name."""
        self.started_at: datetime | None = None
        self.ended_at: datetime | None = None
        self.end_reason: Any = None
        self.tokens = 0.0
        self.cost: float | None = None
        self.is_spoken = True
        self.flags_interruptions = False
        """Where the platform doesn't, they are told from speech that overlaps."""
        self.each_reply: dict[str, list[float | None]] = {}
        """Fields of `Wait` that the platform lists apart from the messages, a value a reply."""
        self._rules, self._reader = rules, StepReader(rules)
        self.gaps, self.add_messages = self._reader.gaps, self._reader.add_messages
        self._agent: str | None = None
        self._measured: dict[str, float] | None = None
        """Since the caller spoke, until the agent replies."""
        self._replies: list[tuple[Message, dict[str, float]]] = []
        self._calls: dict[str | None, ToolCall] = {}
        self._logged_at: list[tuple[Message, datetime]] = []

    def add(self, item: Item, at: datetime | None = None) -> None:
        """A prompt, a tool's schema or a call."""
        steps, count = self._reader.steps, len(self._reader.steps)
        self._reader.add(item)
        if len(steps) > count and type(call := steps[-1]) is ToolCall:
            call.started_at, call.agent = at, self._agent
            self._calls[call.call_id] = call

    def instruct(self, text: Any) -> None:
        if type(text) is str and text.strip():
            self.add(Item("system", text))

    def say(
        self,
        role: Literal["user", "assistant"],
        text: Any,
        audio: tuple[datetime | None, datetime | None],
        interrupted: bool = False,
        logged_at: datetime | None = None,
        confidence: float | None = None,
    ) -> None:
        """`logged_at` dates a message whose audio has no times. No pause is measured from it."""
        if type(text) in (int, float):
            text = str(text)
        if type(text) is not str or not text.strip():
            return
        self._reader.add(Item(role, text, flagged=interrupted))
        if type(message := self._reader.steps[-1]) is not Message:
            return
        (message.started_at, end), message.confidence = audio, confidence
        if message.started_at and end:
            message.seconds = seconds_between(message.started_at, end)
        elif logged_at and not message.started_at:
            self._logged_at.append((message, logged_at))
        if role == "user":
            self._measured = {}
            return
        message.agent = self._agent
        if self._measured is not None:
            self._replies.append((message, self._measured))
        self._measured = None

    def answer(
        self,
        entry: tuple[Any, Any, Any],
        failed: bool,
        at: datetime | None = None,
        seconds: float | None = None,
    ) -> None:
        """`entry` is the result, its call's id and its tool."""
        item = result(*entry, failed=failed)
        if not self._reader.add(item):
            self.gaps.add("a tool result has no recorded call")
        elif call := self._calls.pop(item.call_id, None):
            call.seconds = seconds
            if seconds is None and at and call.started_at:
                call.seconds = seconds_between(call.started_at, at)

    def measure(self, **stages: float | None) -> None:
        """Adds to the fields of the `Wait` that the caller is in. Call it before the reply."""
        if (measured := self._measured) is not None:
            for stage, seconds in stages.items():
                if seconds is not None:
                    measured[stage] = seconds + measured.get(stage, 0) * (stage != "seconds")

    def activate(self, agent: Any, at: datetime | None = None) -> None:
        """Names the agent that acts next. A change is a handoff."""
        if not (name := label(agent)):
            return
        former, self._agent, steps = self._agent, name, self._reader.steps
        if former in (None, name):
            return
        if steps and type(last := steps[-1]) is ToolCall and transfer_target(last):
            steps[-1:] = handoff_steps(last, former, name)
        else:
            steps.append(Handoff(from_agent=former, to_agent=name, started_at=at))

    def conversation(self, occurrences: Counter[str]) -> Conversation:
        if not self._reader.steps:
            self.gaps.add("the call's log has no transcript")
        self.fields["ending"] = reason = label(self.end_reason)
        conversation = described(self._reader, self.fields, self._rules, occurrences)
        conversation.ended_at, conversation.end_reason = self.ended_at, reason
        conversation.tokens, conversation.cost = int(self.tokens) or None, self.cost
        if self.is_spoken:
            mark_pauses(conversation)
            self._add_waits(conversation)
            if not self.flags_interruptions:
                _mark_interruptions([message for _, message in conversation.messages()])
        for message, at in self._logged_at:
            message.started_at = at
        times = (step.started_at for step in conversation.steps if step.started_at)
        conversation.started_at = self.started_at or min(times, default=None)
        return conversation

    def _add_waits(self, conversation: Conversation) -> None:
        for stage, values in self.each_reply.items():
            # With one too few or too many, nothing says which reply each belongs to.
            if len(values) == len(self._replies):
                for (_, measured), seconds in zip(self._replies, values, strict=True):
                    measured |= {} if seconds is None else {stage: seconds}
        tools = _tool_seconds(conversation)
        for message, measured in self._replies:
            derived = {"seconds": message.wait.seconds} if message.wait else {}
            derived |= {"tools": tools[id(message)]} if id(message) in tools else {}
            if "seconds" in (stages := derived | measured):
                message.wait = Wait(**{name: round(value, 3) for name, value in stages.items()})


def _tool_seconds(conversation: Conversation) -> dict[int, float]:
    """By a message's identity, the time of the calls just before it. A batch runs side by side."""
    found: dict[int, float] = {}
    timed: list[ToolCall] = []
    for step in conversation.steps:
        if type(step) is ToolCall and step.seconds is not None:
            timed.append(step)
        elif type(step) is Message and timed:
            batches = groupby(timed, key=lambda call: call.batch or id(call))
            found[id(step)] = sum(max(call.seconds or 0 for call in calls) for _, calls in batches)
            timed = []
    return found


def _mark_interruptions(messages: list[Message]) -> None:
    """The other side began during a message and outlasted it, which an "mm-hm" does not."""
    for first, second in pairwise(messages):
        end, next_end = (later(each.started_at, each.seconds) for each in (first, second))
        if first.role != second.role and end and next_end and second.started_at:
            first.interrupted |= second.started_at < end < next_end
