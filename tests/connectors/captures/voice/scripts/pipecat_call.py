"""A real Pipecat pipeline. Its OpenAI services, chat and realtime, talk to a loopback server."""

import asyncio
import json
import sys
from base64 import b64encode
from uuid import uuid4

import stage
from aiohttp import web
from langsmith.integrations.pipecat import PipecatLangSmithSpanProcessor, set_thread_id
from loguru import logger
from opentelemetry import trace
from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema
from pipecat.audio.vad.vad_analyzer import VADAnalyzer, VADParams
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.services.settings import STTSettings, TTSSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import ExternalUserTurnStrategies, UserTurnStrategies
from pipecat.utils.time import time_now_iso8601
from pipecat.utils.tracing.service_decorators import traced_stt, traced_tts
from pipecat.workers.runner import WorkerRunner
from stage import RATE, caller

NUMBER = {"number": {"type": "string"}}
TOOLS = [
    FunctionSchema("lookup_policy", "Look up a policy.", NUMBER, ["number"]),
    FunctionSchema("file_claim", "File the claim.", {}, []),
    FunctionSchema("transfer_to_human", "Put the caller through.", {}, []),
]


class Microphone(BaseInputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)
        self._sending = asyncio.create_task(self._send())

    async def _send(self):
        clock = asyncio.get_running_loop().time
        due = clock()
        while True:
            sample = b"\x00\x10" if caller.is_speaking else b"\x00\x00"
            await self.push_audio_frame(frames.InputAudioRawFrame(sample * 320, 16_000, 1))
            due += 0.02
            await asyncio.sleep(due - clock())


