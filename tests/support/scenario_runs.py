"""Runs scenarios against the sample agent's rules in this process, judged as the gate judges."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

import tracetwin.demo
from tests.support.sample_calls import sample_records
from tracetwin.demo.agent import GOOD, PROMPTS
from tracetwin.demo.dialogue import ToolRequest
from tracetwin.flows.building import build_map
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.scenarios.composing import Composer
from tracetwin.flows.survey import Survey, failed_by
from tracetwin.replay import ToolError
from tracetwin.replay.runs.attempt import AttemptRunner
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_connectors import conversation_from_messages
from tracetwin_evaluators import load_suite

SUITE_FILE = Path(tracetwin.demo.__file__).with_name("suite.yaml")
SUITE = load_suite(SUITE_FILE)
PROMPT = (PROMPTS / f"{GOOD}.md").read_text()


def sample_composer(calls, seed=0):
    """The map of so many calls to the good release, and what makes scenarios of them."""
    conversations = map(conversation_from_messages, sample_records(GOOD, calls, seed))
    survey = Survey((each, failed_by(each, SUITE.run(each))) for each in conversations)
    discovery = Discovery(survey, SUITE.checks)
    flow_map = build_map(discovery)
    return flow_map, Composer(flow_map, discovery, SUITE)


class RulesAgent:
    def __init__(self, rules):
        self._rules = rules

    @asynccontextmanager
    async def converse(self, scene):
        dialogue, script = self._rules(PROMPT, scene.now.date), None

        async def take_turn(heard):
            nonlocal script
            if script is None:
                script, heard = dialogue.converse(heard), None
            try:
                while isinstance(action := script.send(heard), ToolRequest):
                    answer = await scene.call(action.tool, action.args)
                    heard = ToolError(answer.error) if answer.error else answer.result
            except StopIteration:
                return False
            scene.say(action)
            return True

        yield take_turn


async def rehearse(case, rules):
    return await AttemptRunner(case, RunSetup(None, SUITE), seed=0).run(
        RulesAgent(rules), lambda: None
    )


def first_failure(cases, rules):
    """How many of the cases ran until one failed, or None."""

    async def run():
        for runs, case in enumerate(cases, 1):
            if (await rehearse(case, rules)).outcome == "failed":
                return runs
        return None

    return asyncio.run(run())
