"""A real LiveKit AgentSession, with scripted services and no room."""

import asyncio
import time
from uuid import uuid4

import stage
from langsmith.integrations.livekit import LiveKitLangSmithSpanProcessor, set_thread_id
from livekit import rtc
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    Agent,
    AgentSession,
    CloseReason,
    function_tool,
    llm,
    metrics,
    stt,
    tts,
    vad,
)
from livekit.agents.telemetry import set_tracer_provider
from livekit.agents.voice import io
from stage import RATE, caller


def frame(data):
    return rtc.AudioFrame(data, RATE, 1, len(data) // 2)


class Microphone(io.AudioInput):
    async def __anext__(self):
        await asyncio.sleep(0.02)
        return frame(bytes(RATE // 25))


class Speaker(io.AudioOutput):
    def __init__(self):
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self._playing, self._seconds, self._is_flushed, self._is_cut = None, 0, False, False

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if not self._playing:
            self._seconds, self._is_flushed, self._is_cut = 0, False, False
            self._playing = asyncio.create_task(self._play())
        self._seconds += frame.duration

    async def _play(self):
        start = time.time()
        self.on_playback_started(created_at=start)
        while not (self._is_cut or (self._is_flushed and time.time() - start >= self._seconds)):
            caller.hear()
            await asyncio.sleep(0.01)
        self._playing = None
        self.on_playback_finished(playback_position=time.time() - start, interrupted=self._is_cut)

    def flush(self):
        super().flush()
        self._is_flushed = True

    def clear_buffer(self):
        self._is_cut = True


class Detector(vad.VAD):
    def stream(self):
        return Detection(self)


class Detection(vad.VADStream):
    async def _main_task(self):
        began = last = None
        async for sound in self._input_ch:
            now, kind = time.time(), vad.VADEventType.INFERENCE_DONE
            if caller.is_speaking:
                kind = kind if began else vad.VADEventType.START_OF_SPEECH
                began, last = began or now, now
            spoke, quiet = (last - began, now - last) if began else (0, 0)
            if quiet > 0.25:
                kind, began = vad.VADEventType.END_OF_SPEECH, None
            event = vad.VADEvent(kind, 0, now, spoke, quiet, [sound], speaking=bool(began))
            event.raw_accumulated_speech = spoke * caller.is_speaking
            self._event_ch.send_nowait(event)


class Ears(stt.STT):
    model = "nova-3"

    async def _recognize_impl(self, buffer, **options):
        await asyncio.sleep(stage.TRANSCRIPTION_SECONDS)
        heard = stt.SpeechData(language="en", text=caller.words, confidence=0.9)
        return stt.SpeechEvent(stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[heard])


class Mouth(tts.TTS):
    model = "sonic-3"

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return Synthesis(tts=self, input_text=text, conn_options=conn_options)


class Synthesis(tts.ChunkedStream):
    async def _run(self, emitter):
        emitter.initialize(
            request_id=uuid4().hex, sample_rate=RATE, num_channels=1, mime_type="audio/pcm"
        )
        await asyncio.sleep(stage.synthesis_seconds(self.input_text))
        emitter.push(stage.audio(self.input_text))
        emitter.flush()


class Model(llm.LLM):
    model = "gpt-4o"

    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **options):
        return Completion(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


def last_text(chat):
    item = chat.items[-1]
    return getattr(item, "output", None) or getattr(item, "text_content", None) or ""


class Completion(llm.LLMStream):
    async def _run(self):
        reply = stage.reply_to(last_text(self._chat_ctx))
        await asyncio.sleep(reply.thinks)
        call = llm.FunctionToolCall(name=reply.tool, arguments=reply.args, call_id=uuid4().hex[:8])
        delta = llm.ChoiceDelta(
            role="assistant", content=reply.text or None, tool_calls=[call] * bool(reply.tool)
        )
        usage = llm.CompletionUsage(
            prompt_tokens=50, completion_tokens=reply.tokens, total_tokens=50 + reply.tokens
        )
        self._event_ch.send_nowait(llm.ChatChunk(id="chunk", delta=delta, usage=usage))


class Realtime(llm.RealtimeModel):
    model = "gpt-realtime"

    def session(self, **options):
        return RealtimeCall(self)

    async def aclose(self):
        pass


async def each(*values):
    for value in values:
        yield value


class RealtimeCall(llm.RealtimeSession):
    chat_ctx, tools, _was_speaking = llm.ChatContext(), llm.ToolContext([]), False

    def push_audio(self, frame):
        if caller.is_speaking and not self._was_speaking:
            self.emit("input_speech_started", llm.InputSpeechStartedEvent())
        elif self._was_speaking and not caller.is_speaking:
            self.emit("input_speech_stopped", llm.InputSpeechStoppedEvent(True))
            heard = llm.InputTranscriptionCompleted(uuid4().hex, caller.words, is_final=True)
            self.emit("input_audio_transcription_completed", heard)
            self._task = asyncio.create_task(self._respond(caller.words, user_initiated=False))
        self._was_speaking = caller.is_speaking

    def generate_reply(self, **options):
        return asyncio.create_task(self._respond(last_text(self.chat_ctx), user_initiated=True))

    async def _respond(self, cue, user_initiated):
        reply, name = stage.reply_to(cue), uuid4().hex[:8]
        await asyncio.sleep(reply.thinks + stage.synthesis_seconds(reply.text))
        modalities = asyncio.Future()
        modalities.set_result(["audio", "text"])
        sound = each(frame(stage.audio(reply.text)))
        message = llm.MessageGeneration(name, each(reply.text), sound, modalities)
        call = llm.FunctionCall(call_id=name, name=reply.tool, arguments=reply.args)
        event = llm.GenerationCreatedEvent(
            each(*[message] * bool(reply.text)),
            each(*[call] * bool(reply.tool)),
            user_initiated,
            name,
        )
        self.emit("generation_created", event)
        usage = metrics.RealtimeModelMetrics(
            request_id=name,
            timestamp=time.time(),
            input_tokens=50,
            output_tokens=5,
            total_tokens=55,
            input_token_details={},
            output_token_details={},
            metadata={"model_name": Realtime.model},
        )
        asyncio.get_running_loop().call_later(0.1, self.emit, "metrics_collected", usage)
        return event

    async def update_chat_ctx(self, chat_ctx):
        self.chat_ctx = chat_ctx

    async def _accept(self, *values):
        pass

    def _ignore(self, *values, **options):
        pass

    update_instructions = update_tools = aclose = _accept
    update_options = push_video = commit_audio = clear_audio = interrupt = truncate = _ignore


class Claims(Agent):
    @function_tool
    async def lookup_policy(self, number: str):
        """Look up a policy."""
        await asyncio.sleep(0.4)
        return '{"status": "active"}'

    @function_tool
    async def file_claim(self):
        """File the claim."""
        self.session.say("Let me file that.", add_to_chat_ctx=False)
        await asyncio.sleep(3)
        return '{"claim": "C-77"}'

    @function_tool
    async def transfer_to_human(self):
        """Put the caller through."""
        await self.session.say("I am putting you through.")


async def main():
    langsmith = LiveKitLangSmithSpanProcessor(**stage.LANGSMITH)
    provider = stage.tracer_provider(langsmith)
    set_tracer_provider(provider, allow_pii=True)
    set_thread_id(stage.CALL)
    if stage.IS_REALTIME:
        model = Realtime(capabilities=llm.RealtimeCapabilities(True, True, True, False, True, True))
        services = {"llm": model, "vad": None}
    else:
        services = {
            "vad": Detector(capabilities=vad.VADCapabilities(update_interval=0.02)),
            "stt": Ears(capabilities=stt.STTCapabilities(streaming=False, interim_results=False)),
            "llm": Model(),
            "tts": Mouth(
                capabilities=tts.TTSCapabilities(streaming=False), sample_rate=RATE, num_channels=1
            ),
        }
    # The default turn and interruption detectors are hosted models.
    turns = {
        "turn_detection": "realtime_llm" if stage.IS_REALTIME else "vad",
        "endpointing": {"min_delay": stage.END_OF_TURN_SECONDS},
        "interruption": {"mode": "vad", "resume_false_interruption": False},
    }
    session = AgentSession(**services, turn_handling=turns, aec_warmup_duration=None)
    if stage.IS_REALTIME:
        langsmith.instrument_session(session, stage.CALL)
    session.input.audio, session.output.audio = Microphone(label="microphone"), Speaker()
    uploads = dict.fromkeys(("audio", "traces", "logs", "transcript"), False)
    record = uploads | {"input_delta": stage.CALL == "deltas"}
    await session.start(Claims(instructions=stage.PROMPT), record=record)

    async def scripted(line):
        session.say(line)

    await caller.call(scripted)
    # What the room does when the caller leaves it.
    session._close_soon(reason=CloseReason.PARTICIPANT_DISCONNECTED)
    await session._closing_task
    provider.shutdown()


asyncio.run(main())
