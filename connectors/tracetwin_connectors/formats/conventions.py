"""What OpenTelemetry conventions and frameworks say about a span, whichever vendor stored it."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from tracetwin_connectors.dialects.control_flow import PAUSE, STEERING
from tracetwin_connectors.span import HIDDEN_CALLS, Aliases, Span, SpanKind, marked_tool
from tracetwin_connectors.values import (
    MAX_LABEL,
    as_dict,
    as_list,
    decoded,
    label,
    labels,
    moment,
    pick,
    quantity,
)

_METADATA_PREFIXES = (
    "metadata.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "langsmith.metadata.",
    "ai.telemetry.metadata.",
    "mastra.metadata.",
    "traceloop.association.properties.",
)
FACTS = Aliases(
    session="""session.id langfuse.session.id langfuse_session_id thread_id session_id
        conversation_id threadId sessionId conversationId gen_ai.conversation.id conversation.id
        gcp.vertex.agent.session_id mlflow.trace.session""",
    user="user.id langfuse.user.id langfuse_user_id user_id userId enduser.id",
    release="""langfuse.release release agent_release revision_id langfuse.version service.version
        gen_ai.agent.version""",
    environment="""langfuse.environment deployment.environment.name deployment.environment
        environment env""",
    tags="langfuse.trace.tags tag.tags langsmith.span.tags",
    trace_name="langfuse.trace.name",
    model="""gen_ai.response.model llm.model_name langfuse.observation.model.name ls_model_name
        gen_ai.request.model ai.model.id""",
    tokens="llm.token_count.total gen_ai.usage.total_tokens llm.usage.total_tokens",
    tokens_in="""llm.token_count.prompt gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens
        ai.usage.inputTokens ai.usage.promptTokens""",
    tokens_out="""llm.token_count.completion gen_ai.usage.output_tokens
        gen_ai.usage.completion_tokens ai.usage.outputTokens ai.usage.completionTokens""",
    usage="langfuse.observation.usage_details usage_metadata",
    cost="llm.cost.total operation.cost gen_ai.usage.cost",
    input="""input.value langfuse.observation.input langfuse.trace.input traceloop.entity.input
        mlflow.spanInputs gen_ai.prompt""",
    output="""output.value langfuse.observation.output langfuse.trace.output
        traceloop.entity.output mlflow.spanOutputs gen_ai.completion gen_ai.output""",
    operation="gen_ai.operation.name llm.request.type ai.operationId",
    kind="""openinference.span.kind langfuse.observation.type langsmith.span.kind
        traceloop.span.kind mlflow.spanType mastra.span.type""",
    own_tool="tool_name toolName tool.name",
    own_kind="spanType span_type node_type",
    runs_tool="""gen_ai.tool.name ai.toolCall.name lk.function_tool.name tool.description
        tool_inputs""",
    calls_model="""lk.chat_ctx lk.pii.chat_ctx gen_ai.prompt.0.role
        llm.output_messages.0.message.role""",
    history="gen_ai.input.messages",
    adk_request="gcp.vertex.agent.llm_request",
    level="langfuse.observation.level",
    status_message="langfuse.observation.status_message",
    error_type="error.type",
    is_root="langfuse.internal.is_app_root",
)
_KIND_NAMES: dict[SpanKind, str] = {
    "llm": """llm generation chat chat_model completion text_completion generate_content
        chat.completions chat.streaming_completions model_generation llm_generation dogenerate
        call_llm dostream generatetext streamtext generateobject streamobject""",
    "tool": "tool execute_tool toolcall tool_call mcp_tool_call",
    "agent": "agent invoke_agent agent_run",
    "guardrail": "guardrail evaluator",
    # Vendors take anything that names a model for a chat model.
    "other": "stt tts embedding embeddings embed doembed rerank reranker transcription speech",
}
_KINDS = {name: kind for kind, names in _KIND_NAMES.items() for name in names.split()}
_TOOL_ATTRIBUTE = re.compile(
    r"(?:[a-z_]+\.)*tool(?:[._](?:call|definition))?[._]"
    r"(?:(?P<name>name)|(?P<arguments>input|args|arguments)|(?P<result>output|result|response))"
)
_TOOL_EVENT = re.compile(r"(tool|function)[._ -]?(call|use|result|execut|invo)", re.I)
PAUSED = "paused"
"""Stands for a span's error until `complete` sees that it is none."""
_OTLP_ERROR = 2


def new_span(span_id: Any, trace_id: Any, parent_id: Any, name: Any, start: Any, end: Any) -> Span:
    if not (span_id := label(span_id)) or not (trace_id := label(trace_id)):
        raise ValueError("the span has no id, or no trace id")
    if (started_at := moment(start)) is None:
        raise ValueError("the span has no start time")
    return Span(
        id=span_id,
        trace_id=trace_id,
        parent_id=label(parent_id),
        name=label(name) or "",
        started_at=started_at,
        ended_at=moment(end),
    )


