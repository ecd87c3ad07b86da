"""Tells a voice framework's spans from model calls, however a vendor has typed them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from tracetwin_connectors.dialects.payloads import holds_messages
from tracetwin_connectors.span import Aliases, Span
from tracetwin_connectors.values import as_list, as_text, decoded, is_true, label, pick, quantity
from tracetwin_connectors.voice.speech import Speech, SpeechPart, confidence
from tracetwin_evaluators.language.words import name_words

VoiceFacts = dict[str, Any]
Recognised = tuple[Span, Speech | None]

_LONGEST_WAIT = 86_400
_AUDIO_STAGE = re.compile(
    r"\b(stt|tts|asr|whisper|speech to text|text to speech|transcri(be|ptions?)|speech$)\b"
)


def _spellings(keys: str) -> str:
    """LangSmith's processors copy attributes to metadata, with underscores for the dots."""
    return f"{keys} {keys.replace('.', '_')}"


_FACTS = Aliases(
    heard=_spellings("lk.pii.user_transcript lk.user_transcript"),
    typed=_spellings("lk.pii.user_input lk.user_input"),
    said=_spellings("lk.pii.response.text lk.response.text"),
    requested=_spellings("lk.pii.response.function_calls lk.response.function_calls"),
    wait=_spellings(
        "lk.e2e_latency turn.user_bot_latency_seconds conversation.user_to_bot_latency"
    ),
    first_output=_spellings("lk.response.ttft lk.response.ttfb metrics.ttfb service.ttfb_seconds"),
    transcription=_spellings("lk.transcription_delay"),
    end_of_turn=_spellings("lk.end_of_turn_delay"),
    interrupted=_spellings(
        "lk.interrupted turn.was_interrupted tts.interrupted conversation.was_interrupted"
    ),
    is_last=_spellings("turn.ended_by_conversation_end"),
    is_delta=_spellings("lk.input.delta"),
    duration=_spellings("turn.duration_seconds conversation.turn_duration_seconds"),
    reason=_spellings("lk.close_reason lk.interruption.source"),
    confidence=_spellings("lk.transcript_confidence"),
    realtime="gen_ai.request.model lk.realtime_model_metrics lk_realtime_model_metrics_type",
    operation="gen_ai.operation.name",
    transcript="transcript",
    text="text",
    output="output text_output",
    calls="function_calls.count tool.calls_count",
    tokens_in="gen_ai.usage.input_tokens",
    tokens_out="gen_ai.usage.output_tokens",
    thoughts="gen_ai.usage.reasoning_tokens gen_ai.usage.reasoning.output_tokens",
    tool="tool.function_name",
    call_id="tool.call_id",
    args="tool.arguments",
    result="tool.result",
)
_NO_MESSAGE = "ls_message_view_exclude"


def recognise(span: Span) -> Recognised:
    """A span of the kind `speech` has the caller's words as input, and the agent's as output."""
    read = _READERS.get(span.name)
    if read is None and (attributes := span.attributes):
        # Pipecat used to put a service's name, or a turn's number, in a span's name.
        if (operation := attributes.get("gen_ai.operation.name")) in _STAGES:
            read = _READERS[operation]
        elif "turn.was_interrupted" in attributes:
            read = _turn
        elif span.name.startswith("pipecat.tool."):
            read = _observed_tool
    if read and (recognised := read(span, _FACTS.find(span))):
        return recognised
    if span.kind == "llm" and (
        _is_named_for_audio(span) or is_true(span.metadata.get(_NO_MESSAGE))
    ):
        return replace(span, kind="guardrail", model=None), None
    return span, None


def _is_named_for_audio(span: Span) -> bool:
    """An application's own transcription or synthesis, which it traced as a generation."""
    return _names_audio(span.name) and not holds_messages(decoded(span.input))


@lru_cache(maxsize=1024)
def _names_audio(name: str) -> bool:
    return _AUDIO_STAGE.search(" ".join(name_words(name))) is not None


def _speech(span: Span, speech: Speech, heard: Any = None, said: Any = None) -> Recognised:
    words = replace(span, kind="speech", input=_words(heard), output=_words(said))
    if not speech.is_realtime:  # Its model is not the agent's, and its usage no tokens.
        words.model = words.tokens = words.cost = None
    return words, speech


