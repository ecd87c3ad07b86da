"""What is kept of a voice framework's span, and the call's spans as a tree."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from tracetwin_connectors.values import quantity

SpeechPart = Literal[
    "caller_turn",  # LiveKit: what the caller said, up to the decision that they had finished.
    "caller_sound",
    "caller_pause",
    "agent_turn",  # LiveKit: a reply or a scripted line, with its model and tool calls.
    "agent_sound",
    "synthesis",
    "close",
    "turn",  # Pipecat: from the caller starting to speak until they next do.
    "transcript",
    "line",
    "request",  # Pipecat: a speech-to-speech model is asked to go on.
    "response",
    "tool_call",
    "tool_result",
    "model",  # Either: one generation.
    "detail",  # It adds nothing, but vendors would have it be a model call.
]


class Speech(Struct, omit_defaults=True, gc=False):
    """Times are in seconds. What was said is kept with the draft's other texts."""

    part: SpeechPart
    wait: float | None = None
    first_output: float | None = None
    """Until a model's first token, or the first audio."""
    transcription: float | None = None
    end_of_turn: float | None = None
    duration: float | None = None
    """From the start of a turn until the agent fell silent, or the next turn began."""
    interrupted: bool = False
    is_realtime: bool = False
    """A model that takes and gives audio, and whose spans hold no history."""
    is_delta: bool = False
    """A model call that records only what has changed since the one before."""
    calls: int = 0
    """How many tool calls a response asked for."""
    tokens_out: float | None = None
    reason: str | None = None
    """Why a session closed, or what interrupted a turn."""
    confidence: float | None = None


NO_SPEECH = Speech("detail")


class CallSpan(Struct, eq=False, kw_only=True):
    """Any span of a call."""

    id: str
    parent_id: str | None
    name: str
    kind: str
    start: datetime
    end: datetime
    speech: Speech
    heard: str
    """The caller's words; of a model call, those that its history ends with."""
    said: str
    """The agent's."""
    has_output: bool
    follows_a_tool: bool
    """Whether a model call's history ends with a result."""
    may_have_tools: bool
    """Whether a model call was offered tools, or shows nothing of what it was given."""
    agent: str | None

    @property
    def part(self) -> SpeechPart:
        return self.speech.part

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


class CallTree:
    def __init__(self, spans: list[CallSpan]) -> None:
        """The spans are in order of their start, and so is every list of them that it gives."""
        self.spans = spans
        self._by_id = {span.id: span for span in spans}
        self._fold_copies()
        self._children: dict[str | None, list[CallSpan]] = {}
        self._parts: dict[SpeechPart, list[CallSpan]] = {}
        for span in spans:
            self._children.setdefault(span.parent_id, []).append(span)
            self._parts.setdefault(span.part, []).append(span)
        self._nearest: dict[tuple[str | None, SpeechPart], CallSpan | None] = {}

    def _fold_copies(self) -> None:
        """Of a span that was wrapped in its like, or exported twice, one is left to count."""
        for span in self.spans:
            outer = self._by_id.get(span.parent_id or "")
            if outer and outer is not span and (outer.name, outer.start) == (span.name, span.start):
                outer.speech = NO_SPEECH
        first: dict[object, CallSpan] = {}
        for span in self.spans:
            key = span.part, span.start, span.end, span.heard, span.said
            if span.kind != "tool" and span.part != "detail":
                kept = first.setdefault(key, span)
                if kept is not span:
                    span.speech, span.parent_id = NO_SPEECH, kept.id

    def all(self, part: SpeechPart) -> list[CallSpan]:
        return self._parts.get(part, [])

    def is_orphan(self, span: CallSpan) -> bool:
        return span.parent_id is not None and span.parent_id not in self._by_id

    def inside(self, span: CallSpan) -> Iterator[CallSpan]:
        """What lies under a span, but not what a tool or another turn did there."""
        waiting, seen = self._children.get(span.id, [])[::-1], {span}
        while waiting:
            if (child := waiting.pop()) not in seen:
                seen.add(child)
                yield child
                if child.kind != "tool" and child.part != "agent_turn":
                    waiting += self._children.get(child.id, [])[::-1]

    def nearest(self, span_id: str | None, part: SpeechPart) -> CallSpan | None:
        """The span with this id, or the closest one above it, that is such a part."""
        found, chain = None, []
        while (span_id, part) not in self._nearest and (span := self._by_id.get(span_id or "")):
            self._nearest[span_id, part] = None
            chain.append(span_id)
            if span.part == part:
                found = span
                break
            span_id = span.parent_id
        found = found or self._nearest.get((span_id, part))
        for each in chain:
            self._nearest[each, part] = found
        return found


class HeardUtterance(Struct, eq=False, kw_only=True):
    """A stretch of speech, as the audio side of a call recorded it."""

    role: Literal["user", "assistant"]
    text: str
    """Empty where only the sound was recorded."""
    span: CallSpan
    start: datetime
    start_margin: float | None = 0.0
    """How many seconds later it may have begun. None if there is no telling."""
    end: datetime | None = None
    end_margin: float | None = 0.0
    """How many seconds earlier it may have ended."""
    place: datetime | None = None
    """Where it stands among the steps, if not at its start."""
    model: CallSpan | None = None
    """The generation that it voices."""
    turn: CallSpan | None = None
    """The span on which the framework would note the wait for it."""
    interrupted: bool = False
    synthesis: float | None = None


def after(moment: datetime, seconds: float) -> datetime:
    return moment + timedelta(seconds=seconds)


def confidence(value: object) -> float | None:
    """Transcribers that measure none report zero."""
    share = quantity(value)
    return round(share, 3) if share and share <= 1 else None
