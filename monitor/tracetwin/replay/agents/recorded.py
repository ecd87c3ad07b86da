"""The agent that the trace describes: its prompt, tools and model, with no integration."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from tracetwin.replay.agents.chat import (
    Chat,
    ChatMessages,
    ChatReply,
    openai_tools,
    read_prompt,
    system_message,
)
from tracetwin.replay.agents.contract import AgentUnreachableError, TakeTurn
from tracetwin.replay.agents.scene import Scene, handoff_tool
from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.conversation import ToolSchema


class RecordedAgent:
    capacity: int | None = None

    def __init__(self, spec: AgentSpec) -> None:
        self._spec = spec
        self._prompt = read_prompt(spec.prompt) if spec.prompt else None
        self._prompts = {name: read_prompt(path) for name, path in spec.prompts.items()}

    @asynccontextmanager
    async def converse(self, scene: Scene) -> AsyncIterator[TakeTurn]:
        assert scene.model is not None
        model, recording = scene.model, scene.recording
        if not (name := self._spec.model or recording.model):
            raise AgentUnreachableError("the recording names no model; give the agent a model")
        if recording.calls() and not recording.setup.tools:
            raise AgentUnreachableError("the trace holds no tool definitions to offer the model")
        first = next((prompt.agent for prompt in recording.setup.prompts), None)
        scene.active = scene.active or first
        # Of an agent's prompts, the first is the one that knows nothing of what was said later.
        prompts = {prompt.agent: prompt.text for prompt in reversed(recording.setup.prompts)}
        prompts |= {first: self._prompt} if self._prompt else {}
        prompts |= self._prompts.items()

        async def complete(messages: ChatMessages) -> ChatReply:
            reply = await asyncio.to_thread(
                model.complete,
                [*system_message(prompts.get(scene.active)), *messages],
                tools=openai_tools(_tools_of_active_agent(scene)),
                name=name,
                temperature=self._spec.temperature,
            )
            return msgspec.convert(reply, ChatReply)

        yield Chat(scene, complete, follows_handoffs=True).take_turn


def _tools_of_active_agent(scene: Scene) -> list[ToolSchema]:
    """Traces list the tools of all sub-agents together, so each gets all but the handoff to it."""
    tools = {schema.name: schema for schema in scene.recording.setup.tools}
    for agent in scene.sub_agents():
        name = handoff_tool(agent)
        tools.setdefault(name, ToolSchema(name, f"Hand the conversation over to {agent}."))
        if agent == scene.active:
            del tools[name]
    return list(tools.values())
