"""A LiveKit agent laid out as in production. The call's metadata switches its variants on."""

import json
import logging
import os
from dataclasses import dataclass, field
from uuid import uuid4

from livekit import api
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    Agent,
    AgentServer,
    AgentSession,
    AgentTask,
    JobContext,
    RunContext,
    function_tool,
    get_job_context,
    llm,
    mcp,
    telemetry,
)
from livekit.agents.beta.tools import EndCallTool
from livekit.plugins import deepgram
from script import MCP_SERVER, decide, for_real, trace_to_production

telemetry.set_tracer_provider(trace_to_production())
logger = logging.getLogger("claims")


class Model(llm.LLM):
    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **options):
        return Completion(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class Completion(llm.LLMStream):
    async def _run(self):
        messages = []
        for item in self._chat_ctx.items:
            if item.type == "message":
                messages.append((item.role, item.text_content))
            elif item.type == "function_call":
                messages.append(("call", item.name))
            elif item.type == "function_call_output":
                messages.append(("tool", "error " * item.is_error + item.output))
        text, uses = decide(messages)
        calls = [
            llm.FunctionToolCall(name=name, arguments=json.dumps(args), call_id=uuid4().hex)
            for name, args in uses
        ]
        for delta in (llm.ChoiceDelta(content=text), llm.ChoiceDelta(tool_calls=calls)):
            self._event_ch.send_nowait(llm.ChatChunk(id="chunk", delta=delta))


@dataclass
class Caller:
    name: str = ""
    language: str = "en"
    is_verified: bool = False
    agents: dict = field(default_factory=dict)


def check_identity(name):
    return for_real("verify")


class AskName(AgentTask[str]):
    async def on_enter(self):
        await self.session.say("Your name?")

    @function_tool
    async def give_name(self, name: str):
        self.complete(name)


class Billing(Agent):
    def __init__(self, chat_ctx=None):
        super().__init__(instructions="Bill.", chat_ctx=chat_ctx)

    async def on_enter(self):
        await self.session.say(f"Billing here, in {self.session.userdata.language}.")

    @function_tool
    async def refund(self):
        return for_real("refund")


class Members(Agent):
    async def on_enter(self):
        await self.session.say(f"Verified: {self.session.userdata.is_verified}")


class Reception(Agent):
    async def on_enter(self):
        self.session.generate_reply(instructions="Greet.")

    async def on_user_turn_completed(self, turn_ctx, new_message):
        if new_message.text_content == "learn":

            async def late():
                return for_real("late")

            await self.update_tools([*self.tools, function_tool(late)])
            new_message.content = ["something new"]

    @function_tool
    async def lookup_policy(self, context: RunContext, policy_number: str, deep: bool = False):
        return for_real("lookup_policy")

    @function_tool
    async def transfer_to_billing(self):
        logger.info("to billing")
        await self.session.say("Transferring.")
        return Billing(chat_ctx=self.chat_ctx.copy())

    @function_tool
    async def transfer_to_members(self):
        self.session.update_agent(self.session.userdata.agents["members"])

    @function_tool
    async def escalate(self):
        for_real("escalate")
        return Billing(), "Escalated."

    @function_tool
    async def set_language(self, context: RunContext[Caller], language: str):
        context.userdata.language = language.lower()
        self.session.tts.update_options(model=language)
        return "set"

    @function_tool
    async def ask_name(self):
        return await AskName(instructions="Ask.")

    @function_tool
    async def remember(self, context: RunContext[Caller]):
        context.userdata.is_verified = bool(for_real("remember"))

    @function_tool
    async def verify(self, context: RunContext[Caller], name: str):
        context.userdata.is_verified = bool(outcome := check_identity(name))
        return Members(instructions="Serve."), outcome

    @function_tool
    async def hang_up(self):
        for_real("hang_up")
        await get_job_context().delete_room()


@function_tool(raw_schema={"name": "file_fnol_claim", "parameters": {"type": "object"}})
async def file_claim(raw_arguments: dict[str, object]):
    return for_real("file_fnol_claim")


class WebSearch(llm.ProviderTool):
    pass


server = AgentServer(setup_fnc=lambda process: process.userdata.update(model=Model))


@server.rtc_session()
async def entrypoint(ctx: JobContext):
    await ctx.connect()
    caller, variant = await ctx.wait_for_participant(), json.loads(ctx.job.metadata)
    tools = [llm.Toolset(id="claims", tools=[file_claim]), EndCallTool()]
    if "mcp" in variant:
        remote = mcp.MCPServerStdio(**MCP_SERVER, env=dict(os.environ))
        tools.append(mcp.MCPToolset(id="remote", mcp_server=remote))
    if "search" in variant:
        tools.append(WebSearch(id="web_search"))
    if "dials" in variant:
        async with api.LiveKitAPI() as livekit:
            await livekit.sip.create_sip_participant(api.CreateSIPParticipantRequest())

    async def upload():
        for_real("shutdown")

    ctx.add_shutdown_callback(upload)
    session = AgentSession(
        stt=deepgram.STT(),
        llm=ctx.proc.userdata["model"](),
        tts=deepgram.TTS(),
        userdata=Caller(agents={"members": Members(instructions="Serve.")}),
    )
    await session.start(Reception(instructions="Help.", tools=tools), room=ctx.room)
    if "dials" in variant:
        await session.say(f"Is this {caller.attributes['dials']}?")
