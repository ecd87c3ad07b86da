"""Reads spans into records, without parsing again the history that each one repeats."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tracetwin_connectors.assembly.records import (
    BLANK_ROOT,
    BLANK_TOOL,
    DROPPED,
    NO_ARGUMENTS,
    ItemTable,
    Labels,
    Scrub,
    SpanRecord,
    is_free_text,
)
from tracetwin_connectors.dialects import payloads
from tracetwin_connectors.dialects.control_flow import is_control_flow
from tracetwin_connectors.dialects.flat import lacks_some
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.dialects.messages import read_message
from tracetwin_connectors.dialects.payloads import FACTS, SpanFacts
from tracetwin_connectors.dialects.schemas import read_schemas
from tracetwin_connectors.dialects.tool_spans import dispatched, tool_outcome, tool_request
from tracetwin_connectors.dialects.unlisted import lists_calls
from tracetwin_connectors.rules import ReadingRules, attribute
from tracetwin_connectors.span import HIDDEN_CALLS, NO_OBSERVATIONS, REPLAY_TAG, Span
from tracetwin_connectors.values import (
    MASKED,
    TRUNCATED,
    as_dict,
    as_list,
    as_text,
    decoded,
    encode,
    is_true,
    label,
    labels,
    quantity,
    why_missing,
)
from tracetwin_connectors.voice.recognition import recognise

Numbers = tuple[int, ...]

_FRAMEWORK_METADATA = re.compile(
    r"ls_|lc_|langgraph_|LANG|checkpoint_|openai_|is_langchain|usage_metadata$|tags$|_"
)
_MAX_METADATA_KEYS = 200
_FUNCTION_NAME = re.compile(r"(?!Runnable)[\w.: -]+(?<!Template)(?<!Parser)(?<!Retriever)")
_MAX_UNTYPED_PAYLOAD = 20_000
_CHORE = re.compile(
    r"generate.?((chat|conversation|thread).?title|conversation.?name)|generate.?title"
    r"|(title|tags|follow.?up).?generation",
    re.I,
)


class _Keeper:
    def __init__(self, table: ItemTable, scrub: Scrub | None) -> None:
        self._table, self._scrub = table, scrub
        self._kept: dict[Item, int] = {}
        self._results: dict[str, bytes] = {}

    def keep(self, items: list[Item] | None) -> Numbers | None:
        if items is None:
            return None
        numbers = []
        for item in items:
            # A text comes as an output, in a root and in a history, and is cleaned only once.
            is_text = type(item.body) is str
            if not is_text or (number := self._kept.get(item)) is None:
                number = self._table.keep(item, self._scrub, self._results)
                if is_text:
                    self._kept[item] = number
            numbers.append(number)
        return tuple(numbers)


class _Repeats:
    """Reads lists that mostly repeat the one before, position by position."""

    def __init__(self, read: Callable[[Any], list[Item] | None], keeper: _Keeper) -> None:
        self._read, self._keep = read, keeper.keep
        self._nodes: list[Any] = []
        self._numbers: list[Numbers | None] = []

    def __call__(self, nodes: list[Any]) -> Numbers | None:
        """None if no node is understood."""
        known, numbers = self._nodes, self._numbers
        shared = min(len(nodes), len(known))
        if nodes[:shared] != known[:shared]:
            for position in range(shared):
                if nodes[position] != known[position]:
                    numbers[position] = self._keep(self._read(nodes[position]))
                    known[position] = nodes[position]
        for node in nodes[shared:]:
            numbers.append(self._keep(self._read(node)))
            known.append(node)
        parts = numbers[: len(nodes)]
        if parts.count(None) == len(parts):
            return None
        return tuple([number for part in parts if part for number in part])


class Recorder:
    def __init__(self, table: ItemTable, rules: ReadingRules, scrub: Scrub | None) -> None:
        self._table, self._rules, self._scrub = table, rules, scrub
        # Nothing here refers back to the recorder, so its histories are freed without a collection.
        keeper = _Keeper(table, scrub)
        self._keep = keeper.keep
        self._history = _Repeats(_read_given, keeper)
        self._turn_history = _Repeats(_read_given, keeper)
        self._turn_output = _Repeats(lambda node: read_message(node, "assistant"), keeper)
        self._system = _Repeats(_read_system, keeper)
        self._schemas = _Repeats(_read_schemas, keeper)

    def record(self, span: Span) -> SpanRecord:
        span, speech = recognise(span)
        facts = FACTS.find(span)
        about = self._labels(span, facts)
        record = SpanRecord(
            span.id,
            span.parent_id,
            "guardrail" if facts.get("role") in ("middleware", "compaction") else span.kind,
            self._scrubbed(span.name) if is_free_text(span.name) else span.name,
            span.started_at,
            span.ended_at,
            self._table.number(Item("labels", encode(about))),
            gap=span.gap,
            speech=speech,
        )
        if about.is_replay:
            return record
        if span.kind != "llm" and span.kind != "tool" and _names_a_chore(span.name):
            record.kind, record.gap = "guardrail", None
            return record
        if span.error is not None:
            record.error = str(self._table.value(span.error, self._scrub))
        if "agent" in facts:
            record.agent = label(facts["agent"])
        record.interrupted = "interrupted" in facts and is_true(facts["interrupted"])
        if span.kind in ("llm", "speech"):
            record.tokens, record.cost = span.tokens, span.cost
        if record.kind == "other" and span.parent_id and payloads.is_response(span.output):
            record.kind = "llm"
        elif record.kind == "llm" and span.parent_id is None and payloads.is_a_turn(span):
            record.kind = "other"
        if record.kind == "llm":
            self._model_call(record, span, facts)
        elif span.kind == "tool":
            self._tool_run(record, span, facts)
        elif span.kind == "speech":
            record.input = self._keep([Item("user", span.input)] * bool(span.input)) or ()
            record.output = self._keep([Item("assistant", span.output)] * bool(span.output)) or ()
        elif span.kind == "message":
            record.output = self._keep(read_message(span.input, "user")) or ()
        elif span.parent_id is None or _may_be_a_turn(span, facts):
            self._turn(record, span, facts)
            if span.parent_id is None and not (span.input or span.output or span.gap):
                record.gap = BLANK_ROOT
            elif record.kind == "other" and payloads.may_be_arguments(span.input):
                self._untyped(record, span, facts)  # Some tracers put every span at the top.
        else:
            if (span.input is not None or span.output is not None) and "graph_node" not in facts:
                self._untyped(record, span, facts)
            return record
        record.gap = (
            _damage(span.input, record.input) or _damage(span.output, record.output) or record.gap
        )
        return record

    def _model_call(self, record: SpanRecord, span: Span, facts: SpanFacts) -> None:
        history: Numbers = ()
        request = None
        if not why_missing(span.input):
            history, request = self._input(span, facts, self._history, is_model=True)
        is_flattened = request is payloads.FLATTENED
        if is_flattened:
            request = payloads.called_with(decoded(span.input))
        response = decoded(span.output)
        record.input = self._setup(span, facts, request, response) + history
        if type(request) is dict and "previous_response_id" in request:
            record.continues = label(request["previous_response_id"])
        if type(response) is dict and response.get("object") == "response":
            record.response_id = label(response.get("id"))
            record.continues = record.continues or label(response.get("previous_response_id"))
        # Some tracers give a failed call its error as an output.
        is_error = span.error and type(response) is str and span.error in response
        if not (is_error or why_missing(response)):
            record.output = self._keep(payloads.model_output(span, facts, response)) or ()
        items = self._table.items
        is_reply = not (record.output and items[record.output[-1]].kind in ("call", "result"))
        if is_reply:
            if payloads.stopped_for_calls(facts, response):
                record.finish = "calls"
            elif not record.output and payloads.is_silence(span, facts, response):
                record.finish = "silence"
        # A request and a response that are each in one piece have lost nothing of the talk.
        is_in_one_piece = history and not is_flattened and record.output and span.output
        if (_has_dropped(facts) and not is_in_one_piece) or (
            is_flattened and lacks_some(span.attributes)
        ):
            record.gap = DROPPED
        elif is_reply and (lists_calls(response) or lists_calls(span.metadata)):
            record.gap = record.gap or HIDDEN_CALLS

    def _tool_run(self, record: SpanRecord, span: Span, facts: SpanFacts) -> None:
        request, outcome = tool_request(span, facts), tool_outcome(span, facts)
        record.kind = "tool"
        record.input = self._keep([request]) or ()
        if span.paused:
            record.finish = "pause"
        elif outcome:
            record.output = self._keep([outcome]) or ()
        elif "raised" in facts and span.error is None:
            record.finish = "pause" if is_control_flow(facts["raised"]) else "exception"
        if request.body is None:
            record.gap = NO_ARGUMENTS if outcome or span.error else BLANK_TOOL

    def _untyped(self, record: SpanRecord, span: Span, facts: SpanFacts) -> None:
        """Keeps a small payload, as a tool's and as the user's words, in case it proves either."""
        if not _is_small(span.input) or payloads.holds_messages(given := decoded(span.input)):
            return
        if span.parent_id and (words := payloads.words_given(given)):
            record.kind, record.input = "untyped", self._keep([Item("user", words)]) or ()
        if _FUNCTION_NAME.fullmatch(span.name):
            request = self._keep([dispatched(tool_request(span, facts))]) or ()
            record.kind, record.input = "untyped", request + record.input
            record.gap = NO_ARGUMENTS if span.input is None else record.gap
            if _is_small(span.output) and (outcome := tool_outcome(span, facts)):
                record.output = (self._keep([outcome]) or ()) + record.output

    def _turn(self, record: SpanRecord, span: Span, facts: SpanFacts) -> None:
        if not why_missing(span.input):
            given, request = self._input(span, facts, self._turn_history, is_model=False)
            record.input = self._setup(span, facts, request, None) + given
        if not why_missing(span.output):
            record.output = self._turn_output(payloads.turn_output(span, facts)) or ()
            record.finish = "pause" if payloads.awaits_approval(span, facts) else None
            is_open = record.gap in (None, NO_OBSERVATIONS)
            if is_open and (lists_calls(decoded(span.output)) or lists_calls(span.metadata)):
                record.gap = HIDDEN_CALLS

    def _setup(self, span: Span, facts: SpanFacts, request: Any, response: Any) -> Numbers:
        prompt = payloads.system_prompt(facts, request, response)
        tools = payloads.tool_definitions(span, facts, request, response)
        return ((prompt and self._system([prompt])) or ()) + (
            (tools and self._schemas([tools])) or ()
        )

    def _input(
        self, span: Span, facts: SpanFacts, read: _Repeats, is_model: bool
    ) -> tuple[Numbers, Any]:
        for messages, request in payloads.requests(span, facts, is_model):
            if messages and (numbers := read(messages)):
                return numbers, request
        return (), decoded(span.input)

    def _scrubbed(self, value: Any) -> Any:
        return self._table.value(value, self._scrub) if value and self._scrub else value

    def _labels(self, span: Span, facts: SpanFacts) -> Labels:
        rules, is_root = self._rules, span.parent_id is None
        user_key, release_key = rules.user_attribute, rules.release_attribute
        about = Labels(
            session_id=rules.session_of(span),
            user_id=self._scrubbed((user_key and attribute(span, user_key)) or span.user_id),
            release=(release_key and attribute(span, release_key)) or span.release,
            environment=span.environment,
            model=span.model,
            trace_name=self._scrubbed(span.trace_name),
            url=span.url,
            tags=self._scrubbed(labels(span.tags)) if span.tags else [],
            is_replay=_is_marked(span, REPLAY_TAG) or rules.is_evaluation(span.environment),
        )
        if "end_reason" in facts:
            about.end_reason = label(self._table.value(facts["end_reason"], self._scrub))
        if marker := rules.end_marker:
            about.is_end = marker in (span.name, facts.get("tool")) or _is_marked(span, marker)
        if is_root and span.metadata and not about.is_replay:
            own = [key for key in span.metadata if not _FRAMEWORK_METADATA.match(key)]
            metadata = {key: span.metadata[key] for key in own[:_MAX_METADATA_KEYS]}
            about.metadata = as_dict(self._table.value(metadata, self._scrub))
        return about


def _read_given(node: Any) -> list[Item] | None:
    return read_message(node, "user")


def _read_system(prompt: Any) -> list[Item]:
    items = read_message({"role": "system", "content": prompt}, "system") or []
    # Gemini wraps its instruction in a message, to which it gives the user's role.
    return [Item("system", item.body) for item in items if type(item.body) is str]


def _read_schemas(tools: Any) -> list[Item]:
    return [item for tool in as_list(decoded(tools)) for item in read_schemas(tool)]


@lru_cache(maxsize=1024)
def _names_a_chore(name: str) -> bool:
    """Chat applications title a conversation in a trace of its session, which is no turn of it."""
    return _CHORE.fullmatch(name) is not None


def _is_small(payload: Any) -> bool:
    try:
        return len(as_text(payload)) <= _MAX_UNTYPED_PAYLOAD
    except (ValueError, TypeError):
        return False


def _has_dropped(facts: SpanFacts) -> bool:
    return "dropped" in facts and quantity(facts["dropped"]) is not None


def _may_be_a_turn(span: Span, facts: SpanFacts) -> bool:
    # LangGraph's nodes are called agents too, and each holds the whole state.
    return "utterance" in facts or (span.kind == "agent" and "graph_node" not in facts)


def _is_marked(span: Span, mark: str) -> bool:
    return mark in span.tags or is_true(span.attributes.get(mark) or span.metadata.get(mark))


def _damage(payload: Any, read: Numbers) -> str | None:
    """The gap, if a payload is a mask, or gave nothing because it was cut short."""
    if type(payload) is not str:
        return None
    gap = why_missing(payload)
    if read and gap != MASKED:
        return None
    return gap or (TRUNCATED if payloads.looks_cut_off(payload) else None)
