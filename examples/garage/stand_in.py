"""Puts the rules of dialogue.py where a language model would be, so that the line runs offline."""

import json
from collections.abc import Collection

from dialogue import Dialogue, Say, Use
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, llm, utils


class StandIn(llm.LLM):
    def __init__(self, faults: Collection[str]) -> None:
        super().__init__()
        self.faults = faults
        self.last_move: Say | Use | None = None

    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        # Like a model, it goes by the chat context alone.
        script = Dialogue(self.faults).run()
        self.last_move = next(script)
        for item in chat_ctx.items:
            if item.type == "message" and item.role == "user":
                self.last_move = script.send(item.text_content)
            elif item.type == "function_call_output":
                self.last_move = script.send(None if item.is_error else json.loads(item.output))
        return Reply(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class Reply(llm.LLMStream):
    async def _run(self) -> None:
        move = self._llm.last_move
        delta = llm.ChoiceDelta(role="assistant")
        if isinstance(move, Say):
            delta.content = move.text
        else:
            arguments, call_id = json.dumps(move.arguments), utils.shortuuid("call_")
            call = llm.FunctionToolCall(name=move.tool, arguments=arguments, call_id=call_id)
            delta.tool_calls = [call]
        self._event_ch.send_nowait(llm.ChatChunk(id=utils.shortuuid(), delta=delta))
