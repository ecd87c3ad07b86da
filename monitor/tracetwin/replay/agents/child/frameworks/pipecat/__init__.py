"""Pipecat: the user's bot builds and runs its own pipeline, on a transport that carries text."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from pipecat.frames import frames
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_response_universal import (
    LLMAssistantAggregator,
    LLMUserAggregator,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.runner.types import CallData, RunnerArguments
from pipecat.services.llm_service import LLMService
from pipecat.utils.base_object import BaseObject
from pipecat.utils.errors import ErrorCategory

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import voice
from tracetwin.replay.agents.child.frameworks.pipecat import media, tools
from tracetwin.replay.agents.child.frameworks.tools import require_functions
from tracetwin.replay.agents.child.stopping import fail, refuse
from tracetwin.replay.hooks.source import is_users

_run_worker, _push_error = PipelineWorker.run, FrameProcessor.push_error_frame
_process, _run_handler = FrameProcessor._FrameProcessor__process_frame, BaseObject._run_handler
_call: "_Call"

RUNS_THE_TARGET = True


def intercept_tools() -> None:
    media.cut_off_media()
    tools.intercept(lambda: _call.before_tool())
    PipelineWorker.run = lambda *args, **kwargs: _call.run_worker(*args, **kwargs)
    FrameProcessor._FrameProcessor__process_frame = lambda *args: _call.process(*args)
    FrameProcessor.push_error_frame, BaseObject._run_handler = _report_error, _run_event_handler


async def _report_error(processor: Any, error: Any, *args: Any, **kwargs: Any) -> None:
    if error.category is not ErrorCategory.APPLICATION:  # Which is a tool's, and goes to the model.
        fail(error.exception or RuntimeError(error.error))
    await _push_error(processor, error, *args, **kwargs)


async def _run_event_handler(
    owner: Any, event: str, handler: Any, *args: Any, **named: Any
) -> None:
    """The framework would only log an error in one of the user's."""
    if not (inspect.isfunction(handler) and is_users(handler.__code__.co_filename)):
        await _call.track(_run_handler(owner, event, handler, *args, **named))
        return
    try:
        if inspect.isawaitable(outcome := handler(owner, *args, **named)):
            await _call.track(outcome)
    except Exception as error:
        fail(error)


async def responder(bot: Any) -> Callable[[str | None], Awaitable[str | None]]:
    global _call
    if not inspect.iscoroutinefunction(bot):
        refuse(f"it should be the async function that runs the bot, not {type(bot).__name__}")
    _call = _Call()
    await _call.set_up(bot)
    return _call.respond


