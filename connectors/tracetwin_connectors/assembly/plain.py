"""Conversations that are already one list of messages."""

from collections import Counter
from contextlib import suppress
from hashlib import sha256
from typing import Any

from tracetwin_connectors.assembly.background import call_reported_on
from tracetwin_connectors.assembly.steps import (
    NO_CALL,
    ONLY_CALLS,
    ONLY_WRITTEN,
    OpenCalls,
    answer_as_shown,
    call_that_ended,
    declares_handoff,
    ending_of,
    handoff_steps,
    transfer_target,
)
from tracetwin_connectors.dialects.item import UNNAMED, Item, arguments
from tracetwin_connectors.dialects.messages import bare_openai_message, is_prose, read_message
from tracetwin_connectors.dialects.payloads import END_REASONS
from tracetwin_connectors.dialects.prose import observation
from tracetwin_connectors.dialects.schemas import read_schemas
from tracetwin_connectors.dialects.unlisted import lists_calls
from tracetwin_connectors.rules import DEFAULT_RULES, ReadingRules, metadata_value
from tracetwin_connectors.span import HIDDEN_CALLS
from tracetwin_connectors.values import (
    MARK_ENDS,
    MAX_TEXT,
    as_dict,
    as_list,
    decoded,
    encode,
    label,
    labels,
    moment,
    pick,
    storable,
    storable_text,
    unpacked,
    why_missing,
)
from tracetwin_evaluators.conversation import (
    Conversation,
    Message,
    Prompt,
    Setup,
    Step,
    ToolCall,
    ToolSchema,
)
from tracetwin_evaluators.failures import is_provisional
from tracetwin_evaluators.gaps import UNANSWERED

MESSAGE_KEYS = ("messages", "conversation", "conversations", "transcript", "contents")
MAX_MESSAGES = 100_000
_LOOK_BACK = 200
HIDDEN_TEXT = "a message's text is under an unknown key"


def conversation_from_messages(
    record: dict[str, Any] | list[Any],
    rules: ReadingRules | None = None,
    occurrences: Counter[str] | None = None,
) -> Conversation:
    """Read `{id?, started_at?, metadata?, messages}`, or bare messages, in any dialect.

    A missing id is derived from the content, and numbered if `occurrences` has seen that before.
    Raises `ValueError` with a reason.
    """
    rules = rules or DEFAULT_RULES
    fields = record if isinstance(record, dict) else {"messages": record}
    messages = decoded(pick(fields, *MESSAGE_KEYS))
    if type(messages) is not list:
        raise ValueError('"messages" is not a list')
    if len(messages) > MAX_MESSAGES:
        raise ValueError(f"the conversation has more than {MAX_MESSAGES:,} messages")
    reading = StepReader(rules)
    if "system" in fields:
        reading.add_messages([{"role": "system", "content": fields["system"]}])
    for definition in as_list(decoded(fields.get("tools"))):
        for schema in read_schemas(definition):
            reading.add(schema)
    reading.add_messages(messages)
    if not reading.steps:
        raise ValueError("the conversation has no message from the user or the agent")
    if ToolCall not in map(type, reading.steps) and any(map(lists_calls, (fields, *messages))):
        reading.gaps.add(HIDDEN_CALLS)
    return described(reading, fields, rules, occurrences)


def described(
    reading: "StepReader",
    fields: dict[str, Any],
    rules: ReadingRules,
    occurrences: Counter[str] | None = None,
) -> Conversation:
    """What has been read, with the id, times and labels that `fields` give."""
    metadata = as_dict(storable(as_dict(fields["metadata"]))) if "metadata" in fields else {}
    facts = fields | metadata
    end_reason = label(pick(facts, "ending", *END_REASONS))
    steps, setup, gaps = reading.finish(end_reason)
    conversation = Conversation(
        id="",
        steps=steps,
        setup=setup,
        gaps=gaps,
        error_pattern=rules.tool_error_pattern,
        started_at=moment(pick(fields, "started_at", "start_time", "timestamp", "created_at")),
        ended_at=moment(pick(fields, "ended_at", "end_time")),
        ending=ending_of(steps, end_reason),
        release=metadata_value(facts, rules.release_attribute) or label(facts.get("release")),
        user_id=metadata_value(facts, rules.user_attribute) or label(facts.get("user_id")),
        model=label(facts.get("model")),
        environment=label(facts.get("environment")),
        tags=labels(facts.get("tags")),
        metadata=metadata,
    )
    conversation.id = (
        metadata_value(facts, rules.session_attribute)
        or label(pick(fields, "id", "conversation_id", "session_id", "thread_id"))
        or _derived_id(conversation, occurrences)
    )
    return conversation


def _derived_id(conversation: Conversation, occurrences: Counter[str] | None) -> str:
    digest = sha256(encode(conversation)).hexdigest()[:16]
    if occurrences is None:
        return digest
    occurrences[digest] += 1
    return digest if occurrences[digest] == 1 else f"{digest}-{occurrences[digest]}"


def _items(number: int, message: Any) -> list[Item]:
    items = read_message(message, "user")
    if items is None:
        raise ValueError(f'message {number} has no known "role", and is in no known dialect')
    return items


def hides_its_text(message: Any) -> bool:
    """Whether a message that gave nothing is no empty one, nor of a type that nobody hears."""
    return (
        type(message) is dict
        and message.get("type") in (None, "text", "message")
        and message.keys().isdisjoint(("content", "parts", "text", "message", "tool_calls"))
        and len(message) > 1
    )