def _words(value: Any) -> str | None:
    """Vendors parse what looks like JSON, as "48213" does, and LangSmith makes it a message."""
    if type(messages := pick(decoded(value), "messages")) is list:
        value = pick(next(iter(as_list(messages)), None), "content")
    return None if value is None or type(value) in (dict, list) else as_text(value).strip() or None


def _seconds(value: Any) -> float | None:
    seconds = None if type(value) is bool else quantity(value)
    return seconds if seconds and seconds < _LONGEST_WAIT else None


def _timed(part: SpeechPart, facts: VoiceFacts) -> Speech:
    return Speech(
        part,
        wait=_seconds(facts.get("wait")),
        first_output=_seconds(facts.get("first_output")),
        transcription=_seconds(facts.get("transcription")),
        end_of_turn=_seconds(facts.get("end_of_turn")),
        duration=_seconds(facts.get("duration")),
        interrupted=is_true(facts.get("interrupted")) and not is_true(facts.get("is_last")),
        is_delta=is_true(facts.get("is_delta")),
        calls=int(quantity(facts.get("calls")) or 0),
        reason=label(facts.get("reason")),
        confidence=confidence(facts.get("confidence")),
    )


def _realtime(span: Span, facts: VoiceFacts, part: SpeechPart, *words: Any) -> Recognised:
    used = sum(quantity(facts.get(side)) or 0 for side in ("tokens_in", "tokens_out"))
    model = span.model or label(span.attributes.get("gen_ai.request.model"))
    span = replace(span, model=model, tokens=span.tokens or int(used) or None)
    return _speech(span, replace(_timed(part, facts), is_realtime=True), *words)


SpeechReader = Callable[[Span, VoiceFacts], Recognised | None]


def _wordless(part: SpeechPart) -> SpeechReader:
    return lambda span, facts: _speech(span, _timed(part, facts))


def _caller(part: SpeechPart) -> SpeechReader:
    def read(span: Span, facts: VoiceFacts) -> Recognised | None:
        if part == "caller_turn" and not _is_livekits(span):
            return None
        # LangSmith has a transcriber's words as its output, and Langfuse as its input.
        heard = facts.get("heard") or _words(span.output) or span.input
        return _speech(span, _timed(part, facts), heard)

    return read


def _is_livekits(span: Span) -> bool:
    """For the names that any application may give a span."""
    return any(key.startswith(("lk.", "lk_")) for key in (*span.attributes, *span.metadata))


def _agent_turn(span: Span, facts: VoiceFacts) -> Recognised | None:
    if not _is_livekits(span):
        return None
    words = facts.get("typed", span.input), facts.get("said", span.output)
    if "realtime" in facts or span.model or span.name.startswith("realtime"):
        calls = len(as_list(decoded(facts.get("requested"))))
        return _realtime(span, facts | {"calls": calls}, "agent_turn", *words)
    return _speech(span, _timed("agent_turn", facts), *words)


def _llm_node(span: Span, facts: VoiceFacts) -> Recognised | None:
    if not _is_livekits(span):
        return None
    speech = _timed("model", facts)
    # Where a vendor has dropped its history, it only holds the request that has one.
    return (span, speech) if span.kind == "llm" else _speech(span, speech)


def _function_tool(span: Span, facts: VoiceFacts) -> Recognised:
    copied = {key: span.metadata.get(key.replace(".", "_")) for key in _TOOL_ATTRIBUTES}
    return replace(span, attributes=copied | span.attributes), None


def _side_job(span: Span, facts: VoiceFacts) -> Recognised:
    return replace(span, kind="guardrail"), None


def _turn(span: Span, facts: VoiceFacts) -> Recognised | None:
    if not facts.keys() & {"interrupted", "wait", "duration"}:
        return None
    return _speech(span, _timed("turn", facts))


def _transcript(span: Span, facts: VoiceFacts) -> Recognised | None:
    if not (facts.keys() & {"operation", "transcript"} or _NO_MESSAGE in span.metadata):
        return None
    speech = Speech("transcript", transcription=_seconds(facts.get("first_output")))
    return _speech(span, speech, facts.get("transcript", span.output))


