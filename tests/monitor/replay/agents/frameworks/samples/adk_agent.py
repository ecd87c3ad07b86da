"""Agents of Google's ADK. The call's metadata picks one."""

import os

from google.adk.agents import LlmAgent
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import BaseTool, FunctionTool, ToolContext, google_search
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import Workflow
from google.genai import types
from script import MCP_SERVER, decide, for_real, trace_to_production

from tracetwin.replay import hooks

trace_to_production()


class Model(BaseLlm):
    model: str = "gemini-2.5-flash"

    async def generate_content_async(self, llm_request, stream=False):
        said = []
        for content in llm_request.contents:
            for part in content.parts:
                if part.function_call:
                    said.append(("call", part.function_call.name))
                elif part.function_response:
                    said.append(("tool", str(part.function_response.response)))
                else:  # Another agent's turns come as the user's.
                    is_callers = content.role == "user" and len(content.parts) == 1
                    said.append(("user" if is_callers else "assistant", part.text))
        text, uses = decide(said)
        if said[-1] == ("user", "prompt"):
            text = llm_request.config.system_instruction.splitlines()[0]
        calls = [types.Part.from_function_call(name=name, args=args) for name, args in uses]
        yield LlmResponse(content=types.ModelContent([types.Part(text=text), *calls]))


def lookup_policy(policy_number: str, deep: bool = False):
    return for_real("lookup_policy")


def refund():
    return for_real("refund")


def to_billing(tool_context: ToolContext):
    tool_context.actions.transfer_to_agent = "billing"


def escalate(tool_context: ToolContext):
    for_real("escalate")
    tool_context.actions.transfer_to_agent = "billing"


def verify(tool_context: ToolContext):
    tool_context.state["customer"] = for_real("verify")


class Late(BaseTool):
    def _get_declaration(self):
        return types.FunctionDeclaration(name=self.name)

    async def run_async(self, *, args, tool_context):
        return for_real("late")


def guard(tool, args, tool_context):
    return {"error": "blocked"} if args.get("policy_number") == "0" else None


def agent(name="reception", **settings):
    return LlmAgent(name=name, model=Model(), **settings)


root_agent = agent(
    instruction="Help {customer}.",
    tools=[
        *(lookup_policy, to_billing, escalate, verify, Late(name="late", description="Later.")),
        AgentTool(agent("clerk", tools=[refund]), include_plugins=False),
    ],
    sub_agents=[agent("billing", tools=[refund])],
    before_tool_callback=guard,
)


class Production(InMemorySessionService):
    async def create_session(self, **ids):
        for_real("session")


def with_server():
    from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
    from mcp import StdioServerParameters

    server = StdioServerParameters(**MCP_SERVER, env=dict(os.environ))
    connection = StdioConnectionParams(server_params=server, timeout=60)
    return agent(tools=[McpToolset(connection_params=connection)])


VARIANTS = {
    "plain": lambda: root_agent,
    "runner": lambda: Runner(app_name="claims", agent=root_agent, session_service=Production()),
    "server": with_server,
    "handles": lambda: agent(
        tools=[lookup_policy], on_tool_error_callback=lambda **call: {"sorry": str(call["error"])}
    ),
    "workflow": lambda: Workflow(name="steps", edges=[("START", agent(tools=[refund]))]),
    "executes": lambda: agent(sub_agents=[agent("coder", code_executor=UnsafeLocalCodeExecutor())]),
    "search": lambda: agent(tools=[google_search]),
    "confirms": lambda: agent(tools=[FunctionTool(refund, require_confirmation=True)]),
}


def build():
    return VARIANTS[hooks.connected().metadata.get("variant", "plain")]()
