"""Takes the place of a bot's transport and speech services, so that its pipeline runs on text."""

from dataclasses import replace
from typing import Any

from pipecat.audio.turn.base_turn_analyzer import BaseTurnAnalyzer
from pipecat.audio.vad.vad_analyzer import VADAnalyzer
from pipecat.frames import frames
from pipecat.processors.aggregators.llm_response_universal import (
    LLMUserAggregator,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.runner import utils
from pipecat.services.ai_service import AIService
from pipecat.services.llm_service import LLMService
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_transport import BaseTransport
from pipecat.turns import user_turn_strategies
from pipecat.turns.user_start import TranscriptionUserTurnStartStrategy
from pipecat.turns.user_stop import BaseUserTurnStopStrategy
from pipecat.turns.user_turn_controller import UserTurnController
from pipecat.utils.base_object import BaseObject
from pipecat.utils.time import time_now_iso8601

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.frameworks import voice
from tracetwin.replay.agents.child.frameworks.inert import Inert, make_inert

# Transports name the caller's arrival differently, and a bot for several may handle each name.
_ARRIVALS = ("on_client_connected", "on_first_participant_joined", "on_participant_joined")
_NOT_SPOKEN = (frames.TranscriptionFrame, frames.InterimTranscriptionFrame)


def cut_off_media() -> None:
    async def create_transport(*_: Any, **__: Any) -> Transport:
        return transport

    def create_service(kind: Any, *_: Any, **__: Any) -> Any:
        if issubclass(kind, LLMService):
            return object.__new__(kind)
        return _Speaker() if issubclass(kind, TTSService) else _Service()

    create_aggregator, create_controller = LLMUserAggregator.__init__, UserTurnController.__init__

    def aggregator(self: Any, *args: Any, params: Any = None, **kwargs: Any) -> None:
        params = replace(
            params or LLMUserAggregatorParams(), vad_analyzer=None, user_idle_timeout=0
        )
        create_aggregator(self, *args, params=params, **kwargs)

    def controller(self: Any, *, user_turn_strategies: Any, **kwargs: Any) -> None:
        # Nothing is being said when the caller speaks, so there is nothing to interrupt.
        user_turn_strategies.start = [
            TranscriptionUserTurnStartStrategy(enable_interruptions=False)
        ]
        user_turn_strategies.stop = [_WholeTurns()]
        create_controller(self, user_turn_strategies=user_turn_strategies, **kwargs)

    make_inert(VADAnalyzer, BaseTurnAnalyzer)
    BaseTransport.__new__, AIService.__new__ = lambda *_, **__: transport, create_service
    LLMUserAggregator.__init__, UserTurnController.__init__ = aggregator, controller
    user_turn_strategies.default_user_turn_stop_strategies = lambda: [_WholeTurns()]
    utils.create_transport = create_transport


class _WholeTurns(BaseUserTurnStopStrategy):
    async def process_frame(self, frame: Any) -> None:
        if isinstance(frame, frames.TranscriptionFrame):
            await self.trigger_user_turn_stopped()


class _Obliging(BaseObject):
    """Takes the methods and events of whichever class it stands in for."""

    def __getattr__(self, name: str) -> Inert:
        if name.startswith("_"):
            raise AttributeError(name)
        return Inert()

    def add_event_handler(self, event_name: str, handler: Any) -> None:
        if event_name not in self._event_handlers:
            self._register_event_handler(event_name)
        super().add_event_handler(event_name, handler)


class _Service(_Obliging, FrameProcessor):
    async def process_frame(self, frame: Any, direction: Any) -> None:
        await super().process_frame(frame, direction)
        await self.pass_on(frame, direction)

    async def pass_on(self, frame: Any, direction: Any) -> None:
        await self.push_frame(frame, direction)


class _Speaker(_Service):
    async def pass_on(self, frame: Any, direction: Any) -> None:
        if not isinstance(frame, frames.TTSSpeakFrame):
            await self.push_frame(frame, direction)
            return
        spoken = frames.TTSTextFrame(frame.text, frame.text_type)
        spoken.append_to_context = frame.append_to_context
        await self.push_frame(spoken)
        if frame.append_to_context:
            await self.push_frame(frames.LLMAssistantPushAggregationFrame())


class _Output(_Service):
    def __init__(self) -> None:
        super().__init__()
        self.speech = voice.Speech()
        self.has_ended = False

    async def pass_on(self, frame: Any, direction: Any) -> None:
        if isinstance(frame, frames.EndFrame | frames.CancelFrame):
            # It goes no further, so that the bot never gets to file its record of the call.
            self.speech.finish()
            self.has_ended = True
            return
        is_whole = isinstance(frame, frames.TTSTextFrame | frames.TTSSpeakFrame)
        is_text = isinstance(frame, frames.TextFrame) and not isinstance(frame, _NOT_SPOKEN)
        if is_whole:
            self.speech.finish()
        if (is_whole or is_text) and direction == FrameDirection.DOWNSTREAM:
            self.speech.add(frame.text)
        await self.push_frame(frame, direction)
        if is_whole or isinstance(frame, frames.LLMFullResponseEndFrame):
            self.speech.finish()
            await self.broadcast_frame(frames.BotStartedSpeakingFrame)
            await self.broadcast_frame(frames.BotStoppedSpeakingFrame)


class Transport(_Obliging):
    def __init__(self) -> None:
        super().__init__()
        self._input, self._output = _Service(), _Output()

    def input(self) -> _Service:
        return self._input

    def output(self) -> _Output:
        return self._output

    async def connect_caller(self) -> None:
        user = hooks.connected().user
        caller = {"id": user, "info": {"userName": user}}
        arrival = next((event for event in _ARRIVALS if event in self._event_handlers), "")
        await self._call_event_handler(arrival, caller)
        await self._call_event_handler("on_dialout_answered", caller)

    async def hear(self, text: str) -> None:
        heard = frames.TranscriptionFrame(text, hooks.connected().user, time_now_iso8601())
        await self._input.push_frame(heard)


transport = Transport()
"""The one that a bot gets, however it asks for one."""
