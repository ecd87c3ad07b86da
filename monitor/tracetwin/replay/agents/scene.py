"""One conversation under way: the twin that the agent acts on, and the transcript so far."""

import asyncio
import secrets
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.twin import Twin
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, Step, ToolCall
from tracetwin_evaluators.errors import InputError

if TYPE_CHECKING:
    from tracetwin.models.model import Model

MAX_STEPS_A_TURN = 200
HANDOFF_PREFIX = "transfer_to_"


class RunawayError(Exception):
    """The agent is going round in a loop."""


@dataclass
class Scene:
    twin: Twin
    recording: Conversation
    """Empty for a case that has none."""
    now: datetime
    zone: str
    seed: int
    model: "Model | None" = None
    session: str = field(default_factory=lambda: secrets.token_hex(16))
    """Never the recording's id, or an agent with a memory would resume the real conversation."""
    steps: list[Step] = field(default_factory=list)
    answers: dict[int, Answer] = field(default_factory=dict)
    """The twin's answer at each step that is a tool call."""
    active: str | None = None
    greeting: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] | None = None
    """The chat messages that the agent is handed, if it doesn't start at the beginning."""
    _recorded_steps: int = 0
    _turn_began: int = 0
    _heard_at: float = field(default_factory=time.perf_counter)

    def greet_as_recorded(self) -> None:
        """What precedes the caller's first word is mostly the phone system's or the widget's."""
        said = (message for _, message in self.recording.messages())
        self.greeting = [m.content for m in takewhile(lambda m: m.role == "assistant", said)]
        self.steps += [Message(role="assistant", content=text) for text in self.greeting]

    def begin_with(self, steps: Sequence[Step]) -> None:
        """Takes these as having happened, in the twin too."""
        for step in steps:
            if isinstance(step, ToolCall):
                self.twin.resolve(step.tool, step.args, step.agent)
            elif isinstance(step, Message):
                self.twin.hear(step.role, step.content)
            else:
                self.active = step.to_agent
        self.twin.trace.clear()
        self.steps = list(steps)
        self._recorded_steps = self._turn_began = len(steps)

    def hear(self, text: str) -> None:
        self._turn_began, self._heard_at = len(self.steps), time.perf_counter()
        self.twin.hear("user", text)
        self.steps.append(Message(role="user", content=text))

    def say(self, text: str) -> None:
        if text.strip():
            seconds = round(time.perf_counter() - self._heard_at, 3)
            self.twin.hear("assistant", text)
            self._add(Message(role="assistant", content=text, agent=self.active, seconds=seconds))

    def hand_off(self, to: str) -> None:
        self._add(Handoff(from_agent=self.active, to_agent=to))
        self.active = to

    async def call(self, tool: str, args: Any, batch: int | None = None) -> Answer:
        step = ToolCall(tool=tool, args=args, agent=self.active, batch=batch, answered=False)
        index = self._add(step)
        # A model or a mock function may take its time, which must hold up no other conversation.
        answer = await asyncio.to_thread(self.twin.resolve, tool, args, self.active)
        self.answers[index] = answer
        if answer.source != "unresolved":
            step.result, step.error, step.answered = answer.result, self.twin.error_of(answer), True
        return answer

    def awaited_tool(self) -> str | None:
        """The tool whose answer the twin still owes."""
        calls = ((n, step) for n, step in enumerate(self.steps) if isinstance(step, ToolCall))
        owed = (call for n, call in calls if n >= self._recorded_steps and n not in self.answers)
        return next((call.tool for call in owed), None)

    def sub_agent_behind(self, tool: str) -> str | None:
        """The recording's sub-agent that a tool hands over to, if it is a handoff."""
        return next((name for name in self.sub_agents() if handoff_tool(name) == tool), None)

    def sub_agents(self) -> list[str]:
        names = [prompt.agent for prompt in self.recording.setup.prompts]
        names += [step.to_agent for step in self.recording.steps if isinstance(step, Handoff)]
        return [name for name in dict.fromkeys(names) if name]

    def require_routed(self, accounted_for: Collection[str], remedy: str) -> None:
        """Refuses an agent that says nothing of a tool which production shows it to have."""
        tools = {schema.name for schema in self.recording.setup.tools}
        tools |= {call.tool for _, call in self.recording.calls()}
        loose = [tool for tool in tools - set(accounted_for) if not self.sub_agent_behind(tool)]
        if loose:
            raise InputError(
                f"refusing to replay, as these tools could run for real: {', '.join(sorted(loose))}"
                f". {remedy}, or list them under the agent's local_tools or dropped_tools"
            )

    def _add(self, step: Step) -> int:
        if len(self.steps) - self._turn_began > MAX_STEPS_A_TURN:
            raise RunawayError(f"the agent took more than {MAX_STEPS_A_TURN} steps in one turn")
        self.steps.append(step)
        return len(self.steps) - 1


def handoff_tool(agent: str) -> str:
    """The name that frameworks give the tool which hands over to an agent."""
    return HANDOFF_PREFIX + "".join(c if c.isalnum() else "_" for c in agent.lower())
