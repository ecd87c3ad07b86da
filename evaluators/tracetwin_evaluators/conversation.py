"""The conversation: the one shape that checks, replay and pages see, whoever traced it."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

Ending = Literal["completed", "hung_up", "transferred", "timed_out", "failed"]


class Wait(Struct, omit_defaults=True, gc=False):
    """From the end of the caller's speech to the first sound of the reply, in seconds.

    Stages overlap and some go unmeasured, so they needn't add up to the whole.
    """

    seconds: float
    transcription: float | None = None
    """Until the caller's words were text."""
    end_of_turn: float | None = None
    """Until the agent decided that the caller had finished."""
    model: float | None = None
    """The model's time before the reply's first word, over all its calls."""
    tools: float | None = None
    speech: float | None = None
    """From the reply's text to its first audio."""
    margin: float | None = 0.0
    """How much longer it may have been, where the trace only bounds it. None if it has no bound."""

    @property
    def stages(self) -> dict[str, float]:
        """Those that were measured, in order."""
        return {name: value for name in STAGES if (value := getattr(self, name)) is not None}


NOTICEABLE_SILENCE = 2.0
"""Transcripts show a silence of this many seconds or more."""
STAGES = {
    "transcription": "transcription",
    "end_of_turn": "turn detection",
    "model": "the model",
    "tools": "tools",
    "speech": "speech synthesis",
}
"""The fields of `Wait` that are stages, each with what it was waited for."""


class _Step(Struct, tag_field="type", kw_only=True, omit_defaults=True):
    agent: str | None = None
    """The sub-agent that was active, where the trace names one."""
    started_at: datetime | None = None
    seconds: float | None = None
    span_id: str | None = None


class Message(_Step, tag="message", gc=False):
    """Something that the caller or the agent said. System prompts are in `Setup`."""

    role: Literal["user", "assistant"]
    content: str
    interrupted: bool = False
    """It was cut off before it was finished."""
    interrupted_by: str | None = None
    """The platform's own word for what did that, such as `audio_activity` or `programmatic`."""
    confidence: float | None = None
    """How sure the transcriber was of a caller's words, from 0 to 1."""
    wait: Wait | None = None
    """In a spoken conversation, on the first thing that the agent says after the caller, or on
    the caller's next message if they gave up waiting."""
    silence: float | None = None
    """In a spoken conversation, the seconds in which nobody spoke before it."""


class ToolCall(_Step, tag="tool_call"):
    """One call with its outcome. A retry is another call."""

    tool: str
    args: Any
    """Decoded JSON: an object, unless the model wrote something malformed."""
    result: Any = None
    error: str | None = None
    answered: bool = True
    """False when the trace holds no outcome, so that `result` and `error` say nothing."""
    call_id: str | None = None
    batch: int | None = None
    """Calls that one model response asked for share a number; their order means nothing."""

    @property
    def succeeded(self) -> bool:
        return self.answered and self.error is None


class Handoff(_Step, tag="handoff"):
    from_agent: str | None = field(name="from")
    to_agent: str | None = field(name="to")
    tool: str | None = None
    """The tool that the model called to hand off, unless that call is a step of its own."""
    args: dict[str, Any] = {}


Step = Message | ToolCall | Handoff


class ToolSchema(Struct, omit_defaults=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    annotations: dict[str, bool] = {}
    """MCP's hints, such as `readOnlyHint`."""


class Prompt(Struct, omit_defaults=True):
    text: str
    agent: str | None = None


class Setup(Struct, omit_defaults=True):
    """What the model was given, in order of first use. Many conversations share one."""

    prompts: list[Prompt] = []
    tools: list[ToolSchema] = []


class Conversation(Struct, omit_defaults=True):
    """All traces of one session, with every message and tool call once and in order.

    Everything that points at a step does so by its index in `steps`, counted from zero.
    """

    id: str
    steps: list[Step]
    setup: Setup = field(default_factory=Setup)
    gaps: list[str] = []
    """Why evidence is missing: masked, truncated or lost spans. Never conversation text."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    ending: Ending | None = None
    release: str | None = None
    model: str | None = None
    environment: str | None = None
    user_id: str | None = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    tokens: int | None = None
    cost: float | None = None
    """US dollars."""
    session_id: str | None = None
    """Set when `id` is a vendor's session, and not a lone trace."""
    trace_ids: list[str] = []
    url: str | None = None
    """The vendor's page for this conversation."""
    spoken: bool = False
    """A voice call. Only `wait` then says how long the caller waited: model calls' times don't."""
    end_reason: str | None = None
    """The platform's own code for the `ending`, such as `participant_disconnected`."""
    final_silence: float | None = None
    """The seconds between the last speech and the end of a voice call."""
    error_pattern: str | None = None
    """The source's `tool_error_pattern`, by which a replay's new results are read too."""

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def user_turns(self) -> int:
        return sum(1 for step in self.steps if type(step) is Message and step.role == "user")

    def calls(self, tool: str | None = None) -> list[tuple[int, ToolCall]]:
        """The calls of one tool, or of all, each with its step index."""
        return [
            (index, step)
            for index, step in enumerate(self.steps)
            if type(step) is ToolCall and (tool is None or step.tool == tool)
        ]

    def messages(self, role: str | None = None) -> list[tuple[int, Message]]:
        """The messages of one role, or of both, each with its step index."""
        return [
            (index, step)
            for index, step in enumerate(self.steps)
            if type(step) is Message and (role is None or step.role == role)
        ]
