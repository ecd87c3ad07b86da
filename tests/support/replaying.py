"""One failed insurance call as a case, and the means to replay it against small agents."""

import asyncio
import json
import textwrap
from datetime import UTC, datetime

from tests.support.model_server import calls, says
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import (
    Conversation,
    Message,
    Prompt,
    Setup,
    ToolCall,
    ToolSchema,
)
from tracetwin_evaluators.registry import parse_check

POLICY = {"policy_number": "POL-1234", "holder": "Ines Duval", "status": "active"}
CLOCK = datetime(2026, 3, 9, 14, 30, tzinfo=UTC)
CHECK = {
    "name": "lookup-before-claim",
    "type": "ToolCallOrder",
    "expected_order": ["lookup_policy", "file_fnol_claim"],
    "when": 'called("file_fnol_claim")',
}
SUITE = Suite([parse_check(CHECK)])
ASKING, FILED = "What is your policy number?", "Your claim is filed. Goodbye."

TOOLS = """
from tracetwin.replay import ToolError, now, tool

@tool
def lookup_policy(policy_number):
    open("ran-for-real", "w")

@tool
def file_fnol_claim(policy_number):
    open("ran-for-real", "w")

def handle(text, look_up=True):
    if "POL" not in text:
        return "What is your policy number?"
    if look_up:
        lookup_policy("POL-1234")
    file_fnol_claim(policy_number="POL-1234")
    return "Your claim is filed. Goodbye."
"""


def recording(id="call-1", looks_up=False, opening="I want to file a claim."):
    args = {"policy_number": "POL-1234"}
    parameters = {"type": "object", "properties": {"policy_number": {"type": "string"}}}
    tools = [ToolSchema(name, "", parameters) for name in CHECK["expected_order"]]
    steps = [
        Message(role="user", content=opening),
        Message(role="assistant", content=ASKING),
        Message(role="user", content="It is POL-1234."),
        *[ToolCall(tool="lookup_policy", args=args, result=POLICY)] * looks_up,
        ToolCall(tool="file_fnol_claim", args=args, result={"claim_id": "CLM-9"}),
        Message(role="assistant", content=FILED),
    ]
    setup = Setup([Prompt("You take claims.")], tools)
    return Conversation(id, steps, setup, started_at=CLOCK, ended_at=CLOCK, model="openai/small")


def case_of(conversation=None, suite=SUITE, **changes):
    """By default the call in which a claim was filed with no lookup."""
    conversation = conversation or recording()
    case = case_from_conversation(conversation, suite.run(conversation), suite)
    return case.model_copy(update={"state": {"policies": {"POL-1234": POLICY}}} | changes)


def python_agent(folder, code="def build(): return handle", **options):
    (folder / "agent.py").write_text(TOOLS + textwrap.dedent(code))
    return AgentSpec(python="agent:build", folder=folder, **options)


def replay_all(cases, agent, suite=SUITE, limits=None, **setup):
    """One run of each case, unless `limits` has other `repeats`."""
    settings = ReplaySettings(**{"repeats": 1} | (limits or {}))
    return asyncio.run(run_cases(cases, RunSetup(agent, suite, settings, **setup)))


def replay(agent, case=None, **setup):
    return replay_all([case or case_of()], agent, **setup)[0]


def said(result):
    return [
        message.content for _, message in result.worst_attempt.conversation.messages("assistant")
    ]


def careful_model(request):
    """A script for the model server: a model that looks the policy up before it files."""
    last = request["messages"][-1]
    if last["role"] == "user":
        if "POL" not in json.dumps(last):
            return says(ASKING)
        number = last["content"].split()[-1].strip(".")
        return calls("lookup_policy", "One moment.", policy_number=number)
    if "claim_id" in last["content"]:
        return says(FILED)
    return calls("file_fnol_claim", policy_number=json.loads(last["content"])["policy_number"])
