"""What a case is replayed against, and within which limits."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from tracetwin_evaluators.options import Duration, ExistingPath, Options, key_error

ChildAdapter = Literal[
    "python", "langgraph", "openai_agents", "pydantic_ai", "google_adk", "livekit", "pipecat"
]
"""The adapters that run the user's own code, each named by its key."""
Adapter = ChildAdapter | Literal["recorded", "endpoint", "websocket"]

CHANCE = 0.05
"""Missing in up to this share of runs is what any sampled agent does, and breaks no guard."""

CHILD_ADAPTERS: tuple[ChildAdapter, ...] = get_args(ChildAdapter)
VOICE_ADAPTERS = ("livekit", "pipecat")
_TOLD_OF_THE_CALL: tuple[ChildAdapter, ...] = ("pydantic_ai", "google_adk", "livekit", "pipecat")
_KINDS = (*CHILD_ADAPTERS, "url", "recorded")
_CHILD_KEYS = {"folder", "interpreter", "env", "local_tools", "later_tools", "dropped_tools"}
_KEYS_OF: dict[Adapter, set[str]] = {
    **{adapter: {adapter, *_CHILD_KEYS} for adapter in CHILD_ADAPTERS},
    **{adapter: {adapter, "metadata", *_CHILD_KEYS} for adapter in _TOLD_OF_THE_CALL},
    "recorded": {"recorded", "model", "prompt", "prompts", "temperature"},
    "endpoint": {"url", "api_key", "own_tools", "model", "prompt", "temperature"},
    "websocket": {"url", "api_key", "own_tools", "local_tools", "dropped_tools"},
}


def _reference(text: str) -> str:
    module, _, name = text.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
        raise ValueError(f'"{text}" is not a module and a name, such as claims.agent:build')
    return text


def _address(text: str) -> str:
    if not text.startswith(("http://", "https://", "ws://", "wss://")):
        raise ValueError("should start with http://, https://, ws:// or wss://")
    with suppress(ValueError):
        if (parts := urlsplit(text)).hostname and parts.port != 0 and text.isprintable():
            return text
    raise ValueError("is not a valid address")


_Reference = Annotated[str, AfterValidator(_reference)]


class AgentSpec(Options):
    """An agent, named by one of `python`, a framework's key, `url` and `recorded`."""

    python: _Reference | None = None
    """A function that returns `respond(text) -> str`, called once a conversation."""
    langgraph: _Reference | None = None
    """A graph, or a function that returns one."""
    openai_agents: _Reference | None = None
    """An agent of the OpenAI Agents SDK, or a function that returns one."""
    pydantic_ai: _Reference | None = None
    """An agent of Pydantic AI, or a function that returns one or `(agent, deps)`."""
    google_adk: _Reference | None = None
    """A root agent, `App` or `Runner` of Google's ADK, or a function that returns one."""
    pipecat: _Reference | None = None
    """The function that builds and runs a bot's pipeline."""
    livekit: _Reference | None = None
    """An `AgentServer`, a job's entrypoint, or an `Agent` that has its own model."""
    url: Annotated[str, AfterValidator(_address)] | None = None
    """An OpenAI-compatible endpoint, or a WebSocket peer."""
    recorded: bool = False
    """The prompt, tools and model of the recording, through litellm."""

    greets: bool = False
    """The agent speaks first in inbound calls too, in place of the recorded greeting."""
    folder: ExistingPath = Field(default=Path(), validate_default=True)
    """Where the agent's module is found, and where it runs."""
    interpreter: ExistingPath | None = None
    """The Python of the agent's own environment, if that is not tracetwin's."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    """What the agent is told about a call as it starts, where the trace's metadata lacks it."""
    env: dict[str, SecretStr] = Field(default_factory=dict)
    """Further environment variables for the agent's process."""
    local_tools: list[str] = Field(default_factory=list)
    """Tools that touch nothing real and run as they are, such as a handoff or a calculator."""
    later_tools: list[str] = Field(default_factory=list)
    """Tools that the agent makes only during a call, and so can't show when it starts."""
    dropped_tools: list[str] = Field(default_factory=list)
    """Tools of older recordings that the agent no longer has."""
    api_key: SecretStr | None = None
    """Sent as a bearer token."""
    own_tools: bool = False
    """The agent runs its tools itself, against the twin whose address it is sent."""
    model: str | None = None
    prompt: ExistingPath | None = None
    """A file that replaces the system prompt."""
    prompts: dict[str, ExistingPath] = Field(default_factory=dict)
    """Files that replace the prompts of sub-agents, by name."""
    temperature: float | None = Field(default=None, ge=0)

    @property
    def adapter(self) -> Adapter:
        if self.url:
            return "websocket" if self.url.startswith("ws") else "endpoint"
        return next((key for key in CHILD_ADAPTERS if getattr(self, key)), "recorded")

    @property
    def opens(self) -> bool:
        """Whether it begins every call. A voice agent's own code decides whether to greet."""
        return self.greets or self.adapter in VOICE_ADAPTERS

    @model_validator(mode="after")
    def _name_one_agent(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _KINDS) != 1:
            raise ValueError(f"give one of {', '.join(_KINDS[:-1])} and {_KINDS[-1]}")
        if strays := self.model_fields_set - _KEYS_OF[self.adapter] - {"greets"}:
            key = min(strays)
            raise key_error(key, f'"{key}" does not apply to the {self.adapter} adapter')
        return self


class AutomaticReplays(Options):
    agent: str
    """New failing cases are replayed against the agent of this name, in sources that have one."""
    per_day: int = Field(default=50, ge=1)
    """The most that all replicas together start in 24 hours."""


class ReplaySettings(Options):
    """The limits of a replay, in the daemon's config and in a dataset."""

    repeats: int | None = Field(default=None, ge=1, le=100)
    """Runs every case exactly this often. By default, it is run as often as a proof takes."""
    rule_out: float = Field(default=0.2, ge=0.01, lt=1)
    """`fixed` means that the fault remains in less than this share of runs."""
    rule_out_in_guards: float = Field(default=0.5, ge=3 * CHANCE, lt=1)
    """A guard that holds misses less than this share of its runs."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999)
    """How sure both are."""
    share_runs: bool = True
    """Cases of one kind of failure share their runs. If false, each is proved by itself."""
    baseline: str | None = None
    """The agent that has the faults. How often it shows them sets how many runs a proof takes."""
    baseline_runs: int = Field(default=300, ge=1, le=900)
    """After this many runs on one kind of failure, the baseline's fault is too rare to measure."""
    max_turns: int = Field(default=60, ge=1)
    """The most turns of the caller."""
    turn_timeout: Duration = timedelta(minutes=2)
    """The longest that the agent may take to start, or to answer once."""
    timeout: Duration = timedelta(minutes=15)
    """The longest that a conversation may take."""
    parallel: int | None = Field(default=None, ge=1, le=1000)
    """Conversations at a time: by default 128 in `gate`, and 4 on each replica of the daemon."""
    model_plays: list[Literal["caller", "twin"]] = Field(default=["caller", "twin"])
    """What a configured model does: play the caller, and answer calls that the twin can't."""
    twin_host: str = "127.0.0.1"
    """The address of this machine at which an agent with `own_tools` reaches the twin."""
    automatic: AutomaticReplays | None = None
    """Lets the daemon replay new cases by itself."""