class StepReader:
    """Turns items into steps, in the order in which they come."""

    def __init__(self, rules: ReadingRules) -> None:
        self.steps: list[Step] = []
        self._error_pattern = rules.tool_error_pattern
        self._prompts: list[Prompt] = []
        self._tools: list[ToolSchema] = []
        self.gaps: set[str | None] = set()
        self._open = OpenCalls()
        self._news: dict[str | None, ToolCall] = {}
        self._written: list[ToolCall] = []
        self._unanswered = self._batches = 0
        self._has_transfer = False

    def add_messages(self, messages: list[Any]) -> None:
        steps = self.steps
        for number, message in enumerate(messages, 1):
            # Half of all messages are bare speech, and reading files is mostly this loop.
            is_object = type(message) is dict
            if is_object and len(message) == 2:
                role, text = message.get("role"), message.get("content")
                if (
                    (role == "user" or role == "assistant")
                    and type(text) is str
                    and text[-1:] not in MARK_ENDS
                    and len(text) <= MAX_TEXT
                    and is_prose(text, role)
                    and not self._unanswered
                ):
                    is_clean = text.isascii() and "\0" not in text
                    steps.append(
                        Message(role=role, content=text if is_clean else storable_text(text))
                    )
                    continue
            first = len(steps)
            if not (items := bare_openai_message(message) if is_object else None):
                items = _items(number, message)
                if not items and hides_its_text(message):
                    self.gaps.add(HIDDEN_TEXT)
            for item in items:
                if not self.add(item):
                    raise ValueError(f'message {number} has an unknown "role", or answers no call')
            if is_object and "timestamp" in message:
                with suppress(ValueError):
                    for step in steps[first:]:
                        step.started_at = moment(message["timestamp"])

    def add(self, item: Item) -> bool:
        """False if the item has no place in a conversation."""
        kind, value = item.kind, None
        if kind == "user" and self._unanswered and (seen := observation(item.body)) is not None:
            kind, item = "result", Item("result", seen)
        if kind == "call":
            if self._unanswered and self._is_news(item):
                return True
            if type(value := unpacked(item.body)) is not dict:
                value = arguments(item.body)
            self._add_call(item, value)
        elif kind == "result":
            value = unpacked(item.body)
            if (
                call := self._news.get(item.call_id)
                or self._open.take(item)
                or self._under_way(item)
            ):
                self._unanswered += call.answered
                answer_as_shown(call, value, item.flagged, self._error_pattern)
                self._unanswered -= call.answered
            elif item.call_id is None and item.tool is not None:
                return False
            else:
                self.gaps.add(NO_CALL)
        elif kind == "user" or kind == "assistant":
            value = storable_text(item.body)
            self.steps.append(Message(role=kind, content=value, interrupted=item.flagged))
        elif kind == "system":
            # There are few, and hashing a long one costs more than comparing them.
            if (prompt := Prompt(storable_text(item.body))) not in self._prompts[-_LOOK_BACK:]:
                self._prompts.append(prompt)
        elif type(schema := storable(item.body)) is dict:
            self._tools.append(ToolSchema(**schema))
        if type(value) is str and value[-1:] in MARK_ENDS:
            self.gaps.add(why_missing(value))
        return True

    def _is_news(self, item: Item) -> bool:
        """Whether it only reports on a running call. Its result then goes to that one."""
        about = call_reported_on(item)
        if call := about and self._under_way(Item("result", None, call_id=about)):
            self._news[item.call_id] = call
        return bool(call)

    def _under_way(self, result: Item) -> ToolCall | None:
        """The call of a second result, if its first said only that it had begun."""
        for step in self.steps[: -_LOOK_BACK - 1 : -1] if result.call_id else ():
            if type(step) is ToolCall and step.call_id == result.call_id:
                return step if is_provisional(step.result) or not step.answered else None
        return None

    def _add_call(self, item: Item, args: Any) -> None:
        call = ToolCall(tool=item.tool or "", args=args, call_id=item.call_id, answered=False)
        if call.tool == UNNAMED:
            self.gaps.add("a tool call has no name")
        if self._open.has_run and type(previous := self.steps[-1]) is ToolCall:
            self._batches += previous.batch is None
            call.batch = previous.batch = self._batches
        elif self._open.has_run:
            self._open.close_run()
        self._open.add(call)
        self.steps.append(call)
        self._unanswered += 1
        if item.flagged:
            self._written.append(call)
        if "_to_" in call.tool:
            self._has_transfer = True

    def finish(self, end_reason: str | None) -> tuple[list[Step], Setup, list[str]]:
        if not_run := self._written and {id(call) for call in self._written if not call.answered}:
            self.steps[:] = [step for step in self.steps if id(step) not in not_run]
            self._unanswered -= len(not_run)
            self.gaps.add(ONLY_WRITTEN)
        if self._unanswered and end_reason and (last := call_that_ended(self.steps, end_reason)):
            last.answered = True
            self._unanswered -= 1
        if self._unanswered:
            self.gaps.add(UNANSWERED)
        if self.steps and Message not in map(type, self.steps):
            self.gaps.add(ONLY_CALLS)
        steps = _with_handoffs(self.steps) if self._has_transfer else self.steps
        setup = Setup(self._prompts, self._tools)
        return steps, setup, sorted(gap for gap in self.gaps if gap)


def _with_handoffs(steps: list[Step]) -> list[Step]:
    changed: list[Step] = []
    agent = None
    for step in steps:
        if type(step) is ToolCall and declares_handoff(step):
            changed += handoff_steps(step, agent, agent := transfer_target(step))
        else:
            changed.append(step)
    return changed
