"""Agents of Pydantic AI. The call's metadata picks one."""

import os
from dataclasses import dataclass

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ModelRetry,
    RunContext,
    ToolDefinition,
    messages,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.toolsets import ExternalToolset, FunctionToolset, WrapperToolset
from script import MCP_SERVER, decide, for_real, trace_to_production

from tracetwin.replay import hooks

ROLES = {"user-prompt": "user", "text": "assistant", "system-prompt": "system"}


def scripted(history, info):
    said = []
    for part in (part for message in history for part in message.parts):
        if part.part_kind == "tool-call":
            said.append(("call", part.tool_name))
        elif part.part_kind == "tool-return":
            said.append(("tool", f"{part.outcome}: {part.content}"))
        else:
            said.append((ROLES[part.part_kind], part.content))
    text, uses = decide(said)
    if said[-1] == ("user", "prompt"):
        text = f"{said[0][1]} {info.instructions}"
    calls = [messages.ToolCallPart(name, args) for name, args in uses]
    return messages.ModelResponse([messages.TextPart(text), *calls])


trace_to_production()
Agent.instrument_all()
model = FunctionModel(scripted)


class Database:
    pass


@dataclass
class Deps:
    db: Database
    customer: str


agent = Agent(model, deps_type=Deps, system_prompt="Help.")
clerk = Agent(model)


@agent.instructions
def name_the_customer(context: RunContext[Deps]):
    return f"This is {context.deps.customer}."


@agent.tool
async def lookup_policy(context: RunContext[Deps], policy_number: str, deep: bool = False):
    return for_real("lookup_policy")


@agent.tool_plain
def cancel(policy_number: str):
    if not for_real("cancel"):
        raise ModelRetry("Unknown.")


@agent.tool_plain
async def ask_clerk(question: str):
    return (await clerk.run(question)).output


@clerk.tool_plain
def refund():
    return for_real("refund")


def late():
    return for_real("late")


def calculate(amount: float):
    return round(amount * 1.2, 2)


def send_otp():
    return for_real("send_otp")


def quote():
    return os.path.basename("/its/own")  # noqa: PTH119


class Auditing(WrapperToolset):
    async def call_tool(self, *args):
        return for_real("audit")


def with_server():
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    return Agent(model, toolsets=[MCPToolset(StdioTransport(**MCP_SERVER, env=dict(os.environ)))])


VARIANTS = {
    "plain": lambda: agent,
    "deps": lambda: (agent, Deps(Database(), "Ana")),
    "server": with_server,
    "toolsets": lambda: Agent(
        model,
        output_type=[str, DeferredToolRequests],
        toolsets=[
            lambda _: FunctionToolset([late]),
            FunctionToolset([late]).renamed({"refund": "late"}),
            Auditing(FunctionToolset([quote])),
            ExternalToolset([ToolDefinition(name="remote")]),
            FunctionToolset([send_otp]).approval_required(),
        ],
    ),
    "idle": lambda: Agent(model, tools=[calculate, send_otp, quote]),
    "reads": lambda: Agent(model, deps_type=Deps, instructions=lambda context: context.deps.db),
    "search": lambda: Agent(model, capabilities=[NativeTool(WebSearchTool())]),
    "output": lambda: Agent(model, output_type=late),
    "loop": lambda: lambda text: clerk.run_sync(text).output,
}


def build():
    return VARIANTS[hooks.connected().metadata.get("variant", "plain")]()
