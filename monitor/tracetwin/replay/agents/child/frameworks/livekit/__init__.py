"""LiveKit Agents: the user's entrypoint starts a real `AgentSession`, which hears and says text."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any
from uuid import uuid4

from livekit.agents import Agent, AgentSession, UserInputTranscribedEvent, llm
from livekit.agents.voice import agent_activity, io
from livekit.agents.voice.audio_recognition import _EndOfTurnInfo, _EndOfTurnMetrics
from livekit.agents.voice.tool_executor import _RunningTasks

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import voice
from tracetwin.replay.agents.child.frameworks.history import named_results
from tracetwin.replay.agents.child.frameworks.livekit import job, tools
from tracetwin.replay.agents.child.stopping import fail, refuse, refuse_history

_ENTRYPOINT_SECONDS = 2
"""How long an entrypoint may go on after it starts its session, before the caller speaks."""

_start_session, _infer = AgentSession.start, agent_activity.perform_llm_inference
_call: "_Call"


def intercept_tools() -> None:
    job.cut_off_media()
    tools.intercept(lambda: _call.before_tool())
    AgentSession._text_only = True
    AgentSession.start = lambda session, *args, **kwargs: _call.start(session, *args, **kwargs)
    agent_activity.perform_llm_inference = lambda **request: _call.infer(**request)


def responder(built: Any) -> Awaitable[Callable[[str | None], Awaitable[str | None]]]:
    global _call
    _call = _Call()
    entrypoint, prepare = job.entrypoint_of(built)
    if isinstance(built, Agent):
        entrypoint = lambda _: AgentSession().start(built)  # noqa: E731
    elif entrypoint is None:
        refuse(f"it should be an AgentServer, entrypoint or Agent, not {type(built).__name__}")
    context = job.enter_job(_call.end)
    return _call.set_up(entrypoint, prepare, context)


class _Transcript(io.TextOutput):
    def __init__(self) -> None:
        super().__init__(label="replay", next_in_chain=None)
        self._speech = voice.Speech()

    async def capture_text(self, text: str) -> None:
        self._speech.add(text)

    def flush(self) -> None:
        self._speech.finish()


class _Call:
    def __init__(self) -> None:
        self._link = hooks.connected()
        self._transcript = _Transcript()
        self._session: Any = None
        self._is_built, self._may_start = asyncio.Event(), asyncio.Event()
        self._scripted: list[dict[str, Any]] = []
        self._watched: set[object] = set()
        self._has_ended = False

    async def set_up(
        self, entrypoint: Any, prepare: Any, context: Any
    ) -> Callable[[str | None], Awaitable[str | None]]:
        """Runs the entrypoint until it would start its session, by when its tools are known."""
        if prepare and inspect.isawaitable(prepared := prepare(context.proc)):
            await prepared

        async def run() -> None:
            await entrypoint(context)
            for greet, _ in context._participant_entrypoints:
                await greet(context, await context.wait_for_participant())

        self._entrypoint = asyncio.create_task(run())
        voice.watch(self._entrypoint)
        await voice.until_idle(lambda: not (self._is_built.is_set() or self._entrypoint.done()))
        if not self._is_built.is_set():
            refuse("its entrypoint returned without starting an AgentSession")
        return self.respond

    async def start(self, session: Any, agent: Any, capture_run: bool = False, **_: Any) -> Any:
        """In place of `AgentSession.start`, with no room and no recording."""
        if self._session is not None:
            refuse("it starts a second AgentSession, and a replay has only one caller")
        self._session = session
        session._opts.user_away_timeout = None
        session.output.transcription = self._transcript
        session.on("conversation_item_added", self._note_handoff)
        session.on("error", lambda e: getattr(e.error, "recoverable", 0) or fail(e.error.error))
        for toolset in llm.ToolContext([*session.tools, *agent.tools]).toolsets:
            await toolset.setup()
        for server in [*(session.mcp_servers or ()), *(agent.mcp_servers or ())]:
            await server.initialize()
            await server.list_tools()
        self._is_built.set()
        await self._may_start.wait()
        return await _start_session(session, agent, capture_run=capture_run, record=False)

    def end(self) -> None:
        self._has_ended = True

    def infer(self, *, node: Any, **request: Any) -> Any:
        self._link.next_batch()
        tools.require_state(self._session.current_agent)
        is_rehearsal = self._link.rehearsed is not None
        task, generation = _infer(node=self._script if is_rehearsal else node, **request)
        voice.watch(task)
        return task, generation

    async def before_tool(self) -> Any:
        """What the model said before its call may still be on its way."""
        await voice.until_idle(lambda: False)
        self._transcript.flush()
        return self._session

    async def respond(self, text: str | None) -> str | None:
        if not self._may_start.is_set():
            await self._begin()
        if text is None:
            self._session.generate_reply()
        elif text and not self._is_over():
            self._hear(text)
        await voice.until_idle(self._is_busy)
        return None if self._is_over() else ""

    async def _begin(self) -> None:
        link = self._link
        link.rehearsed = None if link.opens else {}
        self._may_start.set()
        await voice.until_idle(lambda: self._session._started_at is None or self._is_busy())
        await asyncio.wait([self._entrypoint], timeout=_ENTRYPOINT_SECONDS)
        await voice.until_idle(self._is_busy)
        if link.opens:
            return
        if isinstance(self._session._activity.llm, llm.RealtimeModel):
            refuse_history("a realtime model keeps a history of its own")
        for call in link.earlier_calls:  # For the agent and the state that they left.
            link.rehearsed = call
            self._scripted.append(call)
            self._session.generate_reply()
            await voice.until_idle(self._is_busy)
        agent = self._session.current_agent
        if link.active not in (None, agent.id):
            refuse_history(f'the recorded calls lead to "{agent.id}", and not to "{link.active}"')
        prompts = [m for m in agent.chat_ctx.messages() if m.role in ("system", "developer")]
        items = [item for message in named_results(voice.history()) for item in _as_items(message)]
        chat = llm.ChatContext([*prompts, *items])
        await agent.update_chat_ctx(chat, exclude_invalid_function_calls=False)
        self._session.history.items[:] = items
        link.rehearsed = None

    async def _script(self, *_: Any) -> AsyncIterator[Any]:
        """Takes the model's place in a rehearsal: it makes the call that is due, or is silent."""
        while self._scripted:
            call = self._scripted.pop()
            arguments = json.dumps(call["args"])
            made = llm.FunctionToolCall(name=call["tool"], arguments=arguments, call_id=uuid4().hex)
            yield llm.ChatChunk(id=made.call_id, delta=llm.ChoiceDelta(tool_calls=[made]))

    def _hear(self, text: str) -> None:
        """As speech, since typed input would pass over `on_user_turn_completed`."""
        session = self._session
        if session._activity.llm is None:
            refuse(f'agent "{session.current_agent.id}" has no model; name its entrypoint instead')
        session._user_input_transcribed(UserInputTranscribedEvent(transcript=text, is_final=True))
        if isinstance(session._activity.llm, llm.RealtimeModel):
            session.generate_reply(user_input=text)
        else:
            unmeasured = _EndOfTurnMetrics(None, None, None, None)
            session._activity.on_end_of_turn(_EndOfTurnInfo(False, text, 1.0, unmeasured))

    def _note_handoff(self, event: Any) -> None:
        if event.item.type != "agent_handoff":
            return
        tools.require_state(self._session.current_agent)
        if event.item.old_agent_id and self._link.rehearsed is None:
            self._link.send("handoff", to=event.item.new_agent_id)
        else:
            self._link.send("active", name=event.item.new_agent_id)

    def _is_busy(self) -> bool:
        """An agent that waits for an `AgentTask` is paused, so only the current one counts."""
        session, activity = self._session, self._session._activity
        pending = [session._update_activity_atask, session._closing_task]
        if activity:
            if (entering := activity._on_enter_task) and entering not in self._watched:
                self._watched.add(entering)
                voice.watch(entering)
            running = _RunningTasks.get(session, {}).values()
            pending += [*activity._speech_tasks, activity._tool_executor._reply_task]
            pending += [each.exe_task for each in running if each.ctx._activity is activity]
        is_changing = session._lock.locked() or session._activity_lock.locked()
        return is_changing or any(task and not task.done() for task in pending)

    def _is_over(self) -> bool:
        return self._has_ended or not self._session._started


def _as_items(message: dict[str, Any]) -> Iterator[Any]:
    if message["role"] == "tool":
        outcome = {"call_id": message["tool_call_id"], "output": message["content"]}
        yield llm.FunctionCallOutput(name=message["name"], is_error=False, **outcome)
        return
    if message["content"]:
        yield llm.ChatMessage(role=message["role"], content=[message["content"]])
    for call in message.get("tool_calls", ()):
        yield llm.FunctionCall(call_id=call["id"], **call["function"])