def complete(span: Span, kind: Any = None, events: Any = None) -> Span:
    """Fill in, from its attributes and events, what the vendor's own fields left open."""
    _lift_metadata(span)
    if events:
        _fold_events(span, as_list(decoded(events)))
    facts = FACTS.find(span)
    is_tool = facts.get("own_tool") == span.name or marked_tool(span.name)
    span.kind = _kind(kind, facts) or ("tool" if is_tool else "other")
    if span.attributes and span.kind in ("tool", "other") and "input" not in facts:
        _lift_tool(span)
    if span.input is None:
        span.input = facts.get("input")
    if span.output is None:
        span.output = facts.get("output")
    span.session_id = span.session_id or label(facts.get("session"))
    span.user_id = span.user_id or label(facts.get("user"))
    span.release = span.release or label(facts.get("release"))
    span.environment = span.environment or label(facts.get("environment"))
    span.trace_name = span.trace_name or label(facts.get("trace_name"))
    span.tags = span.tags or labels(facts.get("tags"))
    if span.kind == "llm":
        span.model = span.model or label(facts.get("model"))
        span.tokens = span.tokens or _tokens(facts)
        if span.tokens_out is None:
            span.tokens_out = output_tokens(facts if "tokens_out" in facts else facts.get("usage"))
        span.cost = span.cost or quantity(facts.get("cost"))
    if facts.get("is_root") is True:
        span.parent_id = None
    if facts.get("level") == "ERROR":
        span.error = error_text(facts.get("status_message"))
    if span.kind == "tool" and span.error is None and "error_type" in facts:
        span.error = error_text(str(facts["error_type"]).rpartition(".")[2])
    if span.error is PAUSED:
        span.error, span.paused = None, True
    return span


def error_text(message: Any) -> str | None:
    """A failure's message without its traceback; None if it is only how a framework steers."""
    if type(message) is not str:
        message = pick(message, "message")
    text = str(message or "").strip()
    if text.startswith(STEERING):
        return None
    if PAUSE.match(text):
        return PAUSED
    head = text.partition("Traceback (most recent call last)")[0].strip()
    return (head or text.rpartition("\n")[2])[:MAX_LABEL] or "the trace marks this as failed"


def status_error(code: Any, message: Any, events: Any) -> str | None:
    if code != _OTLP_ERROR and not (type(code) is str and code.strip().upper().endswith("ERROR")):
        return None
    for event in () if message else as_list(decoded(events)):
        message = message or pick(pick(event, "attributes"), "exception.message")
    return error_text(message)


def total_tokens(usage: Any) -> int | None:
    if not (usage := as_dict(usage)):
        return None
    if total := quantity(usage.get("total")):
        return int(total)
    return _tokens(
        {
            "tokens": pick(usage, "total", "total_tokens"),
            "tokens_in": pick(usage, "input", "input_tokens", "prompt_tokens"),
            "tokens_out": pick(usage, "output", "output_tokens", "completion_tokens"),
        }
    )


def output_tokens(usage: Any) -> float | None:
    count = pick(as_dict(usage), "tokens_out", "output", "output_tokens", "completion_tokens")
    return None if count is None else quantity(count) or 0


def _tokens(facts: dict[str, Any]) -> int | None:
    total = quantity(facts.get("tokens")) or (
        (quantity(facts.get("tokens_in")) or 0) + (quantity(facts.get("tokens_out")) or 0)
    )
    return int(total) or (total_tokens(facts["usage"]) if "usage" in facts else None)


def _kind(vendor_kind: Any, facts: dict[str, Any]) -> SpanKind | None:
    kind = None
    for name in (facts.get("operation"), vendor_kind, facts.get("kind")):
        if type(name) is str and (kind := _kind_named(name[:100])):
            break
    if kind != "llm" and "runs_tool" in facts:
        return "tool"
    # Mastra and Dify send a tool as a plain span, and say what it is in its metadata.
    if kind is None and type(own := facts.get("own_kind")) is str and _kind_named(own) == "tool":
        return "tool"
    calls_model = (
        "calls_model" in facts
        or ("model" in facts and "history" in facts)
        or facts.get("adk_request", "{}") != "{}"
    )
    return kind or ("llm" if calls_model else None)


@lru_cache(maxsize=1024)
def _kind_named(name: str) -> SpanKind | None:
    name = normalize("NFKC", name).strip('". ').lower()
    return _KINDS.get(name) or _KINDS.get(name.rpartition(".")[2])


def _lift_tool(span: Span) -> None:
    """Frameworks keep a tool's run under keys of their own, as in `haystack.tool.name`."""
    found = {
        part.lastgroup: value
        for key, value in span.attributes.items()
        if "tool" in key and (part := _TOOL_ATTRIBUTE.fullmatch(key))
    }
    if span.kind == "tool" or ("name" in found and len(found) > 1):
        span.kind = "tool"
        span.attributes = {f"gen_ai.tool.{part}": found[part] for part in found} | span.attributes


def _lift_metadata(span: Span) -> None:
    attributes = span.attributes
    for key in [key for key in attributes if "metadata" in key or "association" in key]:
        value = attributes[key]
        if f"{key}." in _METADATA_PREFIXES:
            span.metadata = as_dict(value) | span.metadata
        elif key.startswith(_METADATA_PREFIXES):
            prefix = next(prefix for prefix in _METADATA_PREFIXES if key.startswith(prefix))
            span.metadata[key.removeprefix(prefix)] = value
    for key, value in span.metadata.items():
        if type(value) is str and value.startswith('"'):
            span.metadata[key] = decoded(value)


def _fold_events(span: Span, events: list[Any]) -> None:
    """Older GenAI conventions put each message in an event of its own."""
    history, choices = [], []
    for event in events:
        name, attributes = str(pick(event, "name")), as_dict(pick(event, "attributes"))
        body = as_dict(attributes.get("gen_ai.event.content")) or attributes
        if name == "gen_ai.choice":
            message = pick(body, "message")
            bare = {"role": "assistant", **body, "content": pick(body, "content", "message")}
            choices.append({"role": "assistant", **message} if type(message) is dict else bare)
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            history.append({"event.name": name, **body})
        elif name.startswith("gen_ai.") or name == "exception":
            span.attributes = attributes | span.attributes
        elif _TOOL_EVENT.search(name):
            span.gap = span.gap or HIDDEN_CALLS
    if history:
        span.attributes = {"gen_ai.input.messages": history} | span.attributes
    if choices:
        span.attributes = {"gen_ai.output.messages": choices} | span.attributes