class _Call:
    def __init__(self) -> None:
        self._link = hooks.connected()
        self.transport = media.transport
        self._worker: Any = None
        self._processors: list[Any] = []
        self._may_start, self._has_started = asyncio.Event(), asyncio.Event()
        self._scripted: list[dict[str, Any]] = []
        self._begun = self._finished = self._finished_when_polled = 0
        self._tool_queue = asyncio.Lock()

    async def set_up(self, bot: Any) -> None:
        """Runs the bot until it would start its pipeline, by when its tools are known."""
        self._bot = asyncio.create_task(bot(**self._arguments(bot)))
        voice.watch(self._bot)
        await voice.until_idle(lambda: not (self._worker or self._bot.done()))
        if self.transport.output() not in self._processors:
            refuse("it ran no pipeline that has the transport's output; name the one that does")
        for service in self._all(LLMService):
            if service.service_metadata_frame().is_realtime_service:
                refuse(f"its {type(service).__name__} needs audio, and a replay has only text")
            if isinstance(own_tools := getattr(service, "_tools", None), list):
                require_functions(own_tools)
        hooks.routed.update(tools.flow_functions())

    def _arguments(self, bot: Any) -> dict[str, Any]:
        link = self._link
        arguments: dict[str, Any] = {}
        call = CallData(call_id=link.session, body=link.metadata, from_number=link.user)
        started = RunnerArguments(body=link.metadata, call_data=call, session_id=link.session)
        for name, parameter in inspect.signature(bot).parameters.items():
            kind = str(parameter.annotation)
            if name == "transport" or kind.endswith(("Transport", "Transport'>")):
                arguments[name] = self.transport
            elif name in ("runner_args", "args") or "RunnerArguments" in kind:
                arguments[name] = started
            elif name in link.metadata or hasattr(started, name):
                arguments[name] = link.metadata.get(name, getattr(started, name, None))
            elif parameter.default is parameter.empty:
                refuse(f'it has a parameter "{name}"; give its value under `metadata`')
        return arguments

    async def run_worker(self, worker: Any, *args: Any, **kwargs: Any) -> None:
        if self._worker:
            refuse("it runs several pipeline workers, and a replay can follow only one")
        self._worker, self._processors = worker, [worker._pipeline]
        for processor in self._processors:
            self._processors += processor.processors
        worker.add_event_handler("on_pipeline_started", lambda *_: self._has_started.set())
        await self._may_start.wait()
        await _run_worker(worker, *args, **kwargs)

    async def track(self, work: Awaitable[Any]) -> None:
        self._begun += 1
        try:
            await work
        finally:
            self._finished += 1

    async def process(self, processor: Any, frame: Any, direction: Any, callback: Any) -> None:
        work = _process
        if isinstance(processor, LLMService) and isinstance(frame, frames.LLMContextFrame):
            self._link.next_batch()
            work = _process if self._link.rehearsed is None else self._script
        await self.track(work(processor, frame, direction, callback))

    async def _script(self, service: Any, frame: Any, *_: Any) -> None:
        """Takes the model's place in a rehearsal: it makes the call that is due, or is silent."""
        await LLMService.process_frame(service, frame, FrameDirection.DOWNSTREAM)
        while self._scripted:
            call = self._scripted.pop()
            made = frames.FunctionCallFromLLM(
                call["tool"], uuid4().hex, call["args"], frame.context
            )
            await service.run_function_calls([made])

    async def before_tool(self) -> None:
        """What the model said before its call may still be on its way."""
        async with self._tool_queue:  # Or parallel calls would come out in any order.
            seen = None
            while seen != (seen := self._finished):
                await voice.until_idle(lambda: False)
        self.transport.output().speech.finish()

    async def respond(self, text: str | None) -> str | None:
        if not self._may_start.is_set():
            await self._begin()
        if text is None:
            await self._run_model()
        elif text and not self._is_over():
            await self.transport.hear(text)
        await voice.until_idle(self._is_busy)
        return None if self._is_over() else ""

    async def _begin(self) -> None:
        link = self._link
        link.rehearsed = None if link.opens else {}
        self._may_start.set()
        await voice.until_idle(lambda: not (self._has_started.is_set() or self._is_over()))
        await self.transport.connect_caller()
        if self._worker._rtvi:
            await self._worker._rtvi.set_client_ready()
        await voice.until_idle(self._is_busy)
        if link.opens:
            return
        for call in link.earlier_calls:  # For the node of a flow and the state that they left.
            link.rehearsed = call
            self._scripted.append(call)
            await self._run_model()
            await voice.until_idle(self._is_busy)
        for aggregator in self._all(LLMUserAggregator):
            said = (each for each in aggregator.context.messages if isinstance(each, dict))
            prompts = [each for each in said if each.get("role") in ("system", "developer")]
            aggregator.context.set_messages([*prompts, *voice.history()])
        link.rehearsed = None

    async def _run_model(self) -> None:
        await self.transport.input().push_frame(frames.LLMRunFrame())

    def _all(self, kind: type) -> list[Any]:
        return [each for each in self._processors if isinstance(each, kind)]

    def _is_busy(self) -> bool:
        waiting = [service._function_call_tasks for service in self._all(LLMService)]
        waiting += [each._context_updated_tasks for each in self._all(LLMAssistantAggregator)]
        is_busy = self._begun > self._finished_when_polled or any(waiting)
        self._finished_when_polled = self._finished
        return is_busy and not self._is_over()

    def _is_over(self) -> bool:
        return self.transport.output().has_ended or self._bot.done()
