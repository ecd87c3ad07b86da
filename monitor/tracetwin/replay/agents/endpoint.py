"""An agent behind an OpenAI-compatible chat completions endpoint."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Annotated, Any

import httpx
import msgspec

from tracetwin.replay.agents.chat import (
    Chat,
    ChatMessages,
    ChatReply,
    openai_tools,
    read_prompt,
    system_message,
)
from tracetwin.replay.agents.contract import AgentCrashedError, AgentUnreachableError, TakeTurn
from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.agents.twin_server import TWIN_HEADER, TwinServer, headers_for
from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.errors import InputError


class _Choice(msgspec.Struct):
    message: ChatReply


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class EndpointAgent:
    capacity: int | None = None

    def __init__(self, spec: AgentSpec, twins: TwinServer | None) -> None:
        self._spec, self._twins = spec, twins
        url = httpx.URL(spec.url or "")
        self._base = url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions"))
        self._prompt = read_prompt(spec.prompt) if spec.prompt else None
        self._trust = httpx.create_ssl_context()  # Slow to make, so all clients share it.

    @asynccontextmanager
    async def converse(self, scene: Scene) -> AsyncIterator[TakeTurn]:
        if self._twins and any(message["role"] == "tool" for message in scene.history or ()):
            raise InputError(
                f"{self._place} runs its own tools, so it can't be handed the recording's "
                "tool calls; start it from a step before the first"
            )
        request: dict[str, Any] = {"model": self._spec.model or scene.recording.model or "default"}
        if self._spec.temperature is not None:
            request["temperature"] = self._spec.temperature
        if scene.recording.setup.tools and not self._twins:
            request["tools"] = openai_tools(scene.recording.setup.tools)

        with self._twins.serving(scene) if self._twins else nullcontext() as twin:
            # A client each, so that cookies and connections stay within their conversation.
            async with httpx.AsyncClient(
                headers=headers_for(self._spec, scene, twin), verify=self._trust, timeout=None
            ) as client:
                if twin:
                    greeting = await self._send(client, "GET", "models")
                    if greeting.headers.get(TWIN_HEADER) != twin.url:
                        raise InputError(
                            f"refusing to replay: {self._place} did not echo the {TWIN_HEADER} "
                            f"header on GET /models (HTTP {greeting.status_code}), so its tools "
                            "could run for real"
                        )

                async def complete(messages: ChatMessages) -> ChatReply:
                    body = request | {"messages": [*system_message(self._prompt), *messages]}
                    return self._reply(await self._send(client, "POST", "chat/completions", body))

                yield Chat(scene, complete, follows_handoffs=False).take_turn

    @property
    def _place(self) -> str:
        return self._base.netloc.decode()  # The rest of a URL may hold a secret.

    async def _send(
        self, client: httpx.AsyncClient, method: str, path: str, body: Any = None
    ) -> httpx.Response:
        url = self._base.copy_with(path=f"{self._base.path.rstrip('/')}/{path}")
        try:
            return await client.request(method, url, json=body)
        except httpx.RequestError as error:
            cause = f"no answer from {self._place} ({type(error).__name__})"
            raise AgentUnreachableError(cause) from None

    def _reply(self, response: httpx.Response) -> ChatReply:
        if not response.is_success:
            # Any other status is about the address, the key, a limit or a gateway.
            blame = AgentCrashedError if response.status_code == 500 else AgentUnreachableError
            raise blame(f"{self._place} answered HTTP {response.status_code}")
        try:
            return msgspec.json.decode(response.content, type=_Completion).choices[0].message
        except (msgspec.DecodeError, RecursionError) as error:
            raise AgentCrashedError(f"{self._place} sent no chat completion: {error}") from None
