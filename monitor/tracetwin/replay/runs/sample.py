"""One sample of what the agent does next, when it is started from the recording at some step."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from msgspec.structs import replace

from tracetwin.replay.agents.contract import Agent
from tracetwin.replay.agents.history import end_of_turn, hand_over, is_callers
from tracetwin.replay.cases.case import Case, Failure
from tracetwin.replay.runs.attempt import AttemptRunner, run_checks
from tracetwin.replay.runs.divergence import first_divergence
from tracetwin.replay.runs.judging.evidence import guesses_in, suite_for
from tracetwin.replay.runs.results import Attempt, AttemptOutcome, Completion
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_evaluators.conversation import Setup, Step, ToolCall
from tracetwin_evaluators.verdict import Report, Verdict


class SampleRunner(AttemptRunner):
    """The agent takes one turn, with no caller, and that turn is put in the recorded one's place.

    If the recording then no longer fails its check, the agent has averted the fault here, even one
    that would only have come to light turns later.
    """

    def __init__(
        self, case: Case, setup: RunSetup, seed: int, step: int, failure: Failure | None
    ) -> None:
        super().__init__(case, setup, seed)
        self._step, self._failure = step, failure
        self._recorded = _apart_from_new_batches(self._scene.recording.steps)

    async def _converse(self, agent: Agent, on_turn: Callable[[], None]) -> Completion:
        case, scene, before = self._case, self._scene, self._recorded[: self._step]
        await asyncio.to_thread(scene.begin_with, before)
        scene.history, heard = hand_over(before, case.trigger if case.agent_speaks_first else None)
        seconds = self._setup.limits.turn_timeout.total_seconds()
        async with AsyncExitStack() as stack:
            async with asyncio.timeout(seconds):
                take_turn = await stack.enter_async_context(agent.converse(scene))
            on_turn()
            async with asyncio.timeout(seconds):
                return "turn_ended" if await take_turn(heard) else "agent_ended"

    def _judge(self, completion: Completion, trouble: str, seconds: float) -> Attempt:
        scene, sample = self._scene, self._transcript(seconds)
        resumes = end_of_turn(self._recorded, self._step)
        rest = self._recorded[resumes:] if completion == "turn_ended" else []
        spliced = replace(sample, steps=[*sample.steps, *rest], ending=scene.recording.ending)
        report, guessed = guesses_in(self._case, scene.answers).set_aside(
            run_checks(self._case, self._setup, spliced),
            suite_for(self._case, self._setup.suite),
            spliced,
        )
        verdicts, end = report.verdicts, len(sample.steps)
        blamed = [v for v in verdicts if self._is_to_blame(v, end, resumes, bool(rest))]
        outcome, reason = self._outcome(blamed, verdicts, guessed, trouble)
        # What lies in the rest of the recording has no place in the sample to point at.
        shown = [
            replace(
                verdict,
                step=verdict.step if (verdict.step or 0) < end else None,
                evidence=tuple(step for step in verdict.evidence if step < end),
            )
            for verdict in verdicts
            if verdict in blamed or (verdict.outcome != "fail" and self._is_in_question(verdict))
        ]
        return Attempt(
            outcome=outcome,
            reason=reason,
            completion=completion,
            conversation=replace(sample, setup=Setup()),
            report=Report(shown),
            trace=list(scene.twin.trace),
            sources={step: answer.source for step, answer in scene.answers.items()},
            divergence=first_divergence(self._recorded[:resumes], sample.steps),
            seed=scene.seed,
            seconds=seconds,
        )

    def _is_in_question(self, verdict: Verdict) -> bool:
        return verdict.check == self._failure.check if self._failure else not verdict.shadow

    def _is_to_blame(self, verdict: Verdict, end: int, resumes: int, goes_on: bool) -> bool:
        if verdict.outcome != "fail" or not self._is_in_question(verdict):
            return False
        if verdict.step is None:
            return bool(self._failure) or not goes_on
        if verdict.step < end:
            return verdict.step >= self._step or self._has_not_failed_yet
        # In the rest of the recording: the failure itself, and not a later one of its kind.
        recorded_step = verdict.step - end + resumes
        return bool(self._failure and recorded_step <= (self._failure.step or recorded_step))

    @property
    def _has_not_failed_yet(self) -> bool:
        return bool(self._failure) and self._step <= last_chance(self._recorded, self._failure)

    def _outcome(
        self, blamed: list[Verdict], verdicts: list[Verdict], guessed: dict[str, str], trouble: str
    ) -> tuple[AttemptOutcome, str]:
        if trouble:
            return "inconclusive", trouble
        answers = self._scene.answers.items()
        unsure = min((n for n, a in answers if a.source == "unresolved" or a.partial), default=None)
        for verdict in blamed:
            if unsure is None or (verdict.step is not None and verdict.step <= unsure):
                return "failed", f"{verdict.check}: {verdict.reason}"
        if unsure is not None:
            return "inconclusive", f"the twin had no full answer at step {unsure}"
        for verdict in filter(self._is_in_question, verdicts):
            if verdict.check in guessed:
                return "inconclusive", guessed[verdict.check]
            if verdict.outcome == "error":
                return "inconclusive", f"check {verdict.check} broke: {verdict.reason}"
        if self._failure and not self._has_not_failed_yet:
            return "inconclusive", f"the history has failed {self._failure.check} already"
        return "passed", ""


def last_chance(steps: Sequence[Step], failure: Failure | None) -> int:
    """The last step at which the agent could still have averted a failure."""
    if failure is None or failure.step is None or failure.step >= len(steps):
        return len(steps)
    # A check may blame the caller's line for what the agent made of it.
    return failure.step + is_callers(steps[failure.step])


def _apart_from_new_batches(steps: Sequence[Step]) -> list[Step]:
    """Calls of one batch have no order, so no recorded batch may share a new one's number."""
    return [
        replace(step, batch=-1 - step.batch)
        if isinstance(step, ToolCall) and step.batch is not None
        else step
        for step in steps
    ]
