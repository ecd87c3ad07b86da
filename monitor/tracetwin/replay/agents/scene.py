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
from tracetwin_connectors.assembly.steps import handoff_steps, transfer_target
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, Step, ToolCall
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.failures import error_in
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects
from tracetwin_evaluators.values import decoded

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
    declared: Declarations = field(default_factory=dict)
    """What the suite and the case say that each tool does."""
    session: str = field(default_factory=lambda: secrets.token_hex(16))
    """Never the recording's id, or an agent with a memory would resume the real conversation."""
    steps: list[Step] = field(default_factory=list)
    answers: dict[int, Answer] = field(default_factory=dict)
    """The twin's answer at each step that is a tool call."""
    active: str | None = None
    greeting: list[str] = field(default_factory=list)
    prompts: dict[str, None] = field(default_factory=dict)
    """What the agent's model is told today, where its adapter can see that."""
    history: list[dict[str, Any]] | None = None
    """The chat messages that the agent is handed, if it doesn't start at the beginning."""
    _own_calls: set[int] = field(default_factory=set)
    """The steps at which a tool of the agent's ran as it is."""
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
        """Where a transfer tool did it, the steps are those that a trace of it would give."""
        handoff: Step = Handoff(from_agent=self.active, to_agent=to)
        self.active, source = to, self.active
        last = max(self._own_calls, default=-1)
        call = self.steps[last] if last >= self._turn_began else None
        if isinstance(call, ToolCall) and call.agent == source and transfer_target(call):
            *kept, handoff = handoff_steps(call, source, to)
            if not kept:
                self.steps[last] = handoff
                return
        self._add(handoff)

    def begin_own_call(self, tool: str, args: Any, batch: int | None) -> int:
        step = ToolCall(tool=tool, args=args, agent=self.active, batch=batch, answered=False)
        self._own_calls.add(index := self._add(step))
        return index

    def finish_own_call(self, index: int, result: Any, error: str | None) -> None:
        answer = self.answers.get(index)
        is_void = answer and answer.source == "unresolved"
        if isinstance(step := self.steps[index], ToolCall) and not is_void:
            step.result, step.answered = decoded(result), True
            step.error = error or error_in(step.result, self.recording.error_pattern, step)

    async def call(
        self, tool: str, args: Any, batch: int | None = None, within: int | None = None
    ) -> Answer:
        """`within` is the step of an own call, which the twin then answers as the model made it."""
        if within is not None and isinstance(step := self.steps[within], ToolCall):
            index, args = within, step.args
        else:
            step = ToolCall(tool=tool, args=args, agent=self.active, batch=batch, answered=False)
            index = self._add(step)
        # A model or a mock function may take its time, which must hold up no other conversation.
        answer = await asyncio.to_thread(self.twin.resolve, tool, args, self.active)
        self.answers[index] = answer
        if answer.source != "unresolved":
            step.result, step.answered = answer.result, True
            step.error = self.twin.error_of(answer, step)
        return answer

    def returns_its_error(self, answer: Answer, tool: str, args: Any) -> bool:
        """Whether the tool reports this failure as its result, as traffic shows that it does.

        A message that reads as no failure was known for one only because it was raised.
        """
        if answer.result is None or answer.source in ("fault", "mock"):
            return False
        call = ToolCall(tool=tool, args=args)
        is_message = isinstance(answer.result, str) and answer.result == answer.error
        return not is_message or bool(error_in(answer.result, self.recording.error_pattern, call))

    def awaited_tool(self) -> str | None:
        """The tool whose answer the twin still owes."""
        calls = ((n, step) for n, step in enumerate(self.steps) if isinstance(step, ToolCall))
        settled = {*range(self._recorded_steps), *self.answers, *self._own_calls}
        return next((call.tool for n, call in calls if n not in settled), None)

    def tools_without_effect(self) -> tuple[set[str], set[str]]:
        """Those for which that is the user's word, and those for which it may be a guess.

        `init` writes its guesses into the suite, and one of them is that `send_otp` has no effect.
        So a declaration counts only if it gives the tool's name, and says more than that name does.
        """
        schemas = self.recording.setup.tools
        effects, guesses = ToolEffects(self.declared, schemas), ToolEffects()
        idle = {n for n in {*self.declared, *self._recorded_tools()} if effects.effect(n) == "none"}
        vouched = {n for n in idle if n in self.declared and guesses.effect(n) != "none"}
        return vouched, idle - vouched

    def has_hung_up(self) -> bool:
        """Whether the twin, in this turn, has answered for a tool that ends the call."""
        effects = ToolEffects(self.declared, self.recording.setup.tools)
        return any(
            isinstance(step := self.steps[n], ToolCall)
            and not (step.answered and step.error)
            and effects.effect(step.tool) == "hang_up"
            for n in self.answers
            if n >= self._turn_began
        )

    def sub_agent_behind(self, tool: str) -> str | None:
        """The recording's sub-agent that a tool hands over to, if it is a handoff."""
        return next((name for name in self.sub_agents() if handoff_tool(name) == tool), None)

    def sub_agents(self) -> list[str]:
        names = [prompt.agent for prompt in self.recording.setup.prompts]
        names += [step.to_agent for step in self.recording.steps if isinstance(step, Handoff)]
        return [name for name in dict.fromkeys(names) if name]

    def require_routed(self, accounted_for: Collection[str], remedy: str) -> None:
        """Refuses an agent that says nothing of a tool which production shows it to have."""
        unknown = self._recorded_tools().difference(accounted_for)
        loose = [tool for tool in unknown if not self.sub_agent_behind(tool)]
        if loose:
            raise InputError(
                f"refusing to replay, as these tools could run for real: {', '.join(sorted(loose))}"
                f". {remedy}, or list them under the agent's local_tools or dropped_tools"
            )

    def _recorded_tools(self) -> set[str]:
        offered = {schema.name for schema in self.recording.setup.tools}
        return offered | {call.tool for _, call in self.recording.calls()}

    def _add(self, step: Step) -> int:
        if len(self.steps) - self._turn_began > MAX_STEPS_A_TURN:
            raise RunawayError(f"the agent took more than {MAX_STEPS_A_TURN} steps in one turn")
        self.steps.append(step)
        return len(self.steps) - 1


def handoff_tool(agent: str) -> str:
    """The name that frameworks give the tool which hands over to an agent."""
    return HANDOFF_PREFIX + "".join(c if c.isalnum() else "_" for c in agent.lower())