def _line(span: Span, facts: VoiceFacts) -> Recognised | None:
    if not (facts.keys() & {"operation", "text"} or _NO_MESSAGE in span.metadata):
        return None
    return _speech(span, _timed("line", facts), said=facts.get("text", span.input))


def _llm(span: Span, facts: VoiceFacts) -> Recognised | None:
    if span.kind != "llm":
        return None
    speech = _timed("model", facts)
    if span.tokens_out:
        speech.tokens_out = span.tokens_out - (quantity(facts.get("thoughts")) or 0)
    return span, speech


def _request(span: Span, facts: VoiceFacts) -> Recognised | None:
    """LiveKit's span of this name is an ordinary model call."""
    if facts.get("operation") != span.name:
        return (span, _timed("detail", facts)) if "is_delta" in facts else None
    speech = Speech("request", is_realtime=True)
    has_history = span.input or "input" in span.attributes
    return (replace(span, kind="llm"), speech) if has_history else _speech(span, speech)


def _response(span: Span, facts: VoiceFacts) -> Recognised | None:
    if facts.get("operation") != span.name and not _is_from_otel(span):
        return None
    return _realtime(span, facts, "response", None, facts.get("output", span.output))


def _is_from_otel(span: Span) -> bool:
    """Whether LangSmith made this run of a span, and so kept none of its attributes."""
    return span.kind == "llm" and "OTEL_SPAN_ID" in span.metadata


def _live_tool(span: Span, facts: VoiceFacts) -> Recognised | None:
    """Gemini Live's call and its result are a span each, which share an id."""
    if "tool" not in facts:
        return None
    named = {"gen_ai.tool.name": facts["tool"], "gen_ai.tool.call.id": facts.get("call_id")}
    run = replace(span, kind="tool", attributes=span.attributes | named)
    run.input, run.output = facts.get("args"), facts.get("result")
    part: SpeechPart = "tool_call" if span.name == "llm_tool_call" else "tool_result"
    run.paused = part == "tool_call"
    return run, replace(_timed(part, facts), is_realtime=True)


def _observed_tool(span: Span, facts: VoiceFacts) -> Recognised:
    """OpenInference leaves out arguments that are empty."""
    return replace(span, input=span.input or {}), None


def _setup(span: Span, facts: VoiceFacts) -> Recognised | None:
    return _speech(span, Speech("detail")) if facts.get("operation") == span.name else None


_TOOL_ATTRIBUTES = ("lk.function_tool.name", "lk.function_tool.id", "lk.function_tool.is_error")
_STAGES = ("stt", "tts")
_DETAILS = """tts_request tts_request_run tts_stream_adapter tts_fallback_adapter eou_detection
    start_agent_activity resume_agent_activity"""
_READERS: dict[str, SpeechReader] = {
    "user_turn": _caller("caller_turn"),
    "user_speaking": _caller("caller_sound"),
    **dict.fromkeys(("agent_turn", "assistant_turn", "realtime_assistant_turn"), _agent_turn),
    "agent_speaking": _wordless("agent_sound"),
    "tts_node": _wordless("synthesis"),
    "session_close": lambda span, facts: (
        _speech(span, _timed("close", facts)) if "reason" in facts else None
    ),
    "eou_wait": _wordless("caller_pause"),
    "llm_node": _llm_node,
    "function_tool": _function_tool,
    "realtime_inference": lambda span, facts: _realtime(span, facts, "model"),
    "realtime_metrics": lambda span, facts: _realtime(span, facts, "detail"),
    "keyterm_detection": _side_job,
    "amd": _side_job,
    **dict.fromkeys(_DETAILS.split(), _wordless("detail")),
    "turn": _turn,
    "stt": _transcript,
    "tts": _line,
    "llm": _llm,
    # OpenInference's observer of Pipecat, which types every service as a model.
    "pipecat.conversation.turn": lambda span, facts: _speech(
        span, _timed("turn", facts), span.input, span.output
    ),
    "pipecat.stt": lambda span, facts: _speech(span, Speech("transcript"), span.input),
    "pipecat.tts": lambda span, facts: _speech(span, _timed("line", facts), said=span.output),
    "pipecat.llm": _llm,
    "llm_setup": _setup,
    "llm_request": _request,
    "llm_response": _response,
    "llm_tool_call": _live_tool,
    "llm_tool_result": _live_tool,
}
