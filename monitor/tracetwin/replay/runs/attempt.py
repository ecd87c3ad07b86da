"""One conversation between a case's caller and the agent, from the first word to the verdicts."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec

from tracetwin.models import ModelError
from tracetwin.replay.agents.contract import Agent, AgentCrashedError, AgentUnreachableError
from tracetwin.replay.agents.scene import RunawayError, Scene
from tracetwin.replay.callers.caller import CallerReport
from tracetwin.replay.callers.simulated import SimulatedCaller
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.divergence import first_divergence
from tracetwin.replay.runs.judging import judge_attempt
from tracetwin.replay.runs.judging.evidence import Evidence, suite_for
from tracetwin.replay.runs.results import Attempt, Completion
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.twin.end_state import check_end_state
from tracetwin.replay.twin.twin import Twin
from tracetwin_evaluators.conversation import Conversation, Ending, Message, Prompt, Setup
from tracetwin_evaluators.verdict import Report


class AttemptRunner:
    """Sets up the twin and the caller for one attempt at a case, which `run` then makes."""

    def __init__(self, case: Case, setup: RunSetup, seed: int, greets: bool = False) -> None:
        self._case, self._setup = case, setup
        recording = case.conversation or Conversation(case.id, [])
        model = setup.model and setup.model.about(recording, setup.conversation_id, seed)
        roles = dict.fromkeys(setup.limits.model_plays, model)
        now = case.now or datetime.now(ZoneInfo(case.timezone))
        twin = Twin(
            case.conversation,
            setup.library,
            case.state,
            case.mocks,
            case.faults,
            settings=setup.twin,
            tools=case.tools | setup.suite.tools,
            model=roles.get("twin"),
            now=now,
            seed=seed,
        )
        self._scene = Scene(
            twin,
            recording,
            now,
            case.timezone,
            seed,
            model=setup.agent_model
            and setup.agent_model.about(recording, setup.conversation_id, seed),
            declared=case.tools | setup.suite.tools,
        )
        self._agent_opens = case.agent_speaks_first or greets
        if not self._agent_opens:
            self._scene.greet_as_recorded()
        self._caller = case.caller and SimulatedCaller(
            case.model_copy(update={"examples": case.examples | setup.suite.examples}),
            roles.get("caller"),
            facts=setup.facts,
            similar=setup.similar,
            persona=setup.persona,
            noise=setup.noise,
            seed=seed,
            branch=setup.branch,
        )

    async def run(self, agent: Agent, on_turn: Callable[[], None]) -> Attempt:
        started = time.perf_counter()
        completion, trouble = await self._converse_within_limits(agent, on_turn)
        seconds = round(time.perf_counter() - started, 3)
        return await asyncio.to_thread(self._judge, completion, trouble, seconds)

    async def _converse_within_limits(
        self, agent: Agent, on_turn: Callable[[], None]
    ) -> tuple[Completion, str]:
        limits = self._setup.limits
        try:
            async with _limit(limits.timeout) as whole:
                completion = await self._converse(agent, on_turn)
        except TimeoutError:
            if tool := self._scene.awaited_tool():
                return "unavailable", f"the twin took too long to answer {tool}"
            if whole.expired():
                return "timeout", f"the call took more than {limits.timeout.total_seconds():g} s"
            return (
                "timeout",
                f"the agent gave no answer in {limits.turn_timeout.total_seconds():g} s",
            )
        except AgentCrashedError as error:
            return "crashed", f"the agent crashed: {error}"
        except RunawayError as error:
            return "step_limit", str(error)
        except (AgentUnreachableError, ModelError, OSError) as error:
            return "unavailable", str(error)
        if completion == "turn_limit":
            return completion, f"the call was not over after {limits.max_turns} turns"
        return completion, ""

    async def _converse(self, agent: Agent, on_turn: Callable[[], None]) -> Completion:
        scene, caller, limits = self._scene, self._caller, self._setup.limits
        async with AsyncExitStack() as stack:
            async with _limit(limits.turn_timeout):
                take_turn = await stack.enter_async_context(agent.converse(scene))

            async def exchange(text: str) -> str | None:
                """What the agent says to it, or None if it hangs up."""
                first = len(scene.steps)
                async with _limit(limits.turn_timeout):
                    on_the_line = await take_turn(text)
                said = (step.content for step in scene.steps[first:] if isinstance(step, Message))
                return "\n".join(said) if on_the_line else None

            if self._agent_opens:
                if (heard := await exchange(self._case.trigger)) is None:
                    return "agent_ended"
                heard = heard or None  # It waits for the caller to begin.
            else:
                heard = "\n".join(scene.greeting) or None
            if not caller:
                return "agent_ended"
            turns = 0
            while (text := await caller.reply(heard)) is not None:
                if (turns := turns + 1) > limits.max_turns:
                    return "turn_limit"
                scene.hear(text)
                on_turn()
                if (heard := await exchange(text)) is None:
                    return "agent_ended"
            return "caller_ended"

    def _judge(self, completion: Completion, trouble: str, seconds: float) -> Attempt:
        case, scene = self._case, self._scene
        replay = self._transcript(seconds)
        try:
            caller = self._caller.report(replay) if self._caller else None
        except ModelError as error:
            caller, completion, trouble = None, "unavailable", str(error)
        replay.ending = _ending(scene.recording, replay, caller)
        report = run_checks(case, self._setup, replay)
        if case.end_state:
            report.verdicts.append(check_end_state(case.end_state, scene.twin))
        evidence = Evidence(
            case, self._setup, replay, report, scene.answers, caller, completion, trouble
        )
        recording = case.conversation
        return Attempt(
            **judge_attempt(evidence)._asdict(),
            completion=completion,
            conversation=msgspec.structs.replace(replay, setup=Setup()),  # The case has it.
            report=evidence.report,
            caller=caller,
            trace=list(scene.twin.trace),
            sources={step: answer.source for step, answer in scene.answers.items()},
            divergence=first_divergence(recording.steps, replay.steps) if recording else None,
            seed=scene.seed,
            seconds=seconds,
        )

    def _transcript(self, seconds: float) -> Conversation:
        """With the recording's labels, so that a check's `when` selects it as it did then."""
        scene = self._scene
        recording = scene.recording
        # A fix is often a new line in the prompt, whose figures the agent may then quote.
        recorded = {prompt.text for prompt in recording.setup.prompts}
        added = [Prompt(text) for text in scene.prompts if text not in recorded]
        return Conversation(
            self._case.id,
            list(scene.steps),
            setup=Setup([*recording.setup.prompts, *added], recording.setup.tools),
            error_pattern=recording.error_pattern,
            started_at=scene.now,
            ended_at=scene.now + timedelta(seconds=seconds),
            release=recording.release,
            model=recording.model,
            environment=recording.environment,
            user_id=recording.user_id,
            tags=recording.tags,
            metadata=recording.metadata,
            spoken=recording.spoken,  # Text has no waits, so it proves no slow call fixed.
        )


def run_checks(case: Case, setup: RunSetup, conversation: Conversation) -> Report:
    return suite_for(case, setup.suite).run(
        conversation, setup.model and setup.model.about(conversation, setup.conversation_id, 0)
    )


def _ending(
    recording: Conversation, replay: Conversation, caller: CallerReport | None
) -> Ending | None:
    """Checks excuse much by an ending, so a replay claims none that production wouldn't report."""
    if caller and caller.ending == "gave_up":
        return "hung_up"
    if first_divergence(recording.steps[-1:], replay.steps[-1:]) is None:
        return recording.ending
    return "completed" if recording.ending and caller and caller.ending == "finished" else None


def _limit(duration: timedelta) -> asyncio.Timeout:
    return asyncio.timeout(duration.total_seconds())
