"""Holds many conversations with one host process, since the frameworks are slow to import."""

import asyncio
import json
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.replaying import CLOCK, POLICY
from tracetwin.replay.agents.history import hand_over
from tracetwin.replay.agents.process import open_process_agent
from tracetwin.replay.agents.scene import Scene
from tracetwin.replay.settings import AgentSpec
from tracetwin.replay.twin.twin import Twin
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, Setup, ToolSchema
from tracetwin_evaluators.tools.effects import ToolDeclaration

TESTS = Path(__file__).parents[1]
PYTHON = TESTS.parent / ".frameworks" / "bin" / "python"
SAMPLES = TESTS / "monitor" / "replay" / "agents" / "frameworks" / "samples"
NUMBER = {"policy_number": "POL-1234"}
MOCKS = [
    {"tool": "lookup_policy", "args": NUMBER, "result": POLICY},
    {"tool": "lookup_policy", "error": "no such policy"},
    {"tool": "cancel", "error": "unknown"},
    *({"tool": name, "result": "from the twin"} for name in ("refund", "remote", "late", "verify")),
    *({"tool": name, "result": "from the twin"} for name in ("send_otp", "quote", "calculate")),
]


def use(tool, **args):
    """A caller's line on which the samples' scripted model calls a tool."""
    return f"use {tool} {json.dumps(args)}"


def outline(steps):
    """What the agent did, a line for each step."""
    return [
        step.content
        if isinstance(step, Message)
        else f"{step.from_agent} > {step.to_agent}"
        if isinstance(step, Handoff)
        else f"{step.tool}({json.dumps(step.args)}): {step.error or step.result}"
        for step in steps
        if getattr(step, "role", "") != "user"
    ]


@dataclass
class Call:
    steps: list
    sources: list[str]
    has_ended: bool
    prompts: list[str]

    @property
    def outline(self):
        return outline(self.steps)

    @property
    def last(self):
        return self.outline[-1]


class Host:
    def __init__(self, runner, agent, spec, marks):
        self._runner, self._agent, self.spec, self._marks = runner, agent, spec, marks

    def talk(
        self, *lines, history=(), recorded=(), offered=(), effects=None, served=False, **metadata
    ):
        """Says the lines, after a `history` of steps if there is one. No real tool may run.

        If `served`, the twin answers from the recorded calls.
        """
        setup = Setup(tools=[ToolSchema(name) for name in offered])
        recording = Conversation("call", [*history, *recorded], setup, metadata=metadata)
        declared = {name: ToolDeclaration(effect=e) for name, e in (effects or {}).items()}
        scene = Scene(
            Twin(recording if served else None, mocks=MOCKS),
            recording,
            CLOCK,
            "UTC",
            0,
            declared=declared,
        )
        try:
            return self._runner.run(self._converse(scene, lines, history))
        finally:
            marks = [mark.name for mark in self._marks.iterdir()]
            for name in marks:
                (self._marks / name).unlink()
            assert not marks, "these ran for real"

    async def _converse(self, scene, lines, history):
        first = [""] if self.spec.opens else []
        if history:
            scene.begin_with(history)
            scene.history, heard = hand_over(history, None)
            first = [heard]
        async with asyncio.timeout(120), self._agent.converse(scene) as take_turn:
            is_on = all([await take_turn(text) for text in first])
            for line in lines:
                assert is_on
                scene.hear(line)
                is_on = await take_turn(line)
        sources = [answer.source for answer in scene.answers.values()]
        return Call(scene.steps[len(history) :], sources, not is_on, [*scene.prompts])


def sample_agent(marks, apart=True, **keys):
    """`apart` runs it in the frameworks' own environment, where tracetwin is not installed."""
    if apart and not PYTHON.exists():
        pytest.skip("no agent frameworks; `make .frameworks/installed` installs them")
    keys |= {"interpreter": PYTHON} if apart else {}
    return AgentSpec(folder=SAMPLES, env={"MARKS": str(marks)}, **keys)


@contextmanager
def hosting(tmp_path_factory, **keys):
    marks = tmp_path_factory.mktemp("marks")
    spec, stack = sample_agent(marks, **keys), AsyncExitStack()
    with asyncio.Runner() as runner:
        opening = open_process_agent(spec, timedelta(minutes=5), show_output=True)
        agent = runner.run(stack.enter_async_context(opening))
        try:
            yield Host(runner, agent, spec, marks)
        finally:
            runner.run(stack.aclose())
