"""A Pipecat bot laid out as in production. The call's metadata switches its variants on."""

import json
import os
import sys
from uuid import uuid4

from loguru import logger
from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import AdapterType, ToolsSchema
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.flows import (
    TRANSITION_IN_YAML,
    Flow,
    FlowConfig,
    FlowManager,
    FlowsFunctionSchema,
    NodeConfig,
)
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.runner.types import RunnerArguments
from pipecat.runner.utils import create_transport
from pipecat.services.llm_service import FunctionCallParams, LLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.workers.runner import WorkerRunner
from script import MCP_SERVER, decide, for_real, trace_to_production

trace_to_production()
logger.remove()
logger.add(sys.stderr, level="CRITICAL")


class Model(LLMService):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            await self.push_frame(frame, direction)
            return
        messages = []
        for message in frame.context.messages:
            if message.get("content"):
                messages.append(
                    (message["role"].replace("developer", "system"), message["content"])
                )
            messages += [("call", json.dumps(call)) for call in message.get("tool_calls", ())]
        text, uses = decide(messages)
        await self.push_frame(frames.LLMFullResponseStartFrame())
        for piece in (text[:3], text[3:]):
            await self.push_frame(frames.LLMTextFrame(piece))
        calls = [
            frames.FunctionCallFromLLM(n, uuid4().hex, args, frame.context) for n, args in uses
        ]
        await self.run_function_calls(calls)
        await self.push_frame(frames.LLMFullResponseEndFrame())


async def lookup_policy(params: FunctionCallParams, policy_number: str):
    """Looks a policy up."""
    await params.result_callback(for_real("lookup_policy"))


async def backend(params):
    await params.result_callback(for_real(params.function_name))


async def say_goodbye(params: FunctionCallParams):
    """Ends the call."""
    await params.llm.push_frame(frames.TTSSpeakFrame("Goodbye."))
    await params.llm.push_frame(frames.EndWorkerFrame())


def billing():
    async def refund(args, flow_manager):
        return for_real("refund"), None

    return NodeConfig(
        name="billing",
        task_messages=[],
        pre_actions=[{"type": "tts_say", "text": "Billing here."}],
        respond_immediately=False,
        functions=[FlowsFunctionSchema("refund", "Refunds.", {}, [], refund)],
    )


async def go_to_billing(flow_manager: FlowManager):
    """Moves on."""
    return None, billing()


async def escalate(flow_manager: FlowManager):
    """Opens a ticket, and moves on."""
    return for_real("escalate"), billing()


async def verify(flow_manager: FlowManager):
    """Leaves the next node to the flow's configuration."""
    return for_real("verify"), TRANSITION_IN_YAML


def configured():
    done = {"task_messages": [], "pre_actions": [{"type": "tts_say", "text": "Verified."}]}
    first = {"task_messages": [], "functions": [{"name": "verify", "transition_to": "done"}]}
    config = FlowConfig(initial_node="first", nodes={"first": first, "done": done})
    return Flow(config, handlers={"verify": verify}).initial_node


async def run_bot(transport, runner_args: RunnerArguments):
    variant, llm = runner_args.body, Model()
    tools = [lookup_policy, say_goodbye, FunctionSchema("file_fnol_claim", "Files.", {}, [])]
    llm.register_function("file_fnol_claim", backend)
    llm.register_function(None, backend)
    if "mcp" in variant:
        from mcp import StdioServerParameters
        from pipecat.services.mcp_service import MCPClient

        server = MCPClient(StdioServerParameters(**MCP_SERVER, env=dict(os.environ)))
        tools += (await server.tools()).standard_tools
    native = {AdapterType.GEMINI: [{"google_search": {}}]} if "search" in variant else None
    context = LLMContext([{"role": "system", "content": "Help."}], ToolsSchema(tools, native))
    listening = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    pair = LLMContextAggregatorPair(context, user_params=listening)
    if "realtime" in variant:
        from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService

        llm = OpenAIRealtimeLLMService(api_key="none", base_url="ws://127.0.0.1:1")
    stt, tts = OpenAISTTService(), OpenAITTSService()
    stages = [stt, pair.user(), llm, tts, transport.output(), pair.assistant()]
    worker = PipelineWorker(Pipeline([transport.input(), *stages]), enable_tracing=True)

    @transport.event_handler("on_client_connected")
    async def greet(transport, client):
        if "flow" in variant:
            flow = FlowManager(worker=worker, llm=llm, context_aggregator=pair)
            coded = {"task_messages": [], "functions": [go_to_billing, escalate]}
            await flow.initialize(configured() if variant["flow"] == "yaml" else coded)
        else:
            await worker.queue_frames([frames.LLMRunFrame()])

    runner = WorkerRunner(handle_sigint=runner_args.handle_sigint)
    await runner.add_workers(worker)
    await runner.run()
    for_real("upload")


async def bot(runner_args: RunnerArguments):
    await run_bot(await create_transport(runner_args, {}), runner_args)