class Speaker(BaseOutputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        if any(frame.audio):
            caller.hear()
        await asyncio.sleep(len(frame.audio) / 2 / RATE)
        return True


class Detector(VADAnalyzer):
    def num_frames_required(self):
        return 320

    def voice_confidence(self, buffer):
        return float(any(buffer))


class Ears(SegmentedSTTService):
    def can_generate_metrics(self):
        return True

    @traced_stt
    async def _handle_transcription(self, transcript, is_final, language=None):
        pass

    async def run_stt(self, audio):
        await asyncio.sleep(stage.TRANSCRIPTION_SECONDS)
        yield frames.TranscriptionFrame(caller.words, "", time_now_iso8601())


class Mouth(TTSService):
    def can_generate_metrics(self):
        return True

    @traced_tts
    async def run_tts(self, text, context_id):
        await asyncio.sleep(stage.synthesis_seconds(text))
        yield frames.TTSAudioRawFrame(stage.audio(text), RATE, 1, context_id=context_id)
        await asyncio.sleep(0.3)  # A stream closes some time after its first audio.


async def chat(request):
    reply = stage.reply_to(str((await request.json())["messages"][-1].get("content")))
    await asyncio.sleep(reply.thinks)
    function = {"name": reply.tool, "arguments": reply.args}
    call = {"index": 0, "id": uuid4().hex[:8], "type": "function", "function": function}
    deltas = [{"content": reply.text}] * bool(reply.text)
    deltas += [{"tool_calls": [call]}] * bool(reply.tool)
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    usage = {
        "prompt_tokens": 50,
        "completion_tokens": reply.tokens,
        "total_tokens": 50 + reply.tokens,
    }
    chunks.append({"choices": [], "usage": usage})
    body = "".join(f"data: {json.dumps(chunk | {'model': 'gpt-4o'})}\n\n" for chunk in chunks)
    return web.Response(text=body + "data: [DONE]\n\n", content_type="text/event-stream")


async def realtime(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)

    async def send(kind, **fields):
        place = {"response_id": "r", "item_id": "i", "output_index": 0, "content_index": 0}
        await socket.send_json({"type": kind, "event_id": uuid4().hex, **place, **fields})

    async def respond(cue):
        reply, name = stage.reply_to(cue), uuid4().hex[:8]
        await send("response.created", response={"id": name})
        await asyncio.sleep(reply.thinks + stage.synthesis_seconds(reply.text))
        if reply.tool:
            call = {"call_id": name, "arguments": reply.args}
            item = {"type": "function_call", "name": reply.tool, **call}
            await send("conversation.item.added", item=item)
            await send("response.function_call_arguments.done", **call)
        else:
            content = [{"type": "output_audio", "transcript": reply.text}]
            item = {"type": "message", "role": "assistant", "content": content}
            await send("conversation.item.added", item=item)
            await send("response.output_audio_transcript.delta", delta=reply.text)
            sound = b64encode(stage.audio(reply.text)).decode()
            await send("response.output_audio.delta", delta=sound)
        usage = {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55}
        await send(
            "response.done", response={"status": "completed", "output": [item], "usage": usage}
        )

    await send("session.created", session={})
    was_speaking, result = False, None
    async for message in socket:
        event = message.json()
        if event["type"] == "session.update":
            await send("session.updated", session={})
        elif event["type"] == "conversation.item.create":
            result = event["item"].get("output")
        elif event["type"] == "response.create" and result:
            await respond(result)
        elif event["type"] == "response.create":
            await send("response.done", response={"status": "completed", "output": []})
        elif caller.is_speaking != was_speaking:
            was_speaking = caller.is_speaking
            if was_speaking:
                await send("input_audio_buffer.speech_started", audio_start_ms=0)
            else:
                await send("input_audio_buffer.speech_stopped", audio_end_ms=0)
                await asyncio.sleep(stage.TRANSCRIPTION_SECONDS)
                heard = "conversation.item.input_audio_transcription.completed"
                await send(heard, transcript=caller.words)
                await respond(caller.words)
    return socket


async def run_tool(call):
    if call.function_name == "lookup_policy":
        await asyncio.sleep(0.4)
        await call.result_callback({"status": "active"})
    elif call.function_name == "file_claim":
        await call.llm.push_frame(frames.TTSSpeakFrame("Let me file that.", False))
        await asyncio.sleep(3)
        await call.result_callback({"claim": "C-77"})
    else:
        await call.llm.push_frame(frames.TTSSpeakFrame("I am putting you through."))
        await call.result_callback(None)


async def main():
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    provider = stage.tracer_provider(PipecatLangSmithSpanProcessor(**stage.LANGSMITH))
    trace.set_tracer_provider(provider)
    set_thread_id(stage.CALL)
    app = web.Application()
    app.add_routes([web.post("/chat/completions", chat), web.get("/realtime", realtime)])
    server = web.AppRunner(app)
    await server.setup()
    await web.TCPSite(server, "127.0.0.1", 0).start()
    address = "{}:{}".format(*server.addresses[0])

    context = LLMContext(tools=ToolsSchema(TOOLS))
    if stage.IS_REALTIME:
        settings = OpenAIRealtimeLLMService.Settings(system_instruction=stage.PROMPT)
        url = f"ws://{address}/realtime"
        model = OpenAIRealtimeLLMService(api_key="key", base_url=url, settings=settings)
    else:
        settings = OpenAILLMService.Settings(model="gpt-4o", system_instruction=stage.PROMPT)
        model = OpenAILLMService(api_key="key", base_url=f"http://{address}", settings=settings)
    model.register_function(None, run_tool)
    # The default strategy runs a model of its own.
    stop = SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=stage.END_OF_TURN_SECONDS - 0.2)
    turns = UserTurnStrategies(stop=[stop])
    detector = Detector(params=VADParams(min_volume=0))
    if stage.IS_REALTIME:
        turns, detector = ExternalUserTurnStrategies(), None
    listening = LLMUserAggregatorParams(user_turn_strategies=turns, vad_analyzer=detector)
    user, assistant = LLMContextAggregatorPair(context, user_params=listening)
    services = [user, model]
    if not stage.IS_REALTIME:
        ears = Ears(settings=STTSettings(model="nova-3", language=None), ttfs_p99_latency=0.5)
        voice = TTSSettings(model="sonic-3", voice="amy", language=None)
        services = [
            ears,
            *services,
            Mouth(settings=voice, push_start_frame=True, push_stop_frames=True),
        ]
    line = TransportParams(audio_in_enabled=True, audio_out_enabled=True)
    worker = PipelineWorker(
        Pipeline([Microphone(line), *services, Speaker(line), assistant]),
        params=PipelineParams(enable_metrics=True, enable_usage_metrics=True),
        enable_tracing=True,
        enable_rtvi=False,
        conversation_id=stage.CALL,
    )
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await asyncio.sleep(2)
    if stage.IS_REALTIME:
        await worker.queue_frame(frames.LLMRunFrame())
        await asyncio.sleep(1)
    await caller.call(lambda line: worker.queue_frame(frames.TTSSpeakFrame(line)))
    await worker.cancel()
    await running
    provider.shutdown()


asyncio.run(main())
