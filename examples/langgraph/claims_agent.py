"""A LangGraph agent as it runs in production. Nothing in it knows about tracetwin."""

import os

import httpx
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import MemorySaver

PROMPT = """You take first notices of loss for a car insurer.
Ask for the policy number and look the policy up. File the claim only if the policy is active."""


@tool
def lookup_policy(policy_number: str) -> str:
    """Find a policy, with its holder and status."""
    return httpx.get(f"{os.environ['CLAIMS_API']}/policies/{policy_number}").text


@tool
def file_fnol_claim(policy_number: str) -> str:
    """File a first notice of loss."""
    claim = {"policy_number": policy_number}
    return httpx.post(f"{os.environ['CLAIMS_API']}/claims", json=claim).text


graph = create_agent(
    ChatOpenAI(model=os.environ.get("CLAIMS_MODEL", "gpt-4o-mini")),
    tools=[lookup_policy, file_fnol_claim],
    system_prompt=PROMPT,
    checkpointer=MemorySaver(),
)
