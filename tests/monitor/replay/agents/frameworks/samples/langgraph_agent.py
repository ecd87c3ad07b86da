"""LangChain's own agent. The call's metadata switches its variants on."""

from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.types import Command
from script import decide, for_real

from tracetwin.replay import hooks

ROLES = {"human": "user", "ai": "assistant"}


class Model(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=tools)

    def _generate(self, messages, *args, **options):
        text, uses = decide([(ROLES.get(each.type, each.type), each.text) for each in messages])
        calls = [{"name": name, "args": args, "id": uuid4().hex} for name, args in uses]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text, tool_calls=calls))])


@tool
def calculate(amount: float):
    """Adds tax."""
    return round(amount * 1.2, 2)


@tool
async def quote():
    """Gives a price."""
    return "-".join(["its", "own"])


@tool
def send_otp():
    """Texts a code."""
    return for_real("send_otp")


@tool
def escalate():
    """Opens a ticket, and moves on."""
    return Command(update={"ticket": for_real("escalate")})


def build():
    native = [{"type": "web_search"}] * ("search" in hooks.connected().metadata)
    return create_agent(Model(), [calculate, quote, send_otp, escalate, *native])
