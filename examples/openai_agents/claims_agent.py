"""Two agents of the OpenAI Agents SDK as they run in production, with no word of tracetwin."""

import os

import httpx
from agents import Agent, function_tool, set_default_openai_api

set_default_openai_api("chat_completions")  # Which local model servers speak as well.
MODEL = os.environ.get("CLAIMS_MODEL", "gpt-4o-mini")


@function_tool
def lookup_policy(policy_number: str) -> str:
    """Find a policy, with its holder and status."""
    return httpx.get(f"{os.environ['CLAIMS_API']}/policies/{policy_number}").text


@function_tool
def file_fnol_claim(policy_number: str) -> str:
    """File a first notice of loss."""
    claim = {"policy_number": policy_number}
    return httpx.post(f"{os.environ['CLAIMS_API']}/claims", json=claim).text


claims = Agent(
    name="claims",
    instructions="Ask for the policy number and look the policy up. If it is active, file a claim.",
    tools=[lookup_policy, file_fnol_claim],
    model=MODEL,
)
reception = Agent(
    name="reception",
    instructions="You answer a car insurer's phone. Hand callers with a loss over to claims.",
    handoffs=[claims],
    model=MODEL,
)
