"""The loop of a chat model with tools, which the recorded and endpoint adapters share."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from tracetwin.replay.agents.contract import OPENING_CUE
from tracetwin.replay.agents.scene import Scene
from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.errors import InputError

ChatMessages = list[dict[str, Any]]


class _Function(msgspec.Struct):
    name: str
    arguments: Any = ""


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class ChatReply(msgspec.Struct):
    """An assistant's message in OpenAI's chat format."""

    content: str | None = None
    tool_calls: list[_Call] | None = None


class Chat:
    def __init__(
        self,
        scene: Scene,
        complete: Callable[[ChatMessages], Awaitable[ChatReply]],
        follows_handoffs: bool,
    ) -> None:
        self._scene, self._complete, self._follows_handoffs = scene, complete, follows_handoffs
        greeting = [{"role": "assistant", "content": text} for text in scene.greeting]
        self._messages: ChatMessages = [*(scene.history or greeting)]

    async def take_turn(self, text: str | None) -> bool:
        if text is not None:
            self._messages.append({"role": "user", "content": text or OPENING_CUE})
        while True:
            reply = await self._complete(self._messages)
            self._scene.say(reply.content or "")
            if not reply.tool_calls:
                self._messages.append({"role": "assistant", "content": reply.content or ""})
                return True
            batch = len(self._messages)
            calls = [
                _openai_call(call, f"call_{batch}_{n}") for n, call in enumerate(reply.tool_calls)
            ]
            self._messages.append(
                {"role": "assistant", "content": reply.content, "tool_calls": calls}
            )
            for call in calls:
                content = await self._run(**call["function"], batch=batch)
                self._messages.append(
                    {"role": "tool", "tool_call_id": call["id"], "content": content}
                )

    async def _run(self, name: str, arguments: str, batch: int) -> str:
        if self._follows_handoffs and (agent := self._scene.sub_agent_behind(name)):
            self._scene.hand_off(agent)
            return f"Transferred to {agent}."
        try:
            args = msgspec.json.decode(arguments.strip() or "{}")
        except (msgspec.DecodeError, RecursionError):
            args = arguments  # Kept as written, for the checks to see.
        return (await self._scene.call(name, args, batch)).text


def _openai_call(call: _Call, spare_id: str) -> dict[str, Any]:
    arguments = call.function.arguments
    if not isinstance(arguments, str):
        arguments = msgspec.json.encode(arguments).decode()
    function = {"name": call.function.name, "arguments": arguments}
    return {"id": call.id or spare_id, "type": "function", "function": function}


def openai_tools(tools: list[ToolSchema]) -> list[dict[str, Any]]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters or {"type": "object", "properties": {}},
            },
        }
        for tool in tools
    ]


def system_message(prompt: str | None) -> ChatMessages:
    return [{"role": "system", "content": prompt}] if prompt else []


def read_prompt(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"can't read the prompt: {error}", path) from None
